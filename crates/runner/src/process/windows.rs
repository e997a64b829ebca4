//! Replaces `unix` on Windows, where that module would fail with dozens of compile errors.

compile_error!("reprogate does not support native Windows; build and run it in WSL.");
