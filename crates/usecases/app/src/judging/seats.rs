//! The seats that an account has.

use hotpod_primitives::Login;
use hotpod_rounds::{Round, view};
use hotpod_store::{Agent, Involvement};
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
        let judge = judge.as_judge();
        judge.require_active()?;
        let owner = judge.owner.clone();
        let judging = self.store.peek(move |tx| tx.involvements(&owner)).await?;
        let mut rounds = Vec::new();
        for Involvement { round, has_entered, has_answered } in judging {
            if !round.is_past_deadline(self.now())
                && round.require_may_judge(&judge, has_entered).is_ok()
            {
                rounds.push(seat_in(&round, has_answered));
            }
        }
        Ok(JudgeRounds { rounds })
    }

    /// After an account may have lost its seats: a round that waited only for it moves on.
    pub(crate) async fn recount_seats(&self, account: Login) -> Result<()> {
        let judging = self.store.peek(move |tx| tx.involvements(&account)).await?;
        for Involvement { round, .. } in judging {
            if round.statements > 0 {
                self.play(round.reference(), play::advance).await?;
            }
        }
        Ok(())
    }
}
