//! The GitHub workflow that `init` writes, and the action that it uses.
//!
//! The installation source is written into the workflow, because pull requests from forks have no
//! access to repository variables.

use anyhow::{Result, ensure};
use reprogate_secrets::contains_secret;
use serde_json::json;

use super::SetupError;

const TEMPLATE: &str = include_str!("workflow.yml");

/// The path and content of each file of the install action.
pub const ACTION_FILES: [(&str, &str); 2] = [
    (
        ".github/actions/install-reprogate/action.yml",
        include_str!("../../.github/actions/install-reprogate/action.yml"),
    ),
    (
        ".github/actions/install-reprogate/install.sh",
        include_str!("../../.github/actions/install-reprogate/install.sh"),
    ),
];

pub fn render_workflow(url: Option<&str>, pin: Option<&str>) -> Result<String> {
    let Some(url) = url else { return Ok(TEMPLATE.to_owned()) };
    ensure!(url.contains("://") && !url.contains("${{"), SetupError::SourceNotUrl);
    ensure!(!contains_secret(url), SetupError::SourceHoldsSecret);
    let is_archive = url.ends_with(".tar.gz");
    let digit_count = if is_archive { 64 } else { 40 };
    let is_valid_pin =
        |pin: &str| pin.len() == digit_count && pin.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(pin.map_or(!is_archive, is_valid_pin), SetupError::SourceNotPinned);
    // A JSON string is also a valid YAML string.
    Ok(TEMPLATE
        .replace("pin: \"\"", &format!("pin: {}", json!(pin.unwrap_or_default())))
        .replace("source: \"\"", &format!("source: {}", json!(url))))
}

/// Returns true if `text` matches the template, ignoring the `source` and `pin` lines.
pub fn matches_template(text: &str) -> bool {
    let is_fixed =
        |line: &&str| !["source:", "pin:"].iter().any(|key| line.trim_start().starts_with(key));
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines.filter(is_fixed).eq(TEMPLATE.lines().filter(is_fixed))
}

pub fn uses_install_action(text: &str) -> bool {
    text.contains("./.github/actions/install-reprogate")
}
