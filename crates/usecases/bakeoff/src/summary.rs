//! A bake-off's result in a few sentences.

use hotpod_primitives::words::{counted, one_line};
use hotpod_verdicts::Comparison;

use crate::{BakeoffEntry, Record, Verdict};

/// The first few of `names`, and how many more there are.
pub(crate) fn named(names: &[String], most: usize) -> String {
    let first: Vec<_> =
        names.iter().take(most).map(|name| format!("{:.120}", one_line(name))).collect();
    match names.len().saturating_sub(most) {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

fn against(comparison: &Comparison) -> impl Iterator<Item = &String> {
    comparison.broken.iter().chain(&comparison.missing).chain(&comparison.still_failing)
}

impl BakeoffEntry {
    /// The tests that fail it, by kind, in a line. None if there are none.
    pub fn failures(&self) -> Option<String> {
        let Comparison { broken, missing, still_failing, .. } = self.comparison.as_ref()?;
        let kinds = [("broken", broken), ("missing", missing), ("still failing", still_failing)];
        let kinds = kinds.into_iter().filter(|(_, names)| !names.is_empty());
        let parts: Vec<_> =
            kinds.map(|(kind, names)| format!("{kind}: {}", named(names, 3))).collect();
        (self.verdict == Verdict::Failed && !parts.is_empty()).then(|| parts.join("; "))
    }
}

impl Record {
    /// Who won and why or, if nobody passed, who came closest and which tests nobody fixed.
    pub fn outcome(&self) -> String {
        let Some(how) = &self.settled else { return "This bake-off is not finished.".into() };
        let Some(winner) = self.winner() else {
            let mut text = format!("There is no winner. {how}");
            if let Some(closest) = self.closest() {
                text += &format!(" {} came closest, with {}.", closest.name, closest.tests.text());
            }
            let unfixed = self.unfixed();
            if !unfixed.is_empty() {
                text += &format!(
                    " Nobody fixed {}: {}.",
                    counted(unfixed.len(), "test"),
                    named(&unfixed, 5)
                );
            }
            return text;
        };
        let points = |place| {
            self.entries.get(place).and_then(|entry: &BakeoffEntry| entry.feedback.as_ref()?.points)
        };
        let mut text = format!("The winner is {}. {how}", winner.name);
        if self.order.len() > 1 && points(0).is_some() && points(0) == points(1) {
            text += " The first two have the same median, so the mean decided, and then who finished first.";
        }
        text
    }

    /// If no entry passed, the one with the fewest tests against it, provided that it fixed any.
    pub fn closest(&self) -> Option<&BakeoffEntry> {
        let candidates = self.failed().filter(|(_, comparison)| !comparison.fixed.is_empty());
        let distance = |comparison: &Comparison| {
            (
                against(comparison).count(),
                comparison.problem.is_some(),
                std::cmp::Reverse(comparison.fixed.len()),
            )
        };
        candidates.min_by_key(|(_, comparison)| distance(comparison)).map(|(entry, _)| entry)
    }

    /// If no entry passed, the tests that failed before and that pass for none.
    pub fn unfixed(&self) -> Vec<String> {
        let failing = self.failed().flat_map(|(_, comparison)| &comparison.still_failing);
        let is_against = |comparison: &Comparison, name: &String| {
            [&comparison.still_failing, &comparison.missing]
                .iter()
                .any(|names| names.binary_search(name).is_ok())
        };
        let unfixed =
            failing.filter(|name| self.failed().all(|(_, other)| is_against(other, name)));
        unfixed.cloned().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn failed(&self) -> impl Iterator<Item = (&BakeoffEntry, &Comparison)> {
        let nobody_passed = self.entries.iter().all(|entry| entry.verdict != Verdict::Passed);
        let entries = self.entries.iter().filter(move |_| nobody_passed);
        entries.filter_map(|entry| Some((entry, entry.comparison.as_ref()?)))
    }
}
