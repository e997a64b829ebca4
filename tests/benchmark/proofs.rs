//! Benchmarks of `confirm` and `verify`, the commands that run tests.

use std::fs;

use crate::project::{BenchmarkRepo, RepositorySpec, measure_command};
use crate::table::{RatioTarget, ResultTable};

/// A `Cargo.toml` with only dependencies of reprogate, which are available offline.
const MANIFEST: &str = r#"[package]
name = "sample"
version = "1.0.0"
edition = "2024"

[dependencies]
serde_json = "1"
"#;
const LIBRARY: &str = "pub fn size(json: &str) -> usize {
    serde_json::from_str::<Vec<u8>>(json).map_or(0, |items| items.len() + 1)
}
";
const TEST: &str = "\n#[test]\nfn counts() {\n    assert_eq!(size(\"[7]\"), 1);\n}\n";

pub fn benchmark_confirm(table: &mut ResultTable) {
    let spec = RepositorySpec::new("10,000 files", 10_000);
    let project = BenchmarkRepo::from_spec(&spec);
    project.write_file("tests/slow.sh", "sleep 1\ntest -e src/fix.py\n");
    project.run_shell("git switch -qc bug/1 && sleep 2 && git status");
    table.compare_durations(
        ("`confirm` of a one-second test", spec.name),
        &|| {
            measure_command(
                project.build_command(&["reprogate", "confirm", "--", "sh", "tests/slow.sh"]),
                0,
            )
        },
        ("the bare command", &|| {
            measure_command(project.build_command(&["sh", "tests/slow.sh"]), 1)
        }),
        Some(RatioTarget { limit: 1.1, goal: 1.03 }),
    );
}

/// Creates a Rust project on a bug branch, with a fix and its test.
fn create_fixed_project() -> BenchmarkRepo {
    let project = BenchmarkRepo::new();
    project.write_file("Cargo.toml", MANIFEST);
    project.write_file("src/lib.rs", LIBRARY);
    project.write_file(".gitignore", "/target\n");
    // The baseline runs no suite. With no configuration file, `verify` would detect one.
    project.write_file(".reprogate/config.toml", "");
    let lockfile = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.lock");
    fs::copy(lockfile, project.root.join("Cargo.lock")).unwrap();
    project.run_shell(
        "cargo test --offline && git add -A && git commit -qm Start && git switch -qc bug/1",
    );
    project.write_file("src/lib.rs", &(LIBRARY.replace(" + 1", "") + TEST));
    project
}

pub fn benchmark_discovery(table: &mut ResultTable) {
    let project = create_fixed_project();
    let run = |line: &str| {
        measure_command(
            project.build_command(&["env", "CARGO_NET_OFFLINE=true", "sh", "-ec", line]),
            0,
        )
    };
    table.compare_durations(
        ("`verify` that finds its repro", "Rust, with `serde_json`"),
        &|| run("reprogate verify"),
        ("the command given", &|| run("reprogate verify -- cargo test --lib -- counts")),
        Some(RatioTarget { limit: 1.5, goal: 1.1 }),
    );
}

pub fn benchmark_verify(table: &mut ResultTable) {
    let project = create_fixed_project();
    // The baseline skips splicing: its base source already contains the test.
    fs::write(project.get_home_directory().join("base.rs"), [LIBRARY, TEST].concat()).unwrap();
    let worktree_command =
        "git worktree add --detach ../base main && cp ../base.rs ../base/src/lib.rs
        if (cd ../base && cargo test --offline counts); then exit 1; fi
        cargo test --offline counts && git worktree remove --force ../base";
    let swap_command = "reprogate verify -- cargo test --offline counts";
    table.compare_durations(
        ("`verify` that swaps", "Rust, with `serde_json`"),
        &|| measure_command(project.build_command(&["sh", "-ec", swap_command]), 0),
        ("a fresh worktree", &|| {
            measure_command(project.build_command(&["sh", "-ec", worktree_command]), 0)
        }),
        Some(RatioTarget { limit: 0.33, goal: 0.1 }),
    );
}
