//! A round's record: the hash chain of its transitions. It is published at settlement.

use hotpod_judging::draw::Candidates;
use hotpod_primitives::{AgentId, Digest, Login, chain, keywords};
use hotpod_wire::agent::{Affiliation, Named};
use hotpod_wire::deposit::Announcement;
use hotpod_wire::engine::Authority;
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
    Pooled {
        beacon_round: u64,
        candidates: Candidates,
    },
    Drawn {
        beacon_round: u64,
        signature: String,
    },
    Claimed {
        account: Login,
    },
    Missed {
        account: Login,
    },
    Verified {
        verifier: Named,
        authority: Authority,
        statement_hash: Digest,
        signed: Option<Signed>,
    },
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
    Ruled {
        appellant: AgentId,
        appeal: String,
        reason: String,
        disqualified: Vec<AgentId>,
        order: Vec<AgentId>,
        listed: Vec<AgentId>,
        reversed: Vec<Award>,
        awards: Vec<Award>,
    },
}

keywords! {
    /// Why deadlines moved.
    pub enum Cause {
        /// No server was up.
        Outage = "outage",
        /// The scheduler or the draw's beacon came late, and the next stage gets its whole time.
        Late = "late",
        /// Deposits wait to be opened, or could not be published.
        Deposits = "deposits",
        Shortened = "shortened",
        Reopened = "reopened",
    }
}
