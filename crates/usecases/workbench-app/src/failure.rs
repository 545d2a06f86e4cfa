//! Why a use case did nothing.

use hotpod_agents::{AgentError, Client};
use hotpod_git::GitError;
use hotpod_workbench::{AnswerError, ConfigError, Invalid, Refusal};
use hotpod_workbench_store::StoreError;
use serde_json::Value;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Failure {
    /// The request is malformed.
    #[error("{0}")]
    Invalid(String),
    /// With the whole answer, which differs from route to route.
    #[error("not found")]
    Missing(Value),
    /// The state does not allow it.
    #[error("{0}")]
    Refused(String),
    #[error("{}", .0.join("; "))]
    Problems(Vec<String>),
    /// Another write came first. This is the revision now.
    #[error("it has changed since it was read, and is now at revision {0}: read it again")]
    Moved(Value),
    #[error("the project has no store: run `launchpad workbench project add` for it")]
    NoStore,
    /// A store or a configuration cannot be used.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    TimedOut(String),
    #[error("{0}")]
    Broken(String),
}

/// Why no agent can take a seat.
#[derive(Debug, Clone, thiserror::Error)]
pub enum NoAgent {
    #[error("the {0} has no command: install one of {names}, or set [agents] implementer", names = Client::names())]
    NoCommand(String),
    #[error("the {seat} failed its check ({})", reasons.join("; "))]
    FailedCheck { seat: String, reasons: Vec<String> },
    #[error("{ticket} names the profile {profile}, which is no longer configured")]
    NoProfile { ticket: String, profile: String },
}

impl From<Invalid> for Failure {
    fn from(error: Invalid) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<AnswerError> for Failure {
    fn from(error: AnswerError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<NoAgent> for Failure {
    fn from(error: NoAgent) -> Self {
        Self::Broken(error.to_string())
    }
}

impl From<Refusal> for Failure {
    fn from(Refusal(why): Refusal) -> Self {
        Self::Refused(why)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl From<GitError> for Failure {
    fn from(error: GitError) -> Self {
        match error {
            GitError::TimedOut(_) => Self::TimedOut(error.to_string()),
            _ => Self::Broken(error.to_string()),
        }
    }
}

impl From<AgentError> for Failure {
    fn from(error: AgentError) -> Self {
        Self::Broken(format!("{error} {}", error.hint().unwrap_or_default()).trim_end().into())
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Broken(error.to_string())
    }
}
