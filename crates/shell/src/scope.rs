//! The state of one shell process: its working directory, variables and functions.
//!
//! A NUL character represents an unknown substring, since no real argument can contain NUL.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::syntax::Script;

pub(crate) const UNKNOWN: &str = "\0";

/// The maximum path length that a supported operating system can open.
const MAX_PATH_BYTES: usize = 4096;

pub(crate) fn is_known(text: &str) -> bool {
    !text.contains('\0')
}

#[derive(Clone, Default)]
pub(crate) struct ShellState {
    pub directory: Option<Rc<Path>>,
    /// The directory stack of `pushd` and `popd`.
    pub directory_stack: Vec<Option<Rc<Path>>>,
    pub previous_directory: Option<Rc<Path>>,
    pub variables: BTreeMap<Rc<str>, Rc<str>>,
    pub functions: BTreeMap<Rc<str>, Rc<Script>>,
    pub flow: ExecutionState,
}

/// Whether the shell executes its next command.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum ExecutionState {
    #[default]
    Running,
    /// After `break` or `continue`: the rest of the loop may be skipped.
    Skipping,
    Exited,
}

impl ShellState {
    pub fn new(directory: Option<Rc<Path>>) -> ShellState {
        ShellState { directory, ..ShellState::default() }
    }

    /// Returns the number of entries that cloning this state copies.
    pub fn count_entries(&self) -> usize {
        self.directory_stack.len() + self.variables.len() + self.functions.len()
    }

    pub fn get_variable(&self, name: &str) -> Rc<str> {
        let to_value = |path: Option<&Path>| path.and_then(Path::to_str).unwrap_or(UNKNOWN).into();
        match (self.variables.get(name), name) {
            (Some(value), _) => Rc::clone(value),
            (None, "PWD") => to_value(self.directory.as_deref()),
            (None, "OLDPWD") => to_value(self.previous_directory.as_deref()),
            (None, "HOME") => to_value(env::home_dir().as_deref()),
            (None, _) => UNKNOWN.into(),
        }
    }

    pub fn set_directory(&mut self, directory: Option<Rc<Path>>) {
        self.previous_directory = std::mem::replace(&mut self.directory, directory);
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn invalidate_variables(&mut self) {
        let unknown: Rc<str> = UNKNOWN.into();
        self.variables.values_mut().for_each(|value| *value = Rc::clone(&unknown));
    }

    /// Resolves the argument `text` to an absolute path, or returns `None` if it is unknown.
    pub fn resolve_path(&self, text: &str) -> Option<PathBuf> {
        if text.is_empty() || text.len() > MAX_PATH_BYTES || !is_known(text) {
            return None;
        }
        let path = Path::new(text);
        let path = if path.has_root() { path.into() } else { self.directory.as_ref()?.join(path) };
        Some(path.components().collect())
    }

    /// Marks all state that differs from `before` as unknown, since the commands may not have run.
    pub fn invalidate_changes(&mut self, before: &ShellState) {
        let has_same_stack = self.directory_stack.len() == before.directory_stack.len();
        if self.directory != before.directory || !has_same_stack {
            self.invalidate_directories();
        }
        for (name, value) in &mut self.variables {
            if !before.variables.get(name).is_some_and(|old| Rc::ptr_eq(old, value)) {
                *value = UNKNOWN.into();
            }
        }
        // A conditional `exit` is error handling, and the analysis assumes that commands succeed.
        if self.flow == ExecutionState::Exited {
            self.flow = before.flow;
        }
    }

    pub fn invalidate_directories(&mut self) {
        (self.directory, self.previous_directory) = (None, None);
        self.directory_stack.clear();
    }
}
