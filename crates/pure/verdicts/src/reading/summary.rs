//! Counts the passes in the closing line of a runner that could not be recorded, as under tox.

use super::{Findings, number_before};

pub(super) fn read(output: &str, findings: &mut Findings) {
    let mut ran = None;
    for line in output.lines().map(|line| line.trim_matches(['=', ' '])) {
        if let Some(count) = unittest_count(line) {
            ran = Some(count);
        } else if line.starts_with("OK") || line.starts_with("FAILED (") {
            if let Some(count) = ran.take() {
                findings.count_unnamed(count.saturating_sub(unittest_others(line)));
            }
        } else if is_pytest_summary(line) {
            findings.count_unnamed(number_before(line, " passed").unwrap_or(0));
        }
    }
}

/// The number in `Ran 3 tests in 0.001s`.
fn unittest_count(line: &str) -> Option<usize> {
    let (count, rest) = line.strip_prefix("Ran ")?.split_once(" test")?;
    count.parse().ok().filter(|_| rest.contains(" in "))
}

/// The sum of the numbers in `FAILED (failures=1, skipped=2)`.
fn unittest_others(line: &str) -> usize {
    let counts = line.split(['=', ',', ')']).filter_map(|part| part.parse().ok());
    counts.fold(0, usize::saturating_add)
}

/// Whether a line reads like `1 failed, 2 passed in 0.03s`.
fn is_pytest_summary(line: &str) -> bool {
    let Some((counts, time)) = line.split_once(" in ") else { return false };
    let is_count = |part: &str| {
        part.split_once(' ').is_some_and(|(number, _)| number.parse::<usize>().is_ok())
    };
    time.starts_with(|c: char| c.is_ascii_digit())
        && counts.split(", ").all(is_count)
        && [" passed", " failed", " error", " skipped"].iter().any(|word| counts.contains(word))
}
