//! Parses a command line with tree-sitter's bash grammar, within a `CostBudget`.

use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::grammar_workarounds::{mask_pipes, mask_source};
use crate::limits::{self, CostBudget, ParseError, Result, STEP_COST, ensure};
use crate::lower::AstBuilder;
use crate::syntax::Script;

/// The size of the chunks passed to the parser. Each read, including a rescan, is charged.
const CHUNK_BYTES: usize = 256;
/// The cost of one progress callback, which the parser calls every 100 operations.
const PROGRESS_COST: usize = 16 * STEP_COST;

pub(crate) fn parse_script(text: &str, depth: usize, budget: &CostBudget) -> Result<Script> {
    ensure(text.len() <= limits::MAX_BYTES && !text.contains('\0'))?;
    ensure(text.matches("<<").count() <= limits::MAX_HEREDOC_COUNT)?;
    let masked = mask_source(text);
    let builder = AstBuilder { text, depth };
    // Masking a `|` in a `case` pattern causes a syntax error, so retry without masking pipes.
    mask_pipes(&masked)
        .and_then(|rewritten| parse_masked(&rewritten, builder, budget).ok())
        .map_or_else(|| parse_masked(&masked, builder, budget), Ok)
}

fn parse_masked(masked: &[u8], builder: AstBuilder, budget: &CostBudget) -> Result<Script> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(|_| ParseError)?;

    let mut read_chunk = |offset: usize, _| {
        let rest = masked.get(offset..).filter(|_| budget.add_cost(CHUNK_BYTES).is_ok());
        rest.and_then(|rest| rest.chunks(CHUNK_BYTES).next()).unwrap_or_default()
    };
    // Stop at the first syntax error: recovery is slow, and its result is unreliable.
    let mut progress = |state: &ParseState| match budget.add_cost(PROGRESS_COST) {
        Ok(()) if !state.has_error() => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let tree = parser.parse_with_options(&mut read_chunk, None, Some(options)).ok_or(ParseError)?;
    budget.add_cost(STEP_COST)?;

    let root = tree.root_node();
    ensure(!root.has_error() && root.descendant_count() <= limits::MAX_NODE_COUNT)?;
    builder.lower_script(root)
}
