//! The ledger, for one run or across them, and the findings.

use super::run::{Advisory, RoundView};
use crate::records::{Defect, Filed, FollowUp, LedgerLine};
use crate::{FailureKind, LedgerKind, Outcome, Phase, Source, answers};

answers! {
    pub struct Line {
        at: i64,
        kind: LedgerKind,
        text: String,
        source: Source,
        #[serde(flatten)]
        wait: Option<Wait>,
    }

    /// Only an intervention has these.
    pub struct Wait { cleared: Option<String>, waited_ms: Option<i64>, }

    pub struct RunLedger { run_id: i64, ticket: String, entries: Vec<Line>, }

    pub struct Ledger { since: i64, limit: u32, entries: Vec<LedgerRow>, active_outages: Vec<Outage>, }

    pub struct LedgerRow {
        #[serde(flatten)]
        line: Line,
        run: Option<i64>,
        ticket: Option<String>,
        pr_url: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        failure_kind: Option<FailureKind>,
    }

    pub struct Outage {
        project: String,
        at: i64,
        reason: String,
        text: String,
        kind: &'static str,
        source: Source,
        run: (),
        ticket: (),
    }

    pub struct Findings {
        since: i64,
        limit: u32,
        runs: Vec<ReviewedRun>,
        follow_ups: Vec<FollowUpView>,
        ticket_defects: Vec<TicketDefect>,
    }

    pub struct ReviewedRun {
        run: i64,
        ticket: String,
        title: String,
        phase: Phase,
        outcome: Option<Outcome>,
        ended_ms: Option<i64>,
        pr_url: Option<String>,
        rounds: Vec<RoundView>,
        ledger: Vec<Line>,
        advisories: Vec<Advisory>,
    }

    pub struct FollowUpView {
        id: i64,
        run: Option<i64>,
        ticket: Option<String>,
        created_ms: i64,
        settled_ms: i64,
        #[serde(flatten)]
        follow_up: FollowUp,
    }

    pub struct TicketDefect {
        ticket: String,
        run: i64,
        #[serde(flatten)]
        defect: Defect,
        at: i64,
        revision: u32,
        revised_ms: i64,
        requeue_note: Option<String>,
    }
}

impl From<Filed<LedgerLine>> for Line {
    fn from(Filed { at, item, .. }: Filed<LedgerLine>) -> Self {
        let (cleared, waited_ms) = item.cleared.unzip();
        let wait = (item.kind == LedgerKind::Intervention).then_some(Wait { cleared, waited_ms });
        Self { at, kind: item.kind, text: item.text, source: item.source, wait }
    }
}
