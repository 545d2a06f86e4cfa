//! Suspending an account, and taking agents out of the rounds that are under way.
//!
//! Sessions, links and entries are ended for good. Keys, feeds and the webhook are only refused,
//! each where it is used, so they work again once the suspension is lifted.

use std::collections::BTreeSet;

use hotpod_primitives::{AgentId, Login};
use hotpod_store::{Account, Tx};
use hotpod_wire::round::RoundStatus;

use crate::{App, Failure, Result};

pub const STOPPED: &str = "this account is suspended: ask the site's operator";

/// The answer to a suspended account's key or feed.
pub fn stopped() -> Failure {
    Failure::unauthenticated(STOPPED)
}

pub fn require_unsuspended(tx: &mut Tx, login: &Login) -> Result<()> {
    if tx.is_suspended(login)? { Err(stopped()) } else { Ok(()) }
}

impl App {
    /// Gives its line for the audit log.
    pub(crate) fn suspend(&self, tx: &mut Tx, login: &Login) -> Result<String> {
        let account = Account { suspended: true, ..super::lock(tx, login)? };
        tx.save_account(&account)?;
        tx.remove_passes_of(login)?;
        tx.remove_links_made_by(login)?;
        let agents = Vec::from_iter(tx.agents_of(login)?.iter().map(|agent| agent.named.agent_id));
        for agent in &agents {
            // A commitment that is being saved holds this lock, so it is not missed.
            tx.lock_agent_key(*agent)?;
        }
        let withdrawn = self.withdraw_entries(tx, login, &agents)?;
        let mut says = format!("suspended {login}");
        match withdrawn {
            0 => {}
            1 => says += ", which withdrew it from 1 round",
            rounds => says += &format!(", which withdrew it from {rounds} rounds"),
        }
        if tx.unlist_provider_of(login)? {
            says += "; its provider left the market's directory";
        }
        Ok(says)
    }

    /// Withdraws these agents of `owner` from every unsettled round that has their entries, or a
    /// closed field that waits for them. Gives the number of those rounds.
    pub(super) fn withdraw_entries(
        &self,
        tx: &mut Tx,
        owner: &Login,
        agents: &[AgentId],
    ) -> Result<usize> {
        let mut rounds = BTreeSet::new();
        for (round, is_live, entry) in tx.entries_of(owner, self.now())? {
            if is_live && !entry.withdrawn && agents.contains(&entry.id()) {
                rounds.insert(round);
            }
        }
        for round in tx.rounds_in(RoundStatus::Open, usize::MAX)? {
            if agents.iter().any(|agent| round.awaits(*agent)) {
                rounds.insert(round.reference().clone());
            }
        }
        // All of them first: settling one takes locks that must come after rounds'.
        rounds.iter().try_for_each(|round| tx.lock_round(round).map(drop))?;
        for round in &rounds {
            self.play_in(tx, round, |tx, turn| {
                for agent in agents {
                    turn.load(tx.entry(round, *agent)?);
                    turn.withdraw(*agent);
                }
                Ok(())
            })?;
        }
        Ok(rounds.len())
    }
}
