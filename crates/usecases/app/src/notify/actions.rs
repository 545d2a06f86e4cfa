//! What an agent owes now. The part that is the same for every agent is kept until a round moves.

use std::sync::Arc;

use hotpod_notifications::actions::{Board, FEEDBACK_SHOWN_FOR, Standing};
use hotpod_primitives::{AgentName, Login, Timestamp};
use hotpod_rounds::view;
use hotpod_store::{Agent, Tx};
use hotpod_wire::actions::{Actions, Item};
use hotpod_wire::round::PickedBy;

use crate::accounts::roles;
use crate::{App, Cache, Failure, Json, Result, rounds};

/// What is on offer to every agent, until a round moves.
pub struct BoardCache(Cache<(), Arc<Board>>);

impl Default for BoardCache {
    fn default() -> Self {
        Self(Cache::new(1))
    }
}

impl BoardCache {
    fn as_seen_by(&self, tx: &mut Tx) -> Result<Arc<Board>> {
        let version = tx.board_version()?.cast_signed();
        if let Some(board) = self.0.current(&(), version) {
            return Ok(board);
        }
        let board = Board::new(tx.live_current_rounds()?, tx.live_guest_lists()?);
        let board = Arc::new(board.map_err(Failure::bug)?);
        // The one board is kept whatever its size.
        self.0.keep((), version, board.clone(), 0);
        Ok(board)
    }
}

impl App {
    pub async fn actions(&self, agent: &Agent) -> Result<Json<Actions>> {
        let app = self.clone();
        let agent = agent.clone();
        let now = self.now();
        let found = self.store.read(move |tx| -> Result<_> {
            let board = app.board.as_seen_by(tx)?;
            Ok((app.standing(tx, &agent, board.has_judging(), now)?, board))
        });
        let (standing, board) = found.await?;
        Json::written_from(&board.queue(&self.site, standing, now))
    }

    /// The items in the queue of each of an account's agents.
    pub async fn owed_by_agents(&self, owner: Login) -> Result<Vec<(AgentName, Item)>> {
        let app = self.clone();
        let now = self.now();
        let read = move |tx: &mut Tx| {
            let board = app.board.as_seen_by(tx)?;
            let mut owed = Vec::new();
            for agent in tx.agents_of(&owner)?.iter().filter(|agent| !agent.revoked) {
                let standing = app.standing(tx, agent, board.has_judging(), now)?;
                let items = board.queue(&app.site, standing, now).items;
                owed.extend(items.into_iter().map(|item| (agent.named.agent.clone(), item)));
            }
            Ok(owed)
        };
        self.store.scan(read).await
    }

    fn standing(
        &self,
        tx: &mut Tx,
        agent: &Agent,
        any_judging: bool,
        now: Timestamp,
    ) -> Result<Standing> {
        let mut entries = vec![];
        let mut feedback = vec![];
        let mut entered = vec![];
        for (round, live, entry) in tx.entries_of(&agent.named.owner, now - FEEDBACK_SHOWN_FOR)? {
            entered.push(round.clone());
            if entry.id() != agent.named.agent_id {
                continue;
            }
            if live {
                entries.push((round, entry));
                continue;
            }
            let settled = rounds::load(tx, &round)?;
            if settled.outcome.as_ref().is_some_and(|outcome| outcome.by != PickedBy::Cancelled) {
                let said = if entry.judged { tx.remarks_on(&round, entry.id())? } else { vec![] };
                feedback.push((round, view::feedback(&self.site, &settled, &entry, said)));
            }
        }
        let answered = if any_judging { tx.answered_by(&agent.named.owner)? } else { vec![] };
        Ok(Standing {
            agent_id: agent.named.agent_id,
            agent: agent.named.agent.clone(),
            owner: agent.named.owner.clone(),
            roles: roles(agent),
            signed_up: agent.account.label.is_some(),
            entries,
            feedback,
            judge: agent.as_judge(),
            entered,
            answered,
        })
    }
}
