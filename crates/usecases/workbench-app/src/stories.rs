//! Stories: keeping each in step with its tickets, approving, deciding and reading them.

use std::time::{Duration, Instant};

use hotpod_workbench::answers::Acted;
use hotpod_workbench::answers::story::StoryView;
use hotpod_workbench::asked::Words;
use hotpod_workbench::story::{ApproveBody, DecideBody, Family};
use hotpod_workbench::{By, Refusal, Status, Ticket};
use hotpod_workbench_store::Tx;
use serde_json::json;

use crate::actions::acted;
use crate::engine::release_dependants;
use crate::workspace::named;
use crate::{Failure, Result, Workspace, now};

/// An approval answers within this time, whether or not its baseline has ended.
const BASELINE_WAIT: Duration = Duration::from_secs(20);

fn children(tx: &mut Tx, parent: &Ticket) -> Result<Vec<Ticket>> {
    parent.story.iter().flat_map(|story| &story.children).map(|key| named(tx, key)).collect()
}

/// Loads a story with its children, lets `act` work on it, and saves what it did.
pub(crate) fn change_story<T>(
    tx: &mut Tx,
    key: &str,
    newcomer: Option<&Ticket>,
    act: impl FnOnce(&mut Family) -> Result<T, Refusal>,
) -> Result<T> {
    let no_story = || Refusal(format!("{key} is not a story of this project"));
    let parent = tx.ticket_named(key)?.ok_or_else(no_story)?;
    let mut before = children(tx, &parent)?;
    before.extend(newcomer.cloned());
    let mut family =
        Family::of(parent.clone(), before.clone(), tx.log(now())?).ok_or_else(no_story)?;
    let answer = act(&mut family)?;
    let was_open = !parent.status.is_closed();
    before.push(parent);
    let (parent, children, log) = family.finish();
    for ticket in children.iter().chain([&parent]).filter(|ticket| !before.contains(ticket)) {
        tx.save_ticket(&Ticket { written_ms: log.now, ..ticket.clone() })?;
    }
    tx.save_log(log)?;
    if was_open && parent.status == Status::Merged {
        release_dependants(tx, &parent.key)?;
    }
    Ok(answer)
}

/// Tells the stories that a ticket was or is part of, in the transaction that saved it.
pub(crate) fn after_change(tx: &mut Tx, before: Option<&Ticket>, id: i64) -> Result<()> {
    let Some(after) = tx.ticket(id)? else { return Ok(()) };
    let mark = |ticket: &Ticket| (ticket.current.revision, ticket.status.is_closed());
    if before.map(mark) == Some(mark(&after)) {
        return Ok(());
    }
    let left = before.and_then(Ticket::story_key).filter(|key| Some(*key) != after.story_key());
    for key in left.into_iter().chain(after.story_key()) {
        change_story(tx, key, Some(&after), |family| {
            family.notice(&after, after.status == Status::Merged);
            Ok(())
        })?;
    }
    Ok(())
}

impl Workspace {
    pub fn story(&self, key: &str) -> Result<StoryView> {
        self.read(|tx| {
            let parent = named(tx, key)?;
            let mut latest = Vec::new();
            for child in children(tx, &parent)? {
                let run = tx.last_run(&child)?;
                latest.push((child, run));
            }
            StoryView::of(&parent, &latest).ok_or(Failure::Missing(json!({})))
        })
    }

    fn act_on_story(
        &self,
        action: &str,
        Words(key): Words,
        act: impl FnOnce(&mut Family) -> Result<(i64, String), Refusal> + Send + 'static,
    ) -> Result<Acted> {
        let wanted = key.clone();
        let done = self.write(move |tx, _| change_story(tx, &wanted, None, act));
        Ok(Acted { ticket: Some(key), ..acted(action, done)? })
    }

    /// The loop runs the baseline, so that a crash cannot lose it. No child is claimed before it ends.
    pub fn approve_story(&self, ApproveBody { ticket }: ApproveBody, by: By) -> Result<Acted> {
        let key = ticket.0.clone();
        let began = Instant::now();
        let mut acted =
            self.act_on_story("story-approve", ticket, move |family| family.approve(&by))?;
        while acted.ok && began.elapsed() < BASELINE_WAIT {
            if self.read(|tx| named(tx, &key))?.story.is_some_and(|story| story.has_baseline) {
                let witnesses = self.story(&key)?.witnesses.into_iter();
                let seen = witnesses
                    .filter_map(|one| Some(format!("{} {}", one.witness.key, one.verdict?)));
                acted.detail += &format!("; baseline: {}", seen.collect::<Vec<_>>().join(", "));
                return Ok(acted);
            }
            std::thread::sleep(Duration::from_millis(25));
        }
        if acted.ok {
            acted.detail.push_str("; its children start once the baseline has run");
        }
        Ok(acted)
    }

    pub fn decide_story(
        &self,
        DecideBody { ticket, decision, answer }: DecideBody,
        by: By,
    ) -> Result<Acted> {
        self.act_on_story("story-decide", ticket, move |family| {
            family.decide(decision.0, answer, &by)
        })
    }
}
