//! Runs a ticket's verify commands, and finds what the change does to the tests that they run.
//!
//! A ticket may change tests, so what is found is shown to reviewer and person, and fails nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hotpod_agents::End;
use hotpod_durable::if_present;
use hotpod_primitives::{Digest, ObjectId};
use hotpod_sandbox::{Mount, Scratch};
use hotpod_verdicts::{Results, plain_text, recording};
use hotpod_workbench::test_table::{TestTable, TestTables, compare};
use hotpod_workbench::{Done, Step, test_notes};
use serde::Serialize;

use super::Worker;
use crate::repository::Checkout;
use crate::{Result, Workspace};

/// The project's folder of what commands showed on commits, so that they run once on each.
const RESULTS: &str = "test-results";
const MOST_SAVED_RESULTS: usize = 200;
const REPORTS: &str = "/reports";
const LARGEST_REPORT_BYTES: u64 = 256 << 20;

/// One run of a verify command.
struct Verified {
    end: End,
    /// The last of its output.
    log: String,
    results: Results,
}

fn save(file: &Path, value: &impl Serialize) -> Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(hotpod_durable::write(file, serde_json::json!(value).to_string().as_bytes())?)
}

impl Workspace {
    /// Removes all but the newest saved results. One that is needed again is made again.
    pub(crate) fn prune_test_results(&self) -> Result<()> {
        let folder = if_present(fs::read_dir(self.project.dir.join(RESULTS)))?;
        let dated =
            |file: fs::DirEntry| Some((file.metadata().ok()?.modified().ok()?, file.path()));
        let mut files: Vec<_> = folder.into_iter().flatten().flatten().filter_map(dated).collect();
        files.sort();
        for (_, path) in files.iter().rev().skip(MOST_SAVED_RESULTS) {
            if_present(fs::remove_file(path))?;
        }
        Ok(())
    }
}

impl Worker<'_> {
    pub(super) fn verify(&self) -> Result<Done> {
        let run = &self.orders.run;
        let head = self.candidate()?;
        let mut precheck = None;
        if run.precheck.is_none() && run.step == Step::Verify {
            precheck = Some(self.worktree.precheck(head, &run.spec.criteria)?);
        }
        let failed = |why: String| Done::Verified {
            failure: Some(why),
            precheck: precheck.clone(),
            test_notes: Vec::new(),
            is_doubtful: false,
        };
        if run.step == Step::Verify
            && let Some(why) = self.worktree.half_done(head)?
        {
            return Ok(failed(format!("verify failed: {why}")));
        }
        // What earlier checks wrote is no part of the candidate.
        self.worktree.tidy()?;
        self.worktree.begin_checks()?;
        let checkout = Checkout::over(self.worktree, head)?;
        let main = self.worktree.fork_point(head)?;
        let secrets = self.workspace.secrets();
        let mut ran = Vec::new();
        let mut failure = None;
        for line in &run.spec.commands {
            let Verified { end, log, results } = self.recorded(line, &checkout)?;
            ran.push((line, results));
            match end {
                End::Exited(0) => {}
                End::Stopped => return Ok(Done::Interrupted),
                _ => {
                    failure =
                        Some(format!("verify failed: {}\n{end}\n{log}", secrets.redact(line)));
                    break;
                }
            }
        }

        let mut notes = Vec::new();
        let mut tables = Vec::new();
        for (line, results) in &ran {
            let mut on_main = None;
            if results.is_per_test && failure.is_some() {
                // The implementer is waiting for the failure, so nothing more is run.
                on_main = self.saved_results(main, line)?;
            } else if results.is_per_test {
                // Once this change is merged, these are main's results.
                self.keep(head, line, results)?;
                let Some(found) = self.results_on(main, line)? else {
                    return Ok(Done::Interrupted);
                };
                notes.extend(test_notes::of_results(
                    line,
                    &run.main_branch,
                    compare(&found, results),
                ));
                on_main = Some(found);
            }
            let mut table = TestTable::of(secrets.redact(line), on_main.as_ref(), results);
            table.rows.iter_mut().for_each(|row| row.name = secrets.redact(&row.name));
            tables.push(table);
        }
        let tables = TestTables { commit: head.to_string(), commands: tables };
        save(&self.workspace.tests_file(run.ticket), &tables)?;
        if let Some(why) = failure {
            return Ok(failed(why.trim().into()));
        }

        let changed = self.worktree.protected_changes(main, head, &run.spec.commands.join("\n"))?;
        notes.extend(test_notes::of_files(&changed));
        let doubts = [
            test_notes::of_forced(&self.worktree.forced_files(head)?),
            test_notes::of_markers(&self.worktree.quoted_markers(head)?),
        ];
        let is_doubtful = doubts.iter().any(Option::is_some);
        notes.extend(doubts.into_iter().flatten());
        notes.extend(test_notes::of_ignored(&self.worktree.ignored_sources(head)?));
        let test_notes = notes.iter().map(|note| secrets.redact(note)).collect();
        Ok(Done::Verified { failure: None, precheck, test_notes, is_doubtful })
    }

    fn recorded(&self, line: &str, checkout: &Checkout) -> Result<Verified> {
        let scratch = Scratch::new()?;
        for (name, content) in recording::FILES {
            let file = scratch.write(&format!("support/{name}"), content)?;
            fs::set_permissions(file, fs::Permissions::from_mode(0o755))?;
        }
        let reports = scratch.path("reports");
        fs::create_dir(&reports)?;
        let mut mounts = checkout.mounts.clone();
        mounts.push(Mount::read_only(scratch.path("support"), recording::SUPPORT));
        mounts.push(Mount::writable(&reports, REPORTS));
        let time = Duration::from_secs(self.workspace.config.r#loop.verify_timeout_sec.into());
        let brief = self.brief("verify", &checkout.dir, mounts, time);
        let script = recording::script(line, recording::SUPPORT, REPORTS);
        let (end, log) = self.workspace.shell(&script, brief, self.control)?;

        let mut files = Vec::new();
        for file in fs::read_dir(&reports)? {
            let file = file?;
            // The command wrote the folder, so a name may be a link or a pipe.
            let found = file.metadata()?;
            if found.is_file() && found.len() < LARGEST_REPORT_BYTES {
                files.push((
                    file.file_name().to_string_lossy().into_owned(),
                    fs::read(file.path())?,
                ));
            }
        }
        let code = if let End::Exited(code) = end { Some(code) } else { None };
        let results = recording::results(line, code, &files);
        Ok(Verified { end, log: self.workspace.secrets().redact(&plain_text(&log)), results })
    }

    fn saved_results(&self, commit: ObjectId, line: &str) -> Result<Option<Results>> {
        let saved = fs::read(self.kept_at(commit, line)?).unwrap_or_default();
        Ok(serde_json::from_slice(&saved).ok())
    }

    /// What a command shows on a commit of main. `None` if the step was interrupted.
    fn results_on(&self, commit: ObjectId, line: &str) -> Result<Option<Results>> {
        if let Some(results) = self.saved_results(commit, line)? {
            return Ok(Some(results));
        }
        let checkout = Checkout::throwaway(self.worktree, commit)?;
        let settings = &self.workspace.config.worktree;
        let time = Duration::from_secs(settings.setup_timeout_sec.into());
        let mut is_set_up = true;
        for setup in &settings.setup {
            let brief = self.brief("setup", &checkout.dir, checkout.mounts.clone(), time);
            is_set_up &= self.workspace.shell(setup, brief, self.control)?.0 == End::Exited(0);
        }
        let Verified { end, results, .. } = self.recorded(line, &checkout)?;
        if is_set_up && results.is_per_test && results.code.is_some() {
            self.keep(commit, line, &results)?;
        }
        Ok(Some(results).filter(|_| end != End::Stopped))
    }

    fn keep(&self, commit: ObjectId, line: &str, results: &Results) -> Result<()> {
        save(&self.kept_at(commit, line)?, results)
    }

    /// Results are kept by the commit's tree, which a merge commit shares with what was verified.
    fn kept_at(&self, commit: ObjectId, line: &str) -> Result<PathBuf> {
        let tree = self.workspace.repository.tree_of(commit)?;
        let key = serde_json::json!([tree, line, self.workspace.config.worktree.setup]).to_string();
        let name = format!("{}.json", Digest::of_parts([key]));
        Ok(self.workspace.project.dir.join(RESULTS).join(name))
    }
}
