//! Extracts the failures and the summary from a run's output, verbatim.

const MAX_LINE_BYTES: usize = 500;
/// The bytes reserved for each notice of omitted lines.
const OMISSION_NOTICE_BYTES: usize = 32;
/// If the passing-test and warning lines exceed this count, all are omitted. A few are useful.
const MAX_NOISE_LINE_COUNT: usize = 10;

const PASS_PREFIXES: [&str; 10] =
    ["ok ", "ok\t", "PASS ", "PASSED ", "--- PASS", "=== RUN", "✓", "✔", "√", "Compiling "];
const PASS_SUFFIXES: [&str; 3] = [" ... ok", " PASSED", " ... ignored"];

/// Patterns for a runner's failure header or error message: a prefix, and after `*` a substring.
const FAILURE_PATTERNS: &str = "___*___|E  |>  |---- * ----|thread '*panicked at|error*:|panic:|\
    --- FAIL|not ok|●|✖|1) |Traceback |FAIL|ERROR|Failure|*Error:|*Exception:|*FAILED|*<<< ";

/// Returns, for each of `lines`, whether it reports a passing test or is part of a warning.
fn classify_noise_lines(lines: &[&str]) -> Vec<bool> {
    let (mut in_warning, mut in_warnings_summary) = (false, false);
    let is_noise = |line: &&str| {
        let text = line.trim();
        let is_continuation = matches!(line.bytes().next(), Some(b' ' | b'.' | b'0'..=b'9'))
            || ["help:", "note:"].iter().any(|prefix| text.starts_with(prefix));
        let starts_warning = line.starts_with("warning:") || line.contains(": warning: ");
        let ends_warning = in_warning && text.is_empty();
        in_warning =
            starts_warning || (in_warning && is_continuation && !text.starts_with("Finished "));
        if line.starts_with("===") {
            in_warnings_summary = line.contains(" warnings summary ");
        }
        in_warnings_summary &= !line.starts_with("-- Docs: ");
        in_warning
            || ends_warning
            || in_warnings_summary
            || PASS_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
            || PASS_SUFFIXES.iter().any(|suffix| text.ends_with(suffix))
            || (text.contains(" PASSED ") && text.ends_with("%]"))
    };
    lines.iter().map(is_noise).collect()
}

/// Returns each line's distance from a failure pattern or from the end. Each repeated match of a
/// pattern adds a penalty, so that the first failures' details outrank a long list of failed tests.
fn compute_distances(lines: &[&str]) -> Vec<usize> {
    let patterns = FAILURE_PATTERNS.split('|').map(|it| it.split_once('*').unwrap_or((it, "")));
    let mut penalties = vec![0; patterns.clone().count()];
    let get_initial_distance = |(index, line): (usize, &&str)| {
        let (text, from_end) = (line.trim_start(), 2 * (lines.len() - 1 - index));
        let pattern_index = patterns
            .clone()
            .position(|(prefix, substring)| text.starts_with(prefix) && text.contains(substring));
        pattern_index.map_or(from_end, |pattern_index| {
            penalties[pattern_index] += 2;
            from_end.min(penalties[pattern_index] - 2)
        })
    };
    let mut distances: Vec<_> = lines.iter().enumerate().map(get_initial_distance).collect();
    for index in 1..lines.len() {
        distances[index] = distances[index].min(distances[index - 1] + 1);
    }
    for index in (1..lines.len()).rev() {
        distances[index - 1] = distances[index - 1].min(distances[index] + 2);
    }
    distances
}

/// Truncates `line` to `max_bytes`, including a trailing ellipsis.
pub fn truncate_line(line: &str, max_bytes: usize) -> String {
    if line.len() <= max_bytes {
        return line.to_owned();
    }
    format!("{}…", &line[..line.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()))])
}

fn format_omission_notice(line_count: usize, qualifier: &str) -> String {
    format!("[{line_count} {qualifier}line{} omitted]", if line_count == 1 { "" } else { "s" })
}

/// Returns the lines nearest to failures and to the end, within `max_lines` and `max_bytes`.
pub fn extract_excerpt(output: &str, max_lines: usize, max_bytes: usize) -> String {
    let output = output.trim_matches('\n').trim_end();
    let lines: Vec<_> = output.lines().collect();
    let noise = classify_noise_lines(&lines);
    let is_noisy = noise.iter().filter(|is_noise| **is_noise).count() > MAX_NOISE_LINE_COUNT;
    if !is_noisy && lines.len() <= max_lines && output.len() <= max_bytes {
        return output.to_owned();
    }
    let is_kept = |&index: &usize| !(is_noisy && noise[index]) || index + 1 == lines.len();
    let indices: Vec<_> = (0..lines.len()).filter(is_kept).collect();
    let texts: Vec<_> = indices.iter().map(|&index| lines[index]).collect();
    let mut nearest: Vec<_> = compute_distances(&texts).into_iter().zip(indices).collect();
    nearest.sort_unstable();

    let mut selected: Vec<Option<String>> = vec![None; lines.len()];
    let (max_line_bytes, mut used_bytes) =
        (MAX_LINE_BYTES.min(max_bytes / 3), OMISSION_NOTICE_BYTES);
    for (_, index) in nearest.into_iter().take(max_lines) {
        let line = truncate_line(lines[index], max_line_bytes);
        let neighbors = [index.wrapping_sub(1), index + 1]
            .map(|index| selected.get(index).is_some_and(Option::is_some));
        // Selecting an isolated line adds an omission notice, and filling a gap removes one.
        used_bytes = used_bytes + line.len() + 1 + OMISSION_NOTICE_BYTES
            - OMISSION_NOTICE_BYTES * neighbors.iter().filter(|is_selected| **is_selected).count();
        if used_bytes > max_bytes {
            break;
        }
        selected[index] = Some(line);
    }
    let mut result = Vec::new();
    for run in selected.chunk_by(|a, b| a.is_none() && b.is_none()) {
        let qualifier = if result.is_empty() { "earlier " } else { "" };
        result.push(run[0].clone().unwrap_or_else(|| format_omission_notice(run.len(), qualifier)));
    }
    result.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn excerpt_retains_tail_when_no_failure_matches() {
        assert_eq!(extract_excerpt("a\nb\n", 2, 100), "a\nb");
        assert_eq!(extract_excerpt("a\nb\nc\nd\n", 2, 200), "[2 earlier lines omitted]\nc\nd");
        assert_eq!(extract_excerpt(&"é".repeat(900), 2, 300), "é".repeat(48) + "…");
    }

    #[test]
    fn excerpt_retains_failure_between_filler_lines() {
        let filler_lines = [
            "test a ... ok\n",
            "t.py::a PASSED   [ 1%]\n",
            "warning: unused\n --> a.rs:1:1\n  |\n\n",
            "t.py::b FAILED   [ 2%]\n",
            "a line of some log\n",
        ];
        for section in [
            "____ test_mean ____\n\n>       assert mean([1, 2]) == 1.5\nE       assert 1 == 1.5\n",
            "---- mean stdout ----\nthread 'mean' panicked at a.rs:1:1:\n  left: 1\n right: 2\n",
            "--- FAIL: TestMean (0.00s)\n    mean_test.go:9: got 1\n",
            "  ● mean\n\n    Expected: 1.5\n    Received: 1\n",
        ] {
            for filler in filler_lines.map(|text| text.repeat(500)) {
                let result =
                    extract_excerpt(&format!("{filler}{section}{filler}1 failed\n"), 99, 1500);
                assert!(result.contains(section) && result.ends_with("1 failed"), "{result}");
                assert!(result.len() <= 1500, "{result}");
                assert!(!["... ok", "PASSED", "unused"].iter().any(|noise| result.contains(noise)));
            }
        }
    }
}
