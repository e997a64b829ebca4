//! Compares test names in which `***` replaces a value that the test read at run time.

/// Matches any nonempty text, since the masked value may differ between machines.
const MASK: &str = "***";

pub(crate) fn is_masked(name: &str) -> bool {
    name.contains(MASK)
}

/// Returns true if `name` equals `recorded`, with any value in place of each mask.
pub fn matches_recorded_name(recorded: &str, name: &str) -> bool {
    let Some((prefix, pattern)) = recorded.split_once(MASK) else { return recorded == name };
    let (middle, suffix) = pattern.rsplit_once(MASK).unwrap_or(("", pattern));
    let values = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix));
    let skip_parts = |values| {
        middle.split(MASK).try_fold(values, |rest, part| Some(str::split_once(rest, part)?.1))
    };
    values.and_then(skip_parts).is_some_and(|last_value| !last_value.is_empty())
}

/// Returns true if `left` and `right` name the same test. Either may be masked.
pub(crate) fn is_same_test(left: &str, right: &str) -> bool {
    matches_recorded_name(left, right) || matches_recorded_name(right, left)
}

pub(crate) fn contains_test(names: &[String], test: &str) -> bool {
    names.iter().any(|name| is_same_test(name, test))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mask_matches_any_nonempty_value() {
        for (recorded, name, expected) in [
            ("row[***]", "row[a@b.example]", true),
            ("row[***]", "row[***]", true),
            ("row[***-1-***]", "row[é-1-b]", true),
            ("row[***]", "row[]", false),
            ("row[***-1]", "row[a-2]", false),
            ("row[***-1-***]", "row[a-2-b]", false),
            ("row[***]", "other_row[a]", false),
            ("row[a]", "row[***]", false),
        ] {
            assert_eq!(matches_recorded_name(recorded, name), expected, "{recorded} {name}");
        }
    }
}
