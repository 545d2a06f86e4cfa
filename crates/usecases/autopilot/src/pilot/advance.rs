//! A job from its claim to its ending: the steps that the site is told, and the worker's process.

use std::fs::File;
use std::thread;
use std::time::Instant;

use hotpod_wire::runs::{Asked, RunStatus, StepBody};

use super::{Pilot, RETRY};
use crate::Result;
use crate::journal::{Assignment, ENDING, Ending, STOP, Stage, lock_file};
use crate::now;
use crate::worker::ORDERS;
use hotpod_home::Home;

impl Pilot<'_> {
    /// Tells the site of a job's next step. Returns false if the site has the run at another step,
    /// or with another computer.
    fn step(&self, job: &Assignment, status: RunStatus, ending: Option<&Ending>) -> Result<bool> {
        let Some(id) = job.request else { return Ok(true) };
        let exit_code = ending.and_then(|ending| ending.exit_code);
        let note = ending.map(|ending| ending.note.clone());
        let body = StepBody {
            status: status.as_str().into(),
            exit_code,
            note,
            by: Some(self.journal.name.clone()),
        };
        match self.autopilot.site.step_run(id, &body) {
            Err(error) if matches!(error.status(), Some(404 | 409)) => Ok(false),
            answer => Ok(answer.map(|_| true)?),
        }
    }

    /// Moves a job on as far as it goes now. False once it is closed.
    pub(super) fn advance(&mut self, mut job: Assignment, asked: &Asked) -> Result<bool> {
        let folder = Home::at(job.folder(&self.dir));
        if job.stage == Stage::Claiming {
            // After a restart the first step may be behind us, so the second decides.
            self.step(&job, RunStatus::Taken, None)?;
            if !self.step(&job, RunStatus::Running, None)? {
                self.tickets
                    .map(|tickets| {
                        tickets.abandon(
                            &job,
                            "the site gave it to another computer, or its deadline passed",
                        )
                    })
                    .transpose()?;
                return self.set(&Assignment { stage: Stage::Closed, ..job }).map(|()| false);
            }
            job.stage = Stage::Working;
            job.started_at = Some(now());
            let options =
                self.tickets.map(|tickets| tickets.start(&job, &self.options)).transpose()?;
            folder.write(ORDERS, &(&job, options.as_ref().unwrap_or(&self.options)))?;
            self.set(&job)?;
            self.autopilot.program.note(&format!("Started {}.", job.name));
            self.report()?;
        }
        if job.request.is_some_and(|id| asked.cancel.contains(&id)) {
            folder.write(STOP, &())?;
        }
        let Some(ending) = folder.read::<Ending>(ENDING)? else {
            return self.keep_working(&job).map(|()| true);
        };
        let ending = match self.tickets {
            Some(tickets) => tickets.settle(&job, ending, &self.autopilot.site)?,
            None => ending,
        };
        self.unavailable.extend(job.choice.model.clone().filter(|_| ending.refused_model));
        self.step(&job, ending.status, Some(&ending))?;
        self.autopilot.program.note(&format!("{} is {}: {}", job.name, ending.status, ending.note));
        self.set(&Assignment { stage: Stage::Closed, ..job }).map(|()| false)
    }

    /// Starts the job's worker unless one is alive, and has a thread wake us when it ends.
    fn keep_working(&mut self, job: &Assignment) -> Result {
        let folder = job.folder(&self.dir);
        let lock = lock_file(&folder)?;
        let is_free = lock.try_lock().is_ok();
        let since = self
            .watched
            .as_ref()
            .filter(|(name, _)| *name == job.name)
            .map(|(_, since)| since.elapsed());
        if since
            .is_some_and(|since| !is_free || since < self.options.every.to_duration().min(RETRY))
        {
            return Ok(());
        }
        let mut worker = None;
        if is_free {
            let log = File::options().create(true).append(true).open(folder.join("log"))?;
            let mut command = self.autopilot.program.worker(&folder);
            // As its input, the lock passes to the worker with no moment at which it is free.
            worker = Some(command.stdin(lock).stdout(log.try_clone()?).stderr(log).spawn()?);
        }
        let lock = lock_file(&folder)?;
        let waker = self.waker.clone();
        thread::spawn(move || {
            drop(worker.map_or_else(|| lock.lock_shared(), |mut worker| worker.wait().map(drop)));
            drop(lock);
            waker.send(vec![])
        });
        self.watched = Some((job.name.clone(), Instant::now()));
        Ok(())
    }
}
