//! Decides whether an edit to one file is allowed.

use crate::confirmed_lines::{find_line_removed_by_edit, find_missing_line};
use crate::imports;
use crate::mixed::SplitContent;

/// What the agent may edit. Unrestricted files are always editable, and protected files never are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EditPermission {
    /// No repro yet: tests only.
    TestsOnly,
    /// A repro is confirmed: source is editable, and tests accept only added lines.
    SourceAndTestAdditions,
    /// The failing test was handed off: source is locked, and tests accept only added lines.
    TestAdditionsOnly,
    /// Amended, probing or waived.
    Unrestricted,
}

impl EditPermission {
    pub fn is_source_locked(self) -> bool {
        matches!(self, Self::TestsOnly | Self::TestAdditionsOnly)
    }

    pub fn are_tests_frozen(self) -> bool {
        matches!(self, Self::SourceAndTestAdditions | Self::TestAdditionsOnly)
    }
}

/// The reason that an edit is denied.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum EditViolation {
    LockedSource,
    /// The edit removes or changes this confirmed line.
    FrozenLine(String),
    ProtectedFile,
}

/// The content of a file before and after an edit.
#[derive(Debug)]
pub struct FileEdit<'a> {
    pub before: SplitContent<'a>,
    pub after: SplitContent<'a>,
}

impl FileEdit<'_> {
    /// Returns true if the edit is allowed regardless of the file's base and confirmed versions.
    pub fn is_trivially_allowed(&self, permission: EditPermission) -> bool {
        let removes_line = || find_missing_line(&self.before.tests, &self.after.tests).is_some();
        !(self.changes_locked_source(permission)
            || (permission.are_tests_frozen() && removes_line()))
    }

    /// Returns the violation that the edit causes, if any. Restoring a file to `base` is allowed.
    pub fn find_violation(
        &self,
        permission: EditPermission,
        base: &SplitContent,
        confirmed: &SplitContent,
    ) -> Option<EditViolation> {
        if self.changes_locked_source(permission) && !self.after.has_same_source(base) {
            return Some(EditViolation::LockedSource);
        }
        let is_restored = self.after.has_same_source(base)
            && self.after.has_same_tests(base)
            && self.after != SplitContent::default();
        find_line_removed_by_edit(&confirmed.tests, &self.before.tests, &self.after.tests)
            .filter(|_| permission.are_tests_frozen() && !is_restored)
            .map(|line| EditViolation::FrozenLine(line.trim().to_owned()))
    }

    /// Like [`Self::find_violation`], but allows removing an unused import from the file at `path`.
    pub fn find_violation_ignoring_imports(
        &self,
        path: &str,
        permission: EditPermission,
        base: &SplitContent,
        confirmed: &SplitContent,
    ) -> Option<EditViolation> {
        let strip_imports = |parts: &SplitContent| SplitContent {
            source: parts.source.to_string().into(),
            tests: imports::strip_removed_imports(path, &parts.tests, &self.after.tests).into(),
        };
        match self.find_violation(permission, base, confirmed)? {
            EditViolation::FrozenLine(_) => {
                FileEdit { before: strip_imports(&self.before), after: self.after.clone() }
                    .find_violation(permission, base, &strip_imports(confirmed))
            }
            other => Some(other),
        }
    }

    fn changes_locked_source(&self, permission: EditPermission) -> bool {
        permission.is_source_locked() && !self.before.has_same_source(&self.after)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn make_content((source, tests): (&'static str, &'static str)) -> SplitContent<'static> {
        SplitContent { source: source.into(), tests: tests.into() }
    }

    #[test]
    fn find_violation_enforces_each_permission() {
        let (base, confirmed) = (("bug", "old"), ("bug", "old\nrepro"));
        let frozen = Some(EditViolation::FrozenLine("repro".into()));
        for (permission, before, after, expected) in [
            (EditPermission::TestsOnly, base, ("fix", "old"), Some(EditViolation::LockedSource)),
            (EditPermission::TestsOnly, base, ("bug", "other"), None),
            (EditPermission::TestsOnly, ("slip", "old\nrepro"), confirmed, None),
            (EditPermission::SourceAndTestAdditions, confirmed, ("fix", "old\nrepro\nmore"), None),
            (
                EditPermission::SourceAndTestAdditions,
                confirmed,
                ("fix", "old\nweak"),
                frozen.clone(),
            ),
            (EditPermission::SourceAndTestAdditions, confirmed, base, None),
            (
                EditPermission::TestAdditionsOnly,
                confirmed,
                ("fix", "old\nrepro"),
                Some(EditViolation::LockedSource),
            ),
            (EditPermission::TestAdditionsOnly, confirmed, ("bug", "old\nweak"), frozen),
            (EditPermission::Unrestricted, confirmed, ("fix", "weak"), None),
        ] {
            let edit = FileEdit { before: make_content(before), after: make_content(after) };
            assert_eq!(
                edit.find_violation(permission, &make_content(base), &make_content(confirmed)),
                expected,
                "{permission:?} {after:?}"
            );
            assert!(expected.is_none() || !edit.is_trivially_allowed(permission));
        }
    }
}
