//! Integration tests for the crate's public API.

#![cfg(test)]

mod adapters;
mod diagnostics;
mod edit;
mod hook_config;
mod patch;
mod payload;
mod payload_properties;
mod response;
