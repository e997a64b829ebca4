//! The hooks and the reporting commands, at each stage of a bug.

use std::fmt::Write;
use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use wait4::Wait4;

use crate::project::{
    BenchmarkRepo, RepositorySpec, find_program, get_source_path, measure_command,
};
use crate::table::{RatioTarget, ResultTable};

const UNGATED_TARGET: RatioTarget = RatioTarget { limit: 2.5, goal: 1.5 };
const EDIT_TARGET: RatioTarget = RatioTarget { limit: 3.5, goal: 2.0 };
const EDIT_VS_SCRIPT_TARGET: RatioTarget = RatioTarget { limit: 0.35, goal: 0.2 };
const RUST_EDIT_TARGET: RatioTarget = RatioTarget { limit: 40.0, goal: 10.0 };
const SHELL_CALL_TARGET: RatioTarget = RatioTarget { limit: 1.4, goal: 1.1 };
const STOP_TARGET: RatioTarget = RatioTarget { limit: 1.5, goal: 1.1 };
const MAX_MEMORY_MEGABYTES: f64 = 15.0;
/// The minimum for `git status` targets. With fewer files, process startup dominates.
const MIN_FILE_COUNT_FOR_STATUS_TARGETS: usize = 10_000;
/// Ten times the number of events logged in one year at two bugs per day.
const LOGGED_EVENT_COUNT: usize = 20_000;

/// A minimal gate written in shell, used as a baseline.
const BASELINE_SCRIPT: &str = "case $(git branch --show-current) in bug/*) ;; *) exit 0 ;; esac
case $(jq -r .tool_input.file_path) in */tests/*) exit 0 ;; *) exit 2 ;; esac";

struct HookBenchmark<'a> {
    table: &'a mut ResultTable,
    project: &'a BenchmarkRepo,
    name: &'a str,
}

impl BenchmarkRepo {
    fn build_edit_payload(&self, path: &str, old: &str, new: &str) -> Value {
        let input =
            json!({ "file_path": self.root.join(path), "old_string": old, "new_string": new });
        json!({ "hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": input })
    }

    fn measure_hook(&self, hook: &str, fields: &Value, expected_code: i32) -> Duration {
        let argv: Vec<_> = std::iter::once("reprogate").chain(hook.split(' ')).collect();
        measure_command(self.build_hook_command(&argv, fields), expected_code)
    }

    fn measure_turn_start(&self) -> Duration {
        self.measure_hook("session-start", &json!({ "hook_event_name": "UserPromptSubmit" }), 0)
    }
}

impl HookBenchmark<'_> {
    fn compare_with_noop(
        &mut self,
        label: &str,
        hook: &str,
        fields: &Value,
        expected_code: i32,
        target: RatioTarget,
    ) {
        self.table.compare_durations(
            (label, self.name),
            &|| self.project.measure_hook(hook, fields, expected_code),
            ("`true`", &|| measure_command(self.project.build_hook_command(&["true"], fields), 0)),
            Some(target),
        );
    }

    fn compare_with_git_status(
        &mut self,
        label: &str,
        subject: &dyn Fn() -> Duration,
        target: Option<RatioTarget>,
    ) {
        let status =
            || measure_command(self.project.build_command(&["git", "status", "--porcelain"]), 0);
        self.table.compare_durations(
            (label, self.name),
            subject,
            ("`git status`", &status),
            target,
        );
    }

    /// Measures a denied edit of `path` in the payload format of each agent except Claude Code.
    fn measure_other_agents(&mut self, path: &str, (old, new): (&str, &str), target: RatioTarget) {
        let call = |tool, input| json!({ "tool_name": tool, "tool_input": input });
        let command =
            format!("*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch");
        let replacement = json!({ "file_path": path, "old_string": old, "new_string": new });
        let copilot = json!({ "path": path, "old_str": old, "new_str": new });
        let opencode = json!({ "filePath": path, "oldString": old, "newString": new });
        let session = json!("session");
        for (agent, mut fields, expected_code) in [
            ("codex", call("apply_patch", json!({ "command": command })), 2),
            ("gemini", call("replace", replacement.clone()), 2),
            ("copilot", json!({ "toolName": "edit", "toolArgs": copilot }), 0),
            ("opencode", call("edit", opencode), 2),
            ("cursor", call("Write", replacement), 2),
        ] {
            (fields["sessionId"], fields["conversation_id"]) = (session.clone(), session.clone());
            let (row, hook) =
                (format!("An edit refused in {agent}"), format!("pre-edit --agent {agent}"));
            self.compare_with_noop(&row, &hook, &fields, expected_code, target);
        }
    }

    fn measure_peak_memory(&mut self, label: &str, edit: &Value) {
        let child = self.project.build_hook_command(&["reprogate", "pre-edit"], edit).spawn();
        let kilobytes = child.unwrap().wait4().unwrap().rusage.maxrss / 1000;
        let megabytes = f64::from(u32::try_from(kilobytes).unwrap()) / 1000.0;
        self.table.print_memory_row((label, self.name), megabytes, MAX_MEMORY_MEGABYTES);
    }
}

pub fn benchmark_rust_file(table: &mut ResultTable) {
    let (mut source, mut tests) = (String::new(), String::new());
    for n in 0..200 {
        let _ = writeln!(
            source,
            "/// Adds {n}.\npub fn add_{n}(value: u32) -> u32 {{\n    value + {n}\n}}\n"
        );
        let _ = writeln!(
            tests,
            "\n    #[test]\n    fn adds_{n}() {{\n        assert_eq!(add_{n}(0), {n});\n    }}"
        );
    }
    let project = BenchmarkRepo::new();
    project.write_file(
        "src/lib.rs",
        &format!("{source}#[cfg(test)]\nmod tests {{\n    use super::*;\n{tests}}}\n"),
    );
    project
        .run_shell("reprogate init && git add -A && git commit -qm Start && git switch -qc bug/1");
    project.measure_turn_start();
    let mut bench = HookBenchmark { table, project: &project, name: "a 2,000-line Rust file" };
    let test = project.build_edit_payload(
        "src/lib.rs",
        "use super::*;",
        "use super::*;\n    #[test]\n    fn new() {}",
    );
    bench.compare_with_noop("A test added", "pre-edit", &test, 0, RUST_EDIT_TARGET);
    let source = project.build_edit_payload("src/lib.rs", "value + 199", "value");
    bench.compare_with_noop("An edit refused", "pre-edit", &source, 2, RUST_EDIT_TARGET);
    bench.measure_peak_memory("An edit refused", &source);
}

pub fn benchmark_bug_lifecycle(table: &mut ResultTable, spec: &RepositorySpec) {
    let project = &BenchmarkRepo::from_spec(spec);
    project.run_shell("reprogate init && git add -A && git commit -qm Gate");
    add_past_bugs(project, spec.record_count);
    // Until the index is refreshed after the mtimes age, each `git status` rereads every file.
    project.run_shell("sleep 2 && git status");
    let mut bench = HookBenchmark { table, project, name: spec.name };
    let status_target =
        |target| (spec.file_count >= MIN_FILE_COUNT_FOR_STATUS_TARGETS).then_some(target);
    let file = get_source_path(spec.file_count / 2);
    let mut edit = project.build_edit_payload(&file, "def", "async def");
    edit["tool_input"]["replace_all"] = true.into();
    let line = "cd src && python -m pytest -q -k mean 2>&1 | tail -20";
    let shell = json!({ "tool_name": "Bash", "tool_input": { "command": line } });

    bench.compare_with_git_status("A prompt's snapshot", &|| project.measure_turn_start(), None);
    bench.compare_with_noop("An edit off a bug branch", "pre-edit", &edit, 0, UNGATED_TARGET);
    bench.compare_with_noop("Before a shell call there", "pre-edit", &shell, 0, UNGATED_TARGET);
    bench.compare_with_noop("After a shell call there", "post-edit", &shell, 0, UNGATED_TARGET);

    project.run_shell("git switch -qc bug/1 && git commit -q --allow-empty -m Begin");
    project.measure_turn_start();
    bench.compare_with_noop("An edit refused", "pre-edit", &edit, 2, EDIT_TARGET);
    bench.measure_peak_memory("An edit refused", &edit);
    let text = fs::read_to_string(project.root.join(&file)).unwrap();
    let first = text.lines().find(|line| line.starts_with("def")).unwrap();
    bench.measure_other_agents(&file, (first, &format!("async {first}")), EDIT_TARGET);
    if find_program("jq").is_some() {
        bench.table.compare_durations(
            ("An edit refused", spec.name),
            &|| project.measure_hook("pre-edit", &edit, 2),
            ("git and jq", &|| {
                measure_command(
                    project.build_hook_command(&["bash", "-c", BASELINE_SCRIPT], &edit),
                    2,
                )
            }),
            Some(EDIT_VS_SCRIPT_TARGET),
        );
    }

    project.write_file("tests/fixed.sh", &format!("grep -q fixed {file}\n"));
    project
        .run_shell(&format!("reprogate confirm -- sh tests/fixed.sh && echo '# fixed' >> {file}"));
    project
        .run_shell("reprogate verify && git add -A && git commit -qm Fix && sleep 2 && git status");
    bench.compare_with_noop("A fix allowed", "pre-edit", &edit, 0, EDIT_TARGET);
    let measure_both_hooks = || {
        project.measure_hook("pre-edit", &shell, 0) + project.measure_hook("post-edit", &shell, 0)
    };
    bench.compare_with_git_status(
        "Both hooks round a shell call",
        &measure_both_hooks,
        status_target(SHELL_CALL_TARGET),
    );
    let stop = || project.measure_hook("stop", &json!({}), 0);
    bench.compare_with_git_status("`stop`, nothing changed", &stop, status_target(STOP_TARGET));
    for name in ["status", "report", "log", "doctor"] {
        let command = || measure_command(project.build_command(&["reprogate", name]), 0);
        bench.compare_with_git_status(&format!("`{name}`"), &command, None);
    }
}

/// Fixes one bug, then duplicates its record to `record_count` records and repeats its events.
fn add_past_bugs(project: &BenchmarkRepo, record_count: usize) {
    if record_count == 0 {
        return;
    }
    project.write_file("tests/past.sh", "test -e src/past.py\n");
    project.run_shell("git switch -qc bug/0 && reprogate confirm -- sh tests/past.sh && touch src/past.py && reprogate verify");
    let record = fs::read_dir(project.root.join(".reprogate/bugs")).unwrap().next().unwrap();
    let mut record: Value =
        serde_json::from_slice(&fs::read(record.unwrap().path()).unwrap()).unwrap();
    for number in 1..record_count {
        record["id"] = number.to_string().into();
        project.write_file(&format!(".reprogate/bugs/bug-0-{number}.json"), &record.to_string());
    }
    project.run_shell(&format!(
        "git add -A && git commit -qm Past && git switch -q main && git merge -q bug/0
         cd .git/reprogate && yes \"$(cat ledger.jsonl)\" | grep . | head -{LOGGED_EVENT_COUNT} > more && mv more ledger.jsonl"
    ));
}
