//! A project's `/status`, `/holds` and `/peers`.

use std::collections::BTreeMap;

use super::run::LiveTurn;
use super::{Counts, PullFacts, Spans, Spent, Viewpoint};
use crate::records::Hold;
use crate::transcript::Said;
use crate::{
    Actor, Admission, Colour, Phase, Run, Step, StopAction, Ticket, answers, count, shapes,
};

shapes! {
    pub struct Probe { ok: bool, at_ms: i64, duration_ms: i64, why: Option<String>, }
}

answers! {
    pub struct ProjectStatus {
        project: String,
        schema_version: u32,
        admission: Admission,
        hold_note: Option<String>,
        workers: u32,
        #[serde(flatten)]
        routes: Routes,
        workers_on_previous_build: u32,
        host: String,
        now: i64,
        toil: Toil,
        daemon: Daemon,
        supervisor: Supervisor,
        thresholds: Thresholds,
        actions: bool,
        config_edit: bool,
        colour: Colour,
        merge: Landing,
        runs: Vec<LiveRun>,
        queued: Vec<Queued>,
        witnesses: Option<RunningWitnesses>,
    }

    /// Where an approved change goes.
    pub struct Landing { branch: String, push: crate::Push, remote: String, }

    #[derive(Default)]
    pub struct Routes {
        active_routes: BTreeMap<String, ActiveRoute>,
        route_probes: BTreeMap<String, SeatProbes>,
        route_labels: RouteLabels,
    }

    pub struct ActiveRoute {
        command: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        fallback: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        down: Option<bool>,
    }

    pub struct SeatProbes { primary: Option<AgedProbe>, fallback: Option<AgedProbe>, }
    pub struct AgedProbe { #[serde(flatten)] probe: Probe, age_ms: i64, }

    #[derive(Default)]
    pub struct RouteLabels {
        #[serde(flatten)]
        seats: BTreeMap<String, Option<String>>,
        implementer_profiles: BTreeMap<String, String>,
    }

    pub struct Toil {
        #[serde(rename = "24h")]
        day: ToilWindow,
        #[serde(rename = "7d")]
        week: ToilWindow,
    }

    pub struct ToilWindow {
        interventions: u32,
        merged: u32,
        per_merge: Option<f64>,
        by_action: Counts,
        by_actor: Counts,
    }

    #[derive(Copy)]
    pub struct Daemon { started_ms: i64, pid: u32, }
    pub struct Supervisor { state: &'static str, pid: Option<u32>, heartbeat_age_ms: Option<i64>, host: Option<String>, }
    pub struct Thresholds { heartbeat_stale_ms: i64, strikes: u32, run_cap: f64, }

    pub struct LiveRun {
        id: i64,
        ticket: String,
        ticket_url: Option<String>,
        title: String,
        phase: Phase,
        started_ms: i64,
        heartbeat_age_ms: i64,
        elapsed_ms: i64,
        #[serde(flatten)]
        spent: Spent,
        #[serde(flatten)]
        spans: Spans,
        run_count: u32,
        time_box_ms: Option<i64>,
        round: u32,
        max_rounds: u32,
        strikes: u32,
        host: String,
        stop_requested: Option<String>,
        stop_action: Option<StopAction>,
        step: Option<String>,
        pr_url: Option<String>,
        pr: Option<PullFacts>,
        woke_ms: Option<i64>,
        /// The latest thing that an agent at work said or did, on one line.
        doing: Option<String>,
        /// What the ticket's agents have cost so far, where their clients say.
        cost_usd: Option<f64>,
    }

    pub struct Queued {
        ticket: String,
        ticket_url: Option<String>,
        title: String,
        reason: Option<String>,
        pr_url: Option<String>,
        waiting_ms: i64,
    }

    pub struct RunningWitnesses { story: String, keys: Vec<String>, started_ms: i64, elapsed_ms: i64, }

    pub struct Holds { admission: Admission, note: Option<String>, rows: Vec<HoldRow>, limit: u32, truncated: bool, }
    pub struct HoldRow { id: i64, at: i64, #[serde(flatten)] hold: Hold, }

    pub struct Peers { #[serde(rename = "self")] own: String, peers: Vec<String>, }
}

/// The admission that the newest change left.
pub fn admission(newest: Option<&Hold>) -> Admission {
    match newest.map(|hold| hold.action.as_str()) {
        Some("hold") => Admission::Held,
        Some("disable") => Admission::Disabled,
        _ => Admission::Enabled,
    }
}

impl ToilWindow {
    /// `acts` counts interventions by their tags.
    pub fn of(acts: &[(String, u32)], merged: u32) -> Self {
        let mut by_action = Counts::default();
        let mut by_actor =
            Counts::zeroed(Actor::ALL.iter().map(|actor| actor.as_str()).chain(["unknown"]));
        for (tag, count) in acts {
            let (actor, action) = tag.split_once(' ').unwrap_or(("unknown", tag));
            by_actor.add(actor, *count);
            if actor != Actor::Supervisor.as_str() {
                by_action.add(action, *count);
            }
        }
        let interventions = by_action.total();
        let per_merge = (merged > 0).then(|| f64::from(interventions) / f64::from(merged));
        Self { interventions, merged, per_merge, by_action, by_actor }
    }
}

impl Supervisor {
    /// `beat_ms` is when the sweep last reached the project.
    pub fn of(beat_ms: Option<i64>, sweep_sec: u32, pid: u32, viewpoint: Viewpoint) -> Self {
        let heartbeat_age_ms = beat_ms.map(|at| (viewpoint.now - at).max(0));
        let state = match heartbeat_age_ms {
            None => "none",
            Some(age) if age > 2000 * i64::from(sweep_sec) => "stale",
            Some(_) => "live",
        };
        Self {
            state,
            pid: beat_ms.map(|_| pid),
            heartbeat_age_ms,
            host: beat_ms.map(|_| viewpoint.host.into()),
        }
    }
}

impl LiveRun {
    /// `chain` ends with the live run.
    pub fn of(
        ticket: &Ticket,
        chain: &[Run],
        turns: &[LiveTurn],
        viewpoint: Viewpoint,
    ) -> Option<Self> {
        let (run, earlier) = chain.split_last()?;
        let started_ms = chain.first()?.started_ms;
        let now = viewpoint.now;
        let fixing = || {
            format!(
                "fixing checks (round {} of {})",
                run.gate_fixes.max(1),
                run.limits.verify_retries
            )
        };
        let steps = turns.iter().flat_map(|turn| &turn.entries);
        let costs = turns.iter().filter_map(|turn| turn.cost_usd).chain(run.work.cost_usd);
        Some(Self {
            doing: steps.rev().find_map(Said::gist),
            cost_usd: costs.reduce(|sum, cost| sum + cost),
            id: run.id,
            ticket: run.key.clone(),
            ticket_url: None,
            title: ticket.title(),
            phase: run.phase,
            started_ms,
            heartbeat_age_ms: run.heartbeat_age_ms(now)?,
            elapsed_ms: now - started_ms,
            spent: Spent::over(chain, now),
            spans: Spans::of(run),
            run_count: count(chain.len()),
            time_box_ms: run.time_box_ms,
            round: run.round_count(),
            max_rounds: run.max_rounds,
            strikes: run.strikes,
            host: viewpoint.host.into(),
            stop_requested: run.stop.as_ref().map(|stop| stop.note.clone()),
            stop_action: run.stop.as_ref().map(|stop| stop.action),
            step: (run.step == Step::Reconcile).then(fixing),
            pr_url: viewpoint.pr_url(run),
            pr: PullFacts::of(run),
            woke_ms: earlier.iter().any(|run| run.work.pull.is_some()).then_some(run.started_ms),
        })
    }
}

impl Queued {
    pub fn of(ticket: &Ticket, last: &Run, viewpoint: Viewpoint) -> Option<Self> {
        ticket.rank()?;
        Some(Self {
            ticket: ticket.key.clone(),
            ticket_url: None,
            title: ticket.title(),
            reason: last.outcome_reason.clone(),
            pr_url: viewpoint.pr_url(last),
            waiting_ms: viewpoint.now - last.ended_ms?,
        })
    }
}
