//! The Claude Code adapter: payload parsing, response rendering and settings files.

mod diagnostics;
mod environment;
mod hook_config;
mod payload;
mod response;
mod settings;

pub(crate) use diagnostics::inspect_hooks;
pub(crate) use environment::get_user_settings_path;
pub use environment::{PROJECT_DIR_VARIABLE, get_project_directory, is_in_sandbox};
pub use hook_config::{AGENT_CONFIG, LOCAL_SETTINGS_FILE, PROJECT_SETTINGS_FILE};
pub(crate) use payload::parse_common_fields;
pub use payload::read_payload;
pub use response::render_response;
pub(crate) use response::render_with_prompt_event;
pub use settings::{ClaudeSettings, extract_protected_settings};
