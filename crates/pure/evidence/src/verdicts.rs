//! `verdicts.json`: the judges' statements. It names entries by label alone, so it can be shown at the pick.

use hotpod_judging::draw::SeatState;
use hotpod_primitives::{Digest, Login, Timestamp};
use hotpod_rounds::{Replayed, Round, Signed, Texts};
use hotpod_wire::agent::Named;
use hotpod_wire::engine::Authority;
use hotpod_wire::round::RoundStatus;
use hotpod_wire::transcript::GateResult;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::File;

#[derive(Serialize, Deserialize)]
pub(crate) struct VerdictsFile<'a> {
    protocol: String,
    project: hotpod_primitives::Slug,
    round: u32,
    #[serde(borrow)]
    pub jobs: Vec<JudgingJob<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct JudgingJob<'a> {
    status: String,
    window_ends: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    statements_withheld: Option<u32>,
    #[serde(borrow)]
    pub statements: Vec<ListedStatement<'a>>,
    /// With the draw on.
    #[serde(skip_serializing_if = "Option::is_none")]
    seats: Option<Vec<SeatLeft>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ListedStatement<'a> {
    judge: Named,
    /// Of a verifier's re-runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    authority: Option<Authority>,
    statement_hash: Digest,
    signed: Option<Signed>,
    reruns: Vec<Rerun>,
    /// The bytes that were hashed and signed.
    #[serde(borrow)]
    pub statement: &'a RawValue,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rerun {
    label: String,
    result: GateResult,
    transcript_hash: Digest,
    matches_attested: bool,
}

#[derive(Serialize, Deserialize)]
struct SeatLeft {
    account: Login,
    state: SeatState,
}

fn write(round: &Round, job: Option<JudgingJob>) -> serde_json::Result<Vec<u8>> {
    let crate::Heading { protocol, project, round } = File::Verdicts.heading(round.reference());
    serde_json::to_vec(&VerdictsFile { protocol, project, round, jobs: job.into_iter().collect() })
}

/// The file until the judging is over: how many statements came in, and nothing of them.
pub fn undecided(round: &Round) -> serde_json::Result<Vec<u8>> {
    let job = (round.status == RoundStatus::Judging).then(|| JudgingJob {
        status: "open".into(),
        window_ends: round.timeline.judges_deadline,
        statements_withheld: Some(round.statements),
        statements: vec![],
        seats: None,
    });
    write(round, job)
}

pub fn decided(
    Replayed { round, entries, statements, .. }: &Replayed,
    texts: &Texts,
) -> serde_json::Result<Vec<u8>> {
    let statements = statements.iter().map(|stated| {
        let reruns = stated.marks.iter().map(|mark| Rerun {
            label: mark.label.clone(),
            result: mark.rerun.summary.result,
            transcript_hash: mark.rerun.transcript_hash,
            matches_attested: mark.rerun.matches_attested,
        });
        let statement = serde_json::from_str(texts.statement(&stated.hash).unwrap_or_default())?;
        let reruns = reruns.collect();
        Ok(ListedStatement {
            judge: stated.judge.clone(),
            authority: stated.authority,
            statement_hash: stated.hash,
            signed: stated.signed,
            reruns,
            statement,
        })
    });
    let statements = statements.collect::<serde_json::Result<_>>()?;
    let job = JudgingJob {
        status: "decided".into(),
        window_ends: round.timeline.judges_deadline,
        statements_withheld: None,
        statements,
        seats: round.panel.as_ref().map(|panel| {
            panel
                .seats
                .iter()
                .map(|seat| SeatLeft { account: seat.account.clone(), state: seat.state })
                .collect()
        }),
    };
    write(round, entries.iter().any(|entry| entry.judged).then_some(job))
}
