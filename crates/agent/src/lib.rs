//! Coding agent integration. Payloads, responses and hooks are agent-independent.
//! Each agent's formats and settings files are handled in its own module, such as [`claude`].
//!
//! This crate has no dependency on git or proofs, and never writes a file.

mod adapter;
mod agent;
pub mod claude;
mod codex;
mod copilot;
mod cursor;
mod edit;
mod event;
mod gemini;
mod hook;
pub mod hook_config;
mod hunk;
mod input;
mod json;
mod opencode;
mod patch;
mod response;

pub use adapter::*;
pub use agent::Agent;
pub use edit::ToolEdit;
pub use event::{HookPayload, StartReason, ToolAction};
pub use hook::Hook;
pub use input::PayloadError;
pub use patch::{Patch, PatchOperation};
pub use response::{HookOutput, HookResponse};
