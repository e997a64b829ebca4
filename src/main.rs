//! The reprogate CLI: parses arguments and formats output. The decision logic is in `crates/`.

mod ci;
mod cli;
mod commands;
mod exit;
mod help;
mod hook;
mod logging;
mod output;
mod setup;

use std::io::stdin;
use std::path::Path;
use std::process::ExitCode;

use reprogate_agent::Hook;
use reprogate_gate::{self as gate, GIT_SHIM_ARG, SCRATCH_WATCHDOG_ARGUMENT, WATCHDOG_ARGUMENT};

use crate::exit::ExitStatus;
use crate::output::printer::Printer;

fn main() -> ExitCode {
    logging::init_logging();
    let args: Vec<_> = std::env::args_os().skip(1).take(2).collect();
    let [first, second] =
        [0, 1].map(|index| args.get(index).and_then(|arg| arg.to_str()).unwrap_or_default());
    // Hooks bypass clap: its setup is 10% of their run time, and its exit code 2 would block.
    match Hook::from_name(first) {
        Some(hook) if !matches!(second, "--help" | "-h") => {
            hook::run(hook, std::env::args_os().skip(2))
        }
        _ if first == WATCHDOG_ARGUMENT => {
            ExitStatus::from(gate::run_watchdog(Path::new(second), stdin().lock()).is_ok()).into()
        }
        _ if first == SCRATCH_WATCHDOG_ARGUMENT => {
            let result = gate::run_scratch_watchdog(Path::new(second), stdin().lock());
            ExitStatus::from(result.is_ok()).into()
        }
        _ if first == GIT_SHIM_ARG => {
            let args: Vec<_> = std::env::args_os().skip(3).collect();
            let error = gate::run_git_shim(Path::new(second), &args);
            Printer::new(false).print_stderr(&format!("cannot run git: {error}\n"));
            ExitCode::from(127)
        }
        _ => match help::parse_args() {
            Ok(cli) => commands::run(cli).into(),
            Err(error) if help::may_be_newer_hook(&error, first) && hook::is_called_as_hook() => {
                hook::report_unknown_hook(first)
            }
            Err(error) => error.exit(),
        },
    }
}
