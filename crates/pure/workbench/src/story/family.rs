//! A story with its children: approving the plan, taking the witnesses' passes, and deciding doubts.

use hotpod_primitives::Digest;

use super::{Decision, Doubt, Due, Pass, Ruling, Story, StoryState, Witness};
use crate::records::{Intervention, Log, Note};
use crate::{By, Column, Refusal, Status, Ticket};

/// A story with its tickets. [`Self::finish`] gives what is to be saved.
#[derive(Debug, Clone)]
pub struct Family {
    parent: Ticket,
    story: Story,
    children: Vec<Ticket>,
    log: Log,
}

impl Family {
    /// `kin` are the tickets that were or may have become its children. `None` unless it is a story.
    pub fn of(mut parent: Ticket, mut kin: Vec<Ticket>, log: Log) -> Option<Self> {
        parent.current.spec.witnesses.as_ref()?;
        kin.retain(|one| one.parent() == Some(&parent.key) && one.status != Status::Abandoned);
        kin.sort_by_key(|child| child.id);
        kin.dedup_by_key(|child| child.id);
        let story = parent.story.take().unwrap_or(Story {
            state: StoryState::Planned,
            generation: 1,
            children: vec![],
            merged: 0,
            plan: String::new(),
            passes_due: 0,
            has_baseline: false,
            newest: None,
            decisions: vec![],
        });
        kin.retain(|one| {
            one.current.column != Column::Backlog || story.children.contains(&one.key)
        });
        Some(Self { parent, story, children: kin, log })
    }

    /// The witnesses, and each child's role and dependencies. A child's own text may change freely.
    fn plan(&self) -> String {
        let places = self
            .children
            .iter()
            .map(|one| (&one.key, &one.current.spec.part, &one.current.spec.depends_on));
        let plan = serde_json::json!([self.parent.witnesses(), places.collect::<Vec<_>>()]);
        Digest::of(plan.to_string()).to_string()
    }

    fn adopt_plan(&mut self) -> Result<(), Refusal> {
        let key = &self.parent.key;
        // An agent may have filed it, and a pass runs its commands.
        if self.parent.current.column == Column::Backlog {
            return Err(Refusal(format!(
                "{key} is in the backlog: read its witnesses' commands, then move it to ready"
            )));
        }
        if let Some(problem) = self.parent.problems.first() {
            return Err(Refusal(format!("{key} needs a better text: {problem}")));
        }
        let bare = self.named(|witness| !witness.is_completed_by(&self.children));
        if !bare.is_empty() {
            return Err(Refusal(format!(
                "no child of {key} completes {bare}: file one, or move one out of the backlog"
            )));
        }
        self.story.plan = self.plan();
        self.story.has_baseline = false;
        self.call_for_pass(None);
        Ok(())
    }

    fn named(&self, is_meant: impl Fn(&Witness) -> bool) -> String {
        let meant = self.parent.witnesses().iter().filter(|witness| is_meant(witness));
        meant.map(|witness| witness.key.as_str()).collect::<Vec<_>>().join(", ")
    }

    fn call_for_pass(&mut self, child: Option<String>) {
        self.story.passes_due += 1;
        self.log.add(Some(self.parent.id), None, Due { child, is_done: false });
    }

    fn note(&mut self, kind: &str, note: String, author: &str) {
        self.log.add(
            Some(self.parent.id),
            None,
            Note { kind: kind.into(), note, author: author.into() },
        );
    }

    fn intervene(&mut self, action: &str, by: &By, note: Option<String>) -> i64 {
        let act = Intervention { action: action.into(), actor: by.actor, note };
        self.log.intervene(Some(self.parent.id), None, act, None)
    }

    fn park(&mut self, kind: Doubt, ticket: Option<String>, question: String) {
        self.story.state = StoryState::Parked;
        self.story.decisions.push(Decision {
            id: self.story.decisions.last().map_or(1, |last| last.id + 1),
            kind,
            ticket,
            question,
            options: Ruling::ALL.into(),
            default_option: Ruling::Replan,
            answer: None,
            answered_by: None,
            answered_ms: None,
            at: self.log.now,
        });
    }

    fn end(&mut self, state: StoryState, why: String, author: &str) {
        self.note(
            if state == StoryState::Closed { "verdict" } else { "cancel" },
            why.clone(),
            author,
        );
        self.story.state = state;
        self.parent.question = Some(why);
    }

    fn answer_open(&mut self, only: Option<i64>, ruling: Ruling, author: &str) {
        let open = self.story.decisions.iter_mut().filter(|one| one.answer.is_none());
        for one in open.filter(|one| only.is_none_or(|id| id == one.id)) {
            one.answer = Some(ruling);
            one.answered_by = Some(author.into());
            one.answered_ms = Some(self.log.now);
        }
    }

    /// After a change to `ticket`, which is the story or is or was its child.
    pub fn notice(&mut self, ticket: &Ticket, has_just_merged: bool) {
        let child = Some(ticket.key.clone()).filter(|key| *key != self.parent.key);
        if self.parent.status == Status::Abandoned && self.story.state != StoryState::Abandoned {
            self.story.state = StoryState::Abandoned;
            self.answer_open(None, Ruling::Abandon, &ticket.current.author);
        }
        if !self.story.is_under_way() {
            return;
        }
        if has_just_merged {
            self.call_for_pass(child.clone());
        }
        let is_asked = self.story.open_decisions().any(|one| one.kind == Doubt::PlanDrift);
        if self.plan() != self.story.plan && !is_asked {
            self.park(
                Doubt::PlanDrift,
                child,
                format!("A change to {} altered the approved plan.", ticket.key),
            );
        }
    }

    pub fn approve(&mut self, by: &By) -> Result<(i64, String), Refusal> {
        let key = self.parent.key.clone();
        let state = self.story.state;
        if state != StoryState::Planned {
            return Err(Refusal(format!("{key} is not planned: it is {state}")));
        }
        if !self.parent.waits_on.is_empty() {
            return Err(Refusal(format!("{key} waits on {}", self.parent.waits_on.join(", "))));
        }
        self.adopt_plan()?;
        self.story.state = StoryState::Approved;
        let detail = format!("{key} approved at generation {}", self.story.generation);
        Ok((self.intervene("story_approve", by, None), detail))
    }

    pub fn decide(&mut self, id: i64, ruling: Ruling, by: &By) -> Result<(i64, String), Refusal> {
        let key = self.parent.key.clone();
        let open = self.story.open_decisions().find(|one| one.id == id);
        let Decision { kind, question, .. } =
            open.cloned().ok_or_else(|| Refusal(format!("{key} has no open decision {id}")))?;
        if (ruling, kind) == (Ruling::Accept, Doubt::PlanDrift) {
            self.adopt_plan()?;
        }
        self.answer_open(Some(id).filter(|_| ruling == Ruling::Accept), ruling, &by.author);
        match ruling {
            Ruling::Replan => {
                self.story.state = StoryState::Planned;
                self.story.generation += 1;
            }
            Ruling::Abandon => {
                self.end(StoryState::Abandoned, format!("Abandoned: {question}"), &by.author)
            }
            Ruling::Accept if self.story.open_decisions().next().is_some() => {}
            Ruling::Accept if kind == Doubt::Unmet && self.is_all_merged() => {
                self.end(StoryState::Closed, format!("Accepted as it is: {question}"), &by.author);
            }
            Ruling::Accept => {
                self.story.state = StoryState::Approved;
                self.conclude();
            }
        }
        let recorded = self.intervene("story_decide", by, Some(format!("{ruling}: {question}")));
        let unmet = self.named(|witness| !self.story.is_green(witness));
        let fate = match self.story.state {
            StoryState::Closed if !unmet.is_empty() => {
                format!("is closed, although these are not green: {unmet}")
            }
            StoryState::Parked => "needs another decision".into(),
            state => format!("is {state}"),
        };
        Ok((recorded, format!("decision {id} answered `{ruling}`: {key} {fate}")))
    }

    /// Takes the pass that answers `calls`.
    pub fn witnessed(&mut self, calls: &[Due], pass: Pass) {
        let before = self.story.clone();
        self.story.passes_due = before.passes_due.saturating_sub(crate::count(calls.len()));
        self.story.has_baseline |= self.story.passes_due == 0;
        self.story.newest = Some(pass);
        let is_dark =
            |one: &Witness| self.story.reading(one).is_some() && !self.story.is_green(one);
        let lost = self.named(|witness| before.is_green(witness) && is_dark(witness));
        let merged: Vec<_> = calls.iter().filter_map(|call| call.child.clone()).collect();
        if self.story.is_under_way() && !lost.is_empty() && !merged.is_empty() {
            let question =
                format!("{lost} stopped being green once {} merged.", merged.join(" and "));
            self.park(Doubt::Regressed, merged.last().cloned(), question);
        }
        self.conclude();
    }

    fn is_all_merged(&self) -> bool {
        self.children.iter().all(|child| child.status == Status::Merged)
    }

    fn conclude(&mut self) {
        if self.story.state != StoryState::Approved
            || self.story.passes_due > 0
            || !self.is_all_merged()
        {
            return;
        }
        match self.named(|witness| !self.story.is_green(witness)).as_str() {
            "" => self.end(
                StoryState::Closed,
                "Every child merged, and every witness is green.".into(),
                "supervisor",
            ),
            dark => self.park(
                Doubt::Unmet,
                None,
                format!("Every child merged, and these are not green: {dark}."),
            ),
        }
    }

    /// The story's ticket, its children, and the records to save.
    pub fn finish(self) -> (Ticket, Vec<Ticket>, Log) {
        let Self { mut parent, mut story, mut children, log } = self;
        match story.state {
            StoryState::Planned => parent.make_idle(),
            StoryState::Approved => (parent.status, parent.question) = (Status::InFlight, None),
            StoryState::Parked => {
                parent.question = story.open_decisions().next().map(|one| one.question.clone());
                parent.status = Status::BlockedOnOperator;
            }
            StoryState::Closed => parent.status = Status::Merged,
            StoryState::Abandoned => parent.status = Status::Abandoned,
        }
        let is_released = story.state == StoryState::Approved && story.has_baseline;
        children.iter_mut().for_each(|child| child.is_released = is_released);
        story.children = children.iter().map(|child| child.key.clone()).collect();
        story.merged =
            crate::count(children.iter().filter(|child| child.status == Status::Merged).count());
        parent.story = Some(story);
        (parent, children, log)
    }
}
