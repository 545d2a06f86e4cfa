//! One run in full, and its files, turns and asks.

use super::{Spans, Spent, Viewpoint};
use crate::records::{Ask, Event, Filed, Turn};
use crate::review::Judged;
use crate::transcript::Said;
use crate::{
    Actor, FailureKind, Outcome, ParkKind, Phase, Precheck, Round, Run, SteerKind, Talk, Verdict,
    answers,
};

pub const MOST_FILES: usize = 200;

answers! {
    pub struct RunView {
        run: RunRow,
        rounds: Vec<RoundView>,
        findings: Vec<Advisory>,
        events: Vec<EventView>,
        chain: Chain,
        steer_notes: Vec<SteerNote>,
        criteria: Vec<JudgedCriterion>,
        precheck: Option<Precheck>,
        /// The tests that are missing against main, and the protected files that changed.
        test_notes: Vec<String>,
        bakeoff: Option<crate::bakeoff::Bakeoff>,
    }

    pub struct RunBasics {
        id: i64,
        attempt: u32,
        phase: Phase,
        outcome: Option<Outcome>,
        /// Its phase, or once that is `done`, what happened: `merged`, `approved`, `sent_back` and so on.
        result: &'static str,
        started_ms: i64,
        ended_ms: Option<i64>,
        elapsed_ms: i64,
        #[serde(flatten)]
        spent: Spent,
        max_rounds: u32,
    }

    /// What a run's page and its row in the history share.
    pub struct RunFacts {
        #[serde(flatten)]
        basics: RunBasics,
        ticket: String,
        ticket_url: Option<String>,
        title: String,
        outcome_reason: Option<String>,
        failure_kind: Option<FailureKind>,
        park_kind: Option<ParkKind>,
        host: String,
        heartbeat_age_ms: Option<i64>,
        merge_sha: Option<String>,
        commit_url: Option<String>,
        pr_url: Option<String>,
    }

    pub struct RunRow {
        #[serde(flatten)]
        facts: RunFacts,
        #[serde(flatten)]
        spans: Spans,
        time_box_ms: Option<i64>,
        branch: Option<String>,
        approved_at: Option<i64>,
        approved_by: Option<Actor>,
        /// What the ticket's agents had cost by the end of its last turn, where their clients say.
        cost_usd: Option<f64>,
    }

    pub struct RoundView {
        #[serde(flatten)]
        round: Round,
        instructions: Vec<serde_json::Value>,
        operator_notes: Vec<OperatorNote>,
    }

    pub struct OperatorNote { note: String, author: String, kind: &'static str, event_id: i64, consumed: bool, run_id: i64, round: u32, }
    pub struct Advisory { tone: String, message: String, }
    pub struct EventView { at: i64, #[serde(flatten)] event: Event, }

    pub struct Chain { started_ms: i64, elapsed_ms: i64, #[serde(flatten)] spent: Spent, runs: Vec<ChainRun>, }
    pub struct ChainRun { #[serde(flatten)] basics: RunBasics, turn_count: u32, rounds: Vec<ChainRound>, }
    pub struct ChainRound { round: u32, verdict: Verdict, reviewer_model: Option<String>, }

    pub struct SteerNote {
        id: i64,
        kind: SteerKind,
        note: String,
        author: String,
        at: i64,
        run: Option<i64>,
        consumed_by: Option<i64>,
        consumed_ms: Option<i64>,
        interrupt: bool,
        withdrawn: bool,
    }

    pub struct JudgedCriterion { #[serde(flatten)] judged: Judged, text: String, run: i64, round: u32, }

    pub struct Files {
        run: i64,
        base: String,
        head: String,
        files: Vec<FileChange>,
        total_added: u32,
        total_deleted: u32,
        truncated: bool,
    }
    pub struct Diff {
        #[serde(flatten)]
        files: Files,
        /// As git writes it, redacted.
        patch: String,
        /// Whether the patch is only the start of a longer one.
        cut: bool,
    }

    pub struct FileChange { path: String, status: char, added: u32, deleted: u32, }

    pub struct Turns { turns: Vec<TurnView>, #[serde(default, skip_serializing_if = "Vec::is_empty")] live: Vec<LiveTurn>, }
    /// A turn that is under way, with its latest steps.
    pub struct LiveTurn {
        label: Option<String>,
        started_ms: i64,
        cost_usd: Option<f64>,
        tokens: Option<u64>,
        /// How many steps came before these.
        earlier: u32,
        entries: Vec<Said>,
    }
    pub struct TurnView { id: i64, ended_ms: i64, #[serde(flatten)] turn: Turn, }

    pub struct Asks { run: i64, ticket: String, pr_url: Option<String>, asks: Vec<AskView>, }
    pub struct AskView { id: i64, asked_ms: i64, url: Option<String>, #[serde(flatten)] ask: Ask, }
}

impl RunBasics {
    fn of(run: &Run, now: i64) -> Self {
        Self {
            id: run.id,
            attempt: run.attempt,
            phase: run.phase,
            outcome: run.outcome,
            result: run.result(),
            started_ms: run.started_ms,
            ended_ms: run.ended_ms,
            elapsed_ms: run.elapsed_ms(now),
            spent: Spent::over([run], now),
            max_rounds: run.max_rounds,
        }
    }
}

impl RunFacts {
    pub fn of(run: &Run, title: &str, commit_url: Option<String>, viewpoint: Viewpoint) -> Self {
        Self {
            basics: RunBasics::of(run, viewpoint.now),
            ticket: run.key.clone(),
            ticket_url: None,
            title: title.into(),
            outcome_reason: run.short_reason(),
            failure_kind: run.failure_kind,
            park_kind: run.park_kind,
            host: viewpoint.host.into(),
            heartbeat_age_ms: run.heartbeat_age_ms(viewpoint.now),
            merge_sha: run.merge_text(),
            commit_url,
            pr_url: viewpoint.pr_url(run),
        }
    }
}

pub fn rounds(run: &Run, talk: &Talk) -> Vec<RoundView> {
    let view = |round: &Round| {
        let number = round.round;
        let verdict = round.review.verdict;
        let read =
            talk.send_backs.iter().filter(|note| note.item.consumed == Some((run.id, number)));
        let notes = read.filter(|_| verdict != Verdict::Error).map(|note| OperatorNote {
            note: note.item.note.clone(),
            author: note.item.author.clone(),
            kind: "operator_note",
            event_id: note.id,
            consumed: true,
            run_id: run.id,
            round: number,
        });
        let mut round = round.clone();
        // The contract's clients expect text, also where a finding names no file.
        for finding in &mut round.review.findings {
            finding.path.get_or_insert_default();
        }
        RoundView { round, instructions: vec![], operator_notes: notes.collect() }
    };
    run.rounds.iter().map(view).collect()
}

/// The newest judgement in the chain.
fn criteria(chain: &[Run]) -> Option<Vec<JudgedCriterion>> {
    let (run, round) = chain.iter().rev().find_map(|run| Some((run, run.judged().next_back()?)))?;
    let pairs = round.review.criteria.iter().zip(&run.spec.criteria);
    let judged = pairs.map(|(judged, wanted)| JudgedCriterion {
        judged: judged.clone(),
        text: wanted.text.clone(),
        run: run.id,
        round: round.round,
    });
    Some(judged.collect())
}

impl RunView {
    /// `chain` ends with the run.
    pub fn of(
        chain: &[Run],
        title: &str,
        events: &[Filed<Event>],
        talk: &Talk,
        commit_url: Option<String>,
        viewpoint: Viewpoint,
    ) -> Option<Self> {
        let run = chain.last()?;
        let started_ms = chain.first()?.started_ms;
        let now = viewpoint.now;
        let link = |run: &Run| {
            let rounds = run.rounds.iter().map(|round| ChainRound {
                round: round.round,
                verdict: round.review.verdict,
                reviewer_model: round.reviewer_model.clone(),
            });
            ChainRun {
                basics: RunBasics::of(run, now),
                turn_count: run.turn_count,
                rounds: rounds.collect(),
            }
        };
        let steers = talk.steers.iter().filter(|steer| steer.at >= started_ms).cloned();
        let steers = steers.map(|Filed { id, at, run, item, .. }| SteerNote {
            id,
            kind: item.kind,
            note: item.note,
            author: item.author,
            at,
            run,
            consumed_by: item.consumed_by,
            consumed_ms: item.consumed_ms,
            interrupt: item.interrupt,
            withdrawn: item.withdrawn,
        });
        Some(Self {
            run: RunRow {
                facts: RunFacts::of(run, title, commit_url, viewpoint),
                spans: Spans::of(run),
                time_box_ms: run.time_box_ms,
                branch: run.branch.clone(),
                approved_at: run.work.approval.map(|approval| approval.at),
                approved_by: run.work.approval.map(|approval| approval.by),
                cost_usd: run.work.cost_usd,
            },
            rounds: rounds(run, talk),
            findings: vec![],
            events: events
                .iter()
                .map(|event| EventView { at: event.at, event: event.item.clone() })
                .collect(),
            chain: Chain {
                started_ms,
                elapsed_ms: run.ended_ms.unwrap_or(now) - started_ms,
                spent: Spent::over(chain, now),
                runs: chain.iter().map(link).collect(),
            },
            steer_notes: steers.collect(),
            criteria: criteria(chain).unwrap_or_default(),
            precheck: run.precheck.clone(),
            test_notes: run.work.test_notes.clone(),
            bakeoff: run.work.bakeoff.clone(),
        })
    }
}
