//! Fetches each entry, re-runs its checks, and lays out the sheet to fill in.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hotpod_client::Client;
use hotpod_gate::Gate;
use hotpod_git::{Git, GitError, Kind, Remote};
use hotpod_judging::sheet;
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Scratch;
use hotpod_wire::judge::Labelled;
use hotpod_wire::transcript::{GateResult, TestSummary, Transcript};
use serde::Serialize;

use crate::desk::{Desk, REPOSITORY, SCORES};
use crate::{Judge, JudgeError, Progress, Result, Tell};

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
    pub fn rerun_all(&self, desk: &Desk, gate: &Gate, tell: Tell) -> Result<Vec<Rerun>> {
        fetch_base(&self.site, desk, tell)?;
        let mut reruns = Vec::new();
        for entry in &desk.job.entries {
            let commit = match desk.commit(entry)? {
                Some(commit) => commit,
                None => fetch(&self.site, desk, entry)?,
            };
            lay_out(desk, entry, commit)?;
            let transcript = match desk.rerun(entry)? {
                Some(done) => done,
                None => rerun(gate, desk, entry, commit, tell)?,
            };
            let dir = desk.path("entries").join(&entry.label).display().to_string();
            let rerun = Rerun { label: entry.label.clone(), dir, summary: transcript.summary() };
            tell(Progress::Done(&rerun));
            reruns.push(rerun);
        }
        if !desk.path(SCORES).exists() {
            desk.write(SCORES, sheet::blank(&passed(&reruns), desk.job.criteria.len()))?;
        }
        Ok(reruns)
    }
}

fn fetch_base(site: &Client, desk: &Desk, tell: Tell) -> Result<()> {
    let git = Git::init_bare(&desk.path(REPOSITORY))?;
    let base = desk.job.base.to_string();
    if git.commit("refs/base")?.is_none() {
        let project = &desk.round().project;
        tell(Progress::FetchingBase);
        let remote = Remote { url: &site.repo_url(project), key: site.key() };
        git.fetch(remote, "+refs/heads/*:refs/heads/*")?;
        git.call(["update-ref", "refs/base", &base]).run()?;
    }
    Ok(())
}

fn fetch(site: &Client, desk: &Desk, entry: &Labelled) -> Result<ObjectId> {
    let blind = site.blind_entry(desk.round(), &entry.label)?;
    let wrong = || JudgeError::WrongEntry(entry.label.clone());
    let scratch = Scratch::new()?;
    let bundle = scratch.write("bundle", STANDARD.decode(&blind.bundle).map_err(|_| wrong())?)?;
    let git = desk.git();
    let commit = git.unbundle(&bundle, &format!("refs/fetched/{}", entry.label))?;
    if git.tree_of(commit)? != entry.tree {
        return Err(wrong());
    }
    desk.write(&format!("diffs/{}.diff", entry.label), &blind.diff)?;
    git.call(["update-ref", &Desk::reference(entry), &commit.to_string()]).run()?;
    Ok(commit)
}

/// Writes the entry's files for reading. A link becomes a file that holds its target: followed, it
/// could lead a judge to quote its own person's files.
fn lay_out(desk: &Desk, entry: &Labelled, commit: ObjectId) -> Result<()> {
    let entries = desk.path("entries");
    if entries.join(&entry.label).exists() {
        return Ok(());
    }
    fs::create_dir_all(&entries)?;
    let (git, scratch) = (desk.git(), Scratch::within(&desk.path(REPOSITORY))?);
    let written = git.entries(commit, "").and_then(|mut files| {
        files
            .iter_mut()
            .filter(|file| file.kind == Kind::Symlink)
            .for_each(|link| link.kind = Kind::File);
        files.iter_mut().for_each(|file| file.path = hotpod_agents::inert(&file.path));
        git.write_entries(
            &files,
            &scratch.path("files"),
            desk.job.runner.memory_bytes().unwrap_or_default(),
        )
    });
    match written {
        Ok(()) => Ok(fs::rename(scratch.path("files"), entries.join(&entry.label))?),
        // Its re-run fails for the same reason, and says so.
        Err(GitError::TooLarge(_) | GitError::UnsafePath(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

fn rerun(
    gate: &Gate,
    desk: &Desk,
    entry: &Labelled,
    commit: ObjectId,
    tell: Tell,
) -> Result<Transcript> {
    let label = &entry.label;
    let run = gate
        .run(&desk.git(), &desk.target(commit), &mut |step| tell(Progress::Gate { label, step }));
    let run = run.map_err(JudgeError::Rerun)?;
    if run.transcript.harness_digest != desk.job.harness_digest {
        return Err(JudgeError::WrongChecks);
    }
    if run.transcript.result == GateResult::Fail {
        desk.write(&Desk::log_name(entry), run.failure_log())?;
    }
    desk.write(&format!("reruns/{}.json", entry.label), run.transcript.text())?;
    Ok(run.transcript)
}
