//! Splits a stream into lines, truncating each to `MAX_LINE_BYTES`, which no runner's lines exceed.

const MAX_LINE_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct LineSplitter {
    partial_line: Vec<u8>,
}

impl LineSplitter {
    pub(crate) fn feed(&mut self, bytes: &[u8], mut on_line: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            if self.partial_line.is_empty() {
                on_line(&bytes[start..end.min(start + MAX_LINE_BYTES)]);
            } else {
                self.append_partial_line(&bytes[start..end]);
                on_line(&self.partial_line);
                self.partial_line.clear();
            }
            start = end + 1;
        }
        self.append_partial_line(&bytes[start..]);
    }

    /// Returns the bytes after the last newline.
    pub(crate) fn partial_line(&self) -> &[u8] {
        &self.partial_line
    }

    fn append_partial_line(&mut self, bytes: &[u8]) {
        let remaining_capacity = MAX_LINE_BYTES - self.partial_line.len();
        self.partial_line.extend_from_slice(&bytes[..bytes.len().min(remaining_capacity)]);
    }
}
