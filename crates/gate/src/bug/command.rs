//! A repro's command, in a form that can be committed and run in another checkout.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Component, Path, PathBuf};

use reprogate_path::RepoPath;
use reprogate_repo::{SHELL, resolve_path};
use reprogate_secrets as secrets;
use reprogate_shell::parse_assignment;
use serde::{Deserialize, Serialize};

use crate::messages::quote_shell_args;
use crate::workspace::{PathPlaceholders, Redactor, Secrets};

/// A command's arguments, working directory and environment variables.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    pub argv: Vec<String>,
    /// The working directory, relative to the worktree's root.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub dir: String,
    /// The environment variables. A possibly secret value is not recorded, so it is `None`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, Option<String>>,
}

impl Command {
    /// Returns a command that runs `line` in the shell at the worktree's root.
    pub(crate) fn from_shell_line(line: &str) -> Self {
        let argv = SHELL.into_iter().chain([line]).map(str::to_owned).collect();
        Self { argv, ..Self::default() }
    }

    /// Parses `arguments`, the arguments after `--`, for the working directory `dir`.
    pub(crate) fn parse(
        arguments: &[String],
        dir: &str,
        placeholders: &PathPlaceholders,
    ) -> (Self, Secrets) {
        let is_shell_line = |arg: &str| {
            arg.contains(char::is_whitespace) && !placeholders.root.join(dir).join(arg).is_file()
        };
        let leading_args = &arguments[..arguments.len().saturating_sub(1)];
        let variables = leading_args.iter().map_while(|arg| parse_assignment(arg));
        let (mut env, mut secrets) = (BTreeMap::new(), Secrets::new());
        let redactor = Redactor::new(&placeholders.root, &secrets);
        for (name, value) in variables.clone() {
            let portable = placeholders.insert_placeholders(value);
            let is_setting =
                secrets::is_setting(name, &portable) && !redactor.contains_credential(value);
            secrets.extend((!is_setting).then(|| (name.to_owned(), value.to_owned())));
            env.insert(name.to_owned(), is_setting.then_some(portable));
        }
        let argv = match &arguments[variables.count()..] {
            [line] if is_shell_line(line) => Self::from_shell_line(line).argv,
            argv => argv.to_vec(),
        };
        let make_portable = |arg: &String| {
            let arg = placeholders.insert_placeholders(arg);
            match RepoPath(&arg).strip_directory(PathPlaceholders::ROOT) {
                Some(path) if dir.is_empty() && !path.contains('/') => format!("./{path}"),
                Some(path) => RepoPath(dir).get_root_prefix() + path,
                None => arg,
            }
        };
        let mut argv: Vec<_> = argv.iter().map(make_portable).collect();
        if let Some(name) = arguments.get(env.len()).and_then(|arg| find_name_on_path(arg)) {
            argv[0] = name;
        }
        (Self { argv, dir: dir.to_owned(), env }, secrets)
    }

    /// Returns the argv, working directory and environment with `placeholders` expanded.
    pub(crate) fn expand_placeholders(
        &self,
        placeholders: &PathPlaceholders,
        secrets: &Secrets,
    ) -> (Vec<String>, PathBuf, Vec<(String, String)>) {
        let expand = |text: &String| placeholders.expand_placeholders(text);
        let env = self.env.iter().filter_map(|(name, value)| {
            Some((name.clone(), value.as_ref().map(expand).or(secrets.get(name).cloned())?))
        });
        let mut directory = placeholders.root.clone();
        let components = Path::new(&self.dir).components();
        directory.extend(components.filter(|part| matches!(part, Component::Normal(_))));
        (self.argv.iter().map(expand).collect(), directory, env.collect())
    }

    /// Returns the names of the variables that are recorded without a value.
    fn list_secret_names(&self) -> impl Iterator<Item = &String> {
        self.env.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| name)
    }

    /// Returns the variables recorded without a value that `secrets` and the environment lack.
    pub(crate) fn list_unset_variables(&self, secrets: &Secrets) -> impl Iterator<Item = &String> {
        let names = self.list_secret_names();
        names.filter(|name| !secrets.contains_key(*name) && std::env::var_os(name).is_none())
    }

    /// Returns the variables recorded without a value, with their values from the environment.
    pub(crate) fn list_inherited_variables(&self) -> impl Iterator<Item = (String, String)> {
        self.list_secret_names().filter_map(|name| Some((name.clone(), std::env::var(name).ok()?)))
    }

    /// Returns the existing files under `root` that `argv` refers to.
    pub(crate) fn list_referenced_files(&self, root: &Path) -> Vec<String> {
        let args = self.argv.iter().flat_map(|arg| {
            std::iter::once(arg.clone()).chain(shlex::split(arg).unwrap_or_default())
        });
        let paths =
            args.map(|arg| root.join(&self.dir).join(arg.split("::").next().unwrap_or_default()));
        let files = paths.filter(|path| path.is_file()).map(|path| resolve_path(&path));
        let to_relative = |path: PathBuf| Some(path.strip_prefix(root).ok()?.to_str()?.to_owned());
        let mut files: Vec<_> = files.filter_map(to_relative).collect();
        files.dedup();
        files
    }
}

/// Returns the first file called `name` in the directories of PATH.
pub(crate) fn find_on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|directory| directory.join(&name))
        .find(|path| path.is_file())
}

/// Returns the file name of the absolute path `program` if PATH resolves it to the same path.
fn find_name_on_path(program: &str) -> Option<String> {
    let program = Some(Path::new(program)).filter(|program| program.is_absolute())?;
    let name = program.file_name()?;
    (find_on_path(name)? == program).then(|| name.to_string_lossy().into_owned())
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.dir.is_empty() {
            write!(f, "cd {} && ", quote_shell_args([&self.dir]))?;
        }
        for (name, value) in &self.env {
            let value = value.as_deref().map_or("***".to_owned(), |text| quote_shell_args([text]));
            write!(f, "{name}={value} ")?;
        }
        f.write_str(&quote_shell_args(&self.argv))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_placeholders(root: &str) -> PathPlaceholders {
        PathPlaceholders { root: root.into(), symlink_root: None, home: Some("/home/dev".into()) }
    }

    fn parse_command(args: &[&str], dir: &str) -> (Command, Secrets) {
        Command::parse(
            &args.iter().map(|&arg| arg.to_owned()).collect::<Vec<_>>(),
            dir,
            &create_placeholders("/home/dev/app"),
        )
    }

    #[test]
    fn parse_removes_local_paths_and_secret_values() {
        for (args, dir, expected) in [
            (
                &["TZ=UTC", "API_TOKEN=abc", "pytest", "-k", "a b"][..],
                "",
                "API_TOKEN=*** TZ=UTC pytest -k 'a b'",
            ),
            (&["A=1 make check | cat"], "web", "cd web && sh -c 'A=1 make check | cat'"),
            (&["pytest", "/home/dev/app/tests/a.py"], "web", "cd web && pytest ../tests/a.py"),
            (
                &["/home/dev/bin/t", "--in=/home/dev/app", "/home/devil"],
                "",
                "'{{home}}/bin/t' '--in={{root}}' /home/devil",
            ),
        ] {
            assert_eq!(parse_command(args, dir).0.to_string(), expected);
        }
    }

    #[test]
    fn expand_placeholders_uses_root_of_current_checkout() {
        let (command, secrets) =
            parse_command(&["LIB=/home/dev/app/src", "DB_PASSWORD=x", "make"], "");
        let (_, _, env) = command.expand_placeholders(&create_placeholders("/ci"), &secrets);
        assert_eq!(env, [("DB_PASSWORD".into(), "x".into()), ("LIB".into(), "/ci/src".into())]);
    }
}
