//! Summaries of a list of whole numbers.

/// The average, or `None` for an empty list.
pub fn mean(values: &[i32]) -> Option<f64> {
    let count = i32::try_from(values.len()).ok().filter(|count| *count > 0)?;
    let sum: i32 = values.iter().sum();
    Some(f64::from(sum / count))
}

/// The distance from the least value to the greatest, or `None` for an empty list.
pub fn spread(values: &[i32]) -> Option<u32> {
    Some(values.iter().max()?.abs_diff(*values.iter().min()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spread_spans_the_values() {
        assert_eq!(spread(&[4, 1, 9]), Some(8));
    }
}
