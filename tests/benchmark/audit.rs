//! The benchmark of `audit`, against a script that checks out each commit. It needs pytest.

use crate::project::{BenchmarkRepo, RepositorySpec, get_source_path, measure_command};
use crate::table::{RatioTarget, ResultTable};

const FIX_COUNT: usize = 20;
/// Runs each commit's changed test files on its own source and on its parent's, in one worktree.
const SCRIPT: &str = r#"
git worktree add -q --detach ../audit && cd ../audit
for commit in $(git rev-list --grep '^Fix' HEAD); do
    tests=$(git diff --name-only "$commit~" "$commit" -- tests)
    git checkout -qf "$commit" && pytest -q $tests
    git checkout -q "$commit~" -- src && if pytest -q $tests; then exit 1; fi
done
cd ../project && git worktree remove --force ../audit"#;

pub fn benchmark_audit(table: &mut ResultTable) {
    let spec = RepositorySpec::new("1,000 files", 1000);
    let project = BenchmarkRepo::from_spec(&spec);
    project.write_file("pytest.ini", "[pytest]\npythonpath = .\n");
    project.write_file(".gitignore", "__pycache__/\n");
    project.run_shell("git add -A && git commit -qm 'Configure pytest'");
    for index in 0..FIX_COUNT {
        let path = get_source_path(index);
        let module = path.trim_end_matches(".py").replace('/', ".");
        let test = format!(
            "from {module} import f{index}\n\n\ndef test_zero():\n    assert f{index}(0) == 0\n"
        );
        project.write_file(&path, &format!("def f{index}(value):\n    return value\n"));
        project.write_file(&format!("tests/test_{index}.py"), &test);
        project.run_shell(&format!("git add -A && git commit -qm 'Fix f{index}'"));
    }
    let run = |line: &str| measure_command(project.build_command(&["sh", "-ec", line]), 0);
    let audit = format!("reprogate audit | grep -q '{FIX_COUNT} of {FIX_COUNT} fixes'");
    table.compare_durations(
        ("`audit` of 20 fixes under pytest", spec.name),
        &|| run(&audit),
        ("a script over git", &|| run(SCRIPT)),
        Some(RatioTarget { limit: 0.7, goal: 0.5 }),
    );
}
