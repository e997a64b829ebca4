//! Formats the markers of a collapsible group of lines in a CI log.

pub enum LogGroupSyntax {
    /// Contains the lines that stop and resume the processing of workflow commands.
    GitHub {
        stop: String,
        resume: String,
    },
    GitLab,
}

impl LogGroupSyntax {
    pub(super) fn format_group_start(&self, number: usize) -> String {
        let name = format!("{number}[collapsed=true]");
        self.format_marker("::group::Output", "start", &name, "Output")
    }

    pub(super) fn format_group_end(&self, number: usize) -> String {
        self.format_marker("::endgroup::", "end", &number.to_string(), "")
    }

    /// Formats a group marker. GitHub commands resume for this one line, which has no user input.
    fn format_marker(&self, command: &str, boundary: &str, name: &str, title: &str) -> String {
        match self {
            Self::GitHub { stop, resume } => format!("{resume}{command}\n{stop}"),
            Self::GitLab => {
                let time = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
                format!("\x1b[0Ksection_{boundary}:{time}:reprogate_{name}\r\x1b[0K{title}\n")
            }
        }
    }
}
