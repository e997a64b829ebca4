//! Prepares the text of a report for the XML parser.

/// The maximum element depth. The parser is recursive, so more could overflow the stack.
const MAX_ELEMENT_DEPTH: usize = 64;

/// Removes the control characters that XML forbids, which producers copy from a test's output.
pub(super) fn strip_control_characters(text: &str) -> String {
    text.replace(|c: char| c < ' ' && !matches!(c, '\t' | '\n' | '\r'), "")
}

/// Returns false if the elements of `text` are nested deeper than `MAX_ELEMENT_DEPTH`.
pub(super) fn is_nesting_bounded(mut text: &str) -> bool {
    let mut depth = 0_usize;
    while let Some((_, tag)) = text.split_once('<') {
        let skip_past = |delimiter| tag.split_once(delimiter).map_or("", |(_, rest)| rest);
        text = match tag.as_bytes() {
            [b'!', b'[', ..] => skip_past("]]>"),
            [b'!', b'-', ..] => skip_past("-->"),
            [b'?', ..] => skip_past("?>"),
            [b'/', ..] => {
                depth = depth.saturating_sub(1);
                tag
            }
            _ => {
                depth += usize::from(!is_self_closing(tag));
                tag
            }
        };
        if depth > MAX_ELEMENT_DEPTH {
            return false;
        }
    }
    true
}

/// Returns true if the first `>` of `tag` outside an attribute value follows a `/`.
fn is_self_closing(tag: &str) -> bool {
    let mut quote = None;
    let end = tag.bytes().position(|byte| {
        match quote {
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            Some(opening) if opening == byte => quote = None,
            _ => {}
        }
        // A well-formed tag has no `<`, so stopping there keeps the scan linear.
        byte == b'<' || (quote.is_none() && byte == b'>')
    });
    end.is_some_and(|end| tag[..end].ends_with('/'))
}
