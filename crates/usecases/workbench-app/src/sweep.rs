//! The supervisor: heartbeats, the sweep, and recovery after a crash.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use hotpod_workbench::answers::Acted;
use hotpod_workbench::answers::host::Sweep;
use hotpod_workbench::{Admission, By, Done, Run, Step};

use crate::repository::Worktree;
use crate::{Failure, Result, VERSION, Workbench, Workspace, now, report};

const BEAT_EVERY: Duration = Duration::from_secs(10);

/// A run that has ended in the meantime needs nothing more.
pub(crate) fn unless_ended(changed: Result<()>) -> Result<()> {
    changed.or_else(
        |failure| if matches!(failure, Failure::Refused(_)) { Ok(()) } else { Err(failure) },
    )
}

impl Workbench {
    pub(crate) fn supervise(&self) {
        let mut beaten = Instant::now();
        let mut swept = Instant::now();
        while !self.is_halting() {
            std::thread::sleep(Duration::from_millis(250));
            // Listing a new project starts its loop.
            drop(self.listed());
            if beaten.elapsed() >= BEAT_EVERY {
                beaten = Instant::now();
                let controls: Vec<_> = self
                    .known()
                    .iter()
                    .flat_map(|project| project.controls.lock().clone())
                    .collect();
                for (workspace, run) in
                    controls.iter().filter_map(|(_, control)| control.run.as_ref())
                {
                    let beat = workspace.change_run(*run, |active_run| {
                        active_run.run.heartbeat_ms = active_run.log.now;
                        Ok(())
                    });
                    report("a heartbeat failed", unless_ended(beat));
                }
                for workspace in self
                    .known()
                    .iter()
                    .filter(|project| project.is_busy())
                    .filter_map(|project| project.workspace().ok())
                {
                    report("a scout's heartbeat failed", workspace.beat_scouts());
                }
            }
            let every = self.config().map_or(60, |config| config.supervisor.sweep_sec);
            if swept.elapsed().as_secs() >= every.into() {
                swept = Instant::now();
                report("the sweep failed", self.sweep());
            }
        }
    }

    /// One project's failure is that project's outcome.
    pub(crate) fn sweep(&self) -> Result<Sweep> {
        let _turn = self.turn.lock();
        let listed = self.listed()?;
        let mut sweep = Sweep {
            started: Some(now()),
            revision: Some(VERSION.into()),
            pid: Some(std::process::id()),
            ..Sweep::default()
        };
        *self.last_sweep.lock() = sweep.clone();
        let outcome = |workspace: Result<Workspace>| workspace?.sweep().map(String::from);
        let outcomes: BTreeMap<_, _> = listed
            .into_iter()
            .map(|(entry, project)| (entry.name, outcome(project.workspace())))
            .collect();
        sweep.ended = Some(now());
        sweep.exit = Some(outcomes.values().any(Result::is_err).into());
        let words = outcomes
            .into_iter()
            .map(|(name, outcome)| (name, outcome.unwrap_or_else(|why| format!("error: {why}"))));
        sweep.projects = Some(words.collect());
        *self.last_sweep.lock() = sweep.clone();
        Ok(sweep)
    }

    pub fn run_sweep(&self, by: &By, note: Option<&str>) -> Result<Acted> {
        let acted = self.log_action("run-sweep", by, note, "")?;
        let outcomes = self
            .sweep()?
            .projects
            .into_iter()
            .flatten()
            .map(|(name, outcome)| format!("; {name}: {outcome}"));
        Ok(Acted { detail: format!("swept{}", outcomes.collect::<String>()), ..acted })
    }
}

impl Workspace {
    fn is_worked_on(&self, run: &Run) -> bool {
        self.project.controls.lock().contains_key(&run.ticket)
    }

    fn sweep(&self) -> Result<&'static str> {
        let is_disabled = self.admission()?.0 == Admission::Disabled;
        for run in self.read(|tx| Ok(tx.live_runs()?))?.iter().filter(|_| !is_disabled) {
            let config = self.config.clone();
            unless_ended(match run.step {
                Step::Land if !self.is_worked_on(run) && !self.project.is_site() => {
                    self.recover_run(run)
                }
                _ => self.change_run(run.id, move |active_run| {
                    active_run.sweep(&config);
                    Ok(())
                }),
            })?;
            self.nudge(run.ticket);
        }
        report("old test results could not be removed", self.prune_test_results());
        self.project.errands.is_remote_due.store(true, Ordering::SeqCst);
        self.project.wake();
        *self.project.swept_ms.lock() = Some(now());
        Ok(if is_disabled { "skipped: disabled" } else { "ok" })
    }

    /// Children need no killing: each sandbox ends with the process that started it. Runs from the
    /// site are their pilot's to recover, since only the site knows how far they came.
    pub(crate) fn recover(&self) -> Result<()> {
        self.fail_lost_scouts()?;
        let live = self.read(|tx| Ok(tx.live_runs()?))?;
        let mut left = live.iter().filter(|run| !self.project.is_site() && !self.is_worked_on(run));
        left.try_for_each(|run| unless_ended(self.recover_run(run)))
    }

    fn recover_run(&self, run: &Run) -> Result<()> {
        let worktree = Worktree::of(self, run);
        let has_landed =
            report("a merge could not be looked for", worktree.close_if_landed(run)) == Some(true);
        if !has_landed {
            report("a worktree could not be recovered", worktree.tidy());
        }
        self.change_run(run.id, move |active_run| {
            if has_landed {
                active_run.finish(Done::Landed)
            } else {
                active_run.recover(true)
            }
            Ok(())
        })
    }
}
