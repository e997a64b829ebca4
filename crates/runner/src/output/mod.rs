//! Converts a command's output into lines without escape sequences, in bounded memory.
//!
//! The results do not depend on the chunk boundaries of the stream.

mod ansi;
mod bounded_buffer;
mod lines;
mod search;

pub(crate) use ansi::AnsiStripper;
pub(crate) use bounded_buffer::BoundedBuffer;
pub(crate) use lines::LineSplitter;
pub(crate) use search::StreamMatcher;
