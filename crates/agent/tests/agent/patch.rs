//! Tests the predicted content of each file after a patch.

use std::path::Path;

use reprogate_agent::{Agent, Patch, PatchOperation, ToolAction};
use serde_json::json;

pub fn parse_patch(body: &str) -> Patch {
    let command = format!("*** Begin Patch\n{body}\n*** End Patch\n");
    let payload = json!({"tool_name": "apply_patch", "tool_input": {"command": command}});
    match Agent::Codex.read_payload(payload.to_string().as_bytes()).unwrap().action {
        ToolAction::Patch(patch) => patch,
        other => panic!("not a patch: {other:?}"),
    }
}

pub fn apply_patch(files: &Patch, path: &str, current: &str) -> Option<String> {
    let PatchOperation::Write { edit, .. } = &files[Path::new(path)] else {
        panic!("{path} is removed")
    };
    edit.apply(Some(current))
}

#[test]
fn hunks_apply_with_client_matching_rules() {
    for (current, hunks, expected) in [
        ("a\nb\n", "@@\n-a\n+c", Some("c\nb\n")),
        ("a\nb", "-b\n+c", Some("a\nc\n")),
        ("a\r\nb\r\n", "@@\r\n a\r\n+c\r", Some("a\r\nc\r\nb\r\n")),
        ("a\nf\na\n", "@@ f\n-a\n+c", Some("a\nf\nc\n")),
        ("a\nf\ng\na\n", "@@ f\n@@ g\n-a", Some("a\nf\ng\n")),
        ("a\na\n", "@@\n-a\n+c\n*** End of File", Some("a\nc\n")),
        ("a\nb\n", "@@ a\n+c", Some("a\nb\nc\n")),
        ("  a\na\n", "@@\n-a\n+c", Some("  a\nc\n")),
        ("  a\n", "@@\n-a\n+c\n", Some("c\n")),
        ("*** Delete File: b\na\n", "@@\n *** Delete File: b\n-a", Some("*** Delete File: b\n")),
        ("a\nb\n", "@@\n-b\n@@\n-a", None),
        ("a\n", "@@\nwhat", None),
    ] {
        let patch = parse_patch(&format!("*** Update File: a\n{hunks}"));
        assert_eq!(
            (patch.len(), apply_patch(&patch, "a", current).as_deref()),
            (1, expected),
            "{hunks}"
        );
    }
}

#[test]
fn sections_for_same_path_apply_sequentially() {
    let patch = parse_patch(
        "*** Delete File: gone\n*** Delete File: my café\n*** Add File: my café\n+new\n\
         *** Update File: a\n*** Move to: b\n@@\n-1\n+2\n*** Update File: b\n@@\n-2\n+3",
    );
    assert_eq!([&patch[Path::new("gone")], &patch[Path::new("a")]], [&PatchOperation::Remove; 2]);
    assert_eq!(apply_patch(&patch, "my café", "old\n").unwrap(), "new\n");
    assert!(
        matches!(&patch[Path::new("b")], PatchOperation::Write { from, .. } if from == Path::new("a"))
    );
    assert_eq!(apply_patch(&patch, "b", "1\n").unwrap(), "3\n");
}
