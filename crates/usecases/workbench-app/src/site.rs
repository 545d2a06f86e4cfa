//! Runs from the site, as tickets of the built-in project. The autopilot's pilot talks to the site
//! and starts the worker; this side admits each run, shows it, and merges its receipt.

use std::sync::Arc;

use hotpod_git::Git;
use hotpod_workbench::config::{SITE, SITE_PREFIX};
use hotpod_workbench::spec::Spec;
use hotpod_workbench::{By, Column, Done, Draft, FailureKind, Outcome, Run, Step, Ticket};
use hotpod_workbench_store::Store;
use serde_json::Value;

use crate::project::STORE;
use crate::repository::{Landing, Worktree};
use crate::workspace::{change, named};
use crate::{Failure, Result, Workbench, Workspace};

pub struct SiteTickets(Arc<Workbench>);

/// Where a request's ticket stands.
#[derive(Debug, Clone, PartialEq)]
pub enum Standing {
    Waiting,
    Live,
    /// A person has asked to abort it.
    Stopping,
    Merged,
    Failed(String),
    Cancelled(String),
}

/// `name` is the request's id, or the name of a job that the inbox told of.
fn key(name: &str) -> String {
    format!("{SITE_PREFIX}-{}", name.to_uppercase())
}

/// With no pilot, a live run gets no more heartbeats, and the sweep ends it.
impl Drop for SiteTickets {
    fn drop(&mut self) {
        drop(self.0.project(SITE).map(|project| project.controls.lock().clear()));
    }
}

impl SiteTickets {
    /// Makes the project and its journal on first use.
    pub fn open(workbench: Arc<Workbench>) -> Result<Self> {
        let dir = workbench.home().project_dir(SITE);
        hotpod_durable::create_dir(&dir)?;
        let journal = Git::init_bare(&dir.join("journal"))?
            .with_author("Hotpod workbench", "workbench@localhost");
        if journal.head()?.is_none() {
            let empty = journal.call(["mktree"]).id()?;
            journal
                .call([
                    "update-ref",
                    "refs/heads/main",
                    &journal.commit_tree(empty, None, "Start the journal")?.to_string(),
                ])
                .run()?;
        }
        Store::open(&dir.join(STORE))?;
        Ok(Self(workbench))
    }

    pub fn workbench(&self) -> &Workbench {
        &self.0
    }

    /// Calls `wake` after each change that the pilot may have to act on, until it answers false.
    pub fn watch(&self, wake: impl Fn() -> bool + Send + 'static) -> Result<()> {
        let project = self.0.project(SITE)?;
        std::thread::Builder::new().spawn(move || {
            while wake() {
                project.sleep(std::time::Duration::from_secs(3600));
            }
        })?;
        Ok(())
    }

    fn workspace(&self) -> Result<Workspace> {
        self.0.workspace(SITE)
    }

    fn find(&self, name: &str) -> Result<Option<(Ticket, Option<Run>)>> {
        self.workspace()?.read(|tx| {
            let Some(ticket) = tx.ticket_named(&key(name))? else { return Ok(None) };
            let run = tx.last_run(&ticket)?;
            Ok(Some((ticket, run)))
        })
    }

    fn live(&self, name: &str) -> Result<Option<Run>> {
        Ok(self.find(name)?.and_then(|(_, run)| run).filter(Run::is_live))
    }

    /// Files a request once. `details` are shown as data: nothing reads this body as a ticket's.
    pub fn file(&self, name: &str, title: &str, details: &Value) -> Result<()> {
        if self.find(name)?.is_some() {
            return Ok(());
        }
        let body = format!(
            "# {title}\n\n## Summary\n\nA run from the site.\n\n```json\n{details:#}\n```\n"
        );
        let key = key(name);
        let draft = Draft {
            body,
            spec: Spec { title: title.into(), ..Spec::default() },
            ..Draft::default()
        };
        let filed = self.workspace()?.write(move |tx, config| {
            crate::board::file(tx, config, draft, Column::Ready, SITE, |ticket| {
                (ticket.key, ticket.from_site) = (key, true)
            })
        });
        filed.map(drop)
    }

    /// The names of the open tickets, in lower case.
    pub fn open_names(&self) -> Result<Vec<String>> {
        let open = self.workspace()?.read(|tx| Ok(tx.open_tickets()?))?;
        Ok(open
            .iter()
            .filter_map(|ticket| Some(ticket.key.split_once('-')?.1.to_lowercase()))
            .collect())
    }

    /// Lets go of a run that has ended.
    pub fn standing(&self, name: &str) -> Result<Option<Standing>> {
        let Some((ticket, run)) = self.find(name)? else { return Ok(None) };
        if ticket.active_run.is_none() {
            self.workspace()?.give_up_control(ticket.id);
        }
        let why = ticket.question.unwrap_or_default();
        Ok(Some(match run.map(|run| (run.outcome, run.stop)) {
            None if !ticket.status.is_closed() => Standing::Waiting,
            Some((None, None)) => Standing::Live,
            Some((None, Some(_))) => Standing::Stopping,
            Some((Some(Outcome::Merged), _)) => Standing::Merged,
            Some((Some(Outcome::Failed), _)) => Standing::Failed(why),
            _ => Standing::Cancelled(why),
        }))
    }

    /// Whether a request may be taken now.
    pub fn admits(&self) -> Result<bool> {
        Ok(!self.0.is_draining()
            && self.workspace()?.admission()?.0 == hotpod_workbench::Admission::Enabled)
    }

    /// False if the ticket has closed, or the project is held. Claiming twice changes nothing.
    pub fn claim(&self, name: &str, implementer: Option<String>) -> Result<bool> {
        let (workspace, Some((ticket, _))) = (self.workspace()?, self.find(name)?) else {
            return Ok(false);
        };
        let run = match ticket.active_run.map_or_else(|| workspace.claim(&ticket, implementer), Ok)
        {
            Err(Failure::Refused(_)) => return Ok(false),
            run => run?,
        };
        workspace.take_control(ticket.id, run);
        Ok(true)
    }

    fn change(
        &self,
        name: &str,
        act: impl FnOnce(&mut hotpod_workbench::ActiveRun) + Send + 'static,
    ) -> Result<()> {
        let Some(run) = self.live(name)? else { return Ok(()) };
        self.workspace()?.change_run(run.id, |active_run| {
            act(active_run);
            Ok(())
        })
    }

    pub fn enter(&self, name: &str, step: Step) -> Result<()> {
        if self.live(name)?.is_none_or(|run| [step, Step::Land].contains(&run.step)) {
            return Ok(());
        }
        self.change(name, move |active_run| active_run.step_on_site(step, None))
    }

    pub fn fail(&self, name: &str, kind: FailureKind, why: &str) -> Result<()> {
        let why = why.to_owned();
        self.change(name, move |active_run| active_run.fail(kind, why))
    }

    /// Closes the ticket, and ends its run if it has one.
    pub fn abandon(&self, name: &str, why: &str) -> Result<()> {
        if self
            .find(name)?
            .is_none_or(|(ticket, _)| ticket.status.is_closed() && ticket.active_run.is_none())
        {
            return Ok(());
        }
        let key = key(name);
        let why = why.to_owned();
        self.workspace()?.write(move |tx, config| {
            let ticket = named(tx, &key)?;
            change(tx, config, ticket, |_, case| {
                if case.run.as_ref().is_none_or(|run| run.stop.is_none()) {
                    case.cancel(&why, &By::supervisor())?;
                }
                case.active_run()
                    .into_iter()
                    .for_each(|mut active_run| active_run.finish(Done::Interrupted));
                Ok(())
            })
        })
    }

    /// Commits the receipt, and merges it into the journal. After a crash it finishes that merge.
    pub fn merge(&self, name: &str, receipt: &Value) -> Result<()> {
        let (workspace, Some(run)) = (self.workspace()?, self.live(name)?) else { return Ok(()) };
        let journal = &workspace.repository;
        let worktree = Worktree::of(&workspace, &run);
        if !worktree.close_if_landed(&run)? {
            let main = worktree.main()?;
            let scratch = tempfile::tempdir()?;
            let staging = journal.clone().with_env("GIT_INDEX_FILE", scratch.path().join("index"));
            let blob = journal
                .call(["hash-object", "-w", "--stdin"])
                .stdin(format!("{receipt:#}\n").as_bytes())
                .id()?;
            staging.call(["read-tree", &main.to_string()]).run()?;
            staging
                .call([
                    "update-index",
                    "--add",
                    "--cacheinfo",
                    &format!("100644,{blob},receipts/{}.json", run.key),
                ])
                .run()?;
            let commit = journal.commit_tree(
                staging.call(["write-tree"]).id()?,
                Some(main),
                &format!("Receipt for {}", run.key),
            )?;
            let merge = worktree.merge_commit(
                main,
                commit,
                &format!("Merge {}: {}", run.key, run.spec.title),
            )?;
            self.change(name, move |active_run| active_run.step_on_site(Step::Land, Some(merge)))?;
            if !matches!(worktree.land(main, merge)?, Landing::Landed) {
                return Err(Failure::Broken("the journal's main could not be moved".into()));
            }
        }
        self.change(name, |active_run| active_run.finish(Done::Landed))
    }
}
