//! A set that counts duplicates, for comparing two versions of a file regardless of order.

use std::collections::HashMap;
use std::hash::Hash;

#[derive(Debug)]
pub struct Multiset<T>(HashMap<T, usize>);

impl<T: Eq + Hash> Multiset<T> {
    pub fn new(items: impl IntoIterator<Item = T>) -> Self {
        let mut counts = HashMap::new();
        items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
        Self(counts)
    }

    /// Removes one occurrence of `item`. Returns false if there is none.
    pub fn remove(&mut self, item: &T) -> bool {
        self.0.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }
}
