//! The supported coding agents. Each has its own module.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Agent {
    #[default]
    Claude,
    Codex,
    Gemini,
    Copilot,
    OpenCode,
    Cursor,
}

impl Agent {
    pub const ALL: [Self; 6] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::Copilot, Self::OpenCode, Self::Cursor];

    /// Returns the value of the `--agent` option for this agent.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|agent| agent.name() == name)
    }

    /// Returns the agent that `--agent` selects in `args`, or `None` if its value is unknown.
    pub fn from_args<'a>(args: impl IntoIterator<Item = &'a String>) -> Option<Self> {
        let mut tokens = args.into_iter().flat_map(|arg| arg.splitn(2, '='));
        let name = tokens.find(|token| *token == "--agent").and_then(|_| tokens.next());
        name.map_or(Some(Self::default()), Self::from_name)
    }
}
