//! Configured glob lists, compiled lazily when a name could match.
//!
//! Compiling forty globs takes longer than the rest of a hook, and a substring search excludes
//! nearly all of them.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher};
use reprogate_path::RepoPath;
use serde::Deserialize;

#[derive(Debug, Clone)]
struct LazyGlob {
    /// A substring that every match contains.
    literal: String,
    glob: Glob,
    matcher: OnceLock<GlobMatcher>,
}

impl LazyGlob {
    fn new(glob: Glob) -> Self {
        let simple_prefix = glob.glob().split(['[', '{', '\\']).next().unwrap_or_default();
        let longest = simple_prefix.split(['*', '?', '/']).max_by_key(|run| run.len());
        Self { literal: longest.unwrap_or_default().to_owned(), glob, matcher: OnceLock::new() }
    }

    fn matches(&self, name: &str) -> bool {
        name.contains(&self.literal)
            && self.matcher.get_or_init(|| self.glob.compile_matcher()).is_match(name)
    }
}

/// A case-insensitive glob over branch names, in which `*` also matches `/`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct BranchGlob(LazyGlob);

impl TryFrom<String> for BranchGlob {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(LazyGlob::new(Glob::new(&text.to_lowercase())?)))
    }
}

impl BranchGlob {
    pub fn matches(&self, branch: &str) -> bool {
        self.0.matches(&branch.to_lowercase())
    }
}

/// A path glob with `.gitignore` semantics: a name without a slash matches at any depth, and a
/// directory matches everything below it.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PathGlob {
    pattern: LazyGlob,
    /// True if the pattern starts with `!`.
    is_negated: bool,
}

impl TryFrom<String> for PathGlob {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_negated = text.starts_with('!');
        let text = text[usize::from(is_negated)..].trim_end_matches('/');
        let anchored = if text.contains('/') {
            text.trim_start_matches("./").trim_start_matches('/').to_owned()
        } else {
            format!("**/{text}")
        };
        let glob = GlobBuilder::new(&anchored).literal_separator(true).build()?;
        Ok(Self { pattern: LazyGlob::new(glob), is_negated })
    }
}

/// Ranks a glob's match: by the depth of the matched path, then by the count of literal characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Specificity {
    depth: usize,
    literal_count: usize,
}

impl PathGlob {
    fn get_specificity(&self, path: &str) -> Option<Specificity> {
        let mut prefixes = RepoPath(path).ancestors().chain([path]);
        let depth = prefixes.position(|prefix| self.pattern.matches(prefix))?;
        let literals = self.pattern.glob.glob().chars().filter(|c| !"*?/".contains(*c));
        Some(Specificity { depth, literal_count: literals.count() })
    }
}

/// Returns true if `name` equals `pattern`, in which a trailing `*` matches any suffix.
pub(crate) fn matches_wildcard(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(name == pattern, |prefix| name.starts_with(prefix))
}

/// Returns true if `pattern`, taken from a runner's settings, is valid and includes `path`.
pub fn matches_glob(pattern: &str, path: &str) -> bool {
    let glob = PathGlob::try_from(pattern.to_owned());
    glob.is_ok_and(|glob| !glob.is_negated && glob.get_specificity(path).is_some())
}

/// A list of globs, in which a `!` pattern negates the matches of the preceding globs.
#[derive(Debug, Clone, Default, Deserialize)]
pub(crate) struct PathList(Vec<PathGlob>);

impl PathList {
    /// Returns the highest specificity of the globs that match `path`, or `None` if it is excluded.
    pub fn get_specificity(&self, path: &str) -> Option<Specificity> {
        self.0.iter().fold(None, |best, glob| match glob.get_specificity(path) {
            Some(_) if glob.is_negated => None,
            specificity => best.max(specificity),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn path_glob_follows_gitignore_semantics() {
        for (glob, path, expected) in [
            ("*.golden", "a/b/c.golden", true),
            ("qa/", "pkg/qa/check.py", true),
            ("/qa", "pkg/qa/check.py", false),
            ("src/*.py", "src/a/b.py", false),
            ("src/**", "src/a/b.py", true),
            ("**/{qa,checks}/**", "checks/a", true),
            ("café/[ab].py", "café/a.py", true),
        ] {
            assert_eq!(matches_glob(glob, path), expected, "{glob} on {path}");
        }
    }

    #[test]
    fn branch_glob_ignores_case_and_matches_slashes() {
        let glob = BranchGlob::try_from("JIRA-*".to_owned()).unwrap();
        assert!(glob.matches("Jira-12/crash"));
        assert!(!glob.matches("main"));
    }
}
