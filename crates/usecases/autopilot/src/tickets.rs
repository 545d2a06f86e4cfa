//! The pilot's jobs as `SITE-` tickets. The workbench admits each, can stop it, and has the last
//! word on how it ended; the pilot's journal then repeats that to the site until it is heard.

use std::path::Path;

use hotpod_client::Client;
use hotpod_home::Home;
use hotpod_primitives::Span;
use hotpod_primitives::words::one_line;
use hotpod_wire::actions::Action;
use hotpod_wire::runs::{Asked, RunKind, RunStatus};
use hotpod_workbench::{FailureKind, Step};
use hotpod_workbench_app::site::{SiteTickets, Standing};
use serde_json::json;

use crate::journal::{Assignment, ENDING, Ending, Journal, STOP, Stage, lock_file};
use crate::{Options, Result, now};

/// The workbench's tickets for the site's runs.
pub struct Tickets(pub SiteTickets);

fn name(job: &Assignment) -> String {
    job.request.map_or_else(|| job.name.to_lowercase(), |id| id.to_string())
}

/// Stops a job's worker for good, and waits for it to go. Only the site knows how far it came.
pub fn interrupt(job: &Assignment, dir: &Path) -> Result {
    let folder = Home::at(job.folder(dir));
    if job.stage != Stage::Working || folder.read::<Ending>(ENDING)?.is_some() {
        return Ok(());
    }
    folder.write(STOP, &())?;
    lock_file(&job.folder(dir))?.lock()?;
    match folder.read::<Ending>(ENDING)? {
        Some(ending) if ending.status != RunStatus::Cancelled => Ok(()),
        _ => Ok(folder.write(ENDING, &Ending::interrupted())?),
    }
}

/// Whether the site has the job's entry or ranking. `None` for a launch, which leaves neither.
fn is_on_site(job: &Assignment, site: &Client) -> Result<Option<bool>> {
    let Some(round) = &job.round else { return Ok(None) };
    let shown = match job.kind {
        RunKind::Judge => site.actions().map(|owed| {
            !owed
                .items
                .iter()
                .any(|item| item.action == Action::Judge && item.round.as_ref() == Some(round))
        }),
        _ => site.round(round).map(|view| view.yours.your_entry.is_some()),
    };
    Ok(Some(
        shown.or_else(|error| if error.status() == Some(404) { Ok(false) } else { Err(error) })?,
    ))
}

impl Tickets {
    fn file(&self, job: &Assignment) -> Result {
        let title = match (job.kind, &job.round) {
            (RunKind::Enter, Some(round)) => format!("Enter {round}"),
            (RunKind::Judge, Some(round)) => format!("Judge {round}"),
            _ => "Prepare a pod".into(),
        };
        let details = json!({ "kind": job.kind, "round": job.round, "deadline": job.deadline, "choice": job.choice, "launch": job.idea });
        Ok(self.0.file(&name(job), &title, &details)?)
    }

    /// Makes a ticket for each run that the site asks for, and abandons those that it no longer
    /// does.
    pub(crate) fn mirror(&self, asked: &Asked, journal: &Journal) -> Result {
        let requested: Vec<_> = asked.requests.iter().cloned().map(Assignment::from).collect();
        requested.iter().try_for_each(|job| self.file(job))?;
        let known = journal.jobs.iter().filter(|job| job.stage != Stage::Closed);
        let wanted: Vec<_> = requested
            .iter()
            .chain(known)
            .filter(|job| job.is_under_way() || job.deadline > now())
            .map(name)
            .collect();
        for gone in self.0.open_names()?.iter().filter(|open| !wanted.contains(open)) {
            self.0.abandon(gone, "the site no longer asks for it")?;
            self.0.standing(gone)?;
        }
        Ok(())
    }

    /// Stops the jobs that the workbench has stopped. It asks nothing of the site, so a run stops
    /// even while the site is down.
    pub(crate) fn pass_on_stops(&self, journal: &Journal, dir: &Path) -> Result {
        for job in journal.jobs.iter().filter(|job| job.is_under_way()) {
            if self.0.workbench().is_halting() {
                interrupt(job, dir)?;
            } else if self
                .0
                .standing(&name(job))?
                .is_some_and(|standing| standing != Standing::Live)
            {
                Home::at(job.folder(dir)).write(STOP, &())?;
            }
        }
        Ok(())
    }

    pub(crate) fn claim(&self, job: &Assignment, options: &Options) -> Result<bool> {
        self.file(job)?;
        let model = job.choice.model.iter().map(|model| format!("--model={model}"));
        let command: Vec<_> = options.command.iter().cloned().chain(model).collect();
        Ok(self.0.claim(&name(job), hotpod_workbench::config::label(&command))?)
    }

    /// Starts a job's ticket, and returns its worker's options.
    pub(crate) fn start(&self, job: &Assignment, options: &Options) -> Result<Options> {
        self.claim(job, options)?;
        self.0.enter(&name(job), Step::Implement)?;
        let most = Span::minutes(self.0.workbench().config()?.site.max_minutes.into());
        Ok(Options { timeout: options.timeout.min(most), ..options.clone() })
    }

    pub(crate) fn abandon(&self, job: &Assignment, why: &str) -> Result {
        self.0.abandon(&name(job), why)?;
        Ok(self.0.standing(&name(job)).map(drop)?)
    }

    fn conclude(&self, job: &Assignment, ending: &Ending, site: &Client) -> Result {
        let name = name(job);
        let was_cut = ending.is_interrupted;
        if ending.status == RunStatus::Cancelled {
            return self.abandon(job, "it was cancelled on the site");
        } else if ending.status != RunStatus::Done && !was_cut {
            return Ok(self.0.fail(&name, FailureKind::Unclassified, &ending.note)?);
        }
        self.0.enter(&name, Step::Verify)?;
        let receipt = json!({ "kind": job.kind, "round": job.round, "startedAt": job.started_at, "endedAt": now(), "exitCode": ending.exit_code });
        // A seat that has lapsed owes no ranking either.
        let is_unknown = was_cut && job.kind == RunKind::Judge && job.deadline <= now();
        Ok(match (is_on_site(job, site)?.filter(|_| !is_unknown), was_cut) {
            (Some(true), _) | (None, false) => self.0.merge(&name, &receipt),
            (_, true) => self.0.fail(&name, FailureKind::Infra, &ending.note),
            (Some(false), false) => {
                self.0.fail(&name, FailureKind::Verify, "The site does not show the work.")
            }
        }?)
    }

    /// Ends the ticket from what the worker left, and gives what the site is to be told.
    pub(crate) fn settle(&self, job: &Assignment, ending: Ending, site: &Client) -> Result<Ending> {
        if matches!(self.0.standing(&name(job))?, Some(Standing::Live | Standing::Stopping)) {
            self.conclude(job, &ending, site)?;
        }
        let (status, note) = match self.0.standing(&name(job))? {
            Some(Standing::Merged) if ending.is_interrupted => {
                (RunStatus::Done, "It was done before the computer stopped.".into())
            }
            Some(Standing::Failed(why)) => (RunStatus::Failed, why),
            Some(Standing::Cancelled(why)) => {
                (RunStatus::Cancelled, format!("It was stopped: {why}"))
            }
            _ => return Ok(ending),
        };
        Ok(Ending { status, note: hotpod_workbench::cut(&one_line(&note), 300), ..ending })
    }
}
