//! Removes ANSI escape sequences, and normalizes line endings to `\n`.

const ESC: u8 = 0x1b;
const BELL: u8 = 0x07;

#[derive(Clone, Copy, Default)]
pub(crate) enum AnsiStripper {
    #[default]
    Text,
    /// After `\r`, whose `\n` is already written.
    CarriageReturn,
    /// After `ESC`.
    EscapeStart,
    /// Inside `ESC [`, with its numeric parameter so far.
    ControlSequence(u8),
    /// Inside `ESC ]`, which sets a window title or a hyperlink target.
    OperatingSystemCommand,
}

impl AnsiStripper {
    /// Appends `bytes` to `output`, without escape sequences.
    pub(crate) fn strip_escapes(&mut self, mut bytes: &[u8], output: &mut Vec<u8>) {
        loop {
            if matches!(self, Self::Text) {
                let length = memchr::memchr2(ESC, b'\r', bytes).unwrap_or(bytes.len());
                output.extend_from_slice(&bytes[..length]);
                bytes = &bytes[length..];
            }
            let Some((&byte, rest)) = bytes.split_first() else { return };
            bytes = rest;
            let (next_state, output_byte) = self.process_byte(byte);
            *self = next_state;
            output.extend(output_byte);
        }
    }

    fn process_byte(self, byte: u8) -> (Self, Option<u8>) {
        match (self, byte) {
            (_, ESC) => (Self::EscapeStart, None),
            (Self::CarriageReturn, b'\r') => (Self::CarriageReturn, None),
            // Moving to the first column starts the line again, as `\r` does.
            (_, b'\r') | (Self::ControlSequence(0 | 1), b'G') => {
                (Self::CarriageReturn, Some(b'\n'))
            }
            (Self::CarriageReturn, b'\n') => (Self::Text, None),
            // A newline ends any sequence, so an unterminated one discards at most one line.
            (Self::Text | Self::CarriageReturn, _) | (_, b'\n') => (Self::Text, Some(byte)),
            (Self::EscapeStart, b'[') => (Self::ControlSequence(0), None),
            (Self::EscapeStart, b']') => (Self::OperatingSystemCommand, None),
            (Self::ControlSequence(number), b'0'..=b'9') => {
                (Self::ControlSequence(number.saturating_mul(10).saturating_add(byte - b'0')), None)
            }
            (Self::EscapeStart, b' '..=b'/') | (Self::ControlSequence(_), b' '..=b'?') => {
                (self, None)
            }
            (Self::OperatingSystemCommand, _) if byte != BELL => (self, None),
            _ => (Self::Text, None),
        }
    }
}
