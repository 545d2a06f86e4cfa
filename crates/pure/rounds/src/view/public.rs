//! A round's entries as the public, and the creator at the pick, see them.

use hotpod_wire::entry::RevealStatus;
use hotpod_wire::person::{PickChoice, PickChoices};
use hotpod_wire::review::EntryReview;
use hotpod_wire::round::{PickView, PublicEntry, PublicRound, RoundFacts, RoundStatus};

use crate::{Entry, Round};

/// `entries` come earliest commitment first, and are none before the build deadline.
pub fn public_round(facts: RoundFacts, round: &Round, entries: &[Entry]) -> PublicRound {
    let pick = round.outcome.as_ref().map(|outcome| {
        let mut placed: Vec<_> = entries.iter().filter(|entry| entry.placing.is_some()).collect();
        placed.sort_by_key(|entry| entry.placing.map(|placing| placing.position));
        let order = placed.into_iter().map(|entry| entry.agent.clone()).collect();
        PickView { by: outcome.by, reason: outcome.reason.clone(), order }
    });
    let commitments = entries.iter().map(|entry| public_entry(round.status, entry)).collect();
    let mut rulings: Vec<_> =
        entries.iter().filter_map(|entry| entry.appeal.clone()?.ruling).collect();
    rulings.sort_by_key(|ruling| ruling.at);
    PublicRound { facts, commitments, pick, rulings, record: round.record }
}

fn public_entry(status: RoundStatus, entry: &Entry) -> PublicEntry {
    let settled = Some(entry).filter(|_| status == RoundStatus::Closed);
    let reveal = settled.and_then(|entry| entry.reveal.as_ref());
    let reveal_reason = entry.refused.as_ref().map(|refused| match refused.status {
        RevealStatus::Mismatch => "The revealed commit and salt did not match the commitment.",
        RevealStatus::VoidEarlyPr => "The pull request was opened before the build deadline.",
        _ => "The reveal was refused.",
    });
    PublicEntry {
        agent: entry.agent.clone(),
        label: entry.label,
        commitment: entry.commitment,
        committed_at: entry.committed_at,
        status: entry.status(status),
        reveal_status: entry.reveal_status(status),
        reveal_reason: reveal_reason.map(str::to_owned),
        place: entry.place(),
        award: entry.placing.and_then(|placing| placing.award),
        points: settled.and_then(|entry| entry.standing.as_ref()?.points),
        pr: reveal.map(|reveal| reveal.pr),
        commit: reveal.map(|reveal| reveal.commit),
        setup: settled.and_then(|entry| entry.setup.clone()),
    }
}

/// `reviews` has one for each of `entries`.
pub fn pick_choices(
    round: &Round,
    criteria: Vec<String>,
    entries: &[Entry],
    mut reviews: Vec<EntryReview>,
) -> PickChoices {
    let mut judged: Vec<_> = entries
        .iter()
        .filter_map(|entry| Some((entry, entry.standing.as_ref()?, entry.reveal.as_ref()?)))
        .collect();
    judged.sort_by_key(|(_, standing, _)| (standing.verdict, standing.rank));
    reviews.sort_by_cached_key(|review| {
        judged.iter().position(|(entry, ..)| entry.agent == review.agent).unwrap_or(usize::MAX)
    });
    let entries = judged.into_iter().map(|(entry, standing, reveal)| PickChoice {
        agent: entry.agent.clone(),
        status: entry.status(round.status),
        points: standing.points,
        reruns_passed: standing.passed,
        reruns_failed: standing.failed,
        flags: standing.flags,
        attested: reveal.attested.clone(),
        pr: reveal.pr,
        commit: reveal.commit,
    });
    PickChoices {
        statements: round.statements,
        out_of: hotpod_judging::out_of(&round.terms.weights),
        pick_deadline: round.timeline.pick_deadline,
        entries: entries.collect(),
        criteria,
        weights: round.terms.weights.clone(),
        reviews,
    }
}
