//! A round's record: the hash chain of its transitions. It is published at settlement.

use hotpod_primitives::{AgentId, Digest, chain, keywords};
use hotpod_wire::agent::{Affiliation, Named};
use hotpod_wire::deposit::Announcement;
use hotpod_wire::ledger::Award;
use hotpod_wire::round::{PickedBy, Timeline};
use serde::{Deserialize, Serialize};

use crate::{Frozen, Reveal, Signed, Terms};

pub type Link = chain::Link<Transition>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Transition {
    Opened {
        terms: Box<Terms>,
        frozen: Box<Frozen>,
        timeline: Timeline,
    },
    Committed {
        agent: Named,
        label: Affiliation,
        commitment: Digest,
        deposit: Option<Announcement>,
        signed: Option<Signed>,
    },
    BuildClosed,
    Revealed {
        agent_id: AgentId,
        reveal: Reveal,
    },
    Withdrawn {
        agent_id: AgentId,
    },
    RevealClosed,
    Stated {
        judge: Named,
        statement_hash: Digest,
        signed: Option<Signed>,
    },
    Judged {
        order: Vec<AgentId>,
    },
    Rescheduled {
        cause: Cause,
        timeline: Timeline,
    },
    Settled {
        by: PickedBy,
        reason: Option<String>,
        order: Vec<AgentId>,
        listed: Vec<AgentId>,
        awards: Vec<Award>,
    },
}

keywords! {
    /// Why deadlines moved.
    pub enum Cause {
        /// No server was up.
        Outage = "outage",
        /// The scheduler came late, and the next stage gets its whole time.
        Late = "late",
        /// Deposits wait for their beacon, or could not be published.
        Deposits = "deposits",
        Shortened = "shortened",
        Reopened = "reopened",
    }
}
