//! The clone in which an entry is built: making one, and what it says of its round.

use std::fs;
use std::path::Path;

use hotpod_durable::FileError;
use hotpod_gate::Target;
use hotpod_git::{Git, GitError, Remote};
use hotpod_primitives::{ObjectId, RoundRef};
use hotpod_wire::round::{RoundFacts, RoundStatus, RoundView};

use crate::{EnteringError, Entrant, Progress, Result};

/// The file at a clone's root that holds the gate's last transcript.
pub const TRANSCRIPT_FILE: &str = "gate-transcript.json";
/// The setting in which a clone remembers its round.
const ROUND_SETTING: &str = "launchpad.round";

/// A round, and the branch on which its base is checked out.
pub struct Entered {
    pub view: RoundView,
    pub branch: String,
}

impl Entrant {
    /// Clones an open round's base into `dir`, an absolute path that is new or empty.
    pub fn enter(
        &self,
        round: &RoundRef,
        dir: &Path,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Entered> {
        let view = self.site.round(round)?;
        let base = open_base(&view.facts)?;
        let is_empty = fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_none());
        if dir.exists() && !is_empty {
            return Err(EnteringError::FolderInUse(dir.into()));
        }

        tell(Progress::Cloning);
        let remote = Remote { url: &self.site.repo_url(&round.project), key: self.site.key() };
        let git = Git::clone_from(remote, dir).map_err(EnteringError::Clone)?;
        let branch = format!("round-{}-entry", round.number);
        git.start_branch(&branch, base)?;
        git.call(["config", "--local", ROUND_SETTING, &round.to_string()]).run()?;
        let ignored = dir.join(".git/info/exclude");
        hotpod_durable::write(&ignored, format!("{TRANSCRIPT_FILE}\n").as_bytes())
            .map_err(FileError::at(&ignored))?;
        Ok(Entered { view, branch })
    }
}

/// The round that a clone was made for, if [`Entrant::enter`] made it.
pub fn entered_round(git: &Git) -> Result<Option<RoundRef>, GitError> {
    let saved = git.call(["config", "--local", "--get", ROUND_SETTING]).answer()?;
    Ok(saved.and_then(|saved| String::from_utf8_lossy(&saved).parse().ok()))
}

/// The paths that differ from `HEAD`, but for the gate's own transcript.
pub fn uncommitted(git: &Git) -> Result<Vec<String>, GitError> {
    let mut paths = git.uncommitted()?;
    paths.retain(|path| !Path::new(path).ends_with(TRANSCRIPT_FILE));
    Ok(paths)
}

/// What the gate needs to check `commit` as an entry in a round.
pub fn target(git: &Git, facts: &RoundFacts, commit: ObjectId) -> Result<Target> {
    let round = facts.summary.reference.clone();
    let Some(base) = facts.base else { return Err(EnteringError::NoBaseYet(round)) };
    let base = find_base(git, &base.to_string())?;
    Ok(Target { round, base, commit, runner: facts.runner.clone() })
}

/// The commit that `base` names, which the repository must have.
pub fn find_base(git: &Git, base: &str) -> Result<ObjectId> {
    git.commit(base)?.ok_or_else(|| EnteringError::BaseMissing(base.into()))
}

/// The base of a round that takes entries.
pub(crate) fn open_base(facts: &RoundFacts) -> Result<ObjectId> {
    let round = facts.summary.reference.clone();
    match (facts.summary.status, facts.base) {
        (RoundStatus::Open, Some(base)) => Ok(base),
        (RoundStatus::Upcoming, _) => Err(EnteringError::NotOpenYet(round)),
        (status, _) => Err(EnteringError::NoMoreEntries { round, status }),
    }
}
