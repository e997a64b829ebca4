//! Go: runs a test in its package.

use reprogate_path::RepoPath;

use super::{Ecosystem, filter_commands, list_no_defaults};
use crate::files::{ProjectFiles, TestFile};
use crate::invocation::{Invocation, Selection, TestName, escape_regex, get_prefix};
use crate::runner::{Runner, RunnerCall};

pub(super) static GO: Ecosystem = Ecosystem {
    languages: &["Go"],
    runners: &[&GO_TEST],
    list_commands: |project, dir| {
        filter_commands([(project.has_any(dir, "go.mod"), "go test ./...")])
    },
    list_defaults: list_no_defaults,
    narrow,
    config_line: r#"suite = "go test ./...""#,
};

static GO_TEST: Runner = Runner {
    programs: "go",
    subcommand: "test",
    path_options: "-tags --tags",
    removed_options: "-v -json -run= -skip= -bench= -benchmem -cover -covermode= -coverpkg= \
        -coverprofile= -count= -short",
    added_options: "-v",
    select,
};

fn select(selection: &Selection) -> Vec<String> {
    let patterns = selection.map_tests(|_, test| {
        let name = match test {
            TestName::Declared(test) => &test.name,
            TestName::Reported(name) => get_prefix(name, &[' ']),
        };
        let levels: Vec<_> = name.split('/').map(|it| format!("^{}$", escape_regex(it))).collect();
        Some(levels.join("/"))
    });
    selection.filter_targets("-run={}", &patterns)
}

fn narrow(project: &ProjectFiles, call: &RunnerCall, file: TestFile) -> Vec<Invocation> {
    let is_test = file.path.ends_with("_test.go") && !file.path.contains("testdata/");
    let dir = project.find_nearest(file.path, "go.mod").filter(|_| is_test);
    Vec::from_iter(
        dir.filter(|dir| {
            call.invocation.dir.starts_with(dir) || dir.starts_with(&call.invocation.dir)
        })
        .map(|dir| {
            let target = format!("./{}", RepoPath(&file.path[dir.len()..]).parent_prefix());
            Invocation { dir: dir.to_owned(), target, ..call.invocation.clone() }
        }),
    )
}
