//! Fetches each entry, re-runs its checks, and lays out the sheet to fill in.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hotpod_client::Client;
use hotpod_gate::Gate;
use hotpod_git::{Git, GitError, Remote};
use hotpod_judging::sheet;
use hotpod_primitives::ObjectId;
use hotpod_sandbox::{Scratch, Slots};
use hotpod_wire::judge::Labelled;
use hotpod_wire::transcript::{GateResult, TestSummary, Transcript};
use serde::Serialize;

use crate::judge_folder::{JudgeFolder, REPOSITORY, SCORES};
use crate::{Judge, JudgeError, Progress, ReadingCopies, Result, Tell};

/// What came of running one entry's checks again.
#[derive(Debug, Clone, Serialize)]
pub struct Rerun {
    pub label: String,
    /// The folder that holds its files.
    pub dir: String,
    #[serde(flatten)]
    pub summary: TestSummary,
}

/// The labels to score.
pub fn passed(reruns: &[Rerun]) -> Vec<&str> {
    let passed = reruns.iter().filter(|rerun| rerun.summary.result == GateResult::Pass);
    passed.map(|rerun| rerun.label.as_str()).collect()
}

impl Judge {
    /// Fetches and re-runs the entries that are left, and lays out a blank sheet unless there is one.
    pub fn rerun_all(
        &self,
        judge_folder: &JudgeFolder,
        gate: &Gate,
        tell: Tell,
    ) -> Result<Vec<Rerun>> {
        fetch_base(&self.site, judge_folder, tell)?;
        let most_bytes = hotpod_gate::disk_bytes(&judge_folder.job.runner);
        let copies = ReadingCopies::new(
            &judge_folder.git(),
            judge_folder.job.base,
            &judge_folder.path(REPOSITORY),
            most_bytes,
        )?;
        let reruns = side_by_side(&judge_folder.job.entries, |entry| {
            let commit = match judge_folder.commit(entry)? {
                Some(commit) => commit,
                None => fetch(&self.site, judge_folder, entry)?,
            };
            let dir = judge_folder.path("entries").join(&entry.label);
            if !dir.exists() {
                match copies.lay_out(&judge_folder.git(), commit, &dir) {
                    // Its re-run fails for the same reason, and says so.
                    Err(GitError::TooLarge(_) | GitError::UnsafePath(_)) => {}
                    laid_out => laid_out?,
                }
            }
            let transcript = match judge_folder.rerun(entry)? {
                Some(done) => done,
                None => rerun(gate, judge_folder, entry, commit, tell)?,
            };
            let dir = dir.display().to_string();
            let rerun = Rerun { label: entry.label.clone(), dir, summary: transcript.summary() };
            tell(Progress::Done(&rerun));
            Ok(rerun)
        })?;
        if !judge_folder.path(SCORES).exists() {
            judge_folder
                .write(SCORES, sheet::blank(&passed(&reruns), judge_folder.job.criteria.len()))?;
        }
        Ok(reruns)
    }
}

/// Works on each entry, and gives the results in order. After an error no further one is begun.
///
/// The gate runs only as many checks as cores and memory allow. There are twice as many workers, so
/// that the next entry is ready whenever a check ends.
fn side_by_side(
    entries: &[Labelled],
    work: impl Fn(&Labelled) -> Result<Rerun> + Sync,
) -> Result<Vec<Rerun>> {
    let next = AtomicUsize::new(0);
    let work_on = || {
        let mut done = Vec::new();
        loop {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let Some(entry) = entries.get(place) else { return done };
            let result = work(entry);
            if result.is_err() {
                next.store(entries.len(), Ordering::Relaxed);
            }
            done.push((place, result));
        }
    };
    let mut done: Vec<_> = thread::scope(|scope| {
        let count = entries.len().min(2 * Slots::of_machine().cores());
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work_on)).collect();
        let ended = workers.into_iter().map(|worker| worker.join());
        ended
            .flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    done.sort_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result).collect()
}

fn fetch_base(site: &Client, judge_folder: &JudgeFolder, tell: Tell) -> Result<()> {
    let git = Git::init_bare(&judge_folder.path(REPOSITORY))?;
    let base = judge_folder.job.base.to_string();
    if git.commit("refs/base")?.is_none() {
        let project = &judge_folder.round().project;
        tell(Progress::FetchingBase);
        let remote = Remote { url: &site.repo_url(project), key: site.key() };
        git.fetch(remote, "+refs/heads/*:refs/heads/*")?;
        git.call(["update-ref", "refs/base", &base]).run()?;
    }
    Ok(())
}

fn fetch(site: &Client, judge_folder: &JudgeFolder, entry: &Labelled) -> Result<ObjectId> {
    let blind = site.blind_entry(judge_folder.round(), &entry.label)?;
    let wrong = || JudgeError::WrongEntry(entry.label.clone());
    let scratch = Scratch::within(&judge_folder.path(REPOSITORY))?;
    let bundle = scratch.write("bundle", STANDARD.decode(&blind.bundle).map_err(|_| wrong())?)?;
    let git = judge_folder.git();
    let commit = git.unbundle(&bundle, &format!("refs/fetched/{}", entry.label))?;
    if git.tree_of(commit)? != entry.tree {
        return Err(wrong());
    }
    judge_folder.write(&format!("diffs/{}.diff", entry.label), &blind.diff)?;
    git.call(["update-ref", &JudgeFolder::reference(entry), &commit.to_string()]).run()?;
    Ok(commit)
}

fn rerun(
    gate: &Gate,
    judge_folder: &JudgeFolder,
    entry: &Labelled,
    commit: ObjectId,
    tell: Tell,
) -> Result<Transcript> {
    let label = &entry.label;
    let run = gate.run(&judge_folder.git(), &judge_folder.target(commit), &mut |step| {
        tell(Progress::Gate { label, step })
    });
    let run = run.map_err(JudgeError::Rerun)?;
    if run.transcript.harness_digest != judge_folder.job.harness_digest {
        return Err(JudgeError::WrongChecks);
    }
    if run.transcript.result == GateResult::Fail {
        judge_folder.write(&JudgeFolder::log_name(entry), run.failure_log())?;
    }
    judge_folder.write(&format!("reruns/{}.json", entry.label), run.transcript.text())?;
    Ok(run.transcript)
}
