//! The command lines that invoke the hooks.

use crate::{Agent, Hook};

/// Exits 0 if reprogate is not installed, since some agents block every call when a hook fails.
pub(crate) const INSTALL_CHECK: &str = "command -v reprogate >/dev/null || exit 0; ";

/// Returns the command that `agent` runs to invoke `hook`.
pub fn format_hook_command(agent: Agent, hook: Hook) -> String {
    if agent == Agent::default() {
        format!("reprogate {}", hook.name())
    } else {
        format!("reprogate {} --agent {}", hook.name(), agent.name())
    }
}

/// Returns the command line that `init` writes for `hook`.
pub(crate) fn format_handler_command(agent: Agent, hook: Hook) -> String {
    let check = if agent == Agent::default() { "" } else { INSTALL_CHECK };
    format!("{check}{}", format_hook_command(agent, hook))
}
