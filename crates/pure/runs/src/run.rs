//! One run, from being asked for to its end.

use hotpod_primitives::{RoundRef, Span, Timestamp};
use hotpod_wire::Invalid;
use hotpod_wire::runs::RunStatus::{Cancelled, Done, Expired, Failed, Queued, Running, Taken};
use hotpod_wire::runs::{Choice, Computer, Idea, Run, RunKind, RunRequest, RunStatus, StepBody};
use serde::{Deserialize, Serialize};

use crate::computer::{line, silent_at};

pub const LAUNCH_WINDOW: Span = Span::days(2);
const LONGEST_NOTE: usize = 300;
const SILENT: &str = "its computer stopped reporting";

/// A run, with when and by whom it was taken.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tracked {
    pub run: Run,
    taken_at: Option<Timestamp>,
    /// The name that the computer which took it gave.
    taker: Option<String>,
}

/// Why a change to a run was refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("`status` must be one of: taken, running, done, failed, cancelled")]
    NoSuchStep,
    #[error("this run is {is}, so it cannot become {wanted}")]
    OutOfOrder { is: RunStatus, wanted: RunStatus },
    #[error("another computer took this run")]
    TakenElsewhere,
}

/// A launch's idea as one line, and its repository.
pub fn idea(text: &str, repo: Option<&str>) -> Result<(String, Option<String>), Invalid> {
    Invalid::check_filled("idea", text, 2000)?;
    let repo = repo.map(str::trim).filter(|repo| !repo.is_empty());
    let is_part = |part: &str| {
        part.len() <= 100
            && part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    if repo.is_none_or(|repo| repo.splitn(2, '/').all(is_part)) {
        Ok((line(text, usize::MAX).unwrap_or_default(), repo.map(String::from)))
    } else {
        Err(Invalid::new("repo", "must be owner/name, or a name for a new repository"))
    }
}

impl Tracked {
    pub fn new(
        id: u32,
        kind: RunKind,
        round: Option<RoundRef>,
        Choice { model, effort }: Choice,
        deadline: Timestamp,
        now: Timestamp,
    ) -> Self {
        let run = Run {
            id,
            kind,
            round,
            status: Queued,
            asked_at: now,
            deadline,
            ended_at: None,
            exit_code: None,
            note: None,
            model,
            effort,
            idea: None::<Idea>,
            cancel_asked: false,
            order_id: None,
        };
        Self { run, taken_at: None, taker: None }
    }

    pub fn is_live(&self) -> bool {
        self.run.status <= Running
    }

    /// Whether it was cancelled, and its computer may still be at work on it.
    pub fn must_stop(&self) -> bool {
        self.run.cancel_asked && (self.is_live() || self.run.note.as_deref() == Some(SILENT))
    }

    pub fn request(&self) -> Option<RunRequest> {
        let Run { id, kind, round, status, deadline, asked_at, model, effort, idea, .. } =
            self.run.clone();
        (status == Queued).then_some(RunRequest {
            id,
            kind,
            round,
            deadline,
            asked_at,
            choice: Choice { model, effort },
            idea,
        })
    }

    fn end(&mut self, status: RunStatus, note: Option<&str>, at: Timestamp) {
        self.run.status = status;
        self.run.ended_at = Some(at);
        self.run.note = note.and_then(|note| line(note, LONGEST_NOTE));
    }

    /// Applies whatever is due by now. Call it before anything else, and before a new report
    /// replaces `computer`.
    pub fn advance(&mut self, computer: Option<&Computer>, now: Timestamp) {
        let silent = self.taken_at.map(|at| silent_at(computer, at)).filter(|at| *at <= now);
        match (self.run.status, silent) {
            (Queued, _) if self.run.deadline <= now => self.end(Expired, None, self.run.deadline),
            (Taken | Running, Some(at)) => {
                self.end(if self.run.cancel_asked { Cancelled } else { Failed }, Some(SILENT), at);
            }
            _ => {}
        }
    }

    /// Gives a queued run its round's deadline as it is now.
    pub fn move_deadline(&mut self, deadline: Timestamp) {
        if self.run.status == Queued {
            self.run.deadline = deadline;
        }
    }

    /// Ends a queued run that can no longer be run.
    pub fn expire(&mut self, why: &str, now: Timestamp) {
        if self.run.status == Queued {
            self.end(Expired, Some(why), now);
        }
    }

    /// Cancels a run. One that was taken goes on until its computer has stopped it.
    pub fn cancel(&mut self, now: Timestamp) -> Result<(), Refusal> {
        match self.run.status {
            Queued => self.end(Cancelled, None, now),
            Taken | Running => {}
            is => return Err(Refusal::OutOfOrder { is, wanted: Cancelled }),
        }
        self.run.cancel_asked = true;
        Ok(())
    }

    pub fn step(&mut self, step: StepBody, now: Timestamp) -> Result<(), Refusal> {
        let steps = [Taken, Running, Done, Failed, Cancelled];
        let wanted =
            steps.into_iter().find(|one| step.status == one.as_str()).ok_or(Refusal::NoSuchStep)?;
        let by = step.by.as_deref().and_then(|by| line(by, 100));
        match (self.run.status, wanted) {
            _ if by.is_some() && self.taken_at.is_some() && by != self.taker => {
                return Err(Refusal::TakenElsewhere);
            }
            (is, _) if is == wanted && self.is_live() && by.is_some() && by == self.taker => {}
            (Queued, Taken) => {
                (self.run.status, self.taken_at, self.taker) = (Taken, Some(now), by)
            }
            (Taken, Running) => self.run.status = Running,
            (Running, Done) | (Taken | Running, Failed | Cancelled) => {
                self.end(wanted, step.note.as_deref(), now);
                self.run.exit_code = step.exit_code;
            }
            (is, _) => return Err(Refusal::OutOfOrder { is, wanted }),
        }
        Ok(())
    }
}
