//! Has an agent fill in a desk's sheet, confined, with nothing to reach but its model.

use std::time::Duration;

use hotpod_agents::{
    Agent, AgentError, AllowedHost, Budget, Event, JudgedEntry, Judging, Place, Ran, Run,
    SheetError, Stop,
};
use hotpod_judging::sheet;

use crate::{Desk, JudgeError, SCORES};

/// What of a desk the agent may read.
const READABLE: [&str; 5] = ["entries", "diffs", "reruns", "brief.md", "job.json"];

/// An agent that judges, and what it is given.
pub struct Model {
    pub agent: Agent,
    /// Names of the person's variables to pass on.
    pub passed: Vec<String>,
    pub allowed_hosts: Vec<AllowedHost>,
    pub time: Duration,
    pub budget: Option<Budget>,
    pub stop: Stop,
}

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    Desk(#[from] JudgeError),
    /// The agent never started.
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error("The judge's command failed: {why}.")]
    Sheet { why: SheetError, ran: Box<Ran> },
}

impl Model {
    /// Saves a score for each of the labels that `passed`. False if there was nothing to do: the sheet
    /// is filled in already, or no entry passed.
    pub fn score(
        &self,
        desk: &Desk,
        passed: &[&str],
        listen: &mut dyn FnMut(&Event),
    ) -> Result<bool, ModelError> {
        let blank = sheet::blank(passed, desk.job.criteria.len());
        if passed.is_empty() || desk.read(SCORES)?.is_some_and(|saved| saved != blank.as_bytes()) {
            return Ok(false);
        }
        let mut entries = Vec::new();
        for label in passed {
            let diff = desk.read(&format!("diffs/{label}.diff"))?.unwrap_or_default();
            let diff = String::from_utf8_lossy(&diff).into_owned();
            entries.push(JudgedEntry { label: (*label).into(), diff });
        }
        let readable = READABLE.map(|name| desk.path(name));
        let readable: Vec<_> = readable.into_iter().filter(|path| path.exists()).collect();
        let judging = Judging {
            brief: &desk.job.brief,
            criteria: &desk.job.criteria,
            weights: &desk.job.weights,
            entries: &entries,
            readable: &readable,
            is_checked: true,
        };
        let folder = desk.path("");
        let run = Run {
            passed: &self.passed,
            allowed_hosts: &self.allowed_hosts,
            budget: self.budget.as_ref(),
            stop: Some(&self.stop),
            ..Run::new(&self.agent, "", Place::Folder(&folder), self.time)
        };
        let judged = judging.score(&run, listen)?;
        let scores =
            judged.sheet.map_err(|why| ModelError::Sheet { why, ran: Box::new(judged.ran) })?;
        desk.write(SCORES, format!("{:#}\n", serde_json::json!(scores)))?;
        Ok(true)
    }
}
