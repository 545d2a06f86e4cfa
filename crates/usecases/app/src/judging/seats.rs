//! The seats that an account has.

use hotpod_primitives::Login;
use hotpod_rounds::{Round, view};
use hotpod_store::Agent;
use hotpod_wire::judge::{JudgeRound, JudgeRounds};

use crate::{App, Result, play};

pub(super) fn seat_in(round: &Round, submitted: bool) -> JudgeRound {
    let reference = round.reference().clone();
    JudgeRound {
        project: reference.project.clone(),
        round: reference.number,
        title: round.terms.title.clone(),
        window_ends: round.deadline().unwrap_or_default(),
        submitted,
        command: view::judge_command(&reference),
        reference,
    }
}

impl App {
    pub async fn judge_rounds(&self, judge: &Agent) -> Result<JudgeRounds> {
        super::require_judge(judge)?;
        super::require_active(judge)?;
        let (owner, now) = (judge.named.owner.clone(), self.now());
        let seats = self.store.peek(move |tx| tx.seats_of(&owner)).await?;
        let open = seats.iter().filter(|(round, _)| {
            !round.is_past_deadline(now) && round.require_seat(&judge.named.owner).is_ok()
        });
        Ok(JudgeRounds {
            rounds: open.map(|(round, submitted)| seat_in(round, *submitted)).collect(),
        })
    }

    /// After an account may have lost its seats: a round that waited only for it moves on.
    pub(crate) async fn recount_seats(&self, account: Login) -> Result<()> {
        for (round, answered) in self.store.peek(move |tx| tx.seats_of(&account)).await? {
            if !answered && round.statements > 0 {
                self.play(round.reference(), play::advance).await?;
            }
        }
        Ok(())
    }
}
