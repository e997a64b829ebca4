//! Integration tests of the crate's public API.

mod errors;
mod history;
