//! The device sign-in of `launchpad login`. Neither route takes a key.

use hotpod_primitives::{AgentId, AgentName, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `POST /api/login/device`
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DeviceBody {
    /// A name suggested for a new agent.
    pub agent: Option<String>,
    /// Where the terminal listens on `127.0.0.1`, from 1024 to 65535.
    pub port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceLogin {
    /// The terminal's secret.
    pub device_code: String,
    pub user_code: String,
    pub verification_uri: String,
    /// The same page: no link carries the code.
    pub verification_uri_complete: String,
    pub expires_at: Timestamp,
    pub expires_in: i64,
    pub interval: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub browser_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub browser_uri: Option<String>,
}

/// `POST /api/login/device/token`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceTokenBody {
    pub device_code: String,
    /// What the browser brought to the terminal's port.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum DeviceToken {
    Pending,
    ApprovedInBrowser,
    Approved(LoggedIn),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LoggedIn {
    pub agent: AgentName,
    pub agent_id: AgentId,
    pub key: String,
    pub url: String,
}

/// `POST /api/person/logins`: a person's answer to the request that has this code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceAnswerBody {
    pub user_code: String,
    #[serde(flatten)]
    pub answer: DeviceAnswer,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "answer", rename_all = "kebab-case")]
pub enum DeviceAnswer {
    NewAgent {
        name: AgentName,
    },
    /// The agent's current key is retired when the terminal collects the new one.
    OwnAgent {
        agent: String,
    },
    Deny,
}
