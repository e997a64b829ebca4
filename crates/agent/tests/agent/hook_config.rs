//! Tests installing and uninstalling hooks in a settings file.

use reprogate_agent::Agent;
use reprogate_agent::claude::extract_protected_settings;
use reprogate_agent::hook_config::SettingsError;
use serde_json::{Value, json};

pub fn install_hooks(text: &str) -> Result<String, SettingsError> {
    Agent::Claude.get_config().install_hooks(text)
}

/// Returns `None` if the file would be deleted.
fn uninstall_hooks(text: &str) -> Option<String> {
    Agent::Claude.get_config().uninstall_hooks(text).unwrap()
}

fn install_hooks_in_json(settings: &Value) -> Value {
    serde_json::from_str(&install_hooks(&settings.to_string()).unwrap()).unwrap()
}

#[test]
fn install_in_empty_file_registers_every_event() {
    let text = install_hooks("").unwrap();
    let settings: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(text, format!("{settings:#}\n"));
    assert_eq!(settings.as_object().unwrap().len(), 1);
    assert_eq!(settings["hooks"].as_object().unwrap().len(), 7);
    let stop =
        json!([{"hooks": [{"type": "command", "command": "reprogate stop", "timeout": 600}]}]);
    assert_eq!(settings["hooks"]["Stop"], stop);
    assert_eq!(settings["hooks"]["PostToolUseFailure"][0]["matcher"], "Bash|PowerShell|Monitor");
    assert_eq!(uninstall_hooks(&text), None);
    assert_eq!(uninstall_hooks(&text.replace('\n', "\r\n")), None);
}

#[test]
fn uninstall_restores_original_bytes() {
    for text in [
        r#"{"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say"}]}]}}"#,
        r#"{"a":1}"#,
        "{\"a\":1,\n \"b\":2\n\n}",
        "{\n    \"z\": [1.50, \"\\u00e9\"],\n\n    \"a\" : {}\n}",
        "\u{feff}{\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [{}],\r\n\t\t\"Other\": []\r\n\t}\r\n}\r\n",
    ] {
        let installed = install_hooks(text).unwrap();
        assert!(installed.contains("reprogate stop"));
        assert_eq!(install_hooks(&installed).unwrap(), installed);
        assert_eq!(uninstall_hooks(&installed).unwrap(), text);
        assert_eq!(uninstall_hooks(text).unwrap(), text);
    }
}

#[test]
fn uninstall_restores_comments_trailing_commas_and_empty_objects() {
    for text in [
        "{}",
        "{}\n",
        "\u{feff}{ }\r\n",
        "{ /* a */ }",
        "{ // a\n}\n",
        "// a\n{\n  // b\n  \"x\": 1 // c\n  // d\n}\n// e",
        "{\n  \"x\": \"// a\" /* b, */ , // c\n}",
        "{\"x\": [1,], \"y\": 2,}",
        "{\"x\": 1 // a\n, \"y\": 2}",
        "\u{feff}{\r\n\t\"x\": 1, // é\r\n}\r\n",
        "{\n  \"hooks\": {\n    // a\n  }\n}\n",
        "{\"hooks\": {\"Other\": []}, \"hooks\": {\"Other\": [],},}",
        "{\"version\": 1, \"hooks\": {\"Stop\": [ // a\n], \"stop\": [/* b */]}}",
        "{\n  // a\n  \"version\": 1\n}\n",
    ] {
        for config in [Agent::Claude, Agent::Gemini, Agent::Cursor].map(Agent::get_config) {
            // A file with only comments keeps the `version` that a flat schema requires.
            if config.agent == Agent::Cursor && !text.contains('"') && text.contains('/') {
                continue;
            }
            let installed = config.install_hooks(text).unwrap();
            assert!(config.has_hooks(&installed));
            assert_eq!(config.install_hooks(&installed).unwrap(), installed);
            assert_eq!(config.uninstall_hooks(&installed).unwrap().unwrap(), text, "{installed}");
            assert_eq!(config.uninstall_hooks(text).unwrap().unwrap(), text);
        }
    }
}

#[test]
fn install_appends_after_comment_of_last_member() {
    let text = install_hooks("{\n  \"x\": 1 // a\n}\n").unwrap();
    assert!(text.starts_with("{\n  \"x\": 1, // a\n  \"hooks\": {\n    \"Sess"), "{text}");
}

#[test]
fn uninstall_preserves_comments_around_and_inside_removed_entries() {
    let group = r#"{"hooks": [{"command": "reprogate stop"}]}"#;
    for (groups, expected) in [
        (format!("// a\n{group}, {{}}"), "// a\n {}"),
        (format!("{{}}, // a\n{group}"), "{} // a\n"),
        (format!("{group} /* a */,{{}}"), " /* a */{}"),
        (group.replace("[{", "[ // a\n{"), "\n// a\n"),
    ] {
        let wrap = |groups: &str| format!("{{\"hooks\": {{\"Stop\": [{groups}]}}}}");
        assert_eq!(uninstall_hooks(&wrap(&groups)).unwrap(), wrap(expected));
    }
}

#[test]
fn check_syntax_fails_for_syntax_that_agent_rejects() {
    for (agent, text, expected) in [
        (Agent::Claude, "{\"x\": \"// a\"}", false),
        (Agent::Claude, "{/* a */}", true),
        (Agent::Codex, "{\"x\": 1,}", true),
        (Agent::Gemini, "{/* a */}", false),
        (Agent::Gemini, "{\"x\": 1,}", true),
    ] {
        assert_eq!(agent.get_config().check_syntax("a.json", text).is_err(), expected, "{text}");
    }
}

#[test]
fn install_uses_existing_indentation_and_line_endings() {
    let text = install_hooks("{\r\n\t\"a\": 1\r\n}\r\n").unwrap();
    assert!(text.starts_with("{\r\n\t\"a\": 1,\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\": [\r\n"));
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
}

#[test]
fn install_corrects_user_written_entries() {
    let settings = install_hooks_in_json(&json!({"hooks": {
        "Stop": [{"hooks": [{"command": "/opt/my tools/reprogate", "args": ["stop"], "timeout": 5, "async": true}]}],
        "PreToolUse": [{"matcher": "Edit|Write", "hooks": [{"command": "\"$HOME\"/bin/reprogate pre-edit", "timeout": 20}]}],
    }}));
    let stop = json!({"command": "/opt/my tools/reprogate", "args": ["stop"], "timeout": 600});
    assert_eq!(settings["hooks"]["Stop"], json!([{"hooks": [stop]}]));
    let pre_edit = json!([{
        "matcher": "Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell|Monitor",
        "hooks": [{"command": "\"$HOME\"/bin/reprogate pre-edit", "timeout": 20}],
    }]);
    assert_eq!(settings["hooks"]["PreToolUse"], pre_edit);
    assert_eq!(uninstall_hooks(&settings.to_string()).unwrap(), "{}");
}

#[test]
fn install_does_not_extend_matcher_shared_with_user_hook() {
    let handler = json!({"command": "reprogate post-edit", "timeout": 60});
    let shared = json!({"matcher": "Bash", "hooks": [handler, {"command": "lint"}]});
    let settings = install_hooks_in_json(&json!({"hooks": {"PostToolUse": [shared]}}));
    let added = json!({"matcher": "PowerShell|Monitor", "hooks": [handler]});
    assert_eq!(settings["hooks"]["PostToolUse"], json!([shared, added]));
    let remaining: Value =
        serde_json::from_str(&uninstall_hooks(&settings.to_string()).unwrap()).unwrap();
    let user_group = json!({"matcher": "Bash", "hooks": [{"command": "lint"}]});
    assert_eq!(remaining, json!({"hooks": {"PostToolUse": [user_group]}}));
}

#[test]
fn uninstall_preserves_user_commands() {
    for command in ["echo reprogate stop", "reprogate log", "say done; reprogate stop"] {
        let text = json!({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}).to_string();
        assert_eq!(uninstall_hooks(&text).unwrap(), text);
    }
}

#[test]
fn settings_errors_include_line_number_and_cause() {
    for (text, message) in [
        ("{\n\"a\": 1\n\"b\": 2}", "not valid JSON: Expected comma on line 2 column 7"),
        ("{\n'a': 1}", "not valid JSON: Single-quoted strings are not allowed on line 2 column 1"),
        ("// a", "not valid JSON: the file has only comments"),
        ("// a\n{\"hooks\": 1}", "`hooks` at line 2 must be an object"),
        ("\n[]", "the value at line 2 must be an object"),
        ("{\n\"hooks\": []}", "`hooks` at line 2 must be an object"),
        ("{\"hooks\": {\n\n\"Stop\": {}}}", "`hooks.Stop` at line 3 must be an array"),
    ] {
        assert_eq!(install_hooks(text).unwrap_err().to_string(), message);
    }
}

#[test]
fn protected_settings_include_only_keys_that_can_disable_gate() {
    let unrelated = r#"{"permissions": {}, "env": {"A": "1"}, "enabledPlugins": {"x@y": true}}"#;
    assert_eq!([extract_protected_settings(""), extract_protected_settings(unrelated)], ["", ""]);
    for ignored in ["{broken", "{/* a */}", "{\"a\": 1,}"] {
        assert_eq!(extract_protected_settings(ignored), ignored);
    }
    assert_eq!(
        extract_protected_settings(r#"{"hooks": {"a": 1, "b": 2}}"#),
        extract_protected_settings(r#"{"hooks":{"b":2,"a":1}}"#)
    );
    for text in [
        r#"{"disableAllHooks": true}"#,
        r#"{"env": {"REPROGATE": "off"}}"#,
        r#"{"env": {"PATH": ""}}"#,
        r#"{"enabledPlugins": {"reprogate@tools": false}}"#,
    ] {
        assert_ne!(extract_protected_settings(text), "", "{text}");
    }
}

fn generate_json_value(rng: &mut fastrand::Rng, depth: u8) -> Value {
    const KEYS: [&str; 5] = ["hooks", "matcher", "command", "é\"", ",: {"];
    let count = rng.usize(1..4);
    match rng.u8(..if depth == 0 { 2 } else { 4 }) {
        0 => rng.i32(..).into(),
        1 => KEYS[rng.usize(..5)].into(),
        2 => (0..count).map(|_| generate_json_value(rng, depth - 1)).collect(),
        _ => (0..count)
            .map(|_| (KEYS[rng.usize(..5)], generate_json_value(rng, depth - 1)))
            .collect(),
    }
}

#[test]
fn uninstall_reverts_install_for_random_settings() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let [a, b, c] = [(); 3].map(|()| generate_json_value(&mut rng, 3));
        let settings = json!({"z": a, "hooks": {"Stop": [b], "Other": c}});
        let text = if rng.bool() { format!("{settings:#}\n") } else { settings.to_string() };
        let installed = install_hooks(&text).unwrap();
        assert_eq!(install_hooks(&installed).unwrap(), installed);
        assert_eq!(uninstall_hooks(&installed).unwrap(), text);
    }
}

/// Inserts random whitespace and comments around the punctuation of the compact JSON `text`.
fn insert_random_comments(rng: &mut fastrand::Rng, text: &str) -> String {
    const SEPARATORS: [&str; 7] = ["", "", "", " ", "\n\t", "/* #, */", " // #]\n"];
    let mut pick = || SEPARATORS[rng.usize(..SEPARATORS.len())];
    let pad = |character: char| match character {
        '{' | '}' | '[' | ']' | ',' | ':' => format!("{}{character}{}", pick(), pick()),
        _ => character.to_string(),
    };
    text.chars().map(pad).collect()
}

#[test]
fn edits_preserve_random_comments() {
    let mut rng = fastrand::Rng::with_seed(4);
    let user_settings = json!({"hooks": {"Stop": [{"hooks": [{"command": "say"}]}]}, "a": [1]});
    let installed_settings = install_hooks_in_json(&user_settings).to_string();
    let outdated_settings = installed_settings.replace("\"timeout\":600", "\"async\":true");
    for _ in 0..200 {
        let text = insert_random_comments(&mut rng, &user_settings.to_string());
        assert_eq!(uninstall_hooks(&install_hooks(&text).unwrap()).unwrap(), text);

        let text = insert_random_comments(&mut rng, &outdated_settings);
        let (installed, removed) = (install_hooks(&text).unwrap(), uninstall_hooks(&text).unwrap());
        assert!(!installed.contains("async") && !removed.contains("reprogate"), "{text}");
        assert_eq!(install_hooks(&installed).unwrap(), installed);
        assert_eq!(uninstall_hooks(&removed).unwrap(), removed);
        for edited in [installed, removed] {
            assert_eq!(edited.matches('#').count(), text.matches('#').count(), "{text}");
            assert!(edited.contains("\"say\""), "{text}");
        }
    }
}
