//! Prints all command output. Respects `NO_COLOR`, and ignores broken pipe errors.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr, stdout};

use anstream::AutoStream;
use anstream::adapter::StripBytes;
use anstyle::{AnsiColor, Style};
use reprogate_gate::messages::escape::strip_control_chars;
use reprogate_gate::{Console, Diagnostic, Repo, UserNote};
use serde::Serialize;

use super::agent_summary::{AgentSummary, MAX_FAILURE_BYTES, MAX_SUCCESS_BYTES};
use super::log_group::LogGroupSyntax;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const SUCCESS: Style = AnsiColor::Green.on_default().bold();
pub const FAILURE: Style = AnsiColor::Red.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
const HINT: Style = AnsiColor::Cyan.on_default().bold();

/// Formats a line with a styled `label` and `text`, which is sanitized as untrusted input.
pub fn format_labeled(style: Style, label: &str, text: impl Display) -> String {
    format!("{style}{label}{style:#} {}\n", strip_control_chars(&text.to_string()))
}

pub fn format_hint(text: impl Display) -> String {
    format_labeled(HINT, "hint:", text)
}

pub fn format_note(text: impl Display) -> String {
    format_labeled(WARN, "note:", text)
}

/// Whether the cursor is at the start of a line and, if not, what was last written.
#[derive(Clone, Copy, Default, PartialEq)]
enum CursorState {
    #[default]
    AtLineStart,
    AfterOutput,
    AfterProgress,
}

#[derive(Default)]
pub struct Printer {
    /// True if stdout is reserved for one JSON or Markdown document. Other output goes to stderr.
    is_stdout_reserved: bool,
    json: bool,
    ansi_stripper: StripBytes,
    last_byte: u8,
    cursor: CursorState,
    /// Set when the caller is an agent, which gets a summary instead of streamed test output.
    summary: Option<AgentSummary>,
    log_groups: Option<LogGroupSyntax>,
    open_group: Option<usize>,
    group_count: usize,
}

impl Printer {
    pub fn new(json: bool) -> Self {
        Self { is_stdout_reserved: json, json, ..Self::default() }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    pub fn reserve_stdout(&mut self) {
        self.is_stdout_reserved = true;
    }

    /// Returns true if test output would be written to a terminal.
    pub fn is_terminal(&self) -> bool {
        if self.is_stdout_reserved { stderr().is_terminal() } else { stdout().is_terminal() }
    }

    pub fn set_log_groups(&mut self, log_groups: Option<LogGroupSyntax>) {
        self.log_groups = log_groups;
    }

    /// Redirects test output to a log, and buffers the result until [`Self::flush_summary`].
    pub fn enable_summary(&mut self) {
        self.summary = Some(AgentSummary::default());
    }

    pub fn init_log(&mut self, repo: &Repo) {
        self.summary.iter_mut().for_each(|summary| summary.init_log(repo));
    }

    /// Selects the run `output` that the summary excerpts.
    pub fn select_output(&mut self, output: Option<&str>) {
        self.summary.iter_mut().for_each(|summary| summary.select_output(output));
    }

    /// Prints the output excerpt, the log path and the buffered result, if summarizing.
    pub fn flush_summary(&mut self, has_passed: bool) {
        let Some(mut summary) = self.summary.take() else { return };
        let max_bytes = if has_passed { MAX_SUCCESS_BYTES } else { MAX_FAILURE_BYTES };
        self.print_message(&summary.truncate_to_limit(max_bytes));
        self.print_stdout(&summary.stdout_buffer);
        self.print_stderr(&summary.stderr_buffer);
    }

    fn begin_line(&mut self) {
        match std::mem::replace(&mut self.cursor, CursorState::AtLineStart) {
            CursorState::AtLineStart => {}
            CursorState::AfterOutput => self.write_raw(b"\n"),
            CursorState::AfterProgress => drop(stderr().write_all(b"\r\x1b[K")),
        }
        if let Some((log_groups, number)) = self.log_groups.as_ref().zip(self.open_group.take()) {
            self.write_raw(log_groups.format_group_end(number).as_bytes());
        }
    }

    fn write_raw(&self, bytes: &[u8]) {
        let _ = if self.is_stdout_reserved {
            stderr().write_all(bytes)
        } else {
            stdout().write_all(bytes).and_then(|()| stdout().flush())
        };
    }

    /// Prints complete lines to the same stream as test output.
    pub fn print_message(&mut self, text: &str) {
        if self.is_stdout_reserved { self.print_stderr(text) } else { self.print_stdout(text) }
    }

    /// Prints complete lines to stderr.
    pub fn print_stderr(&mut self, text: &str) {
        if let Some(summary) = &mut self.summary {
            return summary.stderr_buffer.push_str(text);
        }
        self.begin_line();
        let _ = AutoStream::auto(stderr()).write_all(text.as_bytes());
    }

    /// Prints complete lines to stdout.
    pub fn print_stdout(&mut self, text: &str) {
        // JSON bypasses the summary, so that it is never truncated.
        if let Some(summary) = self.summary.as_mut().filter(|_| !self.json) {
            return summary.stdout_buffer.push_str(text);
        }
        self.begin_line();
        let _ = AutoStream::auto(stdout()).write_all(text.as_bytes());
    }

    /// Shows `text` on the last line of a terminal, until anything else is printed.
    pub fn print_status(&mut self, text: &str) {
        if stderr().is_terminal() {
            self.print_stderr(&format!("{DIM}{text}{DIM:#}"));
            self.cursor = CursorState::AfterProgress;
        }
    }

    /// Prints a command's result: `value` with `--json`, and otherwise the text from `format_text`.
    pub fn print_result(&mut self, value: &impl Serialize, format_text: impl FnOnce() -> String) {
        if self.json {
            // Escape `##[`, which GitHub Actions parses as a command anywhere in a line.
            let json = serde_json::to_string_pretty(value).unwrap_or_default();
            self.print_stdout(&(json.replace("##[", "#\\u0023[") + "\n"));
        } else {
            self.print_stdout(&format_text());
        }
    }

    /// Prints `notes` about files that a swap restored or backed up.
    pub fn print_notes(&mut self, notes: Vec<UserNote>) {
        for note in notes {
            self.print_stderr(&format_note(note));
        }
    }

    /// Prints a denial or an error to stderr and, with `--json`, also as the result.
    pub fn print_failure(&mut self, label: &str, reason: &Diagnostic) {
        if self.json {
            self.print_result(&serde_json::json!({ label: reason }), String::new);
        }
        let hint = if reason.hint.is_empty() { String::new() } else { format_hint(&reason.hint) };
        self.print_stderr(&(format_labeled(FAILURE, &format!("{label}:"), &reason.cause) + &hint));
    }
}

impl Console for Printer {
    fn print_step(&mut self, text: &str) {
        let Some(summary) = &mut self.summary else {
            return self.print_message(&format!("{DIM}» {}{DIM:#}\n", strip_control_chars(text)));
        };
        if let Some(line) = summary.record_step(&strip_control_chars(text)) {
            self.write_raw(line.as_bytes());
        }
    }

    fn log_output(&mut self, bytes: &[u8]) {
        if self.summary.is_some() {
            self.print_output(bytes);
        }
    }

    fn report_run_end(&mut self, output: &str, has_failed: bool) {
        self.summary.iter_mut().for_each(|summary| summary.record_run(output, has_failed));
    }

    /// Writes test output with escape sequences stripped, since tests are untrusted code.
    fn print_output(&mut self, bytes: &[u8]) {
        if self.cursor == CursorState::AfterProgress {
            self.begin_line();
        }
        let mut stripped = Vec::with_capacity(bytes.len());
        self.ansi_stripper.strip_next(bytes).for_each(|piece| stripped.extend_from_slice(piece));
        // Replace C1 controls, which some terminals interpret. One may span two chunks.
        for byte in &mut stripped {
            if self.last_byte == 0xC2 && (0x80..0xA0).contains(byte) {
                *byte = 0xA0;
            }
            self.last_byte = *byte;
        }
        if let Some(summary) = &mut self.summary {
            return summary.log_raw_output(&stripped);
        }
        if let (Some(log_groups), None) = (&self.log_groups, self.open_group) {
            self.write_raw(log_groups.format_group_start(self.group_count).as_bytes());
            (self.open_group, self.group_count) = (Some(self.group_count), self.group_count + 1);
        }
        if let Some(last) = stripped.last() {
            self.cursor =
                if *last == b'\n' { CursorState::AtLineStart } else { CursorState::AfterOutput };
        }
        self.write_raw(&stripped);
    }

    fn report_progress(&mut self, label: &str, done: usize, total: usize) {
        if self.summary.is_none() && stderr().is_terminal() {
            self.print_status(&format!("» {label} {done} of {total}"));
        } else if done.is_multiple_of(total.div_ceil(4)) || done == total {
            self.print_step(&format!("{label} {done} of {total}"));
        }
    }
}
