//! The subcommands that an agent calls as hooks.

use std::time::Duration;

/// One of reprogate's hook subcommands.
#[derive(Clone, Copy, PartialEq, Eq, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Hook {
    PreEdit,
    PostEdit,
    Stop,
    TaskCompleted,
    SessionStart,
}

impl Hook {
    pub const ALL: [Hook; 5] =
        [Self::PreEdit, Self::PostEdit, Self::Stop, Self::TaskCompleted, Self::SessionStart];

    /// Returns the subcommand name.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn from_name(name: &str) -> Option<Hook> {
        Self::ALL.into_iter().find(|hook| hook.name() == name)
    }

    /// Returns the timeout that `init` configures. It is longer for the hooks that run tests.
    pub fn timeout(self) -> Duration {
        match self {
            Self::Stop | Self::TaskCompleted => Duration::from_mins(10),
            Self::PreEdit | Self::PostEdit | Self::SessionStart => Duration::from_mins(1),
        }
    }

    /// Returns the minimum acceptable timeout. A hook that times out does not block the agent.
    pub(crate) fn min_timeout(self) -> Duration {
        self.timeout() / 10
    }
}
