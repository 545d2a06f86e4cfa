//! The ledger, and the findings.

use hotpod_workbench::answers::ledger::{
    Findings, FollowUpView, Ledger, LedgerRow, Line, Outage, ReviewedRun, RunLedger, TicketDefect,
};
use hotpod_workbench::answers::run::rounds;
use hotpod_workbench::asked::Query;
use hotpod_workbench::records::{Defect, Filed, FollowUp, Intervention, LedgerLine};
use hotpod_workbench::{LedgerKind, Revision, Run, Source, count};
use hotpod_workbench_store::{Among, Tx};

use super::run::numbered;
use crate::{Result, Workspace};

fn lines(tx: &mut Tx, run: i64) -> Result<impl Iterator<Item = Line> + use<>> {
    Ok(tx
        .of_run::<LedgerLine>(run)?
        .into_iter()
        .filter(|entry| entry.item.source != Source::Factory)
        .map(Line::from))
}

/// A stop counts as the ticket's defect once the ticket was revised before its next claim.
fn defect(tx: &mut Tx, stop: Filed<Defect>) -> Result<Option<TicketDefect>> {
    let Some(run) = tx.run(stop.run.unwrap_or_default())? else { return Ok(None) };
    let next = run.continued_by.map(|id| tx.run(id)).transpose()?.flatten();
    let between = run.revision + 1..=next.map_or(u32::MAX, |next| next.revision);
    let mut revisions = tx.of_ticket::<Revision>(run.ticket)?.into_iter();
    let Some(revised) =
        revisions.find(|one| one.at >= stop.at && between.contains(&one.item.revision))
    else {
        return Ok(None);
    };
    let requeue =
        tx.of_run::<Intervention>(run.id)?.into_iter().find(|act| act.item.action == "requeue");
    Ok(Some(TicketDefect {
        ticket: run.key,
        run: run.id,
        defect: stop.item,
        at: stop.at,
        revision: revised.item.revision,
        revised_ms: revised.at,
        requeue_note: requeue.and_then(|act| act.item.note),
    }))
}

impl Workspace {
    pub fn run_ledger(&self, id: &str) -> Result<RunLedger> {
        self.read(|tx| {
            let run = numbered(tx, id)?;
            Ok(RunLedger { run_id: run.id, entries: lines(tx, run.id)?.collect(), ticket: run.key })
        })
    }

    fn ledger_row(&self, tx: &mut Tx, entry: Filed<LedgerLine>) -> Result<LedgerRow> {
        let run = entry.run.map(|id| tx.run(id)).transpose()?.flatten();
        let ticket = tx.key_of(entry.ticket)?;
        let pr_url = run.and_then(|run| self.viewpoint().pr_url(&run));
        Ok(LedgerRow {
            run: entry.run,
            ticket,
            pr_url,
            failure_kind: entry.item.failure_kind,
            line: entry.into(),
        })
    }

    pub fn ledger(&self, query: &Query) -> Result<Ledger> {
        let since = query.since()?;
        let limit = query.limit(200, 1000)?;
        let kind = query.ledger_kind()?;
        let key = query.text("ticket");
        let outage = self.project.seats.outage();
        let began = outage.as_ref().map_or(i64::MAX, |(at, _)| *at);
        let entries = self.read(|tx| {
            // No ticket has the id 0.
            let ticket = key
                .map(|key| tx.ticket_named(key))
                .transpose()?
                .map(|found| found.map_or(0, |ticket| ticket.id));
            let among = Among {
                since,
                ticket,
                tag: kind.map(LedgerKind::as_str),
                but_not_tag: ticket.map(|_| Source::Factory.as_str()),
                limit: Some(limit),
            };
            let shown = tx.among::<LedgerLine>(among)?.into_iter().filter(|entry| {
                entry.at < began || entry.item.action.as_deref() != Some("launch_loop")
            });
            shown.map(|entry| self.ledger_row(tx, entry)).collect()
        })?;
        let shown = outage
            .filter(|_| key.is_none() && kind.is_none_or(|kind| kind == LedgerKind::Intervention));
        let outages = shown.map(|(at, reason)| Outage {
            project: self.project.name.clone(),
            text: format!("no ticket can start: {reason}"),
            kind: "route_down",
            source: Source::Loop,
            run: (),
            ticket: (),
            at,
            reason,
        });
        Ok(Ledger { since, limit, entries, active_outages: outages.into_iter().collect() })
    }

    fn reviewed(&self, tx: &mut Tx, run: Run) -> Result<ReviewedRun> {
        let ledger = lines(tx, run.id)?
            .filter(|line| matches!(line.kind, LedgerKind::Round | LedgerKind::Adjudication));
        Ok(ReviewedRun {
            run: run.id,
            title: tx.title_of(run.ticket)?,
            phase: run.phase,
            outcome: run.outcome,
            ended_ms: run.ended_ms,
            pr_url: self.viewpoint().pr_url(&run),
            rounds: rounds(&run, &tx.talk(run.ticket)?),
            ledger: ledger.collect(),
            advisories: vec![],
            ticket: run.key,
        })
    }

    pub fn findings(&self, query: &Query) -> Result<Findings> {
        let since = query.since()?;
        let limit = query.limit(100, 500)?;
        self.read(|tx| {
            let runs = tx
                .reviewed_runs(since, limit)?
                .into_iter()
                .map(|run| self.reviewed(tx, run))
                .collect::<Result<_>>()?;
            let recent = Among { since, ..Among::default() };
            let mut follow_ups = Vec::new();
            let mut ticket_defects = Vec::new();
            for Filed { id, at, ticket, run, item } in tx.among::<FollowUp>(recent)? {
                follow_ups.push(FollowUpView {
                    id,
                    run,
                    ticket: tx.key_of(ticket)?,
                    created_ms: at,
                    settled_ms: at,
                    follow_up: item,
                });
            }
            for stop in tx.among::<Defect>(recent)? {
                if count(ticket_defects.len()) < limit {
                    ticket_defects.extend(defect(tx, stop)?);
                }
            }
            Ok(Findings { since, limit, runs, follow_ups, ticket_defects })
        })
    }
}
