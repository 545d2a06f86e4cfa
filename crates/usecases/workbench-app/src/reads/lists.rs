//! The lists of runs.

use hotpod_workbench::answers::Counts;
use hotpod_workbench::answers::history::{
    History, HistoryCounts, HistoryRow, RunFigures, Runs, RunsRow, Shipped, ShippedRow,
};
use hotpod_workbench::asked::{HistoryQuery, Query, Which};
use hotpod_workbench::{FailureKind, Standing, count};
use hotpod_workbench_store::{Tally, Tx};

use crate::{Result, Workspace, now};

/// How many runs in the window match the filters.
struct Totals {
    matching: u32,
    continued: u32,
    /// Each of these counts the runs that match every filter but its own.
    counts: HistoryCounts,
}

fn totals(query: &HistoryQuery, tallies: &[Tally], implementers: &[String]) -> Totals {
    let groups = Standing::ALL.iter().filter(|standing| **standing != Standing::Continued);
    let mut counts = HistoryCounts {
        state: Counts::zeroed(groups),
        failure: Counts::zeroed(FailureKind::ALL),
        implementer: Counts::zeroed(implementers),
    };
    let mut matching = 0;
    let mut continued = 0;
    for Tally { standing, failure, implementer, count } in tallies {
        let in_state =
            query.states.is_empty() || standing.is_some_and(|own| query.states.contains(&own));
        let in_failure = query.failures.is_empty()
            || query.failures.iter().any(|kind| Some(kind.as_str()) == failure.as_deref());
        let in_label = query.implementers.is_empty()
            || implementer.as_ref().is_some_and(|own| query.implementers.contains(own));
        match standing.filter(|_| in_failure && in_label) {
            Some(Standing::Continued) => continued += count,
            Some(standing) => counts.state.add(standing.as_str(), *count),
            None => {}
        }
        if let Some(kind) = failure.as_ref().filter(|_| in_state && in_label) {
            counts.failure.add(kind, *count);
        }
        if let Some(label) = implementer.as_ref().filter(|_| in_state && in_failure) {
            counts.implementer.add(label, *count);
        }
        if in_state && in_failure && in_label {
            matching += count;
        }
    }
    Totals { matching, continued, counts }
}

impl Workspace {
    pub fn runs(&self, query: &Query) -> Result<Runs> {
        let limit = query.any_limit()?;
        let viewpoint = self.viewpoint();
        let row = |run| RunsRow { figures: RunFigures::of(&run, viewpoint), ticket_url: None };
        let rows = self.read(|tx| Ok(tx.ended_runs(i64::MIN, limit, row)?))?;
        Ok(Runs { rows, limit })
    }

    pub fn shipped(&self, query: &Query) -> Result<Shipped> {
        let limit = query.limit(50, 200)?;
        let before = query.integer("before")?;
        let only_merged = query.word("outcome")? != Some(Which::All);
        self.read(|tx| {
            let end = match before {
                None => Some((i64::MAX, i64::MAX)),
                Some(id) => tx.run(id)?.and_then(|run| Some((run.ended_ms?, id))),
            };
            let mut closing = match end {
                Some(end) => tx.closing_runs(only_merged, end, limit + 1)?,
                None => Vec::new(),
            };
            let has_more = count(closing.len()) > limit;
            if has_more {
                closing.pop();
            }
            let links = self.links(&closing);
            let mut rows = Vec::new();
            for run in &closing {
                let chain = tx.chain(run.ticket, run.id)?;
                let title = tx.title_of(run.ticket)?;
                rows.extend(ShippedRow::of(&chain, title, links.to(run), self.viewpoint()));
            }
            let next_before = rows.last().filter(|_| has_more).map(|row| row.id);
            Ok(Shipped { rows, next_before, limit })
        })
    }

    fn history_rows(&self, tx: &mut Tx, query: &HistoryQuery) -> Result<Vec<HistoryRow>> {
        let mut runs = Vec::new();
        for id in tx.history_ids(query, now())? {
            runs.extend(tx.run(id)?);
        }
        let links = self.links(&runs);
        let mut rows = Vec::new();
        for run in &runs {
            let title = tx.title_of(run.ticket)?;
            let earlier = tx.chain(run.ticket, run.id - 1)?;
            rows.push(HistoryRow::of(run, &earlier, &title, links.to(run), self.viewpoint()));
        }
        Ok(rows)
    }

    pub fn history(&self, query: &Query) -> Result<History> {
        let query = HistoryQuery::of(query)?;
        let HistoryQuery { since, until, limit, offset, sort, order, .. } = query;
        self.read(|tx| {
            let implementers = tx.implementers()?;
            let totals = totals(&query, &tx.history_tallies(&query)?, &implementers);
            Ok(History {
                rows: self.history_rows(tx, &query)?,
                truncated: i64::from(totals.matching) > offset.saturating_add(limit.into()),
                total: totals.matching,
                continued: totals.continued,
                counts: totals.counts,
                now: now(),
                implementers,
                since,
                until,
                limit,
                offset,
                sort,
                order,
            })
        })
    }
}
