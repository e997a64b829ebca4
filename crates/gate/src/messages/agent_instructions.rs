//! The workflow instructions for the agent. This is their only definition.

/// The full instructions, for `session-start` on a bug branch, `start` and a project's CLAUDE.md.
pub const FULL_INSTRUCTIONS: &str = "\
On a bug branch, source is locked until the bug is reproduced. Until then, edit only tests and docs.

1. Reproduce. Write a test that fails because of the bug, run `reprogate confirm -- COMMAND`, and
   show the failure verbatim. For debug prints first: `reprogate probe`, then `reprogate probe --end`.
2. If three attempts do not fail, stop and report: `reprogate close no-repro --note TEXT`.
   If the cause is outside the code: `reprogate close external --note TEXT`.
3. Fix the root cause, where the bad value originates. Do not edit confirmed tests. You may add
   tests. To change a wrong one, first run `reprogate amend REASON`.
4. Prove. Run `reprogate verify`, and commit `.reprogate/bugs/` with the fix.";

/// The short instructions that are appended to the first denial of a turn.
pub const BRIEF_INSTRUCTIONS: &str = "The order is: reproduce, fix the cause, prove. If three attempts do not fail, \
                         stop and report with `reprogate close no-repro --note TEXT`.";

/// The instructions for `session-start` on a branch that is not a bug branch.
pub const INACTIVE_GATE_INSTRUCTIONS: &str = "reprogate is installed: reproduce a bug before you fix it.\nIf you are asked to fix a bug, first run `reprogate start NAME`.";

pub(crate) const CONFIRM_HINT: &str =
    "write a test that fails because of the bug, then run `reprogate confirm -- COMMAND`";

/// The instructions for a prompt that is detected as a bug report while the gate is off.
pub const BUG_REPORT_INSTRUCTIONS: &str = "reprogate: this prompt looks like a bug report. If it is one, run `reprogate start NAME` before you edit \
                              source (add `--here` to stay on this branch), and reproduce the bug before you fix it.";
