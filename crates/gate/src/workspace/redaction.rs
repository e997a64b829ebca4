//! Redacts credentials and local paths from text that is stored or published.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, Metadata};
use std::ops::Range;
use std::path::{Path, PathBuf};

use reprogate_repo::Repo;
use reprogate_runner::{Failure, Run};
use reprogate_secrets::{self as secrets, LiteralSearch};

use super::{WorktreeDiff, decode_text};

/// The environment values that a record omits, by variable name.
pub(crate) type Secrets = BTreeMap<String, String>;

/// The machine-specific directories that are replaced with placeholders.
pub(crate) struct PathPlaceholders {
    pub root: PathBuf,
    /// The root as it appears in `$PWD`, if that path goes through a symlink.
    pub symlink_root: Option<PathBuf>,
    pub home: Option<PathBuf>,
}

impl PathPlaceholders {
    /// The placeholder for the worktree root in a record.
    pub const ROOT: &str = "{{root}}";
    const HOME: &str = "{{home}}";

    pub fn new(root: &Path) -> Self {
        let shell_directory = std::env::var_os("PWD").map(PathBuf::from).unwrap_or_default();
        let is_link =
            |path: &&Path| *path != root && path.canonicalize().is_ok_and(|real| real == root);
        Self {
            root: root.to_owned(),
            symlink_root: shell_directory.ancestors().find(is_link).map(Path::to_owned),
            home: std::env::home_dir().filter(|home| home.parent().is_some()),
        }
    }

    /// Replaces these directories in `text` with `root` and `home`, at path boundaries only.
    fn replace_paths(&self, text: &str, root: &str, home: &str) -> String {
        let is_name_char = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
        let roots = std::iter::once(&self.root).chain(&self.symlink_root).map(|path| (path, root));
        let replacements = roots.chain(self.home.iter().map(|path| (path, home)));
        replacements.fold(text.to_owned(), |text, (path, placeholder)| {
            secrets::replace_whole_word(&text, &path.to_string_lossy(), placeholder, is_name_char)
        })
    }

    /// Replaces the root in `text` with `.` and the home directory with `~`.
    fn shorten_paths(&self, text: &str) -> String {
        self.replace_paths(text, ".", "~")
    }

    /// Replaces the directories in `text` with placeholders. See [`Self::expand_placeholders`].
    pub fn insert_placeholders(&self, text: &str) -> String {
        self.replace_paths(text, Self::ROOT, Self::HOME)
    }

    pub fn expand_placeholders(&self, text: &str) -> String {
        let home = self.home.as_deref().unwrap_or(Path::new("/"));
        text.replace(Self::ROOT, &self.root.to_string_lossy())
            .replace(Self::HOME, &home.to_string_lossy())
    }
}

/// Limits on the search for `.env` files: depth below the root, directory count and file size.
const MAX_SEARCH_DEPTH: usize = 3;
const MAX_DIRECTORY_COUNT: usize = 2000;
const MAX_ENV_FILE_BYTES: u64 = 256 << 10;
const EXCLUDED_DIRECTORIES: [&str; 4] = ["node_modules", "target", "vendor", "venv"];

pub(crate) struct Redactor {
    pub placeholders: PathPlaceholders,
    known_secrets: Vec<String>,
    /// The subset of `known_secrets` that is unlikely to occur in a name by coincidence.
    distinctive_secrets: Vec<String>,
    /// File contents whose literals are not redacted. Set only if state is in the worktree.
    literal_files: Option<Vec<String>>,
}

/// Returns the name and value of each credential in the environment.
fn read_env_secrets() -> impl Iterator<Item = (String, String)> {
    let environment = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    // A variable such as `GOOGLE_APPLICATION_CREDENTIALS` holds a path, not the credential.
    let is_path = |value: &str| value.starts_with('/') && Path::new(value).exists();
    environment.filter(move |(name, value)| {
        secrets::is_secret(name, value)
            && !secrets::is_short_lowercase_word(value)
            && !is_path(value)
    })
}

/// Returns the text of the uncommitted `.env*` files, except those that cannot be read.
fn read_env_files(root: &Path) -> Vec<String> {
    let Some(repo) = Repo::discover(root) else { return Vec::new() };
    let is_committed = |path: &Path| {
        let entry =
            || repo.find_entry(repo.get_head().ok()??, &repo.to_relative_path(path)?).ok()?;
        entry().is_some()
    };
    let is_small = |file: Metadata| file.is_file() && file.len() <= MAX_ENV_FILE_BYTES;
    let is_small_file = |path: &Path| path.metadata().is_ok_and(is_small);
    let (mut texts, mut queue) = (Vec::new(), VecDeque::from([(root.to_owned(), 0)]));
    for _ in 0..MAX_DIRECTORY_COUNT {
        let Some((directory, depth)) = queue.pop_front() else { break };
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_excluded = name.starts_with('.') || EXCLUDED_DIRECTORIES.contains(&&*name);
                if depth < MAX_SEARCH_DEPTH && !is_excluded {
                    queue.push_back((path, depth + 1));
                }
            } else if name.starts_with(".env") && is_small_file(&path) && !is_committed(&path) {
                texts.extend(decode_text(fs::read(path).ok()));
            }
        }
    }
    texts
}

impl Redactor {
    /// Collects `explicit_secrets`, environment credentials and non-setting values in `.env` files.
    pub fn new(root: &Path, explicit_secrets: &Secrets) -> Self {
        let (inherited, files): (Vec<_>, _) = (read_env_secrets().collect(), read_env_files(root));
        let from_files = files.iter().flat_map(|text| secrets::parse_env_file(text));
        let from_files = from_files.filter(|(name, value)| !secrets::is_setting(name, value));
        let from_env = inherited.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let explicit = explicit_secrets.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let variables = explicit.chain(from_env).chain(from_files);
        let (mut known_secrets, mut distinctive_secrets) = (Vec::new(), Vec::new());
        for (name, value) in variables {
            let parts: Vec<_> = secrets::list_secret_parts(value).map(str::to_owned).collect();
            if secrets::is_distinctive_value(name, value) {
                distinctive_secrets.extend_from_slice(&parts);
            }
            known_secrets.extend(parts);
        }
        let placeholders = PathPlaceholders::new(root);
        Self { placeholders, known_secrets, distinctive_secrets, literal_files: None }
    }

    /// Returns the redactor for runs on `tree`. Call it before a swap changes the files.
    pub fn for_runs(tree: &WorktreeDiff, explicit_secrets: &Secrets) -> Self {
        // A name that is unredacted in a record must stay unredacted in later runs.
        let read_files = || tree.read_changed_files().chain(tree.read_records()).collect();
        let literal_files = tree.repo.has_state_in_worktree().then(read_files);
        Self { literal_files, ..Self::new(tree.repo.root(), explicit_secrets) }
    }

    /// Redacts credentials without searching the repository. This is not enough for published text.
    pub fn redact_text(&self, text: &str) -> String {
        let text = self.placeholders.shorten_paths(text);
        if self.literal_files.is_none() {
            return secrets::mask_secrets(&text, &self.known_secrets);
        }
        secrets::mask_ranges(&text, self.find_sensitive_ranges(&text, &self.known_secrets))
    }

    /// Redacts the test name `name` for local state, keeping distinct names distinct.
    pub fn redact_test_name(&self, name: &str) -> String {
        let name = self.placeholders.shorten_paths(name);
        let ranges = self.find_sensitive_ranges(&name, &self.distinctive_secrets);
        secrets::fingerprint_ranges(&name, ranges)
    }

    /// Redacts `run`. Key-like values stay in `stored_output`, since they may be source literals.
    pub fn redact_run(&self, run: &mut Run) {
        let output = self.placeholders.shorten_paths(run.output());
        let ranges = self.find_sensitive_ranges(&output, &self.known_secrets);
        run.stored_output = Some(secrets::mask_ranges(&output, ranges));
        run.redact(|text| self.redact_text(text), |name| self.redact_test_name(name));
    }

    /// Returns the ranges of `text` that local state must not hold.
    fn find_sensitive_ranges(&self, text: &str, known_secrets: &[String]) -> Vec<Range<usize>> {
        let mut ranges = secrets::find_known_secrets(text, known_secrets);
        if let Some(files) = &self.literal_files {
            let mut search = LiteralSearch::new([text], |_| false);
            for file in files {
                search.scan_file(file.as_bytes());
            }
            ranges.extend(search.find_missing_ranges(text));
        }
        ranges
    }

    /// Redacts the known credentials in `texts`, and each key, password and email address that is
    /// not a literal in `tree`. Each call may search the repository, so pass all texts together.
    pub fn redact_published_texts<'a>(
        &self,
        tree: &WorktreeDiff,
        texts: impl IntoIterator<Item = &'a mut String>,
    ) {
        let mut texts: Vec<_> = texts.into_iter().collect();
        for text in &mut texts {
            let shortened = self.placeholders.shorten_paths(text);
            let ranges = secrets::find_known_secrets(&shortened, &self.known_secrets);
            **text = secrets::mask_ranges(&shortened, ranges);
        }
        let search = tree.search_literals(texts.iter().map(|text| text.as_str()));
        for text in texts {
            *text = secrets::mask_ranges(text, search.find_missing_ranges(text));
        }
    }

    /// Returns true if `text`, which must be committed unredacted, contains a credential.
    pub fn contains_credential(&self, text: &str) -> bool {
        secrets::mask_secrets(text, &self.distinctive_secrets) != text
    }
}

/// Redacts the test names of `failure` for its record. `search` must cover those names.
pub(crate) fn redact_test_names(failure: &mut Failure, search: &LiteralSearch) {
    failure.mask_names(|name| secrets::mask_ranges(name, search.find_missing_ranges(name)));
}
