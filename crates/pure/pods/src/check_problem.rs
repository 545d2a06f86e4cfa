//! Why a `check.json` cannot be used.

use hotpod_primitives::Malformed;

use crate::Check;
use crate::text::quoted;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{}: {problem}", Check::path(*round))]
pub struct UnusableCheck {
    pub round: u32,
    pub problem: CheckProblem,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum CheckProblem {
    #[error("the file {0}")]
    NotText(Malformed),
    #[error("the file must be one JSON object, but: {0}")]
    NotAnObject(String),
    #[error("`{0}` is set twice; keep one")]
    SetTwice(&'static str),
    #[error("`run` is missing; set it to the command that runs the check")]
    NoCommand,
    #[error("`{0}` must be a command, as one string of 32 KiB at most")]
    NotACommand(&'static str),
    #[error("`report` must be \"exit-code\" or \"tests\", or left out")]
    UnknownReport,
    #[error("`tests` cannot be listed when `report` is \"tests\", which takes them from the base")]
    TestsListed,
    #[error("`timeoutSeconds` must be a number above 0")]
    BadTimeout,
    #[error("`{0}` must be a list of strings")]
    NotAList(&'static str),
    #[error("`{key}`: {why}")]
    BadPattern { key: &'static str, why: String },
    #[error("{} in `tools` {why}", quoted(tool))]
    BadTool { tool: String, why: Malformed },
}
