//! The diagnostic log, which `REPROGATE_LOG` turns on.
//!
//! Events name paths, classes and reason codes. They never hold a prompt, a file's content or a
//! command's arguments, which may contain credentials.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use tracing::Level;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

/// Appends the log to the file that `REPROGATE_LOG` names by its absolute path. Any other nonempty
/// value, or a file that cannot be opened, selects stderr.
pub fn init_logging() {
    let Some(value) = std::env::var_os("REPROGATE_LOG").filter(|value| !value.is_empty()) else {
        return;
    };
    let path = Some(PathBuf::from(value)).filter(|path| path.is_absolute());
    let file = path.and_then(|path| File::options().append(true).create(true).open(path).ok());
    let writer = file.map_or_else(|| BoxMakeWriter::new(io::stderr), BoxMakeWriter::new);
    tracing_subscriber::fmt().with_max_level(Level::DEBUG).with_writer(writer).init();
}
