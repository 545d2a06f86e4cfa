//! Has an agent fill in a desk's sheet, confined, with nothing to reach but its model.

use std::time::{Duration, Instant};

use hotpod_agents::{
    Agent, AgentError, AllowedHost, Budget, Event, Judged, JudgedEntry, Judging, Place, Ran, Run,
    Sheet, SheetError, Stop,
};
use hotpod_judging::sheet;

use crate::{JudgeError, JudgeFolder, SCORES};

/// What of a desk the agent may read.
const READABLE: [&str; 5] = ["entries", "diffs", "reruns", "brief.md", "job.json"];

/// The scores of the batches that are finished, from which a run that was cut off goes on.
const SO_FAR: &str = ".scores-so-far.json";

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
        judge_folder: &JudgeFolder,
        passed: &[&str],
        listen: &mut dyn FnMut(&Event),
    ) -> Result<bool, ModelError> {
        let blank = sheet::blank(passed, judge_folder.job.criteria.len());
        if passed.is_empty()
            || judge_folder.read(SCORES)?.is_some_and(|saved| saved != blank.as_bytes())
        {
            return Ok(false);
        }
        let started = Instant::now();
        let saved =
            judge_folder.read(SO_FAR)?.and_then(|saved| serde_json::from_slice(&saved).ok());
        let mut scores: Sheet = saved.unwrap_or_default();
        scores.retain(|label, _| passed.contains(&label.as_str()));
        let mut entries = Vec::new();
        for label in passed.iter().filter(|label| !scores.contains_key(**label)) {
            let diff = judge_folder.read(&format!("diffs/{label}.diff"))?.unwrap_or_default();
            let diff = String::from_utf8_lossy(&diff).into_owned();
            entries.push(JudgedEntry { label: (*label).into(), diff });
        }
        let readable = READABLE.map(|name| judge_folder.path(name));
        let readable: Vec<_> = readable.into_iter().filter(|path| path.exists()).collect();
        let judging = Judging {
            brief: &judge_folder.job.brief,
            criteria: &judge_folder.job.criteria,
            weights: &judge_folder.job.weights,
            entries: &entries,
            readable: &readable,
            is_checked: true,
        };
        let folder = judge_folder.path("");
        let run = Run {
            passed: &self.passed,
            allowed_hosts: &self.allowed_hosts,
            budget: self.budget.as_ref(),
            stop: Some(&self.stop),
            ..Run::new(&self.agent, "", Place::Folder(&folder), self.time)
        };
        for batch in judging.batches() {
            let rest = Run { time: self.time.saturating_sub(started.elapsed()), ..run };
            let Judged { ran, sheet } = batch.score(&rest, listen)?;
            scores.extend(sheet.map_err(|why| ModelError::Sheet { why, ran: Box::new(ran) })?);
            judge_folder.write(SO_FAR, serde_json::json!(scores).to_string())?;
        }
        judge_folder.write(SCORES, format!("{:#}\n", serde_json::json!(scores)))?;
        // Whoever empties the sheet later wants it scored anew.
        std::fs::remove_file(judge_folder.path(SO_FAR)).map_err(JudgeError::from)?;
        Ok(true)
    }
}
