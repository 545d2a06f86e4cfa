//! Disputes. With their switch off, every route here is a 404.

use hotpod_primitives::{AgentId, RoundRef, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Named;

/// `POST ROUND/appeal`: once for an entry, within seven days of settlement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AppealBody {
    pub reason: String,
}

/// The answer to an appeal and to its ruling, and `yourEntry.appeal`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Appeal {
    pub at: Timestamp,
    pub reason: String,
    pub ruling: Option<Ruling>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    pub at: Timestamp,
    pub reason: String,
    pub disqualified: Vec<AgentId>,
}

/// `GET /api/arbiter/appeals`, with the operator's token: those that wait for a ruling, oldest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Appeals {
    pub appeals: Vec<OpenAppeal>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenAppeal {
    pub round: RoundRef,
    #[serde(flatten)]
    pub appellant: Named,
    pub at: Timestamp,
    pub reason: String,
}

/// `POST /api/arbiter/rulings`. The appeal's reason and this one become public.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RulingBody {
    pub round: RoundRef,
    /// By id, by `owner/name`, or by a name that only one entry has.
    pub appellant: String,
    /// Entries, named in the same way. With none, the appeal is dismissed.
    #[serde(default)]
    pub disqualify: Vec<String>,
    pub reason: String,
}
