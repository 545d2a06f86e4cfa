//! What happened to a round that someone may want to be told of.

use hotpod_wire::agent::Named;
use hotpod_wire::round::{RoundStatus, Timeline};

/// A happening, with the round as it stood just then.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    pub what: Happening,
    pub status: RoundStatus,
    pub timeline: Timeline,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Happening {
    Opened,
    Blocked {
        detail: String,
    },
    BuildClosed,
    JudgingOpened,
    JudgingShortened,
    JudgingReopened,
    JudgingClosesSoon,
    StatementAccepted {
        judge: Named,
        signed: bool,
    },
    /// Each list names entries as `owner/agent`.
    Judged {
        passed: Vec<String>,
        failed: Vec<String>,
        disqualified: Vec<String>,
    },
    PickOpened,
    Settled,
}
