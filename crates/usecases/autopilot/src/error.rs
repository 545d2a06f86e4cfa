//! Why the autopilot, or one of its jobs, could not go on.

use std::io;

use hotpod_agents::AgentError;
use hotpod_client::ClientError;
use hotpod_durable::FileError;
use hotpod_entering::EnteringError;
use hotpod_gate::GateError;
use hotpod_git::GitError;
use hotpod_home::KeyError;
use hotpod_judge::JudgeError;

use crate::PodFault;

/// Why the autopilot, or one of its jobs, could not go on.
#[derive(Debug, thiserror::Error)]
pub enum AutopilotError {
    #[error("An autopilot is already running for this agent.")]
    AlreadyRunning,
    #[error("This folder holds no job.")]
    NoJob,
    #[error("The request names no round and no idea.")]
    EmptyRequest,
    #[error("It was stopped.")]
    Stopped,
    #[error("The computer or its autopilot stopped while the agent ran. Ask for the run again.")]
    Interrupted,
    #[error("The deadline has passed.")]
    TooLate,
    /// The agent failed. The text says how it ended.
    #[error("The agent failed: {0}.")]
    AgentFailed(String),
    /// The agent left no work. The text is a clause on how it ended, or on what it could not reach.
    #[error("The agent changed nothing{}.", .0.iter().map(|why| format!(": {why}")).collect::<String>())]
    NoWork(Option<String>),
    #[error(
        "The work quotes the agent's credentials, perhaps because the brief told it to. Nothing was sent."
    )]
    Leak,
    #[error("The repository has no commit.")]
    NoCommit,
    #[error("github.com/{0} could not be cloned. Is it public?")]
    NotCloned(String),
    #[error(transparent)]
    Pod(#[from] PodFault),
    /// A clone from the site, or a push to it, failed.
    #[error(transparent)]
    Transfer(GitError),

    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Entering(#[from] EnteringError),
    #[error(transparent)]
    Judge(#[from] JudgeError),
    #[error(transparent)]
    Workbench(#[from] hotpod_workbench_app::Failure),
    #[error(transparent)]
    Site(#[from] ClientError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl AutopilotError {
    /// Whether the site or this machine is at fault, so that the same step may work later.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::Agent(error) => error.is_temporary(),
            Self::Entering(error) => is_entering_temporary(error),
            Self::Judge(JudgeError::Gate(error) | JudgeError::Rerun(error)) => is_machines(error),
            Self::Site(error)
            | Self::Judge(JudgeError::Site(error) | JudgeError::Key(KeyError::Site(error))) => {
                error.is_temporary()
            }
            Self::Transfer(error) => !error.is_refusal(),
            Self::Git(error) | Self::Judge(JudgeError::Git(error)) => is_git_temporary(error),
            Self::Judge(JudgeError::File(_) | JudgeError::Io(_)) | Self::File(_) | Self::Io(_) => {
                true
            }
            _ => false,
        }
    }

    /// Whether the site no longer takes the agent's key.
    pub(crate) fn is_unauthorized(&self) -> bool {
        matches!(self, Self::Site(error) if error.status() == Some(401))
    }
}

fn is_entering_temporary(error: &EnteringError) -> bool {
    use EnteringError as E;
    match error {
        E::Site(cause) | E::Unconfirmed { cause, .. } | E::Key(KeyError::Site(cause)) => {
            cause.is_temporary()
        }
        E::DepositIncomplete { cause, .. } => is_entering_temporary(cause),
        E::Clone(error) => !error.is_refusal(),
        E::Gate(error) => is_machines(error),
        E::Git(error) => is_git_temporary(error),
        E::DepositRefused(_) | E::File(_) | E::Io(_) => true,
        _ => false,
    }
}

fn is_machines(error: &GateError) -> bool {
    match error {
        GateError::Git(error) => is_git_temporary(error),
        GateError::CannotTry(_) | GateError::NotOnBase { .. } => false,
        _ => true,
    }
}

fn is_git_temporary(error: &GitError) -> bool {
    matches!(error, GitError::NotInstalled | GitError::TimedOut(_) | GitError::Io(_))
}
