//! Joins names and arguments into one string.

/// Joins `names` with commas, and replaces those after `MAX_NAME_COUNT` with their count.
pub fn format_list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const MAX_NAME_COUNT: usize = 8;
    let names: Vec<_> = names.into_iter().collect();
    let joined =
        names.iter().take(MAX_NAME_COUNT).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MAX_NAME_COUNT) {
        0 => joined,
        omitted_count => format!("{joined} and {omitted_count} more"),
    }
}

/// Joins `args` into a shell command line, quoting them where needed.
pub(crate) fn quote_shell_args<T: AsRef<str>>(args: impl IntoIterator<Item = T>) -> String {
    let is_safe_char = |c: char| c.is_alphanumeric() || "_-./:=,@+%".contains(c);
    let quote = |arg: T| match arg.as_ref() {
        arg if !arg.is_empty() && arg.chars().all(is_safe_char) => arg.to_owned(),
        arg => format!("'{}'", arg.replace('\'', r"'\''")),
    };
    args.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}
