//! Integration tests for the crate's public API.

#![cfg(test)]
#![cfg(unix)]

mod analysis;
mod limits;
mod project;
mod writes;
