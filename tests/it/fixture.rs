//! A fixture: a shell project whose `last` wrongly prints its first argument, and a TAP runner.
//!
//! It needs no toolchain, and a run takes milliseconds.

use crate::command_output::CommandOutput;
use crate::test_repo::{FileList, TestRepo};

pub const SOURCE: &str = "lib/list.sh";
pub const OTHER_SOURCE: &str = "lib/latest.sh";
pub const TEST: &str = "tests/last_test.sh";
pub const EXISTING_TEST: &str = "tests/count_test.sh";
pub const CONFIG: &str = ".reprogate/config.toml";

pub const BUG: &str = "echo \"$1\"";
pub const FIX: &str = "shift $(($# - 1)); echo \"$1\"";
/// A fix that satisfies only the first assertion of `REPRO`.
pub const PARTIAL_FIX: &str = "echo \"$2\"";

pub const SECOND_ASSERTION: &str = "  [ \"$(last a b c)\" = c ]\n";
pub const REPRO: &str =
    "test_last() {\n  [ \"$(last a b)\" = b ]\n  [ \"$(last a b c)\" = c ]\n}\n";
pub const REPRO_COMMAND: &str = "sh tests/run.sh tests/last_test.sh";

const RUNNER: &str = r#"[ $# -gt 0 ] || set -- tests/*_test.sh
for file in lib/*.sh tests/helper*.sh "$@"; do [ ! -e "$file" ] || . "./$file"; done
names=$(sed -n 's/^\(test_[a-z_]*\)().*/\1/p' "$@")
echo "1..$(($(echo $names | wc -w)))"
number=0 status=0
for name in $names; do
  number=$((number + 1))
  (set -e; "$name")
  case $? in
    0) echo "ok $number $name" ;;
    77) echo "ok $number $name # skip" ;;
    *) echo "not ok $number $name"; status=1 ;;
  esac
done
exit $status
"#;

pub const FIXTURE_FILES: FileList = &[
    ("README.md", "# list\n"),
    (SOURCE, "last() {\n  echo \"$1\"\n}\n\ncount() {\n  echo $#\n}\n"),
    (OTHER_SOURCE, "VERSION=1\n"),
    ("tests/run.sh", RUNNER),
    (EXISTING_TEST, "test_count() {\n  [ \"$(count a b)\" = 2 ]\n}\n"),
    (CONFIG, "suite = \"sh tests/run.sh\"\n"),
];

/// Returns `FIXTURE_FILES` followed by `extra_files`, which add or replace files.
pub fn extend_fixture(extra_files: FileList<'_>) -> Vec<(&str, &str)> {
    [FIXTURE_FILES, extra_files].concat()
}

pub fn create_locked_repo() -> TestRepo {
    TestRepo::init_on_bug_branch(FIXTURE_FILES)
}

pub fn create_confirmed_repo() -> TestRepo {
    let repo = create_locked_repo();
    repo.reproduce_bug();
    repo
}

pub fn create_fixed_repo() -> TestRepo {
    let repo = create_confirmed_repo();
    repo.apply_fix().assert_no_output();
    repo
}

impl TestRepo {
    pub fn run_confirm(&self, options: &str) -> CommandOutput {
        self.run_as_agent(&format!("reprogate confirm {options} -- {REPRO_COMMAND}"))
    }

    #[track_caller]
    pub fn reproduce_bug(&self) {
        self.write_as_agent(TEST, REPRO).assert_no_output();
        self.run_confirm("").assert_success();
    }

    pub fn apply_fix(&self) -> CommandOutput {
        self.edit_as_agent(SOURCE, BUG, FIX)
    }

    #[track_caller]
    pub fn assert_locked(&self) {
        self.write_as_agent(OTHER_SOURCE, "VERSION=locked\n").assert_blocked("is locked");
    }

    /// Changes a source file without fixing the bug.
    #[track_caller]
    pub fn edit_unrelated_source(&self) {
        self.write_as_agent(OTHER_SOURCE, "VERSION=2\n").assert_no_output();
    }

    /// Adds a test helper that appends one byte to `~/runs` on each test run.
    pub fn enable_run_counter(&self) {
        self.write_file("tests/helper.sh", "printf x >> ~/runs\n");
    }

    pub fn get_run_count(&self) -> usize {
        std::fs::read(self.home.join("runs")).map_or(0, |bytes| bytes.len())
    }
}
