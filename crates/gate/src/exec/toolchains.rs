//! Prevents toolchains in a scratch checkout from reading or modifying the worktree's files.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use reprogate_repo::scratch::ScratchDirectory;
use reprogate_repo::store::write_file;
use reprogate_repo::{Repo, resolve_path};

use crate::reason::Result;

/// Pairs of a lockfile and the command that prints the virtual environment's directory, for tools
/// that derive that directory from a hash of the project's path.
const ENVIRONMENT_QUERIES: [(&str, &[&str]); 2] = [
    ("poetry.lock", &["poetry", "env", "info", "--path"]),
    ("Pipfile.lock", &["pipenv", "--venv"]),
];
const CARGO_DIRECTORY_VARIABLES: [&str; 3] =
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
/// The variables that git exports to its hooks, which point to the original repository.
pub(super) const GIT_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// The directories outside the worktree that its tests would write to.
pub(super) struct ToolchainPaths {
    root: PathBuf,
    /// The Python environment. An editable install would point it at the scratch checkout.
    virtual_environment: Option<PathBuf>,
    /// Cargo's target directory. Two checkouts that share it run each other's binaries.
    cargo_directory: Option<PathBuf>,
}

fn get_path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn find_virtual_environment(root: &Path) -> Option<PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let activated = env::split_paths(&search_path).filter_map(|bin| Some(bin.parent()?.to_owned()));
    let queries = ENVIRONMENT_QUERIES.iter().filter(|(lockfile, _)| root.join(lockfile).exists());
    let managed = queries.filter_map(|(_, argv)| {
        let mut command = Command::new(argv[0]);
        let output = command.args(&argv[1..]).current_dir(root).stdin(Stdio::null()).output();
        Some(PathBuf::from(String::from_utf8_lossy(&output.ok()?.stdout).trim()))
    });
    let named = ["UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"].into_iter().filter_map(get_path_variable);
    let mut candidates = named.chain(managed).chain(activated);
    candidates.find(|path| path.is_absolute() && path.join("pyvenv.cfg").exists())
}

/// Returns cargo's target directory if it is not the default. A path from a configuration file is
/// not resolved, so its copy is initially empty.
fn find_cargo_directory(root: &Path) -> Option<PathBuf> {
    let home = get_path_variable("CARGO_HOME").or_else(|| Some(env::home_dir()?.join(".cargo")));
    let directories = root.ancestors().map(|directory| directory.join(".cargo")).chain(home);
    let mut files =
        directories.flat_map(|directory| [directory.join("config.toml"), directory.join("config")]);
    let is_shared = |file: &PathBuf| {
        let text = fs::read_to_string(file).unwrap_or_default();
        text.lines().filter_map(|line| line.split_once('=')).any(|(key, value)| {
            matches!(key.trim().trim_start_matches("build."), "target-dir" | "build-dir")
                && (!file.starts_with(root) || value.contains("\"/") || value.contains(".."))
        })
    };
    let named = CARGO_DIRECTORY_VARIABLES.iter().find_map(env::var_os);
    let named = named.map(|directory| resolve_path(&root.join(directory)));
    named.or_else(|| files.find(is_shared).map(|file| file.with_extension("target-dir")))
}

impl ToolchainPaths {
    pub fn detect(repo: &Repo) -> Result<Self> {
        let root = repo.root();
        let is_outside = |path: &PathBuf| {
            let path = resolve_path(path);
            !path.starts_with(root) && !root.starts_with(path)
        };
        let mut virtual_environment = find_virtual_environment(root).filter(is_outside);
        if virtual_environment.is_some() && !repo.has_tracked_file_ending(".py")? {
            virtual_environment = None;
        }
        let cargo_directory = find_cargo_directory(root).filter(is_outside);
        Ok(Self { root: root.to_owned(), virtual_environment, cargo_directory })
    }

    pub fn list_directories(&self, repo: &Repo) -> Result<Vec<PathBuf>> {
        let mut directories = Vec::from_iter(self.virtual_environment.clone());
        if self.cargo_directory.is_some() && repo.has_tracked_file_ending("Cargo.toml")? {
            directories.extend(self.cargo_directory.clone());
        }
        Ok(directories)
    }

    /// Returns the environment variables for every command that runs in `scratch`.
    pub fn build_environment(&self, scratch: &ScratchDirectory) -> Vec<(String, String)> {
        let display = |path: &Path| path.to_string_lossy().into_owned();
        let inherited = env::vars_os().filter_map(|(name, value)| {
            let relocated = scratch.relocate_paths(value.to_str()?);
            (value != *relocated).then_some((name.into_string().ok()?, relocated))
        });
        let mut variables: Vec<_> = inherited.collect();
        let mut set = |name: &str, value: String| variables.push((name.to_owned(), value));
        set("REPROGATE_WORKTREE", display(&self.root));
        set("REPROGATE_SCRATCH", display(scratch.root()));
        // A conda or system environment is not copied, so nothing may be installed into it.
        set("PIP_REQUIRE_VIRTUALENV", "1".to_owned());
        if let Some(directory) = &self.virtual_environment {
            set("VIRTUAL_ENV", scratch.relocate_paths(&display(directory)));
        }
        if let Some(directory) = &self.cargo_directory {
            for name in CARGO_DIRECTORY_VARIABLES {
                set(name, display(&scratch.get_external_copy_path(directory)));
            }
        }
        variables
    }
}

/// Writes the module that redirects editable installs, and returns its directory for `PYTHONPATH`.
pub(super) fn write_python_hook(scratch: &ScratchDirectory) -> Result<String> {
    let directory = scratch.get_temporary_directory().join("python");
    write_file(&directory.join("sitecustomize.py"), include_str!("sitecustomize.py"))?;
    Ok(directory.to_string_lossy().into_owned())
}
