//! What needs a person, in the order in which to deal with it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::{PullFacts, Viewpoint};
use crate::story::StoryState;
use crate::{Column, Outcome, ParkKind, Phase, Run, Status, Ticket, answers, count};

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Need {
    Blocked {
        #[serde(flatten)]
        about: AboutRun,
        question: String,
        asked_ms: i64,
        park_kind: Option<ParkKind>,
        pr: Option<PullFacts>,
        /// Then `question` is the note of the person who aborted the run, and nobody asks anything.
        aborted: bool,
    },
    /// A story whose plan is whole, and waits to be approved.
    StoryPlanned {
        ticket: String,
        ticket_url: Option<String>,
        title: String,
        reason: &'static str,
    },
    /// A draft that the writer has completed, or could not.
    Draft {
        ticket: String,
        ticket_url: Option<String>,
        title: String,
        reason: String,
        proposed: bool,
    },
    /// A story that waits on a decision. No run is behind it.
    #[serde(rename = "blocked")]
    StoryParked {
        ticket: String,
        ticket_url: Option<String>,
        title: String,
        question: String,
        run: (),
        asked_ms: (),
        pr_url: (),
        park_kind: (),
        pr: (),
        decision: crate::story::Decision,
    },
    Paused {
        #[serde(flatten)]
        about: AboutRun,
        note: String,
        asked_ms: i64,
    },
    PrOpen {
        #[serde(flatten)]
        about: AboutRun,
        park_kind: ParkKind,
        reason: String,
        asked_ms: i64,
        pr: Option<PullFacts>,
        round: u32,
        waits_on: Vec<Awaited>,
        /// Why it cannot be merged as it is.
        obstacle: Option<String>,
    },
    StaleRun {
        #[serde(flatten)]
        about: AboutRun,
        phase: Phase,
        heartbeat_age_ms: i64,
    },
    Failed {
        #[serde(flatten)]
        about: AboutRun,
        reason: Option<String>,
        ended_ms: Option<i64>,
        attempt: u32,
        triage: (),
        /// Otherwise its ticket has since been requeued or cancelled.
        outstanding: bool,
    },
    StuckWait {
        ticket: String,
        ticket_url: Option<String>,
        title: String,
        dependency: String,
        dependency_state: &'static str,
        reason: Option<String>,
        behind: u32,
    },
    Supervisor {
        state: &'static str,
        heartbeat_age_ms: Option<i64>,
    },
    SweepStale {
        state: &'static str,
        started: Option<i64>,
        ended: Option<i64>,
    },
    ProjectError {
        path: String,
        error: String,
    },
    NoStore {
        path: String,
        detail: String,
    },
}

answers! {
    pub struct AboutRun { ticket: String, ticket_url: Option<String>, title: String, run: i64, pr_url: Option<String>, }
    pub struct Awaited { ticket: String, pr_url: Option<String>, }

    pub struct Item { #[serde(flatten)] need: Need, level: &'static str, }
    pub struct HostItem { #[serde(flatten)] item: Item, project: Option<String>, }

    pub struct Attention { level: &'static str, now: i64, project: String, items: Vec<Item>, }
    pub struct HostAttention { level: &'static str, now: i64, items: Vec<HostItem>, }
}

impl From<Need> for Item {
    fn from(need: Need) -> Self {
        Self { need, level: "attention" }
    }
}

pub fn level(has_items: bool, has_live_runs: bool) -> &'static str {
    match (has_items, has_live_runs) {
        (true, _) => "attention",
        (false, true) => "working",
        (false, false) => "none",
    }
}

/// A ticket with its newest run.
pub type Latest = (Ticket, Option<Run>);

fn about(ticket: &Ticket, run: &Run, viewpoint: Viewpoint) -> AboutRun {
    AboutRun {
        ticket: ticket.key.clone(),
        ticket_url: None,
        title: ticket.title(),
        run: run.id,
        pr_url: viewpoint.pr_url(run),
    }
}

fn find<'a>(tickets: &'a [Latest], key: &str) -> Option<&'a Latest> {
    tickets.iter().find(|(ticket, _)| ticket.key == key)
}

/// The first bullet, or else the first line that is not blank.
fn gist(text: &str) -> Option<String> {
    let lines = || text.lines().map(str::trim);
    let bullet = lines().find_map(|line| line.strip_prefix("* "));
    bullet.or(lines().find(|line| !line.is_empty())).map(String::from)
}

/// What waits for a person's word. `obstacles` says, by run, why a pull request cannot merge.
pub fn blocked(
    tickets: &[Latest],
    obstacles: &BTreeMap<i64, String>,
    viewpoint: Viewpoint,
) -> Vec<Need> {
    let blocked = tickets.iter().filter(|(ticket, _)| ticket.status == Status::BlockedOnOperator);
    let need = |(ticket, run): &Latest| {
        if let Some(decision) =
            ticket.story.as_ref().and_then(|story| story.open_decisions().next())
        {
            return Some(Need::StoryParked {
                ticket: ticket.key.clone(),
                ticket_url: None,
                title: ticket.title(),
                question: decision.question.clone(),
                run: (),
                asked_ms: (),
                pr_url: (),
                park_kind: (),
                pr: (),
                decision: decision.clone(),
            });
        }
        let run = run.as_ref()?;
        let question = ticket.question.clone().unwrap_or_default();
        let about = about(ticket, run, viewpoint);
        let pr = PullFacts::of(run);
        let asked_ms = run.asked_ms.unwrap_or(run.heartbeat_ms);
        let awaited = |key: &String| Awaited {
            ticket: key.clone(),
            pr_url: find(tickets, key).and_then(|(_, run)| viewpoint.pr_url(run.as_ref()?)),
        };
        Some(if run.is_parked_on(ParkKind::PullRequest) {
            let reason =
                question.split_once('\n').map_or(question.as_str(), |(_, rest)| rest).into();
            let waits_on = ticket.waits_on.iter().map(awaited).collect();
            Need::PrOpen {
                about,
                park_kind: ParkKind::PullRequest,
                reason,
                asked_ms,
                pr,
                round: run.round_count(),
                waits_on,
                obstacle: obstacles.get(&run.id).cloned(),
            }
        } else if run.outcome == Some(Outcome::Paused) {
            Need::Paused { about, note: question, asked_ms }
        } else {
            let aborted = run.phase == Phase::Killed;
            let park_kind = run.park_kind.filter(|_| !aborted);
            Need::Blocked { about, question, asked_ms, park_kind, pr, aborted }
        })
    };
    blocked.filter_map(need).collect()
}

/// The stories and drafts that start once a person says so. `tickets` has each story's children.
pub fn unconfirmed(tickets: &[Latest]) -> Vec<Need> {
    let story = |ticket: &Ticket| {
        let story = ticket.story.as_ref().filter(|story| story.state == StoryState::Planned)?;
        let children = || story.children.iter().filter_map(|key| Some(&find(tickets, key)?.0));
        let is_whole = ticket.status == Status::Ready
            && ticket.current.column == Column::Ready
            && ticket.witnesses().iter().all(|witness| witness.is_completed_by(children()));
        is_whole.then(|| Need::StoryPlanned {
            ticket: ticket.key.clone(),
            ticket_url: None,
            title: ticket.title(),
            reason: "Its tickets start once you approve its plan.",
        })
    };
    let draft = |ticket: &Ticket| {
        let drafting = ticket.drafting.as_ref().filter(|_| !ticket.awaits_writer())?;
        let reason = match &drafting.error {
            None => "The writer has proposed what it lacked. Read it, and confirm it.".into(),
            Some(why) => format!("The writer could not complete it: {why}"),
        };
        Some(Need::Draft {
            ticket: ticket.key.clone(),
            ticket_url: None,
            title: ticket.title(),
            reason,
            proposed: drafting.error.is_none(),
        })
    };
    tickets.iter().filter_map(|(ticket, _)| draft(ticket).or_else(|| story(ticket))).collect()
}

pub fn stale(ticket: &Ticket, run: &Run, stale_ms: i64, viewpoint: Viewpoint) -> Option<Need> {
    let heartbeat_age_ms = run.heartbeat_age_ms(viewpoint.now).filter(|age| *age > stale_ms)?;
    Some(Need::StaleRun {
        about: about(ticket, run, viewpoint),
        phase: run.phase,
        heartbeat_age_ms,
    })
}

/// The newest attempts that failed at or after `since`, or that strand their tickets.
pub fn failed(tickets: &[Latest], since: i64, viewpoint: Viewpoint) -> Vec<Need> {
    let runs = tickets.iter().filter_map(|(ticket, run)| Some((ticket, run.as_ref()?)));
    let mut failed: Vec<_> = runs
        .filter(|(ticket, run)| {
            run.failure_kind.is_some() && (ticket.is_stranded() || run.ended_ms >= Some(since))
        })
        .collect();
    failed.sort_by_key(|(_, run)| (run.ended_ms, run.id));
    let need = |(ticket, run): (&Ticket, &Run)| Need::Failed {
        about: about(ticket, run, viewpoint),
        reason: run.outcome_reason.clone(),
        ended_ms: run.ended_ms,
        attempt: run.attempt,
        triage: (),
        outstanding: ticket.is_stranded() || ticket.status == Status::NeedsSpec,
    };
    failed.into_iter().map(need).collect()
}

/// The state and the reason of a dependency that only a person can move on.
fn stuck((ticket, run): &Latest) -> Option<(&'static str, Option<&String>)> {
    let run = run.as_ref();
    match ticket.status {
        Status::NeedsSpec => Some(("needs_spec", ticket.problems.first())),
        Status::Abandoned => Some(("abandoned", ticket.question.as_ref())),
        Status::BlockedOnOperator
            if run.is_none_or(|run| !run.is_parked_on(ParkKind::PullRequest)) =>
        {
            Some(("parked", ticket.question.as_ref()))
        }
        _ if ticket.is_stranded() => Some(("failed", run?.outcome_reason.as_ref())),
        _ => None,
    }
}

pub fn stuck_waits(tickets: &[Latest]) -> Vec<Need> {
    let by_key: BTreeMap<_, _> = tickets.iter().map(|latest| (&latest.0.key, latest)).collect();
    let waiting = || {
        tickets
            .iter()
            .map(|(ticket, _)| ticket)
            .filter(|ticket| ticket.status == Status::BlockedOnDeps)
    };
    let mut waiters = BTreeMap::<_, Vec<_>>::new();
    for ticket in waiting() {
        ticket.waits_on.iter().for_each(|key| waiters.entry(key).or_default().push(&ticket.key));
    }
    let need = |ticket: &Ticket| {
        let ended_story = || {
            let (parent, _) = by_key
                .get(&ticket.parent()?.to_owned())
                .filter(|(parent, _)| parent.status.is_closed())?;
            let story =
                parent.story.as_ref().filter(|story| story.children.contains(&ticket.key))?;
            Some((&parent.key, (story.state.as_str(), parent.question.as_ref())))
        };
        let mut dependencies = ticket.waits_on.iter();
        let (key, (state, reason)) = if ticket.status == Status::Ready {
            ended_story()
        } else {
            dependencies.find_map(|key| Some((key, stuck(by_key.get(key)?)?)))
        }?;
        let mut behind = BTreeSet::new();
        let mut open = vec![&ticket.key];
        while let Some(key) = open.pop() {
            open.extend(waiters.get(key).into_iter().flatten().filter(|key| behind.insert(**key)));
        }
        Some(Need::StuckWait {
            ticket: ticket.key.clone(),
            ticket_url: None,
            title: ticket.title(),
            dependency: key.clone(),
            dependency_state: state,
            reason: reason.and_then(|reason| gist(reason)),
            behind: count(behind.len()),
        })
    };
    let held = tickets
        .iter()
        .map(|(ticket, _)| ticket)
        .filter(|ticket| matches!(ticket.status, Status::BlockedOnDeps | Status::Ready));
    held.filter_map(need).collect()
}
