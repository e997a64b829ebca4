//! The flag that a termination signal sets once a command has files to restore.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use crate::reason::{Reason, Result};

static IS_INTERRUPTED: OnceLock<Option<Arc<AtomicBool>>> = OnceLock::new();

/// From this call on, a signal no longer ends the process, and [`check_interrupt`] fails instead.
pub(crate) fn catch_interrupts() -> Result<()> {
    let flag = IS_INTERRUPTED.get_or_init(|| reprogate_runner::register_interrupt_flag().ok());
    let error = || Reason::ProcessFailed("no signal handler can be installed".into()).into();
    flag.as_ref().map(drop).ok_or_else(error)
}

pub(crate) fn check_interrupt() -> Result<()> {
    let flag = IS_INTERRUPTED.get().and_then(Option::as_ref);
    let is_set = flag.is_some_and(|flag| flag.load(Ordering::Relaxed));
    if is_set { Err(Reason::Interrupted.into()) } else { Ok(()) }
}
