//! Stores test names in bounded memory, and matches them against a recorded name.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::masked_names::matches_recorded_name;

/// The size limit of one list. After an overflow, classification uses the runner's counts.
const MAX_LIST_BYTES: usize = 512 * 1024;
/// The length limit of a test name in a record or a message.
const MAX_NAME_BYTES: usize = 300;

/// A function that masks the credentials in a text.
pub(crate) type Redact<'a> = &'a dyn Fn(&str) -> String;

#[derive(Clone, Debug, Default)]
pub(crate) struct TestNames {
    /// The names, each followed by a newline.
    text: String,
    len: u32,
    has_overflowed: bool,
    /// Locations, each with the ascending range of names that it applies to.
    locations: Vec<(Range<u32>, String)>,
    location_bytes: usize,
}

impl TestNames {
    pub(crate) fn push(&mut self, name: &str) {
        let name = name.trim();
        if self.text.len() + name.len() >= MAX_LIST_BYTES {
            self.has_overflowed = true;
        } else if !name.is_empty() {
            self.text.push_str(name);
            self.text.push('\n');
            self.len += 1;
        }
    }

    /// Sets the file or target of the names in `range`, which follows every range given before.
    pub(crate) fn set_location(&mut self, range: Range<u32>, location: &str) {
        let range = range.start..range.end.min(self.len);
        if range.is_empty() || location.is_empty() {
            return;
        }
        match self.locations.last_mut() {
            Some((last, _)) if last.end > range.start => {}
            Some((last, last_location)) if last.end == range.start && last_location == location => {
                last.end = range.end;
            }
            _ if self.location_bytes + location.len() >= MAX_LIST_BYTES => {
                self.has_overflowed = true;
            }
            _ => {
                self.location_bytes += location.len();
                self.locations.push((range, location.to_owned()));
            }
        }
    }

    /// Sets the location of the last name, unless it has one.
    pub(crate) fn set_last_location(&mut self, location: &str) {
        self.set_location(self.len.saturating_sub(1)..self.len, location);
    }

    /// Adds `name` with its file or target. An empty `location` is unknown.
    pub(crate) fn push_with_location(&mut self, name: &str, location: &str) {
        let index = self.len;
        self.push(name);
        self.set_location(index..self.len, location);
    }

    /// Returns the index that the next name will have.
    pub(crate) fn get_next_index(&self) -> u32 {
        self.len
    }

    /// Returns each name with its location, which is empty if unknown.
    pub(crate) fn iter_with_locations(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut locations = self.locations.iter().peekable();
        self.iter().zip(0..).map(move |(name, index)| {
            locations.next_if(|(range, _)| range.end <= index);
            let found = locations.peek().filter(|(range, _)| range.contains(&index));
            (name, found.map_or("", |(_, location)| truncate_text(location, MAX_NAME_BYTES)))
        })
    }

    /// Makes absolute locations relative to one of `directories`, or else reduces them to file names.
    pub(crate) fn relativize_locations(&mut self, directories: &[PathBuf]) {
        for (_, location) in &mut self.locations {
            let path = Path::new(location);
            if path.is_absolute() {
                let relative = directories.iter().find_map(|base| path.strip_prefix(base).ok());
                let relative = relative.map(Path::as_os_str).or(path.file_name());
                *location = relative.unwrap_or_default().to_string_lossy().into_owned();
            }
        }
    }

    /// Adds the names of `other`, without their locations.
    pub(crate) fn append(&mut self, other: &Self) {
        self.has_overflowed |= other.has_overflowed;
        other.text.lines().for_each(|name| self.push(name));
    }

    /// Adds each name of `other` as `name (in label)`, since matching may ignore a name's prefix.
    pub(crate) fn merge_package(&mut self, other: &Self, label: &str) {
        self.has_overflowed |= other.has_overflowed;
        for (name, (_, location)) in other.text.lines().zip(other.iter_with_locations()) {
            self.push_with_location(&format!("{name} (in {label})"), location);
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.text.lines().map(|name| truncate_text(name, MAX_NAME_BYTES))
    }

    /// Returns the number of names, or `None` if the list overflowed.
    pub(crate) fn get_count(&self) -> Option<u32> {
        (!self.has_overflowed).then_some(self.len)
    }

    pub(crate) fn contains(&self, test: &str) -> bool {
        self.iter().any(|name| matches_recorded_name(test, name))
    }

    /// Returns the location of each name that equals `test`, with or without its enclosing suites.
    pub(crate) fn find_locations(&self, test: &str) -> impl Iterator<Item = &str> {
        let suffixes: Vec<_> = list_suffixes(test).collect();
        self.iter_with_locations().filter_map(move |(name, location)| {
            suffixes.iter().any(|suffix| matches_recorded_name(suffix, name)).then_some(location)
        })
    }

    pub(crate) fn redact(&mut self, redact_text: Redact) {
        if self.len > 0 {
            self.text = redact_text(&self.text);
        }
        for (_, location) in &mut self.locations {
            *location = redact_text(location);
        }
    }
}

/// Returns `test`, followed by each suffix that omits one more enclosing suite.
pub(crate) fn list_suffixes(test: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(test), |name| Some(name.split_once(" > ")?.1))
}

/// Removes the addresses in Python's default `repr`, which differ in every run.
pub(crate) fn strip_addresses(label: &str) -> String {
    let mut parts = label.split(" at 0x");
    let first = parts.next();
    let rest = parts.map(|part| part.trim_start_matches(|c: char| c.is_ascii_hexdigit()));
    first.into_iter().chain(rest).collect()
}

/// Returns true if `name` may have been truncated to `MAX_NAME_BYTES`.
pub(crate) fn is_truncated(name: &str) -> bool {
    name.len() + char::MAX.len_utf8() > MAX_NAME_BYTES
}

pub(crate) fn truncate_text(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}
