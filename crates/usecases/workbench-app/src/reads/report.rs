//! The report on a window of time.

use hotpod_workbench::Outcome;
use hotpod_workbench::answers::history::RunFigures;
use hotpod_workbench::answers::report::{
    Gaps, HandsOn, ReadNote, Report, ReportSteer, Totals, Window,
};
use hotpod_workbench::answers::{Counts, Frozen, Spent};
use hotpod_workbench::asked::Query;
use hotpod_workbench::records::{Filed, Gap, Intervention, PENDING, READ, SendBack, Steer};
use hotpod_workbench_store::{Among, Tx};

use crate::{Desk, Result, now};

fn notes(tx: &mut Tx, since: i64) -> Result<Vec<ReadNote>> {
    let mut notes = Vec::new();
    for Filed { id, at, ticket, item, .. } in
        tx.among::<SendBack>(Among { since, tag: Some(READ), ..Among::default() })?
    {
        let ((run, round), ticket) = (item.consumed.unwrap_or_default(), tx.key_of(ticket)?);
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

impl Desk {
    pub fn report(&self, query: &Query) -> Result<Report> {
        let (words, span_ms) = query.window()?;
        let window = |now_ms| Window {
            since: words.clone(),
            from_ms: span_ms.map(|span| now_ms - span),
            now_ms,
        };
        let report = self.kept_until(format!("report {span_ms:?}"), |tx| {
            let (sight, mut failures) = (self.sight(), Counts::default());
            let since = span_ms.map_or(i64::MIN, |span| sight.now - span);
            let mut merged = Vec::new();
            let runs = tx.ended_runs(since, None, |run| {
                run.failure_kind.iter().for_each(|kind| failures.add(kind.as_str(), 1));
                merged
                    .extend((run.outcome == Some(Outcome::Merged)).then_some((run.ticket, run.id)));
                RunFigures::of(&run, sight)
            })?;
            let spent = |(ticket, run)| Ok(Spent::over(&tx.chain(ticket, run)?, sight.now));
            let shipped = merged.into_iter().map(spent).collect::<Result<Vec<_>>>()?;
            let firsts = [
                runs.first().and_then(|run| run.ended_ms),
                tx.first_at::<Intervention>(since)?,
                tx.first_at::<SendBack>(since)?,
            ];
            let until = firsts
                .into_iter()
                .flatten()
                .min()
                .zip(span_ms)
                .map_or(i64::MAX, |(oldest, span)| oldest + span);
            let report = Report {
                project: self.path(),
                window: window(sight.now),
                shipped: Totals::of(&runs, &shipped),
                failures,
                gaps: Gaps::of(&tx.tally::<Gap>(i64::MIN)?),
                hands_on: HandsOn::of(&tx.tally::<Intervention>(since)?),
                runs: Frozen::of(&runs),
                notes: Frozen::of(&notes(tx, since)?),
                steers: Frozen::of(&steers(tx, since)?),
            };
            Ok((report, until))
        })?;
        Ok(Report { window: window(now()), ..Report::clone(&report) })
    }
}
