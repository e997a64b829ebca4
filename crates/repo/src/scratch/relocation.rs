//! Rewrites absolute worktree paths to the corresponding paths in the scratch checkout.
//!
//! Virtual environments, package managers' launchers, generated makefiles and `.env` files all hold
//! such paths. Unchanged, they would make a test load, or overwrite, the user's own files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use reprogate_path::normalize_path;

/// Rewrites paths in text. Holds pairs of a directory path and its replacement.
#[derive(Default)]
pub(super) struct PathRelocator(Vec<(String, String)>);

impl PathRelocator {
    pub fn add_mapping(&mut self, from: &Path, to: &Path) {
        self.0.push((from.to_string_lossy().into_owned(), to.to_string_lossy().into_owned()));
    }

    pub fn invert(&self) -> Self {
        Self(self.0.iter().map(|(from, to)| (to.clone(), from.clone())).collect())
    }

    pub fn apply(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (from, to)| replace_prefix(&text, from, to))
    }

    /// Returns the target for `copy`, a copy of the symlink `link`. A relative target is preserved
    /// if it resolves to the right file from there too.
    pub fn relocate_link(&self, link: &Path, copy: &Path) -> io::Result<PathBuf> {
        let target = fs::read_link(link)?;
        let directory = fs::canonicalize(link.parent().unwrap_or(link))?;
        let original = normalize_path(&directory.join(&target));
        let expected = original.to_str().map_or(original.clone(), |text| self.apply(text).into());
        let is_correct = normalize_path(&copy.with_file_name("").join(&target)) == expected;
        Ok(if is_correct { target } else { expected })
    }
}

/// Returns the spellings of `root` that start with a reference to the home directory.
pub(super) fn list_home_aliases(root: &Path) -> Vec<PathBuf> {
    let home = std::env::home_dir().map(|home| crate::resolve_path(&home));
    let relative_path = home.and_then(|home| root.strip_prefix(home).ok());
    let Some(path) = relative_path.filter(|path| *path != "") else { return Vec::new() };
    ["~", "$HOME", "${HOME}"].map(|home| Path::new(home).join(path)).into()
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "_-.".contains(character)
}

/// Replaces `from` wherever it is a whole absolute path or the start of one.
fn replace_prefix(text: &str, from: &str, to: &str) -> String {
    let (mut result, mut copied_length) = (String::new(), 0);
    for (start, _) in text.match_indices(from) {
        let (before, end) = (&text[..start], start + from.len());
        let word = &before[before.trim_end_matches(is_name_character).len()..];
        // An option may be directly followed by its value, as in `-I/path`.
        let is_option = word.starts_with('-') && !before[..start - word.len()].ends_with('/');
        if (word.is_empty() || is_option) && !text[end..].starts_with(is_name_character) {
            result.extend([&text[copied_length..start], to]);
            copied_length = end;
        }
    }
    result + &text[copied_length..]
}

/// Returns false for the files of an installed package, which do not refer to the checkout. If the
/// checkout is `/app`, rewriting that string there would corrupt the package.
pub(super) fn may_contain_worktree_paths(path: &Path) -> bool {
    let names = path.iter().rev();
    let components: Vec<_> =
        names.take_while(|&name| name != "node_modules" && name != "site-packages").collect();
    match components[..] {
        [_] => true,
        [file, directory] => directory == ".bin" || file == "direct_url.json",
        _ => components.len() == path.iter().count(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn apply_rewrites_only_whole_paths() {
        let mut relocation = PathRelocator::default();
        relocation.add_mapping(Path::new("/app"), Path::new("/copy/app"));
        for text in ["/app", "#!/app/.venv/bin/python", "-I/app/src", "sqlite:////app/a.db:/app"] {
            assert_eq!(relocation.apply(text), text.replace("/app", "/copy/app"));
            assert_eq!(relocation.invert().apply(&relocation.apply(text)), text);
        }
        for text in ["/apple", "/app.bak", "/srv/app", "next/app", "../app", "/a/-b/app"] {
            assert_eq!(relocation.apply(text), text);
        }
    }

    #[test]
    fn package_content_is_not_relocated() {
        for (path, expected) in [
            ("/p/.env", true),
            ("/p/build/CMakeFiles/a/build.make", true),
            ("/p/node_modules/.pnpm/a/node_modules/.bin/a", true),
            ("/p/.venv/lib/python3/site-packages/a.pth", true),
            ("/p/.venv/lib/python3/site-packages/a.dist-info/direct_url.json", true),
            ("/p/.venv/lib/python3/site-packages/a/b.py", false),
            ("/p/node_modules/next/dist/a.js", false),
        ] {
            assert_eq!(may_contain_worktree_paths(Path::new(path)), expected, "{path}");
        }
    }
}
