//! The user's pre-existing untracked files, which a proof neither swaps nor counts as the fix.

use std::collections::BTreeSet;

use reprogate_policy::{FileClass, confirmed_lines, preexisting_files};

use super::WorktreeDiff;
use crate::reason::{ReasonContext, Result};

impl WorktreeDiff {
    /// Returns the pre-existing untracked files for a new bug, excluding `is_agent_file` matches.
    pub fn find_preexisting_files(
        &self,
        is_agent_file: impl Fn(&str) -> bool,
    ) -> Result<BTreeSet<String>> {
        let is_preexisting = |path: &&str| {
            self.changes[*path].untracked
                && self.is_added(path)
                && self.get_class(path) != FileClass::Protected
                && !is_agent_file(path)
        };
        let paths = self.changes.keys().map(String::as_str);
        let mut preexisting: BTreeSet<_> = paths.clone().filter(is_preexisting).collect();
        let is_source =
            |path: &&str| matches!(self.get_class(path), FileClass::Source | FileClass::Mixed);
        let read_added_lines = |path| {
            self.compare_with_base(path, |base, current| {
                (path, confirmed_lines::find_added_lines(&base.source, &current.source).join("\n"))
            })
        };
        let (mut code, fix): (Vec<_>, Vec<_>) =
            paths.filter(is_source).partition(|path| preexisting.contains(path));
        code.retain(|path| preexisting_files::can_be_fix_dependency(path));
        if !fix.is_empty() && !code.is_empty() {
            let fix = fix.into_iter().map(read_added_lines).collect::<Result<_>>()?;
            let code = code.into_iter().map(read_added_lines).collect::<Result<_>>()?;
            preexisting = &preexisting - &preexisting_files::find_fix_dependencies(fix, code);
        }
        Ok(preexisting.into_iter().map(str::to_owned).collect())
    }

    /// Returns true if `path` was untracked when the bug started and is still untracked.
    pub fn is_preexisting(&self, path: &str) -> bool {
        self.preexisting_files.contains(path)
            && self.changes.get(path).is_none_or(|change| change.untracked)
    }

    /// Returns true if `path` is a pre-existing untracked file and is not a test file.
    pub fn is_excluded_from_fix(&self, path: &str) -> bool {
        self.is_preexisting(path) && self.get_class(path) != FileClass::Test
    }

    /// Returns a reason context that lists the excluded untracked files that may contain the fix.
    pub fn describe_excluded_code(&self) -> ReasonContext {
        let is_code = |path: &&String| {
            self.is_excluded_from_fix(path) && preexisting_files::can_be_fix_dependency(path)
        };
        ReasonContext::PreexistingFiles(self.changes.keys().filter(is_code).cloned().collect())
    }
}
