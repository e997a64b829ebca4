//! Searches a byte stream for a substring.

#[derive(Clone, Debug)]
pub(crate) struct StreamMatcher {
    pub(crate) text: String,
    pub(crate) is_found: bool,
    /// The last bytes of the stream, which may contain the start of a match.
    window: Vec<u8>,
}

impl StreamMatcher {
    pub(crate) fn new(text: &str) -> Self {
        Self { text: text.to_owned(), is_found: text.is_empty(), window: Vec::new() }
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        if !self.is_found {
            self.window.extend_from_slice(bytes);
            self.is_found = memchr::memmem::find(&self.window, self.text.as_bytes()).is_some();
            self.window.drain(..self.window.len().saturating_sub(self.text.len()));
        }
    }
}
