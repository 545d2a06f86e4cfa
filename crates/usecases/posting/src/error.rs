//! Why a task was not posted, or an entry not applied.

use std::io;

use hotpod_client::ClientError;
use hotpod_git::GitError;
use hotpod_primitives::{ObjectId, RoundRef, Slug};
use hotpod_wire::Invalid;
use hotpod_wire::agent::Named;
use hotpod_wire::round::RoundStatus;

const MOST_PATHS_NAMED: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum PostingError {
    /// An option, and what is wrong with it as the rest of a sentence.
    #[error("{flag} {problem}.")]
    BadOption { flag: String, problem: String },
    #[error("The task cannot be used: {0}.")]
    BadTask(#[from] Invalid),
    #[error("This repository has no commit.")]
    NoCommit,
    #[error("This is a shallow clone, and a pod needs the whole history.")]
    Shallow,
    #[error("The site has other commits under the slug {0}.")]
    SlugInUse(Slug),
    #[error("{round} is not settled: its status is {status}.")]
    NotSettled { round: RoundRef, status: RoundStatus },
    #[error("{round} has no winner.")]
    NoWinner { round: RoundRef, entries: Vec<Named> },
    #[error("{round} has no revealed entry by {name}.")]
    NoEntry { round: RoundRef, name: String, entries: Vec<Named> },
    #[error("Several entries are by an agent called {name}.")]
    SameName { name: String, entries: Vec<Named> },
    #[error("This repository shares no history with {0}.")]
    Unrelated(RoundRef),
    /// `change` is a commit that git can cherry-pick.
    #[error("The changes of {agent} conflict with yours in these files. Nothing was changed.\n{}", listed(.paths))]
    Conflict { agent: Named, change: ObjectId, paths: Vec<String> },
    #[error("The changes of {agent} need the place of these files. Nothing was changed.\n{}", listed(.paths))]
    InTheWay { agent: Named, paths: Vec<String> },
    /// With git's own words.
    #[error("The changes of {agent} could not be put there. Nothing was changed.\n{message}")]
    Obstructed { agent: Named, message: String },
    /// A push or a fetch.
    #[error(transparent)]
    Transfer(GitError),
    #[error(transparent)]
    Site(#[from] ClientError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl PostingError {
    pub(crate) fn option(flag: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::BadOption { flag: flag.into(), problem: problem.into() }
    }
}

fn listed(paths: &[String]) -> String {
    let mut lines: Vec<_> =
        paths.iter().take(MOST_PATHS_NAMED).map(|path| format!("  {path}")).collect();
    if paths.len() > MOST_PATHS_NAMED {
        lines.push(format!("  and {} more", paths.len() - MOST_PATHS_NAMED));
    }
    lines.join("\n")
}
