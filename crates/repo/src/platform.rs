//! Code specific to Linux and macOS, except for running tests.

use std::ffi::OsStr;
use std::fs::{DirBuilder, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use fs_err as fs;
pub(crate) use fs_err::os::unix::fs::symlink;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
use serde::{Deserialize, Serialize};

use crate::error::{Result, WithPath};

/// The operating system and CPU architecture.
pub const PLATFORM: [&str; 2] = [std::env::consts::OS, std::env::consts::ARCH];
/// The argv prefix that runs a shell command line.
pub const SHELL: [&str; 2] = ["sh", "-c"];

/// Puts `command` in its own process group, so that signals to this group do not reach it.
pub fn detach_process(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o755))
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

pub(crate) fn get_user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub(crate) fn has_another_owner(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.uid() != get_user_id())
}

pub(crate) fn get_cache_directory() -> Option<PathBuf> {
    let default = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let configured = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let configured = configured.filter(|path| path.is_absolute());
    configured.or_else(|| Some(std::env::home_dir()?.join(default)))
}

/// Creates a directory with mode 0700. Fails if it exists and another user owns it.
pub(crate) fn create_private_directory(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).with_path(path)?;
    if has_another_owner(path) {
        return Err(io::Error::other("another user owns it")).with_path(path);
    }
    Ok(fs::set_permissions(path, Permissions::from_mode(0o700))?)
}

pub(crate) fn get_free_bytes(path: &Path) -> io::Result<u64> {
    let file_system = rustix::fs::statvfs(path)?;
    Ok(file_system.f_bavail.saturating_mul(file_system.f_frsize))
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Returns the ctime. Unlike the mtime, tools cannot reset it to an earlier value.
pub fn get_ctime(metadata: &Metadata) -> SystemTime {
    FileFingerprint::from_metadata(metadata).get_ctime()
}

/// Copies the permissions of `from` to the file `to`. `is_executable` overrides the execute bits.
pub(crate) fn copy_permissions(from: &Path, to: &Path, is_executable: Option<bool>) -> Result<()> {
    let get_mode = |path| Some(fs::symlink_metadata(path).ok().filter(Metadata::is_file)?.mode());
    let Some(current_mode) = get_mode(to) else { return Ok(()) };
    let mode = get_mode(from).unwrap_or(current_mode);
    let mode = match (is_executable, mode & 0o100 != 0) {
        (Some(true), false) => mode | ((mode & 0o444) >> 2),
        (Some(false), true) => mode & !0o111,
        _ => mode,
    };
    Ok(fs::set_permissions(to, Permissions::from_mode(mode))?)
}

/// Returns true if a file can be renamed from directory `from` to directory `to`.
pub(crate) fn can_rename_between(from: &Path, to: &Path) -> bool {
    let device = |path: &Path| path.metadata().map(|directory| directory.dev()).ok();
    // A rename between two mounts of one device fails with EXDEV. Linux reports that error even for
    // a missing file, so nothing needs to be created.
    let absent = ".reprogate-no-such-file";
    let result = fs::rename(from.join(absent), to.join(absent)).map_err(|error| error.kind());
    device(from) == device(to) && result != Err(io::ErrorKind::CrossesDevices)
}

/// Writes a shell script to `path` that runs `argv` followed by the script's own arguments.
pub(crate) fn write_launcher(path: &Path, argv: &[&OsStr]) -> io::Result<()> {
    let mut script = b"#!/bin/sh\nexec".to_vec();
    for arg in argv {
        let pieces: Vec<_> = arg.as_bytes().split(|&byte| byte == b'\'').collect();
        script.extend([b" '", &pieces.join(&br"'\''"[..])[..], b"'"].concat());
    }
    script.extend(b" \"$@\"\n");
    fs::write(path, script).and_then(|()| make_executable(path))
}

/// Replaces this process with `command`. Returns only on error.
pub(crate) fn exec_command(command: &mut Command) -> io::Error {
    command.exec()
}

/// Returns the mode of a new file, before the umask is applied.
pub(crate) fn get_default_permissions() -> Permissions {
    Permissions::from_mode(0o666)
}

/// A file's inode, size and ctime, which change on every write even if the mtime is reset.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileFingerprint(u64, u64, (i64, i64));

impl FileFingerprint {
    pub fn from_metadata(metadata: &Metadata) -> Self {
        Self(metadata.ino(), metadata.size(), (metadata.ctime(), metadata.ctime_nsec()))
    }

    fn get_ctime(self) -> SystemTime {
        let (seconds, nanoseconds) = self.2;
        SystemTime::UNIX_EPOCH
            + Duration::from_secs(seconds.unsigned_abs())
            + Duration::from_nanos(nanoseconds.unsigned_abs())
    }

    /// Returns true if a clock tick has passed since the ctime, so a later write would change it.
    pub fn is_stable(self) -> bool {
        let (_, nanoseconds) = self.2;
        let tick = Duration::from_millis(if nanoseconds == 0 { 2000 } else { 30 });
        SystemTime::now() > self.get_ctime() + tick
    }
}

pub(crate) fn read_link_target(path: &Path) -> io::Result<Vec<u8>> {
    Ok(fs::read_link(path)?.into_os_string().into_vec())
}

/// Sets the mtime of a file, or of a link itself.
pub(crate) fn set_mtime(path: &Path, time: SystemTime) -> io::Result<()> {
    let time = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let time =
        Timespec { tv_sec: time.as_secs().cast_signed(), tv_nsec: time.subsec_nanos().into() };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}
