//! Tracks whether a turn's last stop was blocked, for clients that do not report it reliably.
//!
//! This reads no configuration, so it also works if an invalid configuration blocked the stop.

use std::path::Path;

use reprogate_repo::{Repo, resolve_path};

use crate::reason::Result;
use crate::turn::{AgentCaller, Turn};

pub fn is_stop_blocked(cwd: &Path, caller: &AgentCaller) -> bool {
    Repo::discover(&resolve_path(cwd))
        .is_some_and(|repo| Turn::load(&repo, caller).is_ok_and(|turn| turn.is_stop_blocked))
}

pub fn set_stop_blocked(cwd: &Path, caller: &AgentCaller, is_blocked: bool) -> Result<()> {
    let Some(repo) = Repo::discover(&resolve_path(cwd)) else { return Ok(()) };
    let mut turn = Turn::load(&repo, caller)?;
    let was_blocked = std::mem::replace(&mut turn.is_stop_blocked, is_blocked);
    if was_blocked == is_blocked { Ok(()) } else { turn.save(&repo) }
}
