//! Retains the head and the tail of a byte stream.

const MAX_HEAD_BYTES: usize = 64 * 1024;
const MAX_TAIL_BYTES: usize = 192 * 1024;

#[derive(Default)]
pub(crate) struct BoundedBuffer {
    head: Vec<u8>,
    tail: Vec<u8>,
    total_bytes: usize,
}

impl BoundedBuffer {
    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        self.total_bytes = self.total_bytes.saturating_add(bytes.len());
        let (head, tail) = bytes.split_at(bytes.len().min(MAX_HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        if self.tail.len() > 4 * MAX_TAIL_BYTES {
            self.tail.drain(..self.tail.len() - MAX_TAIL_BYTES);
        }
    }

    pub(crate) fn finish(mut self) -> String {
        if self.total_bytes <= MAX_HEAD_BYTES + MAX_TAIL_BYTES {
            self.head.append(&mut self.tail);
            return String::from_utf8_lossy(&self.head).into_owned();
        }
        // Truncate at line boundaries if possible: a truncated secret matches no redaction pattern.
        let head = &self.head[..memchr::memrchr(b'\n', &self.head).unwrap_or(MAX_HEAD_BYTES)];
        let tail = &self.tail[self.tail.len() - MAX_TAIL_BYTES..];
        let line_end = memchr::memchr(b'\n', &tail[..MAX_TAIL_BYTES / 2]);
        let tail = &tail[line_end.map_or(0, |end| end + 1)..];
        let omitted_bytes = self.total_bytes - head.len() - tail.len();
        let [head, tail] = [head, tail].map(String::from_utf8_lossy);
        format!("{head}\n[{omitted_bytes} bytes of output cut]\n{tail}")
    }
}
