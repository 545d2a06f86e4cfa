//! The tally for entries that were checked once, on one machine, so that judges only score them.

use hotpod_primitives::{AgentId, Digest};
use hotpod_wire::Invalid;
use hotpod_wire::entry::Median;
use hotpod_wire::judge::Score;
use hotpod_wire::transcript::{GateResult, TestSummary};

use crate::statement::{Rerun, place_marks, points};
use crate::{Mark, Verdict, tally};

/// The judges' result for one entry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scored {
    /// Its index in each sheet.
    pub entry: usize,
    /// Its place in the order, or `None` if most judges flagged it.
    pub rank: Option<u32>,
    pub points: Option<Median>,
    /// Each judge's points for it, and its place in that judge's own order.
    pub by_judge: Vec<(u32, Option<u32>)>,
}

/// Orders entries as a round would. Each sheet has one judge's score for every entry, with the entry
/// that was finished first in front.
pub fn tally_sheets(sheets: &[Vec<&Score>], weights: &[u32]) -> Result<Vec<Scored>, Invalid> {
    let count = sheets.first().map_or(0, Vec::len);
    let id = |place: u128| AgentId::from_random(place.to_be_bytes());
    let ids: Vec<_> = (0..).take(count).map(id).collect();
    let summary =
        TestSummary { result: GateResult::Pass, tests: 0, passed: 0, failures: Vec::new() };
    let rerun = Rerun { summary, transcript_hash: Digest::of(""), matches_attested: true };
    let mut marks = Vec::new();
    for sheet in sheets {
        let mark = |(entry, score): (&AgentId, &&Score)| {
            Ok(Mark {
                entry: *entry,
                label: String::new(),
                rerun: rerun.clone(),
                points: points(weights, score)?,
                place: None,
                flagged: score.flag.is_some(),
            })
        };
        let mut own = ids.iter().zip(sheet).map(mark).collect::<Result<Vec<_>, Invalid>>()?;
        place_marks(&mut own);
        marks.extend(own);
    }
    let scored = tally(&ids, &marks, &[]).into_iter().map(|standing| {
        let own = marks.iter().filter(|mark| mark.entry == standing.entry);
        Scored {
            entry: ids.iter().position(|id| *id == standing.entry).unwrap_or_default(),
            rank: standing.rank.filter(|_| standing.verdict == Verdict::Ranked),
            points: standing.points,
            by_judge: own.map(|mark| (mark.points, mark.place)).collect(),
        }
    });
    Ok(scored.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_then_earliness_decide_and_a_flagged_entry_is_out() {
        let score = |points, flag: Option<&str>| Score {
            scores: vec![points],
            good: "Works".into(),
            fix: String::new(),
            reason: String::new(),
            flag: flag.map(String::from),
        };
        let low = score(3, None);
        let high = score(8, None);
        let flagged = score(10, Some("It cheats"));
        let scored = tally_sheets(&[vec![&low, &high, &flagged, &high]], &[2]).unwrap();
        let order: Vec<_> = scored.iter().map(|scored| (scored.entry, scored.rank)).collect();
        assert_eq!(order, [(1, Some(1)), (3, Some(2)), (0, Some(3)), (2, None)]);
        assert_eq!(scored[0].by_judge, [(16, Some(2))]);
    }
}
