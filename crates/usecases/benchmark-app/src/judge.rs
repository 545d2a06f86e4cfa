//! Measures a judge: it picks blind among attempts at one task, and the hidden tests say if it was right.
//!
//! It is asked only where some attempts solved the task and some did not. Elsewhere no pick matters.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hotpod_agents::{JudgedEntry, Judging, Place, Ran, Run, Seat, Sheet};
use hotpod_benchmark::{Pick, real};
use hotpod_judge::ReadingCopies;
use hotpod_judging::points;
use hotpod_judging::sheet::USUAL_CRITERIA;
use hotpod_primitives::{AgentName, Digest, canonical};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::attempt::{Attempts, was_cut_off};
use crate::error::{At, Result};
use crate::records::{Attempt, Identity};
use crate::session::Progress;
use crate::store::{Store, folders_in, read_json, write_json};
use crate::task::Task;

const PICK: &str = "pick.json";
const FILES_LIMIT_BYTES: u64 = 4 << 30;

/// Whose work a judge was shown, and whose it chose.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SavedPick {
    repeat: u32,
    entries: BTreeMap<AgentName, Option<Digest>>,
    /// The agent that it chose. It is `None` if the judge gave no usable scores, which counts as a
    /// wrong pick.
    chosen: Option<AgentName>,
    cost_usd: Option<f64>,
    /// What the budget was charged, which is a guess where the cost is unknown.
    #[serde(default)]
    charged_usd: f64,
}

/// The attempts of one repeat at one task that changed something.
struct Contest<'a> {
    task: &'a Task,
    repeat: u32,
    entries: Vec<&'a Attempt>,
}

impl Contest<'_> {
    fn shown(&self) -> BTreeMap<AgentName, Option<Digest>> {
        self.entries.iter().map(|entry| (entry.slot.agent.clone(), entry.record.changes)).collect()
    }

    /// The share of entries that solved the task, unless that is all or none.
    fn chance(&self) -> Option<f64> {
        let solved = self.entries.iter().filter(|entry| entry.grade.solved).count();
        if solved == 0 || solved == self.entries.len() {
            return None;
        }
        Some(real(solved) / real(self.entries.len()))
    }
}

impl Store {
    fn picks_folder(&self, judge: &Identity, task: &Task) -> PathBuf {
        self.path(Path::new("picks").join(judge.folder_name()).join(task.folder_name()))
    }

    fn saved_picks(&self, judge: &Identity, task: &Task) -> Result<Vec<SavedPick>> {
        let folders = folders_in(&self.picks_folder(judge, task))?;
        folders.iter().filter_map(|folder| read_json(&folder.join(PICK)).transpose()).collect()
    }

    pub(crate) fn picks_cost_usd(&self, judge: &Identity, task: &Task) -> Result<f64> {
        Ok(self
            .saved_picks(judge, task)?
            .iter()
            .map(|pick| pick.cost_usd.unwrap_or(pick.charged_usd))
            .sum())
    }

    /// The judge's picks that were made among these `attempts`, as today's tests grade them.
    pub(crate) fn picks(
        &self,
        judge: &Identity,
        task: &Task,
        attempts: &[Attempt],
    ) -> Result<Vec<Pick>> {
        let graded = |saved: SavedPick| {
            let was_shown = |attempt: &&Attempt| {
                attempt.slot.repeat == saved.repeat
                    && saved.entries.contains_key(&attempt.slot.agent)
            };
            let entries = attempts.iter().filter(was_shown).collect();
            let contest = Contest { task, repeat: saved.repeat, entries };
            let is_chosen = |entry: &&Attempt| saved.chosen.as_ref() == Some(&entry.slot.agent);
            Some(Pick {
                judge: judge.name.clone(),
                chance: contest.chance().filter(|_| contest.shown() == saved.entries)?,
                solved: contest.entries.iter().any(|entry| is_chosen(entry) && entry.grade.solved),
                cost_usd: saved.cost_usd,
            })
        };
        Ok(self.saved_picks(judge, task)?.into_iter().filter_map(graded).collect())
    }
}

impl Attempts<'_> {
    /// Has each judge make the picks that it has not made yet.
    pub fn judge<'t>(&self, tasks: impl Iterator<Item = &'t Task>) -> Result<()> {
        let Self { session, lineup, .. } = *self;
        if lineup.judges.is_empty() {
            return Ok(());
        }
        let agents: Vec<_> = lineup.agents.iter().map(|agent| agent.identity()).collect();
        let attempted = tasks.map(|task| Ok((task, session.store.attempts(&agents, task)?)));
        let attempted = attempted.collect::<Result<Vec<_>>>()?;
        let mut open = Vec::new();
        for (task, attempts) in &attempted {
            for judge in &lineup.judges {
                let saved = session.store.saved_picks(&Identity::of(judge), task)?;
                for repeat in 1..=lineup.repeats {
                    let mut entries: Vec<_> =
                        attempts.iter().filter(|attempt| attempt.slot.repeat == repeat).collect();
                    let is_complete = entries.len() == agents.len();
                    entries.retain(|entry| entry.record.changes.is_some());
                    // An order that says nothing of who is who, and differs from task to task.
                    entries.sort_by_key(|entry| {
                        canonical::digest(&(&task.id, repeat, &entry.slot.agent))
                    });
                    let contest = Contest { task, repeat, entries };
                    let is_made = saved
                        .iter()
                        .any(|pick| pick.repeat == repeat && pick.entries == contest.shown());
                    if is_complete && !is_made && contest.chance().is_some() {
                        open.push((judge, contest));
                    }
                }
            }
        }
        (session.tell)(Progress::Stage { name: "Judging", steps: open.len() });
        session.side_by_side(lineup.jobs, open, |(judge, contest)| self.pick(judge, &contest))
    }

    fn pick(&self, judge: &Seat, contest: &Contest) -> Result<()> {
        let Contest { task, repeat, .. } = *contest;
        let job = &format!("judge {} on {} #{repeat}", judge.name, task.id);
        let Some(pick) =
            self.retry_until_served(&judge.name, job, || self.ask(judge, contest, job))?
        else {
            return Ok(());
        };
        let folder =
            self.session.store.picks_folder(&Identity::of(judge), task).join(repeat.to_string());
        write_json(&folder.join(PICK), &pick)?;
        let result = pick.chosen.map_or("picked none".into(), |name| format!("picked {name}"));
        (self.session.tell)(Progress::Ended { job, result: &result, counts: true });
        Ok(())
    }

    /// Lays the entries out as a bake-off does, and starts the judge once.
    fn ask(&self, judge: &Seat, contest: &Contest, job: &str) -> Result<(Ran, Option<SavedPick>)> {
        let session = self.session;
        let repo = &session.store.repo;
        let desk = session.scratch()?;
        let base = contest.task.base;
        let copies = ReadingCopies::new(repo, base, &desk.path(""), FILES_LIMIT_BYTES)?;
        std::fs::create_dir(desk.path("entries"))?;
        let mut entries = Vec::new();
        for (label, attempt) in ('A'..).map(String::from).zip(&contest.entries) {
            let patch = attempt.folder.changes()?;
            copies.lay_out(
                repo,
                repo.tree_after(base, &patch)?,
                &desk.path("entries").join(&label),
            )?;
            entries.push(JudgedEntry { label, diff: String::from_utf8_lossy(&patch).into_owned() });
        }
        let brief = &contest.task.text;
        let criteria = USUAL_CRITERIA.map(|(text, _)| text.to_owned());
        let weights = USUAL_CRITERIA.map(|(_, weight)| weight);
        let labels: Vec<_> = entries.iter().map(|entry| json!({ "label": entry.label })).collect();
        let about =
            json!({"brief": brief, "criteria": criteria, "weights": weights, "entries": labels});
        let readable =
            [desk.path("entries"), desk.write("job.json", about.to_string()).at(&desk.path(""))?];
        let judging = Judging {
            brief,
            criteria: &criteria,
            weights: &weights,
            entries: &entries,
            readable: &readable,
            is_checked: false,
        };

        let program = judge.agent();
        let folder = desk.path("");
        let run = Run::new(&program, "", Place::Folder(&folder), self.time());
        let judged = self.with_limits(run, None, |run| {
            judging.score(&run, &mut |event| (session.tell)(Progress::Event { job, event }))
        })?;
        let ran = judged.ran;
        if was_cut_off(&ran) {
            return Ok((ran, None));
        }
        let sheet = judged.sheet.unwrap_or_else(|why| {
            (session.tell)(Progress::Warning(&format!("{job}: {why}")));
            Sheet::new()
        });
        let pick = SavedPick {
            repeat: contest.repeat,
            entries: contest.shown(),
            chosen: best(&sheet, &weights, entries.iter().zip(&contest.entries)),
            cost_usd: ran.usage.cost_usd,
            charged_usd: ran.charged_usd,
        };
        Ok((ran, Some(pick)))
    }
}

/// The agent whose entry has the most points and no flag.
fn best<'a>(
    sheet: &Sheet,
    weights: &[u32],
    entries: impl Iterator<Item = (&'a JudgedEntry, &'a &'a Attempt)>,
) -> Option<AgentName> {
    let scored = entries.filter_map(|(entry, attempt)| {
        let score = sheet.get(&entry.label).filter(|score| score.flag.is_none())?;
        Some((points(weights, score).ok()?, &attempt.slot.agent))
    });
    scored.max_by_key(|(points, _)| *points).map(|(_, agent)| agent.clone())
}
