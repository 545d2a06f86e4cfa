//! What a project is doing, and what it needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use hotpod_workbench::answers::Frozen;
use hotpod_workbench::answers::attention::{self, Attention, Item, Latest, Need};
use hotpod_workbench::answers::status::{
    HoldRow, Holds, LiveRun, ProjectStatus, Queued, Supervisor, Thresholds, Toil, ToilWindow,
};
use hotpod_workbench::asked::Query;
use hotpod_workbench::records::{Hold, Intervention};
use hotpod_workbench::{Admission, DAY_MS, Run, Ticket, count};
use hotpod_workbench_store::{Among, Tx, schema_version};

use crate::{Desk, Result, now};

/// Each live run's ticket and chain.
type Live = Vec<(Ticket, Vec<Run>)>;

fn with_last_run(tx: &mut Tx, ticket: Ticket) -> Result<Latest> {
    let run = ticket.last_run.map(|run| tx.run(run)).transpose()?.flatten();
    Ok((ticket, run))
}

/// The window's figures, and when its oldest record leaves it.
fn toil(tx: &mut Tx, span_ms: i64) -> Result<(ToilWindow, i64)> {
    let since = now() - span_ms;
    let (merged, first_merge) = tx.merges(since)?;
    let oldest = first_merge.into_iter().chain(tx.first_at::<Intervention>(since)?).min();
    Ok((
        ToilWindow::of(&tx.tally::<Intervention>(since)?, merged),
        oldest.map_or(i64::MAX, |at| at + span_ms),
    ))
}

impl Desk {
    /// None while the project is disabled.
    pub(crate) fn live(&self) -> Result<Arc<Live>> {
        if self.admission()?.0 == Admission::Disabled {
            return Ok(Arc::default());
        }
        self.kept("live", |tx| {
            let mut live = Live::new();
            for run in tx.live_runs()? {
                let chain = tx.chain(run.ticket, run.id)?;
                live.extend(tx.ticket(run.ticket)?.map(|ticket| (ticket, chain)));
            }
            Ok(live)
        })
    }

    pub(super) fn supervisor(&self, pid: u32) -> Supervisor {
        Supervisor::of(
            *self.project.swept_ms.lock(),
            self.host.supervisor.sweep_sec,
            pid,
            self.sight(),
        )
    }

    pub fn status(&self) -> Result<ProjectStatus> {
        let ((admission, hold_note), live, config) =
            (self.admission()?, self.live()?, &self.config);
        let toil = self.kept_until("toil", |tx| {
            let ((day, day_ends), (week, week_ends)) = (toil(tx, DAY_MS)?, toil(tx, 7 * DAY_MS)?);
            Ok((Frozen::of(&Toil { day, week }), day_ends.min(week_ends)))
        })?;
        let waiting = self.kept("queued", |tx| {
            let returning = tx.queue(-1)?.into_iter().filter(|ticket| ticket.last_run.is_some());
            let mut waiting =
                returning.map(|ticket| with_last_run(tx, ticket)).collect::<Result<Vec<_>>>()?;
            waiting.sort_by_key(|(_, run)| run.as_ref().map(|run| run.ended_ms));
            Ok(waiting)
        })?;
        let (sight, daemon) = (self.sight(), self.project.shared.daemon);
        Ok(ProjectStatus {
            project: self.path(),
            schema_version: schema_version(),
            admission,
            hold_note,
            workers: config.r#loop.workers,
            routes: self.routes(sight.now),
            workers_on_previous_build: 0,
            host: sight.host.into(),
            now: sight.now,
            toil: Frozen::clone(&toil),
            daemon,
            supervisor: self.supervisor(daemon.pid),
            thresholds: Thresholds {
                heartbeat_stale_ms: config.stale_ms(),
                strikes: config.supervisor.stale_strikes,
                run_cap: config.supervisor.run_cap,
            },
            actions: self.host.serve.actions,
            config_edit: config.serve.config_edit,
            colour: config.console.colour,
            runs: live
                .iter()
                .filter_map(|(ticket, chain)| LiveRun::of(ticket, chain, sight))
                .collect(),
            queued: waiting
                .iter()
                .filter_map(|(ticket, run)| Queued::of(ticket, run.as_ref()?, sight))
                .collect(),
            witnesses: self.running_witnesses(sight.now),
        })
    }

    /// The items that come before the stale runs, and those that come after.
    fn standing_needs(&self, tx: &mut Tx) -> Result<([Vec<Need>; 2], i64)> {
        let (since, sight) = (now() - DAY_MS, self.sight());
        let mut tickets: BTreeMap<_, _> =
            tx.open_tickets()?.into_iter().map(|ticket| (ticket.key.clone(), ticket)).collect();
        let failed = tx.failed_runs(since)?;
        let awaited = tickets.values().flat_map(|ticket| {
            ticket.waits_on.iter().cloned().chain(ticket.parent().map(String::from))
        });
        for key in awaited.chain(failed.iter().map(|run| run.key.clone())).collect::<Vec<_>>() {
            if !tickets.contains_key(&key) {
                tickets.extend(tx.ticket_named(&key)?.map(|ticket| (key, ticket)));
            }
        }
        let mut tickets = tickets
            .into_values()
            .map(|ticket| with_last_run(tx, ticket))
            .collect::<Result<Vec<_>>>()?;
        tickets.sort_by_key(|(ticket, _)| ticket.id);
        let later =
            [attention::failed(&tickets, since, sight), attention::stuck_waits(&tickets)].concat();
        let until = failed
            .iter()
            .filter_map(|run| run.ended_ms)
            .min()
            .map_or(i64::MAX, |ended| ended + DAY_MS);
        Ok(([attention::blocked(&tickets, sight), later], until))
    }

    pub fn attention(&self) -> Result<Attention> {
        let (standing, live) =
            (self.kept_until("attention", |tx| self.standing_needs(tx))?, self.live()?);
        let ([first, later], sight, stale_ms) = (&*standing, self.sight(), self.config.stale_ms());
        let stale = live
            .iter()
            .filter_map(|(ticket, chain)| attention::stale(ticket, chain.last()?, stale_ms, sight));
        let Supervisor { state, heartbeat_age_ms, .. } = self.supervisor(0);
        let supervisor = (state != "live").then_some(Need::Supervisor { state, heartbeat_age_ms });
        let items: Vec<_> = first
            .iter()
            .cloned()
            .chain(stale)
            .chain(later.iter().cloned())
            .chain(supervisor)
            .map(Item::from)
            .collect();
        Ok(Attention {
            level: attention::level(!items.is_empty(), !live.is_empty()),
            now: sight.now,
            project: self.path(),
            items,
        })
    }

    pub fn holds(&self, query: &Query) -> Result<Holds> {
        let (limit, (admission, note)) = (query.limit(20, 200)?, self.admission()?);
        let found = self.read(|tx| {
            Ok(tx.among::<Hold>(Among { limit: Some(limit + 1), ..Among::default() })?)
        })?;
        let truncated = count(found.len()) > limit;
        let rows = found.into_iter().zip(0..limit).map(|(hold, _)| HoldRow {
            id: hold.id,
            at: hold.at,
            hold: hold.item,
        });
        Ok(Holds { admission, note, rows: rows.collect(), limit, truncated })
    }
}
