//! The folder in which a judge works. Each step leaves a whole file or none, so any run can resume.

use std::fs;
use std::path::PathBuf;

use hotpod_gate::Target;
use hotpod_git::Git;
use hotpod_primitives::{AgentId, ObjectId, RoundRef};
use hotpod_wire::judge::{Job, Labelled};
use hotpod_wire::transcript::Transcript;
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Outcome};

pub const SCORES: &str = "scores.json";
pub const REPOSITORY: &str = ".repository";
const JOB: &str = "job.json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Desk {
    #[serde(skip)]
    dir: PathBuf,
    /// Labels differ from judge to judge, so a folder is one judge's.
    pub agent_id: AgentId,
    #[serde(flatten)]
    pub job: Job,
}

impl Desk {
    /// Takes a new folder for the job, or one that holds the same job.
    pub fn start(dir: PathBuf, agent_id: AgentId, job: Job) -> Outcome<Self> {
        let is_plain = |label: &str| {
            (1..=8).contains(&label.len()) && label.chars().all(|c| c.is_ascii_alphanumeric())
        };
        if !job.entries.iter().all(|entry| is_plain(&entry.label)) {
            return Err(Failure::refused(
                "unreadable_answer",
                "The site sent a label that cannot name a folder.",
            ));
        }
        let desk = Self { dir, agent_id, job };
        let usable = match Self::saved(desk.dir.clone())? {
            Some(old) => {
                old.agent_id == agent_id
                    && old.round() == desk.round()
                    && old.job.entries == desk.job.entries
            }
            None => [JOB, SCORES, REPOSITORY, "brief.md", "entries", "diffs", "reruns"]
                .iter()
                .all(|name| !desk.path(name).exists()),
        };
        if !usable {
            let message = format!(
                "{} holds other work than this judge's on {}.",
                desk.dir.display(),
                desk.round()
            );
            return Err(Failure::refused("folder_in_use", message).hint("Give --dir a new folder."));
        }
        desk.write(JOB, serde_json::to_vec_pretty(&desk).map_err(Failure::bug)?)?;
        Ok(desk)
    }

    pub fn open(dir: PathBuf, round: &RoundRef) -> Outcome<Self> {
        Self::saved(dir.clone())?.filter(|desk| desk.round() == round).ok_or_else(|| {
            let dir = dir.display();
            Failure::refused("not_started", format!("{dir} does not hold the entries of {round}."))
                .hint(format!("Fetch them first: launchpad judge {round} --dir {dir}"))
        })
    }

    fn saved(dir: PathBuf) -> Outcome<Option<Self>> {
        let saved = read(dir.join(JOB))?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(saved.map(|desk| Self { dir, ..desk }))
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

    pub fn read(&self, name: &str) -> Outcome<Option<Vec<u8>>> {
        read(self.path(name))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Outcome {
        let path = self.path(name);
        hotpod_durable::write(&path, content.as_ref()).map_err(|error| Failure::file(&path, error))
    }

    pub fn git(&self) -> Git {
        Git::at(self.path(REPOSITORY))
    }

    pub fn reference(entry: &Labelled) -> String {
        format!("refs/entries/{}", entry.label)
    }

    /// The entry's stand-in commit, once it is fetched.
    pub fn commit(&self, entry: &Labelled) -> Outcome<Option<ObjectId>> {
        if !self.path(REPOSITORY).exists() {
            return Ok(None);
        }
        Ok(self.git().commit(&Self::reference(entry))?)
    }

    pub fn target(&self, commit: ObjectId) -> Target {
        Target {
            round: self.round().clone(),
            base: self.job.base,
            commit,
            runner: self.job.runner.clone(),
        }
    }

    /// The transcript of the entry's re-run, once that is done.
    pub fn rerun(&self, entry: &Labelled) -> Outcome<Option<Transcript>> {
        let saved = self.read(&format!("reruns/{}.json", entry.label))?;
        let saved = saved.and_then(|bytes| serde_json::from_slice::<Transcript>(&bytes).ok());
        Ok(saved.filter(|transcript| transcript.bundle_hash == entry.tree))
    }

    pub fn log_name(entry: &Labelled) -> String {
        format!("reruns/{}.log", entry.label)
    }

    pub fn unfinished(&self, entry: &Labelled) -> Failure {
        Failure::refused("unfinished", format!("Entry {} has not been re-run.", entry.label))
            .hint(format!("Resume with: {}", self.command()))
    }
}

fn read(path: PathBuf) -> Outcome<Option<Vec<u8>>> {
    hotpod_durable::if_present(fs::read(&path)).map_err(|error| Failure::file(&path, error))
}
