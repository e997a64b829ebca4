//! Tests the predicted file content after an edit tool call.

use reprogate_agent::{ToolAction, claude};
use serde_json::{Value, json};

fn apply_edit(mut input: Value, current: Option<&str>) -> Option<String> {
    input["file_path"] = "a".into();
    let payload =
        claude::read_payload(json!({"tool_input": input}).to_string().as_bytes()).unwrap();
    let ToolAction::Edit { edit, .. } = payload.action else { panic!("not an edit") };
    edit.apply(current)
}

#[test]
fn replacement_uses_claude_code_matching_rules() {
    for (current, old, new, expected) in [
        (Some("a b\n"), "b", "$& c", Some("a $& c\n")),
        (Some("a\r\nb\r\n"), "a\nb", "a\nc\nb", Some("a\r\nc\r\nb\r\n")),
        (Some("a\r\nb\r\n"), "a\r\n", "c\r\n", Some("c\r\nb\r\n")),
        (Some("é “a” it’s"), "\"a\" it's", "\"b\" isn't", Some("é “b” isn’t")),
        (Some("a\nb\nc\n"), "b", "", Some("a\nc\n")),
        (Some("a\nb\n\nc"), "b\n", "", Some("a\n\nc")),
        (None, "", "new\n", Some("new\n")),
        (Some("\n"), "", "new\n", Some("new\n")),
        (Some("a"), "", "new", None),
        (Some("a"), "b", "c", None),
        (Some("a a"), "a", "b", None),
        (None, "a", "b", None),
    ] {
        let actual = apply_edit(json!({"old_string": old, "new_string": new}), current);
        assert_eq!(actual.as_deref(), expected, "{old:?} in {current:?}");
    }
}

#[test]
fn multiple_edits_apply_in_order() {
    let edits = json!({"edits": [
        {"old_string": "a", "new_string": "b", "replace_all": true},
        {"old_string": "b b", "new_string": "c"},
    ]});
    assert_eq!(apply_edit(edits, Some("a a\n")).as_deref(), Some("c\n"));
}

#[test]
fn edit_with_missing_fields_returns_none() {
    for input in [json!({}), json!({"old_string": "a"}), json!({"edits": [{}]})] {
        assert_eq!(apply_edit(input, Some("a")), None);
    }
}

#[test]
fn edit_exceeding_result_size_limit_returns_none() {
    let edit = json!({"old_string": "a", "new_string": "a".repeat(9000), "replace_all": true});
    assert_eq!(apply_edit(json!({"edits": [edit, edit, edit]}), Some("a")), None);
}
