//! The steps in which an agent only reads the change: to review it, title it, or answer about it.

use hotpod_agents::Secrets;
use hotpod_workbench::AnswerError;
use hotpod_workbench::review::Review;
use hotpod_workbench::{Done, Role, Wording, cut};

use super::{Turned, Worker};
use crate::Result;
use crate::repository::Checkout;

impl Worker<'_> {
    fn read_change(&self, role: Role) -> Result<Turned> {
        let head = self.candidate()?;
        let checkout = Checkout::throwaway(self.worktree, head)?;
        self.worktree.disarm(head, &checkout.dir)?;
        let diff = self.worktree.diff(head)?;
        self.turn(role, &checkout.dir, checkout.mounts.clone(), &diff, &mut Secrets::default())
    }

    pub(super) fn review(&self, role: Role) -> Result<Done> {
        Ok(match self.read_change(role)? {
            Turned::Spoke(spoken, model) => {
                let review = spoken.trouble().map_or_else(
                    || Review::read(&spoken.answer, &self.orders.run.spec.criteria),
                    |why| Err(AnswerError::NoAnswer(why)),
                );
                Done::Reviewed { review, model }
            }
            Turned::Over(done) => done,
            Turned::Vacant(why) => {
                Done::Reviewed { review: Err(AnswerError::NoAnswer(why)), model: None }
            }
        })
    }

    /// With no title from the writer, the pull request takes the ticket's.
    pub(super) fn title(&self) -> Result<Done> {
        let answer = match self.read_change(Role::Write)? {
            Turned::Over(Done::Interrupted) => return Ok(Done::Interrupted),
            Turned::Spoke(spoken, _) if spoken.ending().is_none() => spoken.answer,
            _ => String::new(),
        };
        Ok(Done::Titled(Wording::read(&answer)))
    }

    pub(super) fn answer(&self) -> Result<Done> {
        let why = match self.read_change(Role::Adjudicate)? {
            Turned::Over(Done::Interrupted) => return Ok(Done::Interrupted),
            Turned::Spoke(spoken, _) => match spoken.trouble() {
                None => return Ok(Done::Answered(cut(spoken.answer.trim(), 20_000))),
                Some(why) => why,
            },
            Turned::Over(_) => "it ran out of time".into(),
            Turned::Vacant(why) => why,
        };
        Ok(Done::Answered(format!("The adjudicator gave no answer ({why}). Ask again.")))
    }
}
