//! Combines every judge's marks into one order.

use std::cmp::Reverse;
use std::collections::HashMap;

use hotpod_primitives::{AgentId, keywords};
use hotpod_wire::entry::Median;
use hotpod_wire::transcript::TestSummary;
use serde::{Deserialize, Serialize};

use crate::Mark;

keywords! {
    /// What the tally made of an entry. The variants are in the order in which it lists them.
    pub enum Verdict {
        Ranked = "ranked",
        /// No judge scored it. Only the creator can place it.
        Unscored = "unscored",
        /// More than half of the statements flag it.
        Disqualified = "disqualified",
        /// It failed a verifier's re-run or, without a verifier, more than half of the judges'
        /// re-runs.
        Ineligible = "ineligible",
    }
}

/// The judges' result for one entry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub entry: AgentId,
    pub verdict: Verdict,
    /// Its place in the judges' order.
    pub rank: Option<u32>,
    pub points: Option<Median>,
    pub passed: u32,
    pub failed: u32,
    pub flags: u32,
    /// Whether a verifier decided if it passed.
    pub verified: bool,
    /// The summary of a re-run that agrees with the decision on whether it passed.
    pub rerun: Option<TestSummary>,
}

impl Standing {
    /// Whether it may be placed.
    pub fn is_eligible(&self) -> bool {
        self.verdict <= Verdict::Unscored
    }
}

/// Orders `entries`, which come earliest commitment first: by median points, then mean points, then
/// that order. The order of `marks` makes no difference. If there are `overruling` marks, which are
/// a verifier's, they decide whether an entry passed.
pub fn tally<'a>(
    entries: &[AgentId],
    marks: impl IntoIterator<Item = &'a Mark>,
    overruling: &[Mark],
) -> Vec<Standing> {
    let mut by_entry: HashMap<AgentId, Vec<&Mark>> = HashMap::new();
    marks.into_iter().for_each(|mark| by_entry.entry(mark.entry).or_default().push(mark));
    let verified: HashMap<AgentId, &Mark> =
        overruling.iter().map(|mark| (mark.entry, mark)).collect();
    let mut standings: Vec<_> = entries
        .iter()
        .map(|entry| {
            stand(*entry, by_entry.remove(entry).unwrap_or_default(), verified.get(entry).copied())
        })
        .collect();
    // Every statement marks every entry, so sums compare as means do. The sort is stable.
    standings.sort_by_key(|(standing, sum)| (standing.verdict, Reverse((standing.points, *sum))));
    let ranked = |((standing, _), rank): ((Standing, u64), u32)| Standing {
        rank: (standing.verdict == Verdict::Ranked).then_some(rank),
        ..standing
    };
    standings.into_iter().zip(1..).map(ranked).collect()
}

fn stand(entry: AgentId, mut marks: Vec<&Mark>, verified: Option<&Mark>) -> (Standing, u64) {
    marks.sort_unstable_by_key(|mark| (mark.points, mark.rerun.transcript_hash));
    let count =
        |test: fn(&Mark) -> bool| marks.iter().map(|mark| u32::from(test(mark))).sum::<u32>();
    let passed = count(Mark::passed);
    let failed = count(|mark| !mark.passed());
    let flags = count(|mark| mark.flagged);
    let verdict = match passed + failed {
        all if verified.map_or(failed * 2 > all, |mark| !mark.passed()) => Verdict::Ineligible,
        _ if passed == 0 => Verdict::Unscored,
        all if flags * 2 > all => Verdict::Disqualified,
        _ => Verdict::Ranked,
    };
    let middle = marks.get(marks.len().saturating_sub(1) / 2).zip(marks.get(marks.len() / 2));
    let points =
        middle.map(|(low, high)| Median { doubled: low.points.saturating_add(high.points) });
    let prevailing = verified
        .or(marks.iter().copied().find(|mark| mark.passed() == (verdict != Verdict::Ineligible)));
    let standing = Standing {
        entry,
        verdict,
        rank: None,
        points: points.filter(|_| verdict == Verdict::Ranked),
        passed,
        failed,
        flags,
        verified: verified.is_some(),
        rerun: prevailing.map(|mark| mark.rerun.summary.clone()),
    };
    (standing, marks.iter().map(|mark| u64::from(mark.points)).sum())
}
