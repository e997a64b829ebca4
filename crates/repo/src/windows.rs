//! Replaces `platform` on Windows, to give one clear compile error instead of dozens.

compile_error!("reprogate does not support native Windows; build and run it in WSL.");
