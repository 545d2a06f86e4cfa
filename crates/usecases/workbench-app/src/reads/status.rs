//! What a project is doing, and what it needs.

use std::collections::BTreeMap;

use hotpod_workbench::answers::attention::{self, Attention, Item, Latest, Need};
use hotpod_workbench::answers::status::{
    HoldRow, Holds, Landing, LiveRun, ProjectStatus, Queued, Supervisor, Thresholds, Toil,
    ToilWindow,
};
use hotpod_workbench::asked::Query;
use hotpod_workbench::records::{Hold, Intervention};
use hotpod_workbench::{Admission, DAY_MS, ParkKind, Run, Ticket, count};
use hotpod_workbench_store::{Among, Tx, schema_version};

use crate::{Result, Workspace, now};

/// Each live run's ticket and chain.
type Live = Vec<(Ticket, Vec<Run>)>;

fn with_last_run(tx: &mut Tx, ticket: Ticket) -> Result<Latest> {
    let run = tx.last_run(&ticket)?;
    Ok((ticket, run))
}

fn toil(tx: &mut Tx, span_ms: i64) -> Result<ToilWindow> {
    let since = now() - span_ms;
    Ok(ToilWindow::of(&tx.tally::<Intervention>(since)?, tx.merges(since)?))
}

/// The tickets that have run before and wait to run again, the longest waiting first.
fn returning(tx: &mut Tx) -> Result<Vec<Latest>> {
    let queued = tx.queue(-1)?.into_iter().filter(|ticket| ticket.last_run.is_some());
    let mut waiting = queued.map(|ticket| with_last_run(tx, ticket)).collect::<Result<Vec<_>>>()?;
    waiting.sort_by_key(|(_, run)| run.as_ref().map(|run| run.ended_ms));
    Ok(waiting)
}

/// By number: the open tickets, those that they name, and those that failed at or after `since`.
fn tickets_of_note(tx: &mut Tx, since: i64) -> Result<Vec<Latest>> {
    let open = tx.open_tickets()?;
    let mut others: Vec<_> = tx.failed_runs(since)?.into_iter().map(|run| run.key).collect();
    for ticket in &open {
        others.extend(ticket.waits_on.iter().cloned());
        others.extend(ticket.parent().map(String::from));
        others.extend(ticket.story.iter().flat_map(|story| story.children.clone()));
    }
    let mut by_key: BTreeMap<_, _> =
        open.into_iter().map(|ticket| (ticket.key.clone(), ticket)).collect();
    for key in others {
        if !by_key.contains_key(&key) {
            by_key.extend(tx.ticket_named(&key)?.map(|ticket| (key, ticket)));
        }
    }
    let mut tickets: Vec<_> = by_key.into_values().collect();
    tickets.sort_by_key(|ticket| ticket.id);
    tickets.into_iter().map(|ticket| with_last_run(tx, ticket)).collect()
}

impl Workspace {
    /// The live runs. A disabled project has none.
    pub(crate) fn live(&self) -> Result<Live> {
        let mut live = Live::new();
        if self.admission()?.0 == Admission::Disabled {
            return Ok(live);
        }
        self.read(|tx| {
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
            self.viewpoint(),
        )
    }

    pub fn status(&self) -> Result<ProjectStatus> {
        let config = &self.config;
        let (admission, hold_note) = self.admission()?;
        let live = self.live()?;
        let toil =
            self.read(|tx| Ok(Toil { day: toil(tx, DAY_MS)?, week: toil(tx, 7 * DAY_MS)? }))?;
        let waiting = self.read(returning)?;
        let viewpoint = self.viewpoint();
        let daemon = self.project.shared.daemon;
        let live_run = |(ticket, chain): &(Ticket, Vec<Run>)| {
            LiveRun::of(ticket, chain, &self.live_turns(ticket.id, chain.last()?.id), viewpoint)
        };
        Ok(ProjectStatus {
            project: self.path(),
            schema_version: schema_version(),
            admission,
            hold_note,
            workers: config.r#loop.workers,
            routes: self.routes(viewpoint.now),
            workers_on_previous_build: 0,
            host: viewpoint.host.into(),
            now: viewpoint.now,
            toil,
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
            merge: Landing {
                branch: config.merge.branch.clone(),
                push: config.merge.push,
                remote: config.merge.remote.clone(),
            },
            runs: live.iter().filter_map(live_run).collect(),
            queued: waiting
                .iter()
                .filter_map(|(ticket, run)| Queued::of(ticket, run.as_ref()?, viewpoint))
                .collect(),
            witnesses: self.running_witnesses(viewpoint.now),
        })
    }

    pub fn attention(&self) -> Result<Attention> {
        let viewpoint = self.viewpoint();
        let since = viewpoint.now - DAY_MS;
        let tickets = self.read(|tx| tickets_of_note(tx, since))?;
        let live = self.live()?;
        let obstacle = |(ticket, run): &Latest| {
            let run = run.as_ref().filter(|run| run.is_parked_on(ParkKind::PullRequest))?;
            Some((run.id, self.readiness_of(ticket, run).obstacle()?))
        };
        let obstacles = tickets.iter().filter_map(obstacle).collect();

        let mut needs = attention::blocked(&tickets, &obstacles, viewpoint);
        needs.extend(attention::unconfirmed(&tickets));
        needs.extend(live.iter().filter_map(|(ticket, chain)| {
            attention::stale(ticket, chain.last()?, self.config.stale_ms(), viewpoint)
        }));
        needs.extend(attention::failed(&tickets, since, viewpoint));
        needs.extend(attention::stuck_waits(&tickets));
        let Supervisor { state, heartbeat_age_ms, .. } = self.supervisor(0);
        if state != "live" {
            needs.push(Need::Supervisor { state, heartbeat_age_ms });
        }
        let items: Vec<_> = needs.into_iter().map(Item::from).collect();
        Ok(Attention {
            level: attention::level(!items.is_empty(), !live.is_empty()),
            now: viewpoint.now,
            project: self.path(),
            items,
        })
    }

    pub fn holds(&self, query: &Query) -> Result<Holds> {
        let limit = query.limit(20, 200)?;
        let (admission, note) = self.admission()?;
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
