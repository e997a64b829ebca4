//! Resource limits for one command line. Exceeding one is a `ParseError`, and the line is allowed.

use std::cell::Cell;

/// The maximum length of a command line, including here-documents.
pub const MAX_BYTES: usize = 1 << 20;
/// The maximum nesting depth of groups, substitutions, wrapper programs and `sh -c`.
pub const MAX_DEPTH: usize = 48;
/// The maximum number of nodes in a command line's syntax tree.
pub const MAX_NODE_COUNT: usize = 50_000;
/// The maximum number of `<<` operators. Each may open a here-document, which slows the scanner.
pub const MAX_HEREDOC_COUNT: usize = 4096;
/// The budget for parsing, expansion and interpretation. One unit is about one byte processed.
pub const MAX_COST: usize = 32 << 20;
/// The maximum number of brace or glob expansions of one word. Above it, the word is unknown.
pub const MAX_MATCH_COUNT: usize = 1024;

/// The cost of one step: interpreting a command, producing a word or inspecting a file.
pub(crate) const STEP_COST: usize = 512;

/// The command line is malformed, is misparsed by the grammar, or exceeds a limit.
#[derive(Debug)]
pub(crate) struct ParseError;

pub(crate) type Result<T> = std::result::Result<T, ParseError>;

/// The cost accumulated for a command line. It is not time-based, so results are deterministic.
#[derive(Default)]
pub(crate) struct CostBudget(Cell<usize>);

impl CostBudget {
    pub fn add_cost(&self, cost: usize) -> Result<()> {
        self.0.set(self.0.get().saturating_add(cost));
        ensure(self.0.get() <= MAX_COST)
    }
}

pub(crate) fn ensure(condition: bool) -> Result<()> {
    if condition { Ok(()) } else { Err(ParseError) }
}
