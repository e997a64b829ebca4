//! Tracks the suites that enclose a test, in output that nests them by indentation.

/// Deeper suites are ignored, to bound memory use and the length of a name.
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub(super) struct SuiteStack {
    suites: Vec<(usize, String)>,
}

impl SuiteStack {
    pub(super) fn push_suite(&mut self, indent: usize, title: &str) {
        self.pop_suites(indent);
        if self.suites.len() < MAX_DEPTH {
            self.suites.push((indent, title.to_owned()));
        }
    }

    /// Removes the suites at `indent` or deeper, and returns the title of the outermost one.
    pub(super) fn pop_suites(&mut self, indent: usize) -> Option<String> {
        let retained_count = self.suites.partition_point(|(other, _)| *other < indent);
        self.suites.drain(retained_count..).next().map(|(_, title)| title)
    }

    /// Joins the enclosing suites and `title` with `separator`.
    pub(super) fn qualify_name(&self, title: &str, separator: &str) -> String {
        let suites = self.suites.iter().map(|(_, suite)| suite.as_str());
        suites.chain([title]).collect::<Vec<_>>().join(separator)
    }
}
