//! Dispatches everything that differs between agents to the agent's own module.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::claude::{ClaudeSettings, extract_protected_settings};
use crate::hook_config::{AgentConfig, HookInspection, ProjectPaths, SettingsDiagnostic};
use crate::input::read_input;
use crate::json::parse_object;
use crate::{
    Agent, Hook, HookOutput, HookPayload, HookResponse, PayloadError, claude, codex, copilot,
    cursor, gemini, opencode,
};

pub use claude::{PROJECT_DIR_VARIABLE, get_project_directory, is_in_sandbox};

/// The protected settings files of all agents, in lowercase and relative to the project root.
pub const SETTINGS_FILES: &[&str] = &[
    claude::PROJECT_SETTINGS_FILE,
    claude::LOCAL_SETTINGS_FILE,
    codex::HOOKS_FILE,
    codex::CONFIG_FILE,
    gemini::HOOKS_FILE,
    copilot::HOOKS_FILE,
    copilot::PROJECT_SETTINGS_FILE,
    copilot::LOCAL_SETTINGS_FILE,
    opencode::PLUGIN_FILE,
    cursor::HOOKS_FILE,
];

/// Returns the session ID if an agent's shell tool started this process. Only some agents set one.
pub fn get_session_id_from_env() -> Option<String> {
    ["CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID", "COPILOT_AGENT_SESSION_ID"]
        .into_iter()
        .find_map(|variable| std::env::var(variable).ok().filter(|id| !id.is_empty()))
}

/// Returns the path and the gate-related content of each settings file in `directories` or the
/// user's home that an agent may write during a turn. The others are protected as whole files.
pub fn read_protected_settings(directories: &[&Path]) -> Vec<(PathBuf, String)> {
    let names = [claude::PROJECT_SETTINGS_FILE, claude::LOCAL_SETTINGS_FILE];
    let files = directories.iter().flat_map(|directory| names.map(|name| directory.join(name)));
    let read_entry = |file| {
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        (file, extract_protected_settings(&text))
    };
    files.chain(claude::get_user_settings_path().ok()).map(read_entry).collect()
}

impl Agent {
    pub fn get_config(self) -> &'static AgentConfig {
        match self {
            Self::Claude => &claude::AGENT_CONFIG,
            Self::Codex => &codex::AGENT_CONFIG,
            Self::Gemini => &gemini::AGENT_CONFIG,
            Self::Copilot => &copilot::AGENT_CONFIG,
            Self::OpenCode => &opencode::AGENT_CONFIG,
            Self::Cursor => &cursor::AGENT_CONFIG,
        }
    }

    /// Returns the uncommitted project file that `init --local` edits, if this agent supports one.
    pub fn get_local_file(self) -> Option<&'static str> {
        (self == Self::Claude).then_some(claude::LOCAL_SETTINGS_FILE)
    }

    /// Locates the user-level file that `init --user` edits, if this agent supports one.
    pub fn find_user_file(self) -> Option<Result<PathBuf, SettingsDiagnostic>> {
        (self == Self::Claude).then(claude::get_user_settings_path)
    }

    /// Returns the other agent whose hooks this agent also runs. Those hooks need `INSTALL_CHECK`.
    ///
    /// Copilot denies a tool call whose hook cannot start. Without Copilot, Claude Code's hooks
    /// omit the check: Claude Code continues with a warning, which is better than a silent skip.
    pub fn get_hook_source(self) -> Option<Self> {
        (self == Self::Copilot).then_some(Self::Claude)
    }

    /// Inspects this agent's hooks. `text` is the content of its [`AgentConfig::file`].
    pub fn inspect_hooks<'a>(self, project: &ProjectPaths<'a>, text: &str) -> HookInspection<'a> {
        match self {
            Self::Claude => claude::inspect_hooks(project, self.get_config().has_hooks(text)),
            _ => self.get_config().inspect_hooks(project.root, text),
        }
    }

    /// Returns true if `project`'s settings run `hook`, so the plugin's copy of it is redundant.
    pub fn overrides_plugin_hook(self, hook: Hook, project: &Path) -> bool {
        self == Self::Claude && ClaudeSettings::load(project).has_hook(hook)
    }

    /// Reads `input` to EOF and parses it as this agent's hook payload.
    pub fn read_payload(self, input: impl Read) -> Result<HookPayload, PayloadError> {
        let parse_payload = match self {
            Self::Claude => return claude::read_payload(input),
            Self::Codex => codex::parse_payload,
            Self::Gemini => gemini::parse_payload,
            Self::Copilot => copilot::parse_payload,
            Self::OpenCode => opencode::parse_payload,
            Self::Cursor => cursor::parse_payload,
        };
        parse_payload(&parse_object(&read_input(input)?)?)
    }

    pub fn render_response(self, hook: Hook, response: &HookResponse) -> HookOutput {
        match (self, response) {
            (Self::Claude, _) => claude::render_response(response),
            // The other clients treat an `ask` decision as `allow`, or hang on it.
            (_, HookResponse::Ask(reason)) => {
                let hint = "hint: ask the user to run the command in their own terminal";
                let denial = HookResponse::Block(format!("reprogate: {reason}\n{hint}"));
                self.render_response(hook, &denial)
            }
            (Self::Codex | Self::OpenCode, _) => claude::render_response(response),
            (Self::Gemini, _) => gemini::render_response(response),
            (Self::Copilot, _) => copilot::render_response(hook, response),
            (Self::Cursor, _) => cursor::render_response(hook, response),
        }
    }

    /// Returns true if the agent resubmits the reason for a blocked stop as a user prompt.
    pub fn resubmits_stop_reason(self) -> bool {
        !matches!(self, Self::Claude | Self::Codex)
    }

    /// Returns true if the agent is configured to run `post-edit` only after shell commands.
    pub fn filters_post_edit(self) -> bool {
        self == Self::Claude
    }

    /// Returns the timeout that the agent applies to `hook` in `project`.
    pub fn get_hook_timeout(self, hook: Hook, project: &Path) -> Duration {
        let settings = (self == Self::Claude).then(|| ClaudeSettings::load(project));
        let configured = settings.map_or(Duration::MAX, |settings| settings.get_hook_timeout(hook));
        configured.min(hook.timeout())
    }

    /// Returns true if the agent may run its commands in a sandbox under `project`'s settings.
    pub fn is_sandboxed(self, project: &Path) -> bool {
        match self {
            Self::Claude => ClaudeSettings::load(project).is_sandbox_enabled(),
            // Codex enables its sandbox by default, and its payloads do not report the setting.
            Self::Codex => true,
            _ => false,
        }
    }

    /// Returns true if an error in `hook` allows the call, even on a bug branch.
    pub fn fails_open(self, hook: Hook) -> bool {
        self == Self::Cursor || (self == Self::OpenCode && hook == Hook::Stop)
    }
}
