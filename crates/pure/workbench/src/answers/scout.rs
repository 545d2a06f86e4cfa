//! The list of scouts, one scout, and the routes that a launch can name.

use super::Acted;
use super::status::AgedProbe;
use crate::scout::{
    ActionItem, ActionKind, Budget, Cost, Message, Scout, ScoutEvent, ScoutKind, ScoutPhase,
    ScoutTotals, StoredReport, Subject, Task, TaskMode, TaskPhase, reason_in, title_of_question,
};
use crate::{answers, count};

answers! {
    pub struct Scouts { scouts: Vec<ScoutRow>, limit: u32, truncated: bool, }

    pub struct ScoutRow {
        id: i64,
        title: String,
        ask: String,
        kind: ScoutKind,
        phase: ScoutPhase,
        reason: Option<String>,
        lead: String,
        helper: String,
        swarm: u32,
        tasks_done: u32,
        tasks_total: u32,
        findings: u32,
        actions: u32,
        filed: u32,
        to_file: u32,
        created_ms: i64,
        started_ms: Option<i64>,
        ended_ms: Option<i64>,
        elapsed_ms: Option<i64>,
        heartbeat_age_ms: Option<i64>,
        subject: Option<Subject>,
    }

    pub struct ScoutView {
        scout: ScoutHead,
        tasks: Vec<TaskView>,
        reports: Vec<StoredReport>,
        actions: Vec<ActionItem>,
        events: Vec<ScoutEvent>,
        thread: Vec<Message>,
    }

    pub struct ScoutHead {
        #[serde(flatten)]
        row: ScoutRow,
        base_sha: Option<String>,
        host: Option<String>,
        budget: Budget,
        /// Null until it has ended.
        totals: Option<ScoutTotals>,
    }

    pub struct TaskView {
        id: i64,
        pass: u32,
        wave: u32,
        title: String,
        question: String,
        paths: Vec<String>,
        mode: TaskMode,
        route: String,
        phase: TaskPhase,
        started_ms: Option<i64>,
        ended_ms: Option<i64>,
        duration_ms: Option<i64>,
        #[serde(flatten)]
        cost: Cost,
        excerpt: Option<String>,
        reason: Option<String>,
    }

    pub struct ScoutRoutes { leads: Vec<ScoutRoute>, helpers: Vec<ScoutRoute>, defaults: ScoutDefaults, }

    pub struct ScoutRoute {
        name: String,
        harness: Option<String>,
        model: Option<String>,
        default: bool,
        probe: Option<AgedProbe>,
    }

    pub struct ScoutDefaults {
        lead: String,
        helper: String,
        swarm: u32,
        #[serde(flatten)]
        budget: Budget,
    }

    pub struct ScoutActed {
        #[serde(flatten)]
        acted: Acted,
        /// Null when a launch is refused.
        scout: Option<i64>,
    }
}

impl ScoutRow {
    pub fn of(scout: &Scout, now: i64) -> Self {
        let items = |is_meant: fn(&&ActionItem) -> bool| {
            count(scout.actions.iter().filter(is_meant).count())
        };
        Self {
            id: scout.id,
            title: scout.title.clone(),
            ask: scout.ask.clone(),
            kind: scout.kind,
            phase: scout.phase,
            reason: scout.reason.clone(),
            lead: scout.lead.clone(),
            helper: scout.helper.clone(),
            swarm: scout.swarm,
            tasks_done: count(scout.tasks.iter().filter(|task| task.ended_ms.is_some()).count()),
            tasks_total: count(scout.tasks.len()),
            findings: count(scout.findings().count()),
            actions: count(scout.actions.len()),
            filed: items(|item| item.ticket.is_some()),
            to_file: items(|item| {
                item.ticket.is_none() && item.proposal.kind != ActionKind::Revise
            }),
            created_ms: scout.created_ms,
            started_ms: scout.started_ms,
            ended_ms: scout.ended_ms,
            elapsed_ms: scout.started_ms.map(|started| scout.ended_ms.unwrap_or(now) - started),
            heartbeat_age_ms: scout
                .heartbeat_ms
                .filter(|_| scout.ended_ms.is_none())
                .map(|beat| (now - beat).max(0)),
            subject: scout.subject.clone(),
        }
    }
}

impl ScoutView {
    pub fn of(scout: Scout, now: i64) -> Self {
        let row = ScoutRow::of(&scout, now);
        let Scout {
            base_sha, host, budget, totals, tasks, reports, actions, events, thread, ..
        } = scout;
        let task = |task: Task| {
            let excerpt = task.excerpt();
            let errand = task.errand;
            TaskView {
                id: task.id,
                pass: task.pass,
                wave: task.wave,
                title: errand.title.unwrap_or_else(|| title_of_question(&errand.question)),
                question: errand.question,
                paths: errand.paths,
                mode: errand.mode,
                route: row.helper.clone(),
                phase: task.phase,
                started_ms: task.started_ms,
                ended_ms: task.ended_ms,
                duration_ms: task
                    .ended_ms
                    .zip(task.started_ms)
                    .map(|(ended, started)| ended - started),
                cost: task.cost,
                reason: (task.phase == TaskPhase::Failed)
                    .then(|| reason_in(excerpt.as_deref().unwrap_or_default())),
                excerpt,
            }
        };
        let tasks = tasks.into_iter().map(task).collect();
        let totals = row.ended_ms.map(|_| totals);
        Self {
            scout: ScoutHead { row, base_sha, host, budget, totals },
            tasks,
            reports,
            actions,
            events,
            thread,
        }
    }
}
