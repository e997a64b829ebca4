//! Environment variables that make runners print test names and bypass their result caches.
//!
//! None changes a test's behaviour, and a value that the user has set takes precedence.

use std::fs;
use std::path::PathBuf;

use super::CommandSpec;

/// Variables that are set only if the environment does not define them.
const DEFAULT_VARIABLES: &[(&str, &str)] =
    &[("NEXTEST_RETRIES", "0"), ("TURBO_FORCE", "true"), ("NX_SKIP_NX_CACHE", "true")];

pub(super) fn build_runner_environment(spec: &CommandSpec) -> Vec<(&'static str, String)> {
    let go_flags = spec.get_variable("GOFLAGS").filter(|flags| !flags.is_empty());
    let go_flags = go_flags.or_else(|| read_saved_go_flags(spec));
    // Later options override earlier ones, so `defaults` precede `user_options`.
    let prepend_options = |defaults: &str, user_options: Option<String>| match user_options {
        Some(user_options) if user_options.starts_with(defaults) => user_options,
        Some(user_options) => format!("{defaults} {user_options}"),
        None => defaults.to_owned(),
    };
    let mut variables = vec![
        ("PYTEST_ADDOPTS", prepend_options("-rfEsxXp", spec.get_variable("PYTEST_ADDOPTS"))),
        // Use `-test.v`, since `-v` would also make `go build` and `go run` verbose.
        ("GOFLAGS", prepend_options("-count=1 -test.v", go_flags)),
    ];
    let unset = DEFAULT_VARIABLES.iter().filter(|(name, _)| spec.get_variable(name).is_none());
    variables.extend(unset.map(|(name, value)| (*name, (*value).to_owned())));
    variables
}

/// Returns the value saved by `go env -w GOFLAGS=…`, which setting the variable would override.
fn read_saved_go_flags(spec: &CommandSpec) -> Option<String> {
    let get_path = |name| spec.get_variable(name).filter(|s| !s.is_empty()).map(PathBuf::from);
    let file = get_path("GOENV")
        .or_else(|| Some(super::unix::get_config_directory(get_path)?.join("go/env")))?;
    let saved = fs::read_to_string(file).ok()?;
    saved.lines().find_map(|line| line.strip_prefix("GOFLAGS=")).map(str::to_owned)
}
