//! The lists of runs.

use hotpod_workbench::answers::history::{
    History, HistoryCounts, HistoryRow, RunFigures, Runs, RunsRow, Shipped, ShippedRow,
};
use hotpod_workbench::answers::{Counts, Frozen};
use hotpod_workbench::asked::{HistoryQuery, Query, Sort, Which};
use hotpod_workbench::{FailureKind, Run, Standing, count};
use hotpod_workbench_store::{Tally, Tx};

use crate::{Desk, Result, now};

/// An open run's row moves with the clock, so it is made for each answer.
enum Row {
    Ended(Frozen<HistoryRow>),
    Open(Box<Run>, String),
}

/// Each map counts the runs that match every filter but its own.
fn counts(
    query: &HistoryQuery,
    tallies: &[Tally],
    implementers: &[String],
) -> (u32, HistoryCounts) {
    let (mut total, mut state) = (0, Counts::zeroed(Standing::ALL));
    let (mut failure, mut implementer) =
        (Counts::zeroed(FailureKind::ALL), Counts::zeroed(implementers));
    for tally in tallies {
        let (standing, kind, label) = (
            tally.standing.map(Standing::as_str),
            tally.failure.as_deref(),
            tally.implementer.as_deref(),
        );
        let in_state = query.states.is_empty()
            || query.states.iter().any(|one| Some(one.as_str()) == standing);
        let in_failure = query.failures.is_empty()
            || query.failures.iter().any(|one| Some(one.as_str()) == kind);
        let in_label = query.implementers.is_empty()
            || query.implementers.iter().any(|one| Some(one.as_str()) == label);
        for (counts, name, matches) in [
            (&mut state, standing, in_failure && in_label),
            (&mut failure, kind, in_state && in_label),
            (&mut implementer, label, in_state && in_failure),
        ] {
            name.into_iter().filter(|_| matches).for_each(|name| counts.add(name, tally.count));
        }
        total += if in_state && in_failure && in_label { tally.count } else { 0 };
    }
    (total, HistoryCounts { state, failure, implementer })
}

impl Desk {
    pub fn runs(&self, query: &Query) -> Result<Frozen<Runs>> {
        let limit = query.any_limit()?;
        let list = |tx: &mut Tx| {
            let sight = self.sight();
            let rows = tx.ended_runs(i64::MIN, limit, |run| RunsRow {
                figures: RunFigures::of(&run, sight),
                ticket_url: None,
            })?;
            Ok(Frozen::of(&Runs { rows, limit }))
        };
        // Of the long lists, only the whole one is worth its memory.
        match limit {
            Some(5001..) => self.read(list),
            _ => Ok(Frozen::clone(&*self.kept(format!("runs {limit:?}"), list)?)),
        }
    }

    pub fn shipped(&self, query: &Query) -> Result<Frozen<Shipped>> {
        let (limit, before) = (query.limit(50, 200)?, query.integer("before")?);
        let which = query.word("outcome")?.unwrap_or(Which::Merged);
        let page = self.kept(
            format!("shipped {limit} {before:?} {which} {}", self.origin_stamp()?),
            |tx| {
                let end = match before {
                    None => Some((i64::MAX, i64::MAX)),
                    Some(id) => tx.run(id)?.and_then(|run| Some((run.ended_ms?, id))),
                };
                let mut closing = end
                    .map(|end| tx.closing_runs(which == Which::Merged, end, limit + 1))
                    .transpose()?
                    .unwrap_or_default();
                let has_more = count(closing.len()) > limit && closing.pop().is_some();
                let (links, mut rows) = (self.links(&closing)?, Vec::new());
                for run in &closing {
                    rows.extend(ShippedRow::of(
                        &tx.chain(run.ticket, run.id)?,
                        tx.title_of(run.ticket)?,
                        links.to(run),
                        self.sight(),
                    ));
                }
                Ok(Frozen::of(&Shipped {
                    next_before: rows.last().filter(|_| has_more).map(|row| row.id),
                    rows,
                    limit,
                }))
            },
        )?;
        Ok(Frozen::clone(&page))
    }

    fn history_rows(&self, tx: &mut Tx, query: &HistoryQuery) -> Result<Vec<Row>> {
        let runs =
            tx.history_ids(query, now())?.into_iter().filter_map(|id| tx.run(id).transpose());
        let runs = runs.collect::<Result<Vec<_>, _>>()?;
        let links = self.links(&runs)?;
        let row = |run: Run| {
            let title = tx.title_of(run.ticket)?;
            Ok(match run.ended_ms {
                Some(_) => Row::Ended(Frozen::of(&HistoryRow::of(
                    &run,
                    &title,
                    links.to(&run),
                    self.sight(),
                ))),
                None => Row::Open(run.into(), title),
            })
        };
        runs.into_iter().map(row).collect()
    }

    pub fn history(&self, query: &Query) -> Result<History> {
        let query = HistoryQuery::of(query)?;
        let HistoryQuery { since, until, limit, offset, sort, order, .. } = query;
        // Paging, sorting and filtering leave these as they are.
        let window = self.kept(format!("window {since} {until:?} {:?}", query.q), |tx| {
            Ok((tx.history_tallies(&query)?, tx.implementers()?))
        })?;
        let (tallies, implementers) = &*window;
        let rows =
            self.kept_until(format!("history {query:?} {}", self.origin_stamp()?), |tx| {
                let is_moving = sort == Sort::Duration
                    && tallies.iter().any(|tally| tally.standing == Some(Standing::Active));
                Ok((self.history_rows(tx, &query)?, if is_moving { now() } else { i64::MAX }))
            })?;
        let ((total, counts), sight) = (counts(&query, tallies, implementers), self.sight());
        let row = |row: &Row| match row {
            Row::Ended(row) => row.clone(),
            Row::Open(run, title) => Frozen::of(&HistoryRow::of(run, title, None, sight)),
        };
        Ok(History {
            rows: rows.iter().map(row).collect(),
            truncated: i64::from(total) > offset.saturating_add(limit.into()),
            implementers: implementers.clone(),
            now: sight.now,
            since,
            until,
            limit,
            offset,
            sort,
            order,
            total,
            counts,
        })
    }
}
