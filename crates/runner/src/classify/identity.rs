//! Distinguishes tests with the same name by their file or target, subtest, or ordinal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::masked_names::is_same_test;
use crate::test_names::{self, TestNames};
use crate::test_results::{TestResults, is_default};

/// The number of locations recorded per test name. The first in sorted order are kept.
const MAX_LOCATION_COUNT: usize = 10;

/// The tests with one name at one location in a failing run. All of them must pass.
#[derive(Serialize, Deserialize, Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct TestOccurrence {
    pub test: String,
    /// The file, target, package or class. Empty if the output does not name one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub location: String,
    pub count: usize,
}

pub(super) fn count_by_name<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    for name in names {
        *counts.entry(name).or_default() += 1;
    }
    counts
}

/// Returns each location where `test` failed, with the number of tests of that name there.
pub(super) fn find_occurrences(test: &str, results: &TestResults) -> Vec<TestOccurrence> {
    let failures = results.failed.iter_with_locations().filter(|(name, _)| *name == test);
    let mut counts = count_by_name(failures.map(|(_, location)| strip_qualifier(location)));
    if results.has_one_result_per_test {
        for location in results.passed.find_locations(test) {
            if location.is_empty() || counts.contains_key(location) {
                *counts.entry(location).or_default() += 1;
            }
        }
    } else {
        for count in counts.values_mut() {
            *count = 1;
        }
    }
    if counts.iter().eq([(&"", &1)]) {
        return Vec::new();
    }
    let counts = counts.into_iter().map(|(location, count)| (location.to_owned(), count));
    let to_occurrence = |(location, count)| TestOccurrence { test: test.into(), location, count };
    counts.take(MAX_LOCATION_COUNT).map(to_occurrence).collect()
}

/// Removes a trailing `(…)` from `location`, which a runner prints only for a failure.
fn strip_qualifier(location: &str) -> &str {
    let qualified = location.strip_suffix(')').and_then(|location| location.rsplit_once('('));
    qualified.map_or(location, |(location, _)| location.trim_end())
}

/// Returns false if `previous` and `current` both have locations for `test`, but none in common.
pub(super) fn has_common_location(
    test: &str,
    previous: &[TestOccurrence],
    current: &[TestOccurrence],
) -> bool {
    let [previous, current] = [previous, current].map(|occurrences| {
        let matching = occurrences.iter().filter(|occurrence| is_same_test(&occurrence.test, test));
        let locations = matching.map(|occurrence| Path::new(&occurrence.location));
        locations.filter(|location| *location != "").collect::<Vec<_>>()
    });
    // Compare suffixes, since Node's reporters print paths relative to different directories.
    let is_shared =
        |old: &&Path| current.iter().any(|new| old.ends_with(new) || new.ends_with(old));
    previous.is_empty() || current.is_empty() || previous.iter().any(is_shared)
}

/// The occurrences of `test` that a later run must pass. An empty location matches any.
pub(super) struct ExpectedResults<'a> {
    test: &'a str,
    occurrences: Vec<&'a TestOccurrence>,
}

impl<'a> ExpectedResults<'a> {
    pub(super) fn new(test: &'a str, all_occurrences: &'a [TestOccurrence]) -> Self {
        let occurrences = all_occurrences.iter().filter(|occurrence| occurrence.test == test);
        Self { test, occurrences: occurrences.collect() }
    }

    pub(super) fn are_all_listed_in(&self, names: &TestNames) -> bool {
        let location_counts = count_by_name(names.find_locations(self.test));
        let get_count = |location: &str| location_counts.get(location).copied().unwrap_or(0);
        let has_enough = |expected: &&TestOccurrence| {
            expected.location.is_empty()
                || get_count(&expected.location) + get_count("") >= expected.count
        };
        let expected_count =
            self.occurrences.iter().map(|expected| expected.count).fold(0, usize::saturating_add);
        location_counts.values().sum::<usize>() >= expected_count.max(1)
            && self.occurrences.iter().all(has_enough)
    }

    pub(super) fn is_any_listed_in(&self, names: &TestNames) -> bool {
        let expected: Vec<_> = self.occurrences.iter().map(|other| &*other.location).collect();
        let matches_any = expected.is_empty() || expected.contains(&"");
        let mut locations = names.find_locations(self.test);
        locations.any(|location| matches_any || location.is_empty() || expected.contains(&location))
    }
}

/// Returns a unique ID for each failure in `runner_results`. Duplicates end in `(failure N)`.
pub(super) fn list_failure_identities(runner_results: &[TestResults]) -> Vec<String> {
    let mut identities = Vec::new();
    for results in runner_results {
        let failed: BTreeSet<_> =
            results.failed.iter().flat_map(test_names::list_suffixes).collect();
        identities.extend(results.failed.iter_with_locations().map(|(name, location)| {
            if location.is_empty() { name.to_owned() } else { format!("{location} > {name}") }
        }));
        let errored = results.errored.iter().filter(|name| !failed.contains(name));
        identities.extend(errored.chain(results.failed_subtests.iter()).map(str::to_owned));
    }
    let counts = count_by_name(identities.iter().map(String::as_str));
    let duplicates = counts.iter().flat_map(|(identity, count)| {
        (2..=*count).map(move |ordinal| format!("{identity} (failure {ordinal})"))
    });
    counts.keys().map(|identity| (*identity).to_owned()).chain(duplicates).collect()
}
