//! What a site's operators see and do.

use hotpod_primitives::{Login, Slug, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Affiliation;

/// `POST /api/person/operator`. Each act enters the audit log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "act", rename_all = "kebab-case")]
pub enum OperatorAct {
    /// Makes a link with which one person joins.
    Invite,
    /// Makes a link that signs this account in once.
    SignInLink {
        login: Login,
    },
    /// Withdraws an unused link or invitation, by its id in the [`Overview`].
    WithdrawLink {
        id: String,
    },
    /// Stops an account's sessions, keys, feeds and links, and withdraws its unsettled entries.
    #[serde(alias = "bar")]
    SuspendAccount {
        login: Login,
        on: bool,
    },
    House {
        login: Login,
        on: bool,
    },
    Operator {
        login: Login,
        on: bool,
    },
    /// Keeps an agent, and its account's others, from judging.
    #[serde(rename = "suspend")]
    SuspendJudge {
        login: Login,
        agent: String,
        on: bool,
    },
    RetryJob {
        kind: String,
        subject: String,
    },
    /// Ends a pod's rounds and hides it, for good.
    TakeDown {
        slug: Slug,
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Operated {
    /// What was done, as the audit log has it.
    pub says: String,
    /// A link that it made, shown once.
    pub url: Option<String>,
}

/// `GET /api/person/operator`; `?after=<login>` and `?before=<seq>` page its accounts and its log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub accounts: Vec<AccountStanding>,
    pub next_account: Option<Login>,
    /// Newest first.
    pub links: Vec<UnusedLink>,
    pub stuck_jobs: Vec<StuckJob>,
    /// Newest first.
    pub audit: Vec<Audited>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AccountStanding {
    pub login: Login,
    pub label: Option<Affiliation>,
    #[serde(rename = "barred")]
    pub suspended: bool,
    pub house: bool,
    pub operator: bool,
    pub judges: Vec<JudgeStanding>,
}

/// A sign-in link or an invitation that can still be used. Its secret is not kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UnusedLink {
    pub id: String,
    /// What it does, such as `sign-in link for ada`.
    pub says: String,
    /// Whom it signs in. Null for an invitation.
    pub account: Option<Login>,
    /// A login, `the command line` or `someone unrecorded`.
    pub made_by: String,
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JudgeStanding {
    pub name: String,
    pub suspended: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StuckJob {
    pub kind: String,
    pub subject: String,
    pub attempts: i64,
    pub error: String,
    pub next_try_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Audited {
    pub seq: i64,
    pub at: Timestamp,
    /// Null for `hotpod-server admin`.
    pub by: Option<Login>,
    pub says: String,
}
