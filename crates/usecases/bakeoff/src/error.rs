//! Why a bake-off, or a command on one, stopped.

use std::io;
use std::path::PathBuf;

use hotpod_agents::AgentError;
use hotpod_checks::CheckError;
use hotpod_client::ClientError;
use hotpod_durable::FileError;
use hotpod_entering::EnteringError;
use hotpod_export::ExportError;
use hotpod_gate::GateError;
use hotpod_git::GitError;
use hotpod_judge::JudgeError;
use hotpod_pods::{POD_FILE, PodError};
use hotpod_primitives::{AgentName, ObjectId};
use hotpod_wire::Invalid;

/// Why a bake-off, or a command on one, stopped.
#[derive(Debug, thiserror::Error)]
pub enum BakeoffError {
    /// An option, and what is wrong with it as the rest of a sentence.
    #[error("{flag} {problem}.")]
    BadOption { flag: String, problem: &'static str },
    #[error("A bake-off needs agents.")]
    NoAgents,
    #[error("A bake-off takes {0} agents, and as many judges.")]
    TooMany(usize),
    #[error("Two are named {0}.")]
    SameName(AgentName),
    #[error("There is no task, and no {POD_FILE} to take one from.")]
    NoTask,
    #[error("The pod has no round {0}.")]
    NoRound(u32),
    #[error("The task cannot be used: {0}.")]
    BadTask(Invalid),
    #[error("{0}.")]
    BadPod(#[from] PodError),
    #[error("The pod's checks cannot run:\n{0}")]
    BadChecks(String),
    #[error("The branch bakeoff is in the way of the entries' branches.")]
    BranchInTheWay,
    #[error("This repository has no bake-off{}.", .0.map(|number| format!(" {number}")).unwrap_or_default())]
    NotFound(Option<u32>),
    #[error("Bake-off {0} is still running.")]
    Running(u32),
    #[error("Bake-off {0} is not finished.")]
    Unfinished(u32),
    #[error("Bake-off {number} has no {}.", .name.as_ref().map_or("winner".into(), |name| format!("entry by {name}")))]
    NoEntry { number: u32, name: Option<AgentName>, others: Vec<AgentName> },
    #[error("The entry of {name} is gone: its branch was deleted, and git has dropped its commit.")]
    EntryGone { name: AgentName, report: PathBuf },
    #[error("The changes of {name} need the place of these files. Your work tree is as it was.\n  {}", .paths.join("\n  "))]
    InTheWay { name: AgentName, paths: Vec<String> },
    #[error("The changes of {name} do not fit your work tree, which is as it was.\n{message}")]
    Conflict { name: AgentName, commit: ObjectId, message: String },
    #[error("The bake-off was stopped.")]
    Interrupted,
    #[error("An export needs the program hotpod-server.")]
    NoServer,
    #[error("The bake-off's own site failed: {0}")]
    SiteFailed(String),
    #[error(transparent)]
    Check(CheckError),
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error(transparent)]
    Site(#[from] ClientError),
    #[error(transparent)]
    Entering(#[from] EnteringError),
    #[error(transparent)]
    Judge(#[from] JudgeError),
    #[error(transparent)]
    Export(#[from] ExportError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<CheckError> for BakeoffError {
    fn from(error: CheckError) -> Self {
        match error {
            CheckError::Stopped => Self::Interrupted,
            error => Self::Check(error),
        }
    }
}

impl BakeoffError {
    pub(crate) fn option(flag: impl Into<String>, problem: &'static str) -> Self {
        Self::BadOption { flag: flag.into(), problem }
    }
}
