//! The one way in which a round changes: lock it, read the clock, apply rules, save what they decided.

use hotpod_primitives::RoundRef;
use hotpod_rounds::{Decision, Round, RoundTurn, Surroundings, view};
use hotpod_store::{JobKind, Tx};
use hotpod_wire::round::RoundStatus;

use crate::{App, Failure, Result, judging, ledger, notify, scheduler};

impl App {
    /// [`Self::play_in`] a transaction of its own.
    pub(crate) async fn play<T: Send + 'static>(
        &self,
        round: &RoundRef,
        act: impl FnOnce(&mut Tx, &mut RoundTurn) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        let round = round.clone();
        self.store.write(move |tx| app.play_in(tx, &round, act)).await
    }

    /// Whatever is due happens before `act` and after it, so a late scheduler changes no answer.
    pub(crate) fn play_in<T>(
        &self,
        tx: &mut Tx,
        round: &RoundRef,
        act: impl FnOnce(&mut Tx, &mut RoundTurn) -> Result<T>,
    ) -> Result<T> {
        let before = tx.lock_round(round)?.ok_or_else(|| Failure::no_round(round))?;
        // Read after the lock: waiting for it may cross a deadline.
        let mut turn = RoundTurn::new(before.clone(), self.now());
        advance_if_due(tx, &mut turn)?;
        let answer = act(tx, &mut turn)?;
        advance_if_due(tx, &mut turn)?;
        let now = turn.now();
        let Decision { round: after, entries, links, events, transfers } = turn.finish();
        if after == before && entries.is_empty() {
            return Ok(answer);
        }
        let rescheduled = (
            after.status,
            after.wake_at(),
            after.timeline,
            &after.blocked,
            &after.terms,
            &after.panel,
        ) != (
            before.status,
            before.wake_at(),
            before.timeline,
            &before.blocked,
            &before.terms,
            &before.panel,
        );
        tx.save_round(&after, rescheduled)?;
        entries.iter().try_for_each(|entry| tx.save_entry(round, entry))?;
        links.iter().try_for_each(|link| tx.append_record(round, link))?;
        if rescheduled {
            follow_up(tx, &before, &after)?;
            tx.change_board()?;
        }
        if !transfers.is_empty() {
            ledger::pay(tx, round, transfers, now)?;
        }
        notify::publish(tx, &after, &events, now)?;
        Ok(answer)
    }
}

/// What a new stage sets going.
fn follow_up(tx: &mut Tx, before: &Round, after: &Round) -> Result<()> {
    let round = after.reference();
    if let Some((.., due)) = after.awaited_draw() {
        tx.enqueue(JobKind::Draw, &round.to_string(), due)?;
    }
    match (after.status, after.deadline(), after.beacon(), after.timeline.settled_at) {
        (RoundStatus::Upcoming, Some(opens_at), ..) => {
            tx.enqueue(JobKind::Open, &round.to_string(), opens_at)?
        }
        (_, _, Some((_, _, due)), _)
            if before.status == RoundStatus::Open && after.has_pending_deposits() =>
        {
            tx.enqueue(JobKind::Deposits, &round.to_string(), due)?;
        }
        (.., Some(settled_at)) => {
            tx.retire_entries(round, settled_at)?;
            if let Some(winner) = after.winner()
                && let Some(defects) =
                    view::known_defects(after, tx.remarks_on(round, winner.agent.agent_id)?)
            {
                tx.set_known_defects(&round.next(), &defects)?;
            }
            tx.update_current_round(&round.project)?;
            if after.next_base().is_some()
                && tx.project(&round.project)?.is_some_and(|pod| pod.source.is_some())
            {
                tx.enqueue(JobKind::Propose, &round.to_string(), settled_at)?;
            }
            tx.enqueue(JobKind::Evidence, &round.to_string(), settled_at)?;
            tx.enqueue(JobKind::Merge, &round.to_string(), settled_at)?;
        }
        _ => {}
    }
    Ok(())
}

fn advance_if_due(tx: &mut Tx, turn: &mut RoundTurn) -> Result<()> {
    if turn.round().status != RoundStatus::Upcoming && turn.round().is_due(turn.now()) {
        advance(tx, turn)?;
    }
    Ok(())
}

/// Loads all that the passing of time can depend on, and lets it pass.
pub fn advance(tx: &mut Tx, turn: &mut RoundTurn) -> Result<()> {
    let round = turn.round();
    let now = turn.now();
    let reference = round.reference().clone();
    let mut around =
        Surroundings { outages: tx.outages_after(round.made_up_until)?, ..Default::default() };
    around.outages.extend(scheduler::outage_since(tx.up_until()?, now));
    if round.status == RoundStatus::Judging {
        around.marks = tx.marks(&reference)?;
        around.overruling = round
            .verified
            .last()
            .map(|highest| tx.verified_marks(&reference, *highest))
            .transpose()?
            .unwrap_or_default();
        around.all_answered = round.statements > 0 && !tx.has_open_seat(round)?;
        around.verifier_awaited = judging::awaits_verifier(tx, round)?;
    }
    if round.status >= RoundStatus::Judging {
        around.house = tx.listed_entrants(&reference)?;
    } else if round.draw().is_some() {
        around.candidates = judging::candidates(tx, round)?;
    }
    turn.load(tx.entries(&reference)?);
    turn.advance(&around);
    Ok(())
}
