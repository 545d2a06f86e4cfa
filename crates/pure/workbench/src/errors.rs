//! Why a request, a configuration or an agent's answer cannot be used.

use std::fmt::Display;

/// A value that breaks its rule.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{name} {rule}")]
pub struct Invalid {
    /// The parameter, field or setting.
    pub name: String,
    /// A clause such as "must be at least 1".
    pub rule: String,
}

impl Invalid {
    pub fn new(name: impl Display, rule: impl Display) -> Self {
        Self { name: name.to_string(), rule: rule.to_string() }
    }
}

pub(crate) fn require(holds: bool, name: impl Display, rule: impl Display) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(name, rule)) }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ConfigError {
    #[error("{}", .0.to_string().trim())]
    NotToml(#[from] toml::de::Error),
    #[error("{key}: {why}")]
    Unreadable { key: String, why: String },
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

/// Why an agent's turn gave nothing to act on.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum AnswerError {
    /// The agent could not be started, or failed. The text says how.
    #[error("{0}")]
    NoAnswer(String),
    #[error("the answer has no fenced json block")]
    NoBlock,
    #[error("the answer's json block is malformed: {0}")]
    Malformed(String),
    #[error("the verdict must be `pass` or `changes_requested`")]
    NoVerdict,
    #[error("the report has no summary")]
    NoSummary,
    #[error("the block needs a `report`, or `tasks` that each have a `question`")]
    NoReportOrTasks,
}
