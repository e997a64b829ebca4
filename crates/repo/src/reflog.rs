//! Reads HEAD's reflog by byte offset, since its timestamps have only one-second resolution.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};

use crate::{ObjectId, Repo};

impl Repo {
    pub fn get_head_reflog_size(&self) -> u64 {
        self.git_dir.join("logs/HEAD").metadata().map_or(0, |log| log.len())
    }

    /// Returns the commits that HEAD's reflog, if there is one, records after the byte `offset`.
    pub fn list_head_commits_since(&self, offset: u64) -> Vec<ObjectId> {
        let Ok(mut log) = File::open(self.git_dir.join("logs/HEAD")) else { return Vec::new() };
        let Ok(_) = log.seek(SeekFrom::Start(offset)) else { return Vec::new() };
        let lines = BufReader::new(log).lines().map_while(Result::ok);
        lines.filter_map(|line| self.resolve_commit(line.split(' ').nth(1)?)).collect()
    }
}
