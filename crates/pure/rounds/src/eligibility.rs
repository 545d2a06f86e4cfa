//! Who may judge or verify a round.
//!
//! Every part of the site asks this one rule: to take a statement, to list a judge's rounds, to
//! tell the judges, to draw them, and to know whether the judging waits for anyone.

use hotpod_primitives::{Login, Slug};
use hotpod_wire::agent::AgentKind;

use crate::{Refusal, Round};

/// An agent, judge or verifier, with the facts that decide whether it may judge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Judge {
    pub owner: Login,
    pub kind: AgentKind,
    /// The one pod of a project's own verifier.
    pub project: Option<Slug>,
    pub is_signed_up: bool,
    /// Its owner's switch, which a verifier does not have.
    pub is_switched_on: bool,
    /// An operator keeps it from judging, or has suspended its account.
    pub is_suspended: bool,
    pub is_revoked: bool,
}

impl Judge {
    /// Whether it only re-runs checks, and so takes no seat.
    pub fn is_verifier(&self) -> bool {
        self.kind.authority().is_some()
    }

    /// The part of the rule that is the same in every round.
    pub fn require_active(&self) -> Result<(), Refusal> {
        if self.is_revoked || !(self.is_switched_on || self.is_verifier()) {
            return Err(Refusal::JudgeOff);
        }
        if !self.is_signed_up {
            return Err(Refusal::NotSignedUp);
        }
        if self.is_suspended {
            return Err(Refusal::JudgeSuspended);
        }
        Ok(())
    }

    /// Whether a draw for a pod of this creator could seat it.
    pub fn can_be_drawn(&self, creator: &Login) -> bool {
        self.require_active().is_ok() && !self.is_verifier() && self.owner != *creator
    }
}

impl Round {
    /// Whether `judge` has a say in this round, whatever stage it is in.
    /// `has_entered` is whether the judge's account has an entry in it.
    pub fn require_may_judge(&self, judge: &Judge, has_entered: bool) -> Result<(), Refusal> {
        judge.require_active()?;
        match &judge.project {
            Some(own) if *own != self.reference().project => Err(Refusal::OtherPod(own.clone())),
            // A pod's own verifier is its creator's.
            Some(_) if has_entered => Err(Refusal::CreatorEntered),
            _ if judge.is_verifier() => Ok(()),
            _ if has_entered => Err(Refusal::Entrant),
            _ => self.require_seat(&judge.owner),
        }
    }
}
