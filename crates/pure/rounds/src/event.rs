//! What happened to a round that someone may want to be told of.

use hotpod_primitives::{Login, Timestamp};
use hotpod_wire::agent::Named;
use hotpod_wire::round::{RoundStatus, Timeline};

/// Something that happened, with the round as it stood just then.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    pub what: Happening,
    pub status: RoundStatus,
    pub timeline: Timeline,
}

/// What happened to a round.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Happening {
    Opened,
    Blocked {
        detail: String,
    },
    BuildClosed,
    JudgingOpened,
    /// Judges have their seats. Here and below, `seats` lists the drawn judges concerned; `None`
    /// means every judge, in open judging.
    Seated {
        seats: Option<Vec<Login>>,
        claim_by: Option<Timestamp>,
    },
    JudgingShortened {
        seats: Option<Vec<Login>>,
    },
    JudgingReopened,
    ClaimClosesSoon {
        seats: Option<Vec<Login>>,
        claim_by: Option<Timestamp>,
    },
    StatementAccepted {
        judge: Named,
        signed: bool,
    },
    /// The judging is over. Each list names entries as `owner/agent`.
    Judged {
        passed: Vec<String>,
        failed: Vec<String>,
        disqualified: Vec<String>,
    },
    PickOpened,
    Settled,
    /// A ruling changed the places.
    Ruled,
}
