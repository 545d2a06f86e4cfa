//! A judge's part in a bake-off: it reads the eligible entries under labels, and scores them.

use std::fs;
use std::path::Path;

use hotpod_agents::{JudgedEntry, Judging, Place, Role, Seat, inert};
use hotpod_primitives::{Digest, ObjectId};
use hotpod_process::together;
use hotpod_sandbox::Scratch;
use serde_json::json;

use crate::{Bakeoff, BakeoffEntry, Judge, Progress, Record, Result, Run};

impl Bakeoff<'_> {
    /// The judges that have neither scored every eligible entry nor failed to. After a recheck that
    /// leaves one entry eligible, none is worth paying.
    pub fn waiting_judges(&self) -> Vec<&Seat> {
        let record = self.record();
        let complete = record.complete_judges();
        let is_done = |seat: &&Seat| {
            let has_failed = |judge: &Judge| judge.name == seat.name && judge.problem.is_some();
            complete.iter().any(|judge| judge.name == seat.name)
                || record.judges.iter().any(has_failed)
        };
        let fewest = if self.is_recheck { 2 } else { 1 };
        let judges =
            self.options.lineup.judges.iter().filter(|_| record.eligible().len() >= fewest);
        judges.filter(|seat| !is_done(seat)).collect()
    }

    /// Runs the judges. One that fails gives no scores, and the rest decide.
    pub fn run_judges(&self) -> Result<()> {
        together(self.waiting_judges().into_iter().map(|seat| move || self.judge(seat)))?;
        self.machine.require_going()
    }

    fn judge(&self, seat: &Seat) -> Result<()> {
        let role = Role::Judge;
        let name = &seat.name;
        self.watcher.hear(Progress::Step { role, name, step: "scoring" });
        let record = self.record();
        let mut eligible = record.eligible();
        let seed: [u8; 32] = hotpod_random::bytes()?;
        eligible.sort_by_cached_key(|(entry, _)| {
            Digest::of([&seed, entry.name.as_str().as_bytes()].concat())
        });
        let labelled: Vec<_> = ('A'..).map(String::from).zip(eligible).collect();

        let judge_folder = Scratch::within(self.work.dir())?;
        let mut entries = Vec::new();
        for (label, (entry, commit)) in &labelled {
            self.lay_out(&record, entry, *commit, label, &judge_folder)?;
            let diff = self.shelf.repo.readable_patch(record.start, *commit)?;
            entries.push(JudgedEntry {
                label: label.clone(),
                diff: String::from_utf8_lossy(&diff).into(),
            });
        }
        let brief = &record.brief;
        let labels: Vec<_> = labelled.iter().map(|(label, _)| json!({ "label": label })).collect();
        let job = json!({"brief": brief.text, "criteria": brief.criteria, "weights": brief.weights, "entries": labels});
        judge_folder.write("job.json", format!("{job:#}"))?;
        let judging = Judging {
            brief: &brief.text,
            criteria: &brief.criteria,
            weights: &brief.weights,
            entries: &entries,
            readable: &hotpod_home::children(&judge_folder.path("")),
            is_checked: !record.has_no_check,
        };
        let place = if self.options.no_sandbox { Place::Unconfined } else { Place::Folder };
        let judged = self.with_run(&seat.agent(), "", place(self.work.dir()), |run| {
            judging
                .score(&run, &mut |event| self.watcher.hear(Progress::Event { role, name, event }))
        });
        self.machine.require_going()?;

        let mut judge =
            Judge { name: name.clone(), run: None, problem: None, scores: Default::default() };
        match judged {
            Ok(judged) => {
                self.shelf.save_events(record.number, role, name, &judged.ran.events)?;
                judge.run = Some(Run::of(&judged.ran));
                let mut sheet = judged
                    .sheet
                    .map_err(|why| judge.problem = Some(why.to_string()))
                    .unwrap_or_default();
                let scores = labelled.iter().filter_map(|(label, (entry, _))| {
                    Some((entry.name.clone(), sheet.remove(label)?))
                });
                judge.scores = scores.collect();
            }
            Err(error) if error.is_temporary() => return Err(error.into()),
            Err(error) => judge.problem = Some(error.to_string()),
        }
        let result = judge.problem.as_deref().unwrap_or("done");
        self.watcher.hear(Progress::Ended { role, name, result });
        self.update(|record| {
            record.judges.retain(|earlier| earlier.name != *name);
            record.judges.push(judge);
        })
    }

    /// Writes an entry's files and tests for reading. Files that it did not change are hard links.
    fn lay_out(
        &self,
        record: &Record,
        entry: &BakeoffEntry,
        commit: ObjectId,
        label: &str,
        judge_folder: &Scratch,
    ) -> Result<()> {
        let changes = self.shelf.repo.changes(record.start, commit)?;
        let changed = Scratch::within(self.work.dir())?;
        let files = changes.iter().filter_map(|(path, stored)| Some((path.as_path(), (*stored)?)));
        self.shelf.repo.check_out(files, &changed.path(""))?;
        let folder = judge_folder.path(&format!("entries/{label}"));
        fs::create_dir_all(&folder)?;
        self.link_for_reading(&self.checker.snapshot().files(), &folder, |path| {
            !changes.contains_key(path)
        })?;
        self.link_for_reading(&changed.path(""), &folder, |_| true)?;
        if !record.has_no_check {
            let checks =
                if self.options.checking.hidden.is_empty() { entry.checks.as_slice() } else { &[] };
            let tests = json!({"result": "pass", "tests": entry.tests, "checks": checks});
            judge_folder.write(&format!("reruns/{label}.json"), tests.to_string())?;
        }
        Ok(())
    }

    /// Links a folder's wanted files into another, for a judge to read. A link becomes a file that
    /// holds its target: followed, it could lead a judge to quote its own person's files.
    fn link_for_reading(
        &self,
        from: &Path,
        to: &Path,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> std::io::Result<()> {
        let mut made = None;
        for found in walkdir::WalkDir::new(from) {
            let found = found?;
            let path = found.path().strip_prefix(from).map_err(std::io::Error::other)?;
            if found.file_type().is_dir() || !is_wanted(path) {
                continue;
            }
            let file = to.join(inert(path));
            if let Some(folder) = file.parent().filter(|folder| made.as_deref() != Some(*folder)) {
                fs::create_dir_all(folder)?;
                made = Some(folder.to_owned());
            }
            match found.path().read_link() {
                Ok(target) => fs::write(file, target.as_os_str().as_encoded_bytes())?,
                // Only a sandbox keeps a judge from changing a file that others share.
                Err(_) if self.options.no_sandbox => drop(fs::copy(found.path(), file)?),
                Err(_) => fs::hard_link(found.path(), file)?,
            }
        }
        Ok(())
    }
}
