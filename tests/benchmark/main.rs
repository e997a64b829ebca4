//! Times the binary as a whole process, alternating with a baseline, and prints each ratio.
//!
//! `cargo bench --bench benchmark [-- FILTER]` runs the benchmarks whose name contains FILTER.
//! `REPROGATE_BIN` selects another binary. The exit code is 1 if a "Must" limit is exceeded.

#![expect(clippy::print_stdout, clippy::unwrap_used, reason = "a report, which ends at any fault")]

mod audit;
mod cost;
mod hooks;
mod project;
mod proofs;
mod table;

use std::process::ExitCode;

use project::RepositorySpec;
use table::ResultTable;

const REPOSITORY_SPECS: [RepositorySpec; 4] = [
    RepositorySpec::new("100 files", 100),
    RepositorySpec::new("10,000 files", 10_000),
    RepositorySpec::new("100,000 files", 100_000),
    RepositorySpec {
        name: "busy",
        file_count: 10_000,
        commit_count: 20_000,
        branch_count: 2000,
        record_count: 500,
    },
];

fn main() -> ExitCode {
    let filter = std::env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    let mut table = ResultTable::new();
    // Run this first, because a child process inherits its parent's peak memory usage.
    if "rust file".contains(&filter) {
        hooks::benchmark_rust_file(&mut table);
    }
    for spec in REPOSITORY_SPECS.iter().filter(|spec| spec.name.contains(&filter)) {
        hooks::benchmark_bug_lifecycle(&mut table, spec);
    }
    if "confirm".contains(&filter) {
        proofs::benchmark_confirm(&mut table);
    }
    if "verify".contains(&filter) {
        proofs::benchmark_verify(&mut table);
        proofs::benchmark_discovery(&mut table);
    }
    if "audit".contains(&filter) {
        audit::benchmark_audit(&mut table);
    }
    if "cost".contains(&filter) {
        cost::print_bug_cost();
    }
    table.print_summary()
}
