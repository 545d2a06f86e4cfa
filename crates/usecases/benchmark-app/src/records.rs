//! Attempts on disk. An agent's work is saved before it is checked, so none is paid for twice.
//!
//! A folder's name holds a digest of the agent, and one of the question. After either is edited, the
//! old attempts stay but no longer count.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use hotpod_agents::Seat;
use hotpod_benchmark::{Grade, Score, Slot};
use hotpod_primitives::{AgentName, Digest, Span, canonical};
use serde::{Deserialize, Serialize};

use crate::error::{At, Result};
use crate::store::{Store, folders_in, read_json, write_json};
use crate::task::Task;

pub const CHANGES: &str = "changes.patch";
pub const TRANSCRIPT: &str = "transcript.jsonl";
pub const CHECK_LOG: &str = "check.log";
const RECORD: &str = "attempt.json";
const SPENT: &str = "spent";

/// What makes an agent or a judge the same one as in an earlier run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub name: AgentName,
    pub command: String,
    /// Text that comes before each task.
    pub instructions: Option<String>,
}

/// Everyone who has taken part, as each name was last defined.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Roster {
    pub agents: BTreeMap<AgentName, Identity>,
    pub judges: BTreeMap<AgentName, Identity>,
}

/// What an agent did, and how that fared.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    #[serde(rename = "timeMs")]
    pub time: Span,
    pub cost_usd: Option<f64>,
    /// What the budget was charged, which is a guess where the cost is unknown.
    #[serde(default)]
    pub charged_usd: f64,
    /// The digest of its patch. `None` if it changed nothing.
    pub changes: Option<Digest>,
    /// What went wrong for it, such as running out of time.
    pub notes: Vec<String>,
    pub graded: Option<Graded>,
}

/// An attempt's grade, with the tests that gave it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Graded {
    /// The version of the tests that gave the grade.
    pub tests: Digest,
    #[serde(flatten)]
    pub grade: Grade,
}

/// An attempt that is graded by today's tests.
#[derive(Debug)]
pub struct Attempt {
    pub slot: Slot,
    pub folder: AttemptFolder,
    pub record: Record,
    pub grade: Grade,
}

/// The folder in which one attempt is saved.
#[derive(Debug)]
pub struct AttemptFolder(PathBuf);

impl Identity {
    pub(crate) fn of(seat: &Seat) -> Self {
        Self { name: seat.name.clone(), command: seat.line.clone(), instructions: None }
    }

    pub(crate) fn folder_name(&self) -> String {
        format!("{}-{:.8}", self.name, canonical::digest(self))
    }
}

impl Record {
    pub fn grade(&self, tests: Digest) -> Option<&Grade> {
        self.graded.as_ref().filter(|graded| graded.tests == tests).map(|graded| &graded.grade)
    }
}

impl Attempt {
    pub fn score(&self) -> Score {
        Score {
            slot: self.slot.clone(),
            solved: self.grade.solved,
            cost_usd: self.record.cost_usd,
            time: self.record.time,
        }
    }
}

impl AttemptFolder {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn record(&self) -> Result<Option<Record>> {
        read_json(&self.path(RECORD))
    }

    pub fn changes(&self) -> Result<Vec<u8>> {
        fs::read(self.path(CHANGES)).at(&self.path(CHANGES))
    }

    /// Saves an attempt. The files go first, since an attempt exists once its record does.
    pub fn save(&self, record: &Record, files: &[(&str, &[u8])]) -> Result<()> {
        for (name, bytes) in files {
            hotpod_durable::write(&self.path(name), bytes).at(&self.0)?;
        }
        write_json(&self.path(RECORD), record)
    }

    /// What every start of this attempt has cost, also those that were cut off.
    pub fn spent_usd(&self) -> Result<f64> {
        Ok(read_json(&self.path(SPENT))?.unwrap_or(0.0))
    }

    pub fn note_spent(&self, usd: f64) -> Result<()> {
        write_json(&self.path(SPENT), &usd)
    }
}

impl Store {
    pub(crate) fn roster(&self) -> Result<Roster> {
        Ok(read_json(&self.path("agents.json"))?.unwrap_or_default())
    }

    pub(crate) fn save_roster(&self, roster: &Roster) -> Result<()> {
        write_json(&self.path("agents.json"), roster)
    }

    fn repeats_folder(&self, agent: &Identity, task: &Task) -> PathBuf {
        self.path(Path::new("attempts").join(agent.folder_name()).join(task.folder_name()))
    }

    pub(crate) fn attempt_folder(
        &self,
        agent: &Identity,
        task: &Task,
        repeat: u32,
    ) -> AttemptFolder {
        AttemptFolder(self.repeats_folder(agent, task).join(repeat.to_string()))
    }

    /// The graded attempts of these agents at one task.
    pub(crate) fn attempts(&self, agents: &[Identity], task: &Task) -> Result<Vec<Attempt>> {
        let tests = task.tests_digest();
        let mut attempts = Vec::new();
        for agent in agents {
            for path in folders_in(&self.repeats_folder(agent, task))? {
                let repeat = path.file_name().and_then(|name| name.to_str()?.parse().ok());
                let folder = AttemptFolder(path);
                if let Some(repeat) = repeat
                    && let Some(record) = folder.record()?
                    && let Some(grade) = record.grade(tests).cloned()
                {
                    let slot = Slot { task: task.id.clone(), agent: agent.name.clone(), repeat };
                    attempts.push(Attempt { slot, folder, record, grade });
                }
            }
        }
        attempts.sort_by(|left, right| left.slot.cmp(&right.slot));
        Ok(attempts)
    }
}
