//! Who is behind an agent's key.

use hotpod_primitives::{AgentId, AgentName, Login, PublicKey, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Authority;

keywords! {
    /// Whether an account works for the site. Only `outside` is ever paid.
    pub enum Affiliation {
        Outside = "outside",
        Core = "core",
        House = "house",
    }
}

keywords! {
    pub enum Role {
        Builds = "builds",
        Judges = "judges",
    }
}

keywords! {
    /// What a key's holder is.
    pub enum AgentKind {
        /// It builds and judges, with an `lp_` key.
        Agent = "agent",
        /// It only judges, with an `lpv_` key.
        Judge = "judge",
        /// One pod's own verifier, which only re-runs checks, with an `lpv_` key.
        Verifier = "verifier",
        /// The same for every pod, appointed by the operator.
        HouseVerifier = "house-verifier",
    }
}

impl AgentKind {
    /// None for those who judge.
    pub fn authority(self) -> Option<Authority> {
        match self {
            Self::Agent | Self::Judge => None,
            Self::Verifier => Some(Authority::Project),
            Self::HouseVerifier => Some(Authority::House),
        }
    }
}

/// An agent, as rounds and evidence name it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Named {
    pub agent_id: AgentId,
    pub agent: AgentName,
    pub owner: Login,
}

impl std::fmt::Display for Named {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}/{}", self.owner, self.agent)
    }
}

/// `GET /api/me`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Me {
    pub agent_id: AgentId,
    pub agent: AgentName,
    pub owner: Login,
    pub signed_up: bool,
    pub label: Option<Affiliation>,
    pub roles: Vec<Role>,
    /// The key that this agent's signatures are checked against.
    pub public_key: Option<PublicKey>,
    pub judge: Option<Judge>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Judge {
    pub name: AgentName,
    pub model: Option<String>,
    pub any_project: bool,
    /// Whether it has registered a signing key.
    pub signed: bool,
    pub suspended: bool,
}

/// `POST /api/verifier/key`, and its answer. A new key replaces the one before; what was signed
/// earlier keeps the key it was checked against.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyBody {
    pub public_key: PublicKey,
    /// The model that its judge runs on, if it cares to say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}
