//! Summarizes a test-running command for an agent, to save tokens. The full output goes to a log.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use reprogate_gate::Repo;
use reprogate_gate::messages::escape::strip_control_chars;

use super::excerpt::{extract_excerpt, truncate_line};

pub const MAX_SUCCESS_BYTES: usize = 2000;
pub const MAX_FAILURE_BYTES: usize = 8000;
const MAX_TOTAL_STEP_BYTES: usize = 500;
const MAX_STEP_BYTES: usize = 160;

const LOG_DIRECTORY: &str = "logs";
const MAX_LOG_COUNT: usize = 20;
const LOG_RETENTION: Duration = Duration::from_hours(7 * 24);
const MAX_LOG_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct AgentSummary {
    log_path: Option<PathBuf>,
    log: Option<File>,
    logged_bytes: usize,
    /// True if the log is in the worktree, which may be uploaded, and must therefore omit raw output.
    is_log_redacted: bool,
    /// The total size of the step lines printed so far.
    step_bytes: usize,
    /// The run output to excerpt, and whether that run failed.
    selected_output: Option<(String, bool)>,
    /// Buffers the command's result, which is printed after the output excerpt.
    pub stdout_buffer: String,
    pub stderr_buffer: String,
}

impl AgentSummary {
    pub fn init_log(&mut self, repo: &Repo) {
        let store = repo.get_store();
        self.is_log_redacted = repo.has_state_in_worktree();
        store.prune_files(LOG_DIRECTORY, LOG_RETENTION, MAX_LOG_COUNT - 1);
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        self.log_path =
            Some(store.get_path(&format!("{LOG_DIRECTORY}/{seconds}-{}.log", std::process::id())));
    }

    pub fn log_raw_output(&mut self, bytes: &[u8]) {
        if !self.is_log_redacted {
            self.write_log(bytes);
        }
    }

    /// Appends `bytes` to the log. Ignores errors, so that the verdict is still reported.
    fn write_log(&mut self, bytes: &[u8]) {
        if let (None, Some(path)) = (&self.log, &self.log_path) {
            let _ = path.parent().map(fs::create_dir_all);
            self.log = File::create(path).ok();
        }
        if let Some(log) = self.log.as_mut().filter(|_| self.logged_bytes <= MAX_LOG_BYTES) {
            self.logged_bytes += bytes.len();
            let _ = log.write_all(bytes);
            if self.logged_bytes > MAX_LOG_BYTES {
                let _ = log.write_all(b"\n[log truncated]\n");
            }
        }
    }

    /// Logs a step. Returns its line to print, unless that would exceed `MAX_TOTAL_STEP_BYTES`.
    pub fn record_step(&mut self, text: &str) -> Option<String> {
        self.write_log(format!("» {text}\n").as_bytes());
        let line = format!("» {}\n", truncate_line(text, MAX_STEP_BYTES));
        (self.step_bytes + line.len() <= MAX_TOTAL_STEP_BYTES).then(|| {
            self.step_bytes += line.len();
            line
        })
    }

    /// Selects the output of the last failed run, or of the last run if none has failed.
    pub fn record_run(&mut self, output: &str, has_failed: bool) {
        if self.is_log_redacted {
            self.write_log(strip_control_chars(output).as_bytes());
        }
        if has_failed || !matches!(self.selected_output, Some((_, true))) {
            self.selected_output = Some((output.to_owned(), has_failed));
        }
    }

    pub fn select_output(&mut self, output: Option<&str>) {
        self.selected_output = output.map(|output| (output.to_owned(), true));
    }

    /// Truncates the buffers to fit `max_bytes` in total. Returns the excerpt and log path line.
    pub fn truncate_to_limit(&mut self, max_bytes: usize) -> String {
        let log_line = self.log_path.as_ref().map(|path| format!("full log: {}\n", path.display()));
        let log_line = log_line.unwrap_or_default();
        let available_bytes = max_bytes.saturating_sub(self.step_bytes + log_line.len());
        let result_budget =
            if self.selected_output.is_some() { available_bytes / 2 } else { available_bytes };
        let result = [&*self.stdout_buffer, &*self.stderr_buffer].concat();
        if self.log.is_some() || result.len() > result_budget {
            self.write_log(anstream::adapter::strip_str(&result).to_string().as_bytes());
        }
        let stderr_budget = result_budget - self.stdout_buffer.len().min(result_budget / 2);
        self.stderr_buffer = truncate_middle(&self.stderr_buffer, stderr_budget);
        let stdout_budget = result_budget.saturating_sub(self.stderr_buffer.len());
        self.stdout_buffer = truncate_middle(&self.stdout_buffer, stdout_budget);
        let remaining_bytes =
            available_bytes.saturating_sub(self.stdout_buffer.len() + self.stderr_buffer.len() + 1);
        let excerpts = self.selected_output.iter().filter(|(output, _)| !output.trim().is_empty());
        let excerpts = excerpts.map(|(output, _)| {
            extract_excerpt(&strip_control_chars(output), usize::MAX, remaining_bytes) + "\n"
        });
        excerpts.chain(self.log.is_some().then_some(log_line)).collect()
    }
}

/// Truncates `text` to `max_bytes`, retaining the last two lines: the verdict and the hint.
fn truncate_middle(text: &str, max_bytes: usize) -> String {
    const TRUNCATION_NOTICE: &str = "[truncated; see the full log]\n";
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let lines: Vec<_> =
        text.lines().map(|line| truncate_line(line, max_bytes / 4) + "\n").collect();
    let (first, last) = lines.split_at(lines.len().saturating_sub(2));
    let (last, mut prefix) = (last.concat(), String::new());
    for line in first {
        if prefix.len() + line.len() + TRUNCATION_NOTICE.len() + last.len() > max_bytes {
            break;
        }
        prefix += line;
    }
    prefix + TRUNCATION_NOTICE + &last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncate_to_limit_retains_verdict_and_hint() {
        let stdout_buffer = format!("proven: yes\n{}hint: commit\n", "review: this\n".repeat(900));
        let mut summary = AgentSummary { stdout_buffer, ..AgentSummary::default() };
        summary.record_run(&"output\n".repeat(900), true);
        let output = summary.truncate_to_limit(MAX_SUCCESS_BYTES) + &summary.stdout_buffer;
        assert!(output.len() <= MAX_SUCCESS_BYTES, "{output}");
        assert!(output.contains("output\nproven: yes\n") && output.ends_with("hint: commit\n"));
    }
}
