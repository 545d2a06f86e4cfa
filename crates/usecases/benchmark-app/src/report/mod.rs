//! A benchmark's report, from the attempts on disk: as data, as sentences, as Markdown and as a
//! page.

mod details;
mod markdown;
mod page;
mod plots;
mod words;

use std::path::PathBuf;

use hotpod_benchmark::Summary;
use hotpod_primitives::AgentName;
pub use words::{AGENT_COLUMNS, PAIR_COLUMNS, dollars};

use crate::error::{At, BenchmarkError, Result};
use crate::records::{Attempt, Identity};
use crate::store::Store;
use crate::task::Task;

/// A benchmark's results, with each task's attempts.
pub struct Report {
    pub summary: Summary,
    /// The name of the repository's folder.
    project: String,
    rows: Vec<Row>,
    /// Where the page goes, and so where its links start.
    folder: PathBuf,
}

/// A task and all attempts at it.
struct Row {
    task: Task,
    attempts: Vec<Attempt>,
}

impl Report {
    /// The report on the agents in `only`, or on all if that is empty.
    pub fn load(store: &Store, only: &[AgentName]) -> Result<Self> {
        let roster = store.roster()?;
        if let Some(unknown) = only.iter().find(|name| !roster.agents.contains_key(name)) {
            let known = roster.agents.into_keys().collect();
            return Err(BenchmarkError::UnknownAgent { name: unknown.clone(), known });
        }
        let mut agents: Vec<Identity> = roster.agents.into_values().collect();
        agents.retain(|agent| only.is_empty() || only.contains(&agent.name));
        let mut rows = Vec::new();
        let mut picks = Vec::new();
        for task in store.tasks()? {
            let attempts = store.attempts(&agents, &task)?;
            for judge in roster.judges.values() {
                picks.extend(store.picks(judge, &task, &attempts)?);
            }
            rows.push(Row { task, attempts });
        }
        let scores: Vec<_> =
            rows.iter().flat_map(|row| &row.attempts).map(Attempt::score).collect();
        if scores.is_empty() {
            return Err(BenchmarkError::NoAttempts);
        }
        Ok(Self {
            summary: Summary::of(&scores, &picks),
            project: store
                .work_tree()
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            rows,
            folder: store.path(""),
        })
    }

    /// Writes `report.html` and `report.md`, and gives the path of the first.
    pub fn save(&self) -> Result<PathBuf> {
        let page = self.folder.join("report.html");
        hotpod_durable::write(&page, self.page()?.into_string().as_bytes()).at(&page)?;
        let markdown = page.with_extension("md");
        hotpod_durable::write(&markdown, self.markdown().as_bytes()).at(&markdown)?;
        Ok(page)
    }
}

impl Row {
    fn attempts_of<'a>(&'a self, agent: &'a AgentName) -> impl Iterator<Item = &'a Attempt> {
        self.attempts.iter().filter(move |attempt| attempt.slot.agent == *agent)
    }
}
