//! Where an entry stands, step by step, in words.

use std::fmt::{self, Display};

use hotpod_deposits::Deposit;
use hotpod_judging::Verdict;
use hotpod_primitives::Timestamp;
use hotpod_primitives::words::{ordinal, thousands};
use hotpod_wire::deposit::DepositStatus;
use hotpod_wire::entry::StepState::{Done, Failed, Todo, Waiting};
use hotpod_wire::entry::{Progress, Step, StepState};
use hotpod_wire::round::{PickedBy, RevealMode, RoundStatus};

use crate::{Entry, Round};

type Said = (StepState, String);

pub fn progress(round: &Round, entry: &Entry) -> Vec<Progress> {
    let steps = [
        (Step::Sealed, Some((Done, format!("sealed at {}", entry.committed_at)))),
        (Step::Deposit, entry.deposit.as_ref().map(|deposit| deposited(round, entry, deposit))),
        (Step::Revealed, Some(revealed(round, entry))),
        (Step::Checks, Some(checked(round, entry))),
        (Step::Ranked, Some(ranked(round, entry))),
    ];
    steps
        .into_iter()
        .filter_map(|(step, said)| said.map(|(state, says)| Progress { step, state, says }))
        .collect()
}

/// The step that matters now: the first that is not done, else the last.
pub fn summary_of(progress: &[Progress]) -> String {
    let step = progress.iter().find(|step| step.state != Done).or(progress.last());
    step.map(|step| step.says.clone()).unwrap_or_default()
}

pub(super) fn when(at: Option<Timestamp>) -> impl Display {
    fmt::from_fn(move |f| match at {
        Some(at) => at.fmt(f),
        None => f.write_str("a time not yet set"),
    })
}

fn deposited(round: &Round, entry: &Entry, deposit: &Deposit) -> Said {
    let note = deposit.note.as_deref().unwrap_or_default();
    match deposit.status {
        DepositStatus::Uploading => {
            let received = deposit.received.len();
            let chunks = deposit.chunks();
            (
                Todo,
                format!(
                    "deposit: {received} of {chunks} chunks in; upload the rest before {}",
                    when(round.timeline.build_deadline)
                ),
            )
        }
        DepositStatus::Complete => (
            Done,
            format!("deposited, locked until {}", when(round.beacon().map(|beacon| beacon.2))),
        ),
        DepositStatus::Waiting => (
            Waiting,
            format!(
                "deposit not opened yet ({note}); the site tries again until {}",
                when(round.deadline())
            ),
        ),
        DepositStatus::Revealed => (Done, "deposit opened".to_owned()),
        _ if entry.reveal.is_some() => {
            (Done, "deposit not used: you revealed the entry yourself".to_owned())
        }
        status => (Failed, format!("deposit {status}: {note}")),
    }
}

fn revealed(round: &Round, entry: &Entry) -> Said {
    let build = when(round.timeline.build_deadline);
    let closes = when(round.timeline.reveal_closes_at);
    let deposited =
        entry.deposit.as_ref().is_some_and(|deposit| deposit.status == DepositStatus::Complete);
    match (&entry.reveal, round.status, &entry.refused) {
        (Some(reveal), ..) => {
            let by = if reveal.by == RevealMode::Platform { " by the platform" } else { "" };
            (Done, format!("revealed{by} as pull request {}", reveal.pr))
        }
        _ if entry.withdrawn => (Failed, "not revealed: it was withdrawn".to_owned()),
        (_, RoundStatus::Open | RoundStatus::Reveal, _) if deposited => {
            (Waiting, format!("the platform reveals it from its deposit at {build}"))
        }
        (_, RoundStatus::Open, _) => {
            (Waiting, format!("sealed until {build}; reveal it between then and {closes}"))
        }
        (_, RoundStatus::Reveal, None) => (Todo, format!("reveal it before {closes}")),
        (_, RoundStatus::Reveal, Some(refused)) => (
            Todo,
            format!(
                "the last reveal was refused ({}); reveal it again before {closes}",
                refused.detail
            ),
        ),
        (_, _, Some(refused)) => {
            (Failed, format!("not revealed: the last reveal was refused ({})", refused.detail))
        }
        _ if is_cancelled(round) => (Failed, "not revealed: the round was cancelled".to_owned()),
        _ => (Failed, "not revealed in time".to_owned()),
    }
}

fn checked(round: &Round, entry: &Entry) -> Said {
    let Some(reveal) = &entry.reveal else {
        return if entry.is_out(round.status) {
            (Failed, "no checks ran: the code was never revealed".to_owned())
        } else {
            let after = when(round.timeline.build_deadline);
            (
                Waiting,
                format!(
                    "the code is sealed, so nobody can run the checks on it until it is revealed, from {after}"
                ),
            )
        };
    };
    let own = format!("self-reported: {}", reveal.attested.in_words());
    match &entry.standing {
        _ if reveal.harness_touched => {
            (Failed, format!("{own}; the entry changes the checks, which fails it"))
        }
        _ if !reveal.passed() => (Failed, format!("{own}; only a pass is re-run")),
        None if entry.withdrawn => (Failed, format!("{own}; not re-run: it was withdrawn")),
        None => (
            Waiting,
            format!(
                "{own}; the judges re-run the checks until {}",
                when(round.timeline.judges_deadline)
            ),
        ),
        Some(standing) => match &standing.rerun {
            None => (Done, format!("{own}; no judge re-ran the checks")),
            Some(rerun) => {
                let state = if standing.verdict == Verdict::Ineligible { Failed } else { Done };
                let by = if standing.verified { " by the verifier" } else { "" };
                let passed = standing.passed;
                let all = standing.passed + standing.failed;
                (
                    state,
                    format!(
                        "{own}; re-run{by}: {}, passing for {passed} of {all} judges",
                        rerun.in_words()
                    ),
                )
            }
        },
    }
}

fn is_cancelled(round: &Round) -> bool {
    round.outcome.as_ref().is_some_and(|outcome| outcome.by == PickedBy::Cancelled)
}

/// Why an entry cannot be ranked, if it cannot.
pub(super) fn why_out(round: &Round, entry: &Entry) -> Option<String> {
    let why = match (&entry.reveal, entry.standing.as_ref().map(|standing| standing.verdict)) {
        _ if !entry.is_out(round.status) => return None,
        _ if entry.withdrawn => "it was withdrawn",
        _ if entry.ruled_out => "it was disqualified by a ruling",
        _ if is_cancelled(round) => "the round was cancelled",
        (None, _) => "it was not revealed",
        (_, Some(Verdict::Disqualified)) => "it was disqualified: most judges flagged it",
        (_, Some(_)) => "its re-run did not pass",
        (_, None) => "it did not pass the checks",
    };
    Some(why.to_owned())
}

fn ranked(round: &Round, entry: &Entry) -> Said {
    if let Some(why) = why_out(round, entry) {
        return (Failed, format!("not ranked: {why}"));
    }
    let rank = entry.standing.as_ref().and_then(|standing| standing.rank);
    let pick = when(round.timeline.pick_deadline);
    match (round.status, entry.placing, rank) {
        (_, Some(placing), _) => {
            let paid = placing.award.map(|points| format!(", for {} points", thousands(points)));
            (Done, format!("placed {}{}", ordinal(placing.position), paid.unwrap_or_default()))
        }
        (RoundStatus::Closed, _, Some(_)) => {
            (Done, "not placed: the creator left it out of the order".to_owned())
        }
        (RoundStatus::Closed, _, None) => {
            (Done, "not placed: no judge ranked it, and the creator did not place it".to_owned())
        }
        (RoundStatus::Pick, _, Some(rank)) => (
            Waiting,
            format!("{} in the judges' order; the creator makes the pick by {pick}", ordinal(rank)),
        ),
        (RoundStatus::Pick, _, None) => {
            (Waiting, format!("no judge took the round; the creator ranks it by {pick}"))
        }
        _ => (Waiting, format!("the judges rank it by {}", when(round.timeline.judges_deadline))),
    }
}
