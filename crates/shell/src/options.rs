//! Separates a program's options from its operands, as `getopt_long` does.

pub(crate) const SED_OPTIONS: OptionSpec =
    OptionSpec::new("efl", &["expression", "file", "line-length"]).with_optional("iI");
pub(crate) const SORT_OPTIONS: OptionSpec =
    OptionSpec::new("kotST", &["output", "key", "field-separator"]);

/// Specifies which options of a program take a value. All other options are parsed as flags.
#[derive(Clone, Copy, Default)]
pub(crate) struct OptionSpec {
    /// Short options whose value is the rest of the argument or, if that is empty, the next one.
    pub short_required: &'static str,
    /// Short options whose value is the rest of the argument, even if that is empty.
    pub short_optional: &'static str,
    /// Long options whose value follows `=` or is the next argument.
    pub long_required: &'static [&'static str],
}

#[derive(Default)]
pub(crate) struct ParsedArgs<'a> {
    options: Vec<(&'a str, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

impl OptionSpec {
    pub const fn new(short_required: &'static str, long_required: &'static [&'static str]) -> Self {
        Self { short_required, short_optional: "", long_required }
    }

    pub const fn with_optional(self, short_optional: &'static str) -> Self {
        Self { short_optional, ..self }
    }

    /// Parses `arguments`, accepting options after operands as GNU tools do.
    pub fn parse_gnu<'a>(self, mut arguments: &[&'a str]) -> ParsedArgs<'a> {
        let mut parsed = ParsedArgs::default();
        while let [first, rest @ ..] = arguments {
            if *first == "--" {
                parsed.operands.extend(rest);
                break;
            }
            arguments = self.parse_option(first, rest, &mut parsed).unwrap_or_else(|| {
                parsed.operands.push(first);
                rest
            });
        }
        parsed
    }

    /// Parses `arguments`, stopping at the first operand as POSIX tools and wrapper programs do.
    pub fn parse_posix<'a>(self, mut arguments: &[&'a str]) -> ParsedArgs<'a> {
        let mut parsed = ParsedArgs::default();
        while let [first, rest @ ..] = arguments
            && *first != "--"
            && let Some(rest) = self.parse_option(first, rest, &mut parsed)
        {
            arguments = rest;
        }
        parsed.operands.extend(arguments.strip_prefix(&["--"]).unwrap_or(arguments));
        parsed
    }

    /// Parses `argument` into `parsed` if it is an option, and returns the unconsumed `rest`.
    fn parse_option<'r, 'a>(
        self,
        argument: &'a str,
        rest: &'r [&'a str],
        parsed: &mut ParsedArgs<'a>,
    ) -> Option<&'r [&'a str]> {
        let flags = argument.strip_prefix('-').filter(|flags| !flags.is_empty())?;
        let (next, after_next) = (rest.first().copied(), rest.get(1..).unwrap_or_default());
        if let Some(long) = flags.strip_prefix('-') {
            let (name, value, rest) = match long.split_once('=') {
                Some((name, value)) => (name, Some(value), rest),
                None if self.long_required.contains(&long) => (long, next, after_next),
                None => (long, None, rest),
            };
            parsed.options.push((name, value));
            return Some(rest);
        }
        for (offset, flag) in flags.char_indices() {
            let (name, tail) = flags[offset..].split_at(flag.len_utf8());
            if self.short_required.contains(flag) && tail.is_empty() {
                parsed.options.push((name, next));
                return Some(after_next);
            } else if self.short_required.contains(flag) || self.short_optional.contains(flag) {
                parsed.options.push((name, Some(tail)));
                break;
            }
            parsed.options.push((name, None));
        }
        Some(rest)
    }
}

impl<'a> ParsedArgs<'a> {
    /// Returns true if any option in `names` is present. `names` have no leading dashes.
    pub fn has_option(&self, names: &[&str]) -> bool {
        self.iter_names().any(|name| names.contains(&name))
    }

    pub fn iter_names(&self) -> impl Iterator<Item = &'a str> {
        self.options.iter().map(|(name, _)| *name)
    }

    pub fn get_values(&self, names: &[&str]) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(|(name, _)| names.contains(name)).filter_map(|(_, value)| *value)
    }

    pub fn get_last_value(&self, names: &[&str]) -> Option<&'a str> {
        self.get_values(names).last()
    }
}
