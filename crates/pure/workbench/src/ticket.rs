//! A ticket and its revisions.

use std::collections::BTreeMap;

use crate::spec::Spec;
use crate::{Column, FailureKind, Lane, Run, Status, Step, shapes};

shapes! {
    pub struct Revision {
        revision: u32,
        body: String,
        #[serde(flatten)]
        spec: Spec,
        column: Column,
        priority: Option<u8>,
        labels: Vec<String>,
        author: String,
        at: i64,
    }

    pub struct Ticket {
        id: i64,
        key: String,
        status: Status,
        current: Revision,
        /// What keeps it in `needs_spec`.
        problems: Vec<String>,
        /// Its dependencies that have not merged.
        waits_on: Vec<String>,
        /// How many criterion ids it has given out.
        criteria_numbered: u32,
        last_run: Option<i64>,
        active_run: Option<i64>,
        /// What it waits to hear while it is blocked, or why it was abandoned.
        question: Option<String>,
        /// Whether the next run takes up the last one's step.
        resumes: bool,
        requeues: BTreeMap<FailureKind, u32>,
        /// Whether a crash has already requeued it.
        recovered: bool,
        from_site: bool,
        story: Option<crate::story::Story>,
        /// Whether the story that it belongs to lets it be claimed.
        #[serde(default)]
        is_released: bool,
        written_ms: i64,
        /// How far the writer has come with its missing sections, while it is a draft.
        drafting: Option<crate::drafting::Drafting>,
    }
}

/// A body that has been read, and checked against the board.
#[derive(Debug, Clone, Default)]
pub struct Draft {
    pub body: String,
    pub spec: Spec,
    /// These block outside the backlog.
    pub problems: Vec<String>,
    /// These block in every column.
    pub blockers: Vec<String>,
    pub waits_on: Vec<String>,
}

impl Draft {
    pub fn read(body: &str, profiles: &[String]) -> Self {
        let (spec, problems) = Spec::read(body, profiles);
        let key = crate::spec::holds_private_key(body)
            .then(|| "the body holds a private key: remove it".into());
        Self {
            body: body.into(),
            spec,
            problems,
            blockers: key.into_iter().collect(),
            waits_on: vec![],
        }
    }

    pub fn blocking(&self, column: Column) -> Vec<String> {
        let problems = self.problems.iter().filter(|_| column != Column::Backlog);
        problems.chain(&self.blockers).cloned().collect()
    }
}

impl Ticket {
    pub fn new(id: i64, key: String, draft: Draft, column: Column, author: &str, now: i64) -> Self {
        let Draft { body, spec, problems, waits_on, .. } = draft;
        let mut ticket = Self {
            id,
            key,
            status: Status::Ready,
            criteria_numbered: crate::count(spec.criteria.len()),
            current: Revision {
                revision: 1,
                body,
                spec,
                column,
                priority: None,
                labels: vec![],
                author: author.into(),
                at: now,
            },
            problems,
            waits_on,
            last_run: None,
            active_run: None,
            question: None,
            resumes: false,
            requeues: BTreeMap::new(),
            recovered: false,
            from_site: false,
            story: None,
            is_released: false,
            written_ms: now,
            drafting: None,
        };
        ticket.make_idle();
        ticket
    }

    pub fn title(&self) -> String {
        self.current.spec.title.clone()
    }

    /// Unchanged criterion text keeps its id, and no id is given twice.
    pub fn rewrite(&mut self, Draft { body, mut spec, problems, waits_on, .. }: Draft) {
        let mut earlier = std::mem::take(&mut self.current.spec.criteria);
        for criterion in &mut spec.criteria {
            criterion.id = match earlier.iter().position(|one| one.text == criterion.text) {
                Some(place) => earlier.remove(place).id,
                None => {
                    self.criteria_numbered += 1;
                    format!("C{}", self.criteria_numbered)
                }
            };
        }
        self.current.body = body;
        self.current.spec = spec;
        self.problems = problems;
        self.waits_on = waits_on;
        if self.status.is_idle() {
            self.make_idle();
        }
    }

    pub(crate) fn make_idle(&mut self) {
        self.question = None;
        self.status = match (self.problems.is_empty(), self.waits_on.is_empty()) {
            (false, _) => Status::NeedsSpec,
            (true, false) => Status::BlockedOnDeps,
            (true, true) => Status::Ready,
        };
    }

    pub fn dependency_merged(&mut self, key: &str) {
        self.waits_on.retain(|other| other != key);
        if self.status.is_idle() {
            self.make_idle();
        }
    }

    /// Its rank among the tickets that can be claimed, lowest first. The number breaks ties.
    pub fn rank(&self) -> Option<i64> {
        let priority = self.current.priority.filter(|priority| *priority > 0).unwrap_or(5);
        let is_claimable = self.status == Status::Ready
            && self.current.column == Column::Ready
            && self.story_allows_claim();
        is_claimable.then_some(i64::from(priority) + if self.resumes { 0 } else { 10 })
    }

    /// The lane of its next run. `last` is its newest.
    pub fn lane(&self, last: &Run) -> Lane {
        last.work.resume_at.filter(|_| self.resumes).map_or(Lane::Worker, Step::lane)
    }

    /// Its last run failed, and only a person will move it on.
    pub fn is_stranded(&self) -> bool {
        self.status == Status::InFlight && self.active_run.is_none() && self.story.is_none()
    }
}
