//! Installs, uninstalls and inspects the hooks in an agent's settings.

mod agent_config;
mod command;
mod inspection;
mod json_edit;
pub(crate) mod registration;
mod schema;
pub(crate) mod settings_file;

pub use agent_config::AgentConfig;
pub(crate) use agent_config::{ConfigFormat, SAMPLE_COMMAND, build_sample_payloads};
pub use command::format_hook_command;
pub(crate) use inspection::TESTED_HOOKS;
pub use inspection::{HookInspection, ProjectPaths, SettingsCode, SettingsDiagnostic};
pub(crate) use registration::HookRegistration;
pub(crate) use schema::HookSchema;
pub use settings_file::SettingsError;
