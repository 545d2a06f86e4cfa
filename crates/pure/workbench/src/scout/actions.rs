//! What a person can do to a scout. Each says what happened.

use super::asked::{LONGEST_ASK, MOST_HELPERS, MOST_MINUTES, ScoutBody, within};
use super::title_of_ask;
use super::{ActionItem, ActionKind, Budget, MessageMode, Post, Scout, ScoutPhase, TaskPhase};
use crate::Invalid;
use crate::config::Config;
use crate::errors::require;
use crate::spec::Outline;
use crate::{By, Refusal, shortened};

const MOST_MESSAGES: usize = 200;

fn fits(name: &str, text: &str) -> Result<(), Invalid> {
    require(
        text.chars().count() <= LONGEST_ASK,
        name,
        format!("takes at most {LONGEST_ASK} characters"),
    )
}

impl Scout {
    /// Makes a scout that waits its turn.
    pub fn queue(
        id: i64,
        body: ScoutBody,
        config: &Config,
        by: &By,
        now: i64,
    ) -> Result<Self, Invalid> {
        let ScoutBody { ask, kind, lead, helper, swarm, minutes, subject } = body;
        let usual = &config.scout;
        fits("ask", &ask.0)?;
        let route = |post: Post, name: Option<String>| {
            let name = name.unwrap_or_else(|| post.default(config).into());
            post.seat(config, &name, &[]).map(|_| name)
        };
        let minutes = within("minutes", minutes.unwrap_or(usual.budget_min), MOST_MINUTES)?;
        let mut scout = Self {
            id,
            title: title_of_ask(&ask.0),
            ask: ask.0,
            kind,
            subject: subject.map(|subject| subject.read()).transpose()?,
            lead: route(Post::Lead, lead)?,
            helper: route(Post::Helper, helper)?,
            swarm: within("swarm", swarm.unwrap_or(usual.swarm), MOST_HELPERS)?,
            budget: Budget { minutes, helper_turns: usual.helper_turns, waves: usual.waves },
            phase: ScoutPhase::Queued,
            ended_as: None,
            reason: None,
            base_sha: None,
            host: None,
            created_ms: now,
            started_ms: None,
            ended_ms: None,
            heartbeat_ms: None,
            pass: 0,
            wave: 0,
            deadline_ms: 0,
            fault: None,
            totals: Default::default(),
            tasks: vec![],
            reports: vec![],
            actions: vec![],
            events: vec![],
            thread: vec![],
        };
        scout.event("queued", format!("{kind} scout queued by {}", by.author), now);
        Ok(scout)
    }

    pub fn stop(
        &mut self,
        task: Option<i64>,
        note: Option<&str>,
        by: &By,
        now: i64,
    ) -> Result<String, Refusal> {
        let id = self.id;
        if !self.is_open() {
            return Err(Refusal(format!("scout {id} has ended: it is {}", self.phase)));
        }
        let why = format!(
            "stopped by {}{}",
            by.author,
            note.map(|note| format!(": {note}")).unwrap_or_default()
        );
        let Some(task) = task else {
            self.end(ScoutPhase::Stopped, &why, now);
            return Ok(format!("scout {id} {why}"));
        };
        let open = self.tasks.iter_mut().find(|one| one.id == task && one.ended_ms.is_none());
        open.ok_or_else(|| Refusal(format!("scout {id} has no queued or running task {task}")))?
            .end(TaskPhase::Stopped, now);
        self.event("task", format!("task {task} {why}"), now);
        Ok(format!("task {task} of scout {id} {why}"))
    }

    pub fn check_message(mode: MessageMode, text: &str) -> Result<(), Invalid> {
        fits("text", text)?;
        require(mode != MessageMode::Answer, "mode", "must be ask or steer")
    }

    /// An ask gets an answer, and a steer another pass.
    pub fn message(
        &mut self,
        mode: MessageMode,
        text: &str,
        answers: Option<i64>,
        by: &By,
        now: i64,
    ) -> Result<String, Refusal> {
        let id = self.id;
        if self.is_open() {
            return Err(Refusal(format!("scout {id} is not done: it is {}", self.phase)));
        }
        if self.reports.is_empty() {
            return Err(Refusal(format!(
                "scout {id} {} with no report: launch another",
                self.phase
            )));
        }
        if self.thread.len() >= MOST_MESSAGES {
            return Err(Refusal(format!("scout {id}'s thread is full: launch another")));
        }
        let is_card =
            |card| self.thread.iter().any(|one| one.id == card && one.mode == MessageMode::Answer);
        if !answers.is_none_or(is_card) {
            return Err(Refusal(format!("`answers` is not one of scout {id}'s own messages")));
        }
        let message = self.post(&by.author, mode, text, vec![], answers, now);
        self.event("message", format!("{mode} {message} from {}", by.author), now);
        if mode == MessageMode::Ask {
            self.ended_as = Some(self.phase);
            self.phase = ScoutPhase::Answering;
            return Ok(format!("the lead of scout {id} will answer message {message}"));
        }
        self.phase = ScoutPhase::Planning;
        self.reason = None;
        self.ended_ms = None;
        Ok(format!("scout {id} will make pass {}", self.pass + 1))
    }

    /// The item, if it can be filed, and its ticket's body.
    pub fn to_file(&self, position: i64) -> Result<(ActionItem, String), Refusal> {
        let id = self.id;
        let item = self.actions.iter().find(|item| i64::from(item.position) == position);
        let item = item.ok_or_else(|| Refusal(format!("scout {id} has no item {position}")))?;
        if let Some(key) = &item.ticket {
            return Err(Refusal(format!(
                "item {position} of scout {id} is already filed, as {key}"
            )));
        }
        let proposal = &item.proposal;
        if proposal.kind == ActionKind::Revise {
            return Err(Refusal(format!(
                "item {position} rewrites a ticket: edit that ticket, or run `launchpad workbench scout revise {id} {position}`"
            )));
        }
        let outline = Outline::of(&proposal.body);
        let title = shortened(&proposal.title, 200);
        let body = match (outline.title, outline.sections("Summary").is_empty()) {
            (Some(_), false) => proposal.body.clone(),
            (None, false) => format!("# {title}\n\n{}", proposal.body),
            (_, true) => format!(
                "# {title}\n\n## Summary\n\n> {}\n\n{}",
                shortened(&proposal.why, 8000),
                proposal.body
            ),
        };
        Ok((item.clone(), body))
    }

    pub fn filed(&mut self, position: u32, key: &str, by: &By, now: i64) -> String {
        for item in self.actions.iter_mut().filter(|item| item.position == position) {
            item.ticket = Some(key.into());
            item.filed_ms = Some(now);
        }
        self.event("filed", format!("item {position} filed as {key} by {}", by.author), now);
        format!("item {position} of scout {} is in the backlog as {key}", self.id)
    }
}
