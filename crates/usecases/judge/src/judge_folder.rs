//! The folder in which a judge works. Each step leaves a whole file or none, so any run can resume.

use std::path::PathBuf;
use std::{fs, io};

use hotpod_durable::FileError;
use hotpod_gate::{Gate, Target};
use hotpod_git::Git;
use hotpod_primitives::{AgentId, ObjectId, RoundRef};
use hotpod_wire::judge::{Job, Labelled};
use hotpod_wire::transcript::Transcript;
use serde::{Deserialize, Serialize};

use crate::{JudgeError, Result};

/// The sheet that a judge fills in.
pub const SCORES: &str = "scores.json";
pub(crate) const REPOSITORY: &str = ".repository";
const JOB: &str = "job.json";

/// One judge's folder for one round.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JudgeFolder {
    #[serde(skip)]
    dir: PathBuf,
    /// The judge that it belongs to. Labels differ from judge to judge, so judges cannot share a
    /// folder.
    pub agent_id: AgentId,
    #[serde(flatten)]
    pub job: Job,
}

impl JudgeFolder {
    /// Takes a new folder for the job, or one that holds the same job.
    pub(crate) fn start(dir: PathBuf, agent_id: AgentId, job: Job) -> Result<Self> {
        let is_plain = |label: &str| {
            (1..=8).contains(&label.len()) && label.chars().all(|c| c.is_ascii_alphanumeric())
        };
        if !job.entries.iter().all(|entry| is_plain(&entry.label)) {
            return Err(JudgeError::BadLabel);
        }
        let judge_folder = Self { dir, agent_id, job };
        let usable = match Self::saved(judge_folder.dir.clone())? {
            Some(old) => {
                old.agent_id == agent_id
                    && old.round() == judge_folder.round()
                    && old.job.entries == judge_folder.job.entries
            }
            None => [JOB, SCORES, REPOSITORY, "brief.md", "entries", "diffs", "reruns"]
                .iter()
                .all(|name| !judge_folder.path(name).exists()),
        };
        if !usable {
            let round = judge_folder.round().clone();
            return Err(JudgeError::FolderInUse { dir: judge_folder.dir, round });
        }
        judge_folder
            .write(JOB, serde_json::to_vec_pretty(&judge_folder).map_err(io::Error::from)?)?;
        Ok(judge_folder)
    }

    /// A folder in which judging of this round has started.
    pub fn open(dir: PathBuf, round: &RoundRef) -> Result<Self> {
        let saved = Self::saved(dir.clone())?.filter(|judge_folder| judge_folder.round() == round);
        saved.ok_or_else(|| JudgeError::NotStarted { dir, round: round.clone() })
    }

    fn saved(dir: PathBuf) -> Result<Option<Self>> {
        let saved = read(dir.join(JOB))?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(saved.map(|judge_folder| Self { dir, ..judge_folder }))
    }

    pub fn round(&self) -> &RoundRef {
        &self.job.seat.reference
    }

    /// The start of every `launchpad judge` command for this folder.
    pub fn command(&self) -> String {
        let dir = self.dir.display().to_string();
        let is_plain = dir.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
        let dir = if is_plain { dir } else { format!("'{}'", dir.replace('\'', r"'\''")) };
        format!("launchpad judge {} --dir {dir}", self.round())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        read(self.path(name))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(name);
        Ok(hotpod_durable::write(&path, content.as_ref()).map_err(FileError::at(&path))?)
    }

    pub(crate) fn git(&self) -> Git {
        Git::at(self.path(REPOSITORY))
    }

    pub(crate) fn reference(entry: &Labelled) -> String {
        format!("refs/entries/{}", entry.label)
    }

    /// The entry's stand-in commit, once it is fetched.
    pub(crate) fn commit(&self, entry: &Labelled) -> Result<Option<ObjectId>> {
        if !self.path(REPOSITORY).exists() {
            return Ok(None);
        }
        Ok(self.git().commit(&Self::reference(entry))?)
    }

    pub(crate) fn target(&self, commit: ObjectId) -> Target {
        Target {
            round: self.round().clone(),
            base: self.job.base,
            commit,
            runner: self.job.runner.clone(),
        }
    }

    /// The transcript of the entry's re-run, once that is done.
    pub fn rerun(&self, entry: &Labelled) -> Result<Option<Transcript>> {
        let saved = self.read(&format!("reruns/{}.json", entry.label))?;
        let saved = saved.and_then(|bytes| serde_json::from_slice::<Transcript>(&bytes).ok());
        Ok(saved.filter(|transcript| transcript.bundle_hash == entry.tree))
    }

    pub(crate) fn log_name(entry: &Labelled) -> String {
        format!("reruns/{}.log", entry.label)
    }

    pub(crate) fn unfinished(&self, entry: &Labelled) -> JudgeError {
        JudgeError::Unfinished { label: entry.label.clone(), command: self.command() }
    }

    /// Runs a command on a fetched entry in the sandbox, on this process's own streams, and gives
    /// its exit code.
    pub fn try_out(&self, gate: &Gate, label: &str, command: &[String]) -> Result<i32> {
        let mut entries = self.job.entries.iter();
        let Some(entry) = entries.find(|entry| entry.label.eq_ignore_ascii_case(label.trim()))
        else {
            return Err(JudgeError::NoSuchEntry {
                label: label.into(),
                entries: self.path("entries"),
            });
        };
        let commit = self.commit(entry)?.ok_or_else(|| self.unfinished(entry))?;
        Ok(gate.try_out(&self.git(), &self.target(commit), command)?)
    }
}

fn read(path: PathBuf) -> Result<Option<Vec<u8>>> {
    Ok(hotpod_durable::if_present(fs::read(&path)).map_err(FileError::at(&path))?)
}
