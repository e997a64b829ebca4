//! Extracts the static part of an error message, which cannot contain user data.

/// The `|`-separated panic messages of Rust and Go. If one starts with another, the longer is first.
const RUNTIME_PHRASES: &str = "attempt to add with overflow|attempt to subtract with overflow|\
    attempt to multiply with overflow|attempt to divide with overflow|\
    attempt to negate with overflow|attempt to shift left with overflow|\
    attempt to shift right with overflow|attempt to divide by zero|\
    attempt to calculate the remainder|index out of bounds: the len is|\
    called `Option::unwrap()` on a `None` value|called `Result::unwrap()` on an `Err` value|\
    internal error: entered unreachable code|assertion `left == right` failed|\
    assertion `left != right` failed|assertion failed|is not a char boundary|\
    out of range for slice of length|slice index starts at|already mutably borrowed|\
    already borrowed|capacity overflow|not yet implemented|explicit panic|\
    runtime error: index out of range|runtime error: slice bounds out of range|\
    runtime error: integer divide by zero|\
    runtime error: invalid memory address or nil pointer dereference|runtime error|\
    assignment to entry in nil map|interface conversion|send on closed channel|\
    close of closed channel|close of nil channel|concurrent map|all goroutines are asleep|\
    negative WaitGroup counter|stack overflow";
/// The minimum length of a partial match. A shorter one could occur in any source by chance.
const MIN_LITERAL_BYTES: usize = 10;

/// Returns the runtime phrase in `message`, or else its longest word sequence found in the source.
pub fn extract_static_text(message: &str, source_contains: impl Fn(&str) -> bool) -> Option<&str> {
    if let Some(phrase) = RUNTIME_PHRASES.split('|').find(|phrase| message.contains(phrase)) {
        return Some(phrase);
    }
    let is_separator = |c: char| matches!(c, ' ' | ':' | ',' | ';' | '=');
    let mut bounds = vec![0];
    bounds.extend(message.match_indices(is_separator).map(|(offset, _)| offset + 1));
    bounds.push(message.len());
    let (mut longest, mut first) = ("", 0);
    for end in &bounds {
        let get_phrase = |first: usize| message[bounds[first]..*end].trim_matches(is_separator);
        while !get_phrase(first).is_empty() && !source_contains(get_phrase(first)) {
            first += 1;
        }
        if get_phrase(first).len() > longest.len() {
            longest = get_phrase(first);
        }
    }
    let is_whole = !longest.is_empty() && longest == message.trim_matches(is_separator);
    (is_whole || longest.len() >= MIN_LITERAL_BYTES).then_some(longest)
}
