//! Paths relative to a repository's root, spelled as git spells them.
//!
//! Such a path is UTF-8, has `/` separators, and has no `.` or `..` component. The root is `""`.
//! It is stored as a string, so it sorts as in git. `std::path::Path` is for the file system only.

use std::path::{Component, Path, PathBuf};

/// A path relative to the repository's root. Its accessors mirror those of `std::path::Path`, but
/// return `""` for a missing part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RepoPath<'a>(pub &'a str);

impl<'a> RepoPath<'a> {
    /// Returns the directory without a trailing slash.
    pub fn parent(self) -> &'a str {
        self.0.rsplit_once('/').map_or("", |(parent, _)| parent)
    }

    /// Returns the directory with a trailing slash, or `""` in the root.
    pub fn parent_prefix(self) -> &'a str {
        &self.0[..self.0.len() - self.file_name().len()]
    }

    pub fn file_name(self) -> &'a str {
        self.0.rsplit_once('/').map_or(self.0, |(_, file_name)| file_name)
    }

    /// Returns the file name up to its last dot. Unlike in `Path`, that of `.env` is empty.
    pub fn file_stem(self) -> &'a str {
        self.file_name().rsplit_once('.').map_or(self.file_name(), |(stem, _)| stem)
    }

    pub fn extension(self) -> &'a str {
        self.file_name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    pub fn components(self) -> impl DoubleEndedIterator<Item = &'a str> + Clone {
        self.0.split_terminator('/')
    }

    /// Returns the directories that contain this path, outermost first, without the root.
    pub fn ancestors(self) -> impl DoubleEndedIterator<Item = &'a str> + Clone {
        self.0.match_indices('/').map(move |(end, _)| &self.0[..end])
    }

    /// Returns the prefix of each directory that contains this path, from the nearest to the root.
    pub fn parent_prefixes(self) -> impl Iterator<Item = &'a str> + Clone {
        self.0.rmatch_indices('/').map(move |(end, _)| &self.0[..=end]).chain([""])
    }

    /// Returns this path relative to `directory`, which may have a trailing slash.
    pub fn strip_directory(self, directory: &str) -> Option<&'a str> {
        match directory.trim_end_matches('/') {
            "" => Some(self.0),
            directory => self.0.strip_prefix(directory)?.strip_prefix('/'),
        }
    }

    /// Resolves `relative` in this directory. Returns `None` if it leaves the repository.
    pub fn join(self, relative: &str) -> Option<String> {
        let mut components: Vec<_> = self.components().collect();
        for component in relative.split('/') {
            match component {
                "" | "." => {}
                ".." => _ = components.pop()?,
                _ => components.push(component),
            }
        }
        Some(components.join("/"))
    }

    /// Returns the `../` prefix that leads from this directory to the root.
    pub fn get_root_prefix(self) -> String {
        "../".repeat(self.components().count())
    }
}

/// Resolves each `..` in the file system path `path` without following symlinks.
pub fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normalized.pop();
        } else {
            normalized.push(component);
        }
    }
    normalized
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accessors_split_path() {
        for (path, expected) in [
            ("src/é/a.test.js", ["src/é", "src/é/", "a.test.js", "a.test", "js"]),
            ("v1.2/Makefile", ["v1.2", "v1.2/", "Makefile", "Makefile", ""]),
            (".env", ["", "", ".env", "", "env"]),
        ] {
            let path = RepoPath(path);
            let parents = [path.parent(), path.parent_prefix()];
            let names = [path.file_name(), path.file_stem(), path.extension()];
            assert_eq!([&parents[..], &names].concat(), expected);
        }
        assert_eq!(RepoPath("a/b/c").ancestors().collect::<Vec<_>>(), ["a", "a/b"]);
    }

    #[test]
    fn strip_directory_matches_whole_components() {
        assert_eq!(RepoPath("lib/a").strip_directory("lib/"), Some("a"));
        assert_eq!(RepoPath("lib/a").strip_directory(""), Some("lib/a"));
        assert_eq!(RepoPath("library/a").strip_directory("lib"), None);
    }

    #[test]
    fn join_stays_inside_repository() {
        assert_eq!(RepoPath("a/b/").join("./../c").as_deref(), Some("a/c"));
        assert_eq!(RepoPath("").join("c").as_deref(), Some("c"));
        assert_eq!(RepoPath("a").join("../../c"), None);
    }
}
