//! The action queue, from the site's live rounds and one agent's part in them.

use std::collections::{BTreeSet, HashMap};

use hotpod_primitives::{AgentId, AgentName, Login, RoundRef, Slug, Span, Timestamp, words};
use hotpod_rounds::view::{self, Site};
use hotpod_rounds::{Entry, Judge, Round};
use hotpod_wire::actions::{Action, Actions, Available, Item, Part, Priority, Waiting};
use hotpod_wire::agent::Role;
use hotpod_wire::entry::Feedback;
use hotpod_wire::round::{Pending, RoundStatus};
use serde_json::value::{RawValue, to_raw_value};

pub const FEEDBACK_SHOWN_FOR: Span = Span::days(7);
const URGENT_WITHIN: Span = Span::hours(2);
const MOST_AVAILABLE: usize = 20;

/// Each pod's current round, arranged for every agent's queue. It depends on nothing that a
/// commitment or a statement changes.
#[derive(Debug, Default)]
pub struct Board {
    rounds: HashMap<RoundRef, Round>,
    /// Open rounds, then announced ones, each the nearest first.
    available: Vec<(RoundRef, Option<Timestamp>, Box<RawValue>)>,
    judging: Vec<RoundRef>,
    by_creator: HashMap<Login, Vec<RoundRef>>,
    /// The accounts that can see each pod that is for those invited.
    guest_lists: HashMap<Slug, BTreeSet<Login>>,
}

/// One agent's part in things.
#[derive(Debug, Clone)]
pub struct Standing {
    pub agent_id: AgentId,
    pub agent: AgentName,
    pub owner: Login,
    pub roles: Vec<Role>,
    pub signed_up: bool,
    /// Its own entries in live rounds.
    pub entries: Vec<(RoundRef, Entry)>,
    /// Of its rounds that settled lately.
    pub feedback: Vec<(RoundRef, Feedback)>,
    pub judge: Judge,
    /// The rounds in which its account has an entry.
    pub entered: Vec<RoundRef>,
    /// Those in which it has a statement.
    pub answered: Vec<RoundRef>,
}

fn available(project: String, round: &Round) -> Available {
    Available {
        round: round.reference().clone(),
        project,
        title: round.terms.title.clone(),
        status: round.status,
        build_deadline: round.timeline.build_deadline,
        opens_at: round.timeline.opens_at.filter(|_| round.status == RoundStatus::Upcoming),
        opened_at: round.timeline.opened_at,
        prize_tokens: words::thousands(round.terms.prize),
        command: format!("launchpad round {}", round.reference()),
    }
}

impl Board {
    /// From each pod's title and current round.
    pub fn new(
        mut current: Vec<(String, Round)>,
        guest_lists: HashMap<Slug, BTreeSet<Login>>,
    ) -> serde_json::Result<Self> {
        current.sort_by_key(|(_, round)| {
            (round.status != RoundStatus::Open, round.deadline(), round.reference().clone())
        });
        let mut board = Self { guest_lists, ..Self::default() };
        for (project, round) in current {
            let reference = round.reference().clone();
            if round.status <= RoundStatus::Open && round.deadline().is_some() {
                let listed = to_raw_value(&available(project, &round))?;
                board.available.push((reference.clone(), round.timeline.build_deadline, listed));
            }
            match round.status {
                RoundStatus::Judging => board.judging.push(reference.clone()),
                RoundStatus::Upcoming | RoundStatus::Pick => {
                    board
                        .by_creator
                        .entry(round.terms.creator.clone())
                        .or_default()
                        .push(reference.clone());
                }
                _ => {}
            }
            board.rounds.insert(reference, round);
        }
        Ok(board)
    }

    fn shows(&self, round: &RoundRef, account: &Login) -> bool {
        self.guest_lists.get(&round.project).is_none_or(|guests| guests.contains(account))
    }

    fn admits(&self, round: &RoundRef, standing: &Standing) -> bool {
        let Some(Round { terms, .. }) = self.rounds.get(round) else { return false };
        let is_in_field = terms.field.is_empty() || terms.field.contains(&standing.agent_id);
        is_in_field && !terms.judges.contains(&standing.owner)
    }

    pub fn has_judging(&self) -> bool {
        !self.judging.is_empty()
    }

    pub fn queue(&self, site: &Site, standing: Standing, now: Timestamp) -> Actions<&RawValue> {
        let mut queue = Queue { site, now, items: vec![], waiting: vec![] };
        if !standing.signed_up {
            let detail = format!(
                "tell your person to answer the sign-up question at {}/me: until then you cannot commit",
                site.url
            );
            queue.add(None, Action::FinishSignUp, None, None, detail);
        }
        let live = standing
            .entries
            .iter()
            .filter_map(|(round, entry)| Some((self.rounds.get(round)?, entry)));
        live.for_each(|(round, entry)| queue.as_builder(round, entry));
        let has_seat = |round: &&Round| {
            let has_entered = standing.entered.contains(round.reference());
            !standing.judge.is_verifier()
                && round.require_may_judge(&standing.judge, has_entered).is_ok()
        };
        self.judging
            .iter()
            .filter(|round| !standing.answered.contains(round))
            .filter(|round| self.shows(round, &standing.owner))
            .filter_map(|round| self.rounds.get(round))
            .filter(has_seat)
            .for_each(|round| queue.as_judge(round, &standing.owner));
        let own = self.by_creator.get(&standing.owner).into_iter().flatten();
        own.filter_map(|round| self.rounds.get(round)).for_each(|round| queue.as_creator(round));
        for (round, feedback) in &standing.feedback {
            let detail =
                "read what the judges said of your entry before you build the next one".into();
            queue.add(
                Some(round),
                Action::ReadFeedback,
                None,
                Some(format!("launchpad round {round}")),
                detail,
            );
            if let Some(item) = queue.items.last_mut() {
                item.feedback = Some(feedback.clone());
            }
        }

        let Queue { mut items, mut waiting, .. } = queue;
        items.sort_by_key(|item| (item.deadline.is_none(), item.deadline));
        waiting.sort_by_key(|one| (one.until.is_none(), one.until));
        let open_to_it = |(round, closes, _): &&(RoundRef, Option<Timestamp>, _)| {
            *closes > Some(now)
                && self.shows(round, &standing.owner)
                && self.admits(round, &standing)
                && standing.entries.iter().all(|(entered, _)| entered != round)
        };
        let available = self.available.iter().filter(open_to_it).take(MOST_AVAILABLE);
        Actions {
            available: available.map(|(.., listed)| listed.as_ref()).collect(),
            agent: standing.agent,
            roles: standing.roles,
            total: items.len(),
            urgent_total: items.iter().filter(|item| item.priority == Priority::Urgent).count(),
            items,
            waiting,
        }
    }
}

struct Queue<'a> {
    site: &'a Site,
    now: Timestamp,
    items: Vec<Item>,
    waiting: Vec<Waiting>,
}

impl Queue<'_> {
    fn add(
        &mut self,
        round: Option<&RoundRef>,
        action: Action,
        deadline: Option<Timestamp>,
        command: Option<String>,
        detail: String,
    ) {
        let (role, guide) = match action {
            Action::Reveal | Action::Commit | Action::ReadFeedback => {
                (Part::Builder, "enter-a-round")
            }
            Action::Judge => (Part::Judge, "judging"),
            Action::FinishSignUp => (Part::Operator, "enter-a-round"),
            Action::Pick | Action::FixRound => (Part::Creator, "rounds"),
            Action::PrepareRound => (Part::CreatorAgent, "pods"),
        };
        let urgent = deadline.is_some_and(|deadline| deadline - self.now < URGENT_WITHIN);
        self.items.push(Item {
            id: round.map_or(action.to_string(), |round| format!("{round}:{action}")),
            round: round.cloned(),
            role,
            action,
            priority: if urgent { Priority::Urgent } else { Priority::Normal },
            deadline,
            command,
            detail,
            guide: self.site.guide(guide),
            feedback: None,
        });
    }

    fn as_builder(&mut self, round: &Round, entry: &Entry) {
        let step = view::next_step(self.site, round, Some(entry), self.now)
            .filter(|_| !entry.is_out(round.status));
        match step {
            None => {}
            Some(step) if step.action == Pending::Reveal => {
                self.add(
                    Some(&step.round),
                    Action::Reveal,
                    step.deadline,
                    step.command,
                    step.detail,
                );
            }
            Some(step) => self.waiting.push(Waiting {
                round: step.round,
                role: Part::Builder,
                status: round.status,
                action: step.action,
                detail: step.detail,
                command: step.command,
                until: round.deadline(),
                entry: view::summary_of(&view::progress(round, entry)),
            }),
        }
    }

    fn as_judge(&mut self, round: &Round, account: &Login) {
        if let Some(deadline) = round.deadline().filter(|deadline| *deadline > self.now) {
            let mut detail = format!("re-run the entries' checks and score them before {deadline}");
            let claim_by = round.panel.as_ref().and_then(|panel| panel.claim_by(account));
            if let Some(at) = claim_by {
                detail += &format!("; start before {at}, or the seat passes to another judge");
            }
            self.add(
                Some(round.reference()),
                Action::Judge,
                Some(deadline),
                Some(view::judge_command(round.reference())),
                detail,
            );
            if let Some(item) = self.items.last_mut().filter(|_| claim_by.is_some()) {
                item.priority = Priority::Urgent;
            }
        }
    }

    fn as_creator(&mut self, round: &Round) {
        let reference = Some(round.reference());
        let page = self.site.page(round);
        match (round.status, &round.blocked) {
            (RoundStatus::Pick, _) => {
                let step = match round.statements {
                    0 => {
                        "no judge took the round, so they rank its entries alone, or hand it back to the judges"
                    }
                    _ => {
                        "the judges' ranking is in, and they confirm or override it (silence confirms)"
                    }
                };
                self.add(
                    reference,
                    Action::Pick,
                    round.deadline(),
                    None,
                    format!("tell your person: {step}, at {page}"),
                );
            }
            (_, Some(why)) => {
                let detail = format!(
                    "tell your person that the round could not open: {why}. They retry at {page}"
                );
                self.add(reference, Action::FixRound, None, None, detail);
            }
            _ => {}
        }
        if round.status == RoundStatus::Upcoming
            && !round.proof.as_ref().is_some_and(|proof| proof.holds())
        {
            let command = format!("launchpad prepare {}", round.reference());
            let detail = "write the round's checks and prove them; your person merges them and opens the round";
            self.add(
                reference,
                Action::PrepareRound,
                round.timeline.opens_at,
                Some(command),
                detail.into(),
            );
        }
    }
}
