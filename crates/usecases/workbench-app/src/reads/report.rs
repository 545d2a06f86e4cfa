//! The report on a window of time.

use hotpod_workbench::Outcome;
use hotpod_workbench::answers::history::RunFigures;
use hotpod_workbench::answers::report::{
    Gaps, HandsOn, ReadNote, Report, ReportSteer, Totals, Window,
};
use hotpod_workbench::answers::{Counts, Spent};
use hotpod_workbench::asked::Query;
use hotpod_workbench::records::{Filed, Gap, Intervention, PENDING, READ, SendBack, Steer};
use hotpod_workbench_store::{Among, Tx};

use crate::{Result, Workspace};

fn notes(tx: &mut Tx, since: i64) -> Result<Vec<ReadNote>> {
    let mut notes = Vec::new();
    for Filed { id, at, ticket, item, .. } in
        tx.among::<SendBack>(Among { since, tag: Some(READ), ..Among::default() })?
    {
        let (run, round) = item.consumed.unwrap_or_default();
        let ticket = tx.key_of(ticket)?;
        notes.push(ReadNote {
            run,
            ticket,
            round,
            event_id: id,
            author: item.author,
            note: item.note,
            consumed_ms: at,
        });
    }
    Ok(notes)
}

fn steers(tx: &mut Tx, since: i64) -> Result<Vec<ReportSteer>> {
    let mut found = tx.among::<Steer>(Among { since, tag: Some(READ), ..Among::default() })?;
    found.extend(tx.among(Among { tag: Some(PENDING), ..Among::default() })?);
    found.sort_by_key(|steer| steer.id);
    let row = |Filed { id, at, ticket, run, item }: Filed<Steer>| {
        let Steer { kind, author, note, event_id, consumed_by, consumed_ms, .. } = item;
        Ok(ReportSteer {
            id,
            ticket: tx.key_of(ticket)?,
            kind,
            author,
            note,
            steered_ms: at,
            run,
            event_id,
            consumed_by,
            consumed_ms,
        })
    };
    found.into_iter().map(row).collect()
}

impl Workspace {
    pub fn report(&self, query: &Query) -> Result<Report> {
        let (words, span_ms) = query.window()?;
        let viewpoint = self.viewpoint();
        let from_ms = span_ms.map(|span| viewpoint.now - span);
        let since = from_ms.unwrap_or(i64::MIN);
        self.read(|tx| {
            let mut failures = Counts::default();
            let mut merged = Vec::new();
            let runs = tx.ended_runs(since, None, |run| {
                if let Some(kind) = run.failure_kind {
                    failures.add(kind.as_str(), 1);
                }
                if run.outcome == Some(Outcome::Merged) {
                    merged.push((run.ticket, run.id));
                }
                RunFigures::of(&run, viewpoint)
            })?;
            let spent = |(ticket, run)| Ok(Spent::over(&tx.chain(ticket, run)?, viewpoint.now));
            let shipped = merged.into_iter().map(spent).collect::<Result<Vec<_>>>()?;
            Ok(Report {
                project: self.path(),
                window: Window { since: words, from_ms, now_ms: viewpoint.now },
                shipped: Totals::of(&runs, &shipped),
                failures,
                gaps: Gaps::of(&tx.tally::<Gap>(i64::MIN)?),
                hands_on: HandsOn::of(&tx.tally::<Intervention>(since)?),
                runs,
                notes: notes(tx, since)?,
                steers: steers(tx, since)?,
            })
        })
    }
}
