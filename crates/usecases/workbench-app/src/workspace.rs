//! A project at one moment, and the ways in which its use cases read and write.

use std::path::PathBuf;
use std::sync::Arc;

use hotpod_agents::{Client, Secrets};
use hotpod_git::Git;
use hotpod_workbench::answers::{Viewpoint, status};
use hotpod_workbench::config::{Config, HostConfig};
use hotpod_workbench::records::Hold;
use hotpod_workbench::{ActiveRun, Admission, Case, Status, Ticket};
use hotpod_workbench_store::Tx;
use serde_json::json;

use crate::project::Opened;
use crate::{Failure, Project, Result, now};

/// A project with the settings that it has now. Its use cases are this type's methods.
#[derive(Clone)]
pub struct Workspace {
    pub project: Arc<Project>,
    pub host: Arc<HostConfig>,
    pub config: Arc<Config>,
    pub repository: Git,
    pub(crate) opened: Arc<Opened>,
}

/// Changes a ticket's case, and does in the same transaction what follows from its merge.
pub(crate) fn change<T>(
    tx: &mut Tx,
    config: &Config,
    ticket: Ticket,
    act: impl FnOnce(&mut Tx, &mut Case) -> Result<T>,
) -> Result<T> {
    let was_open = !ticket.status.is_closed();
    let id = ticket.id;
    let before = ticket.story_key().map(|_| ticket.clone());
    let mut is_kin = before.is_some();
    let (answer, merged) = tx.change(ticket, now(), |tx, case| {
        let answer = act(tx, case)?;
        is_kin |= case.ticket.story_key().is_some();
        Ok::<_, Failure>((
            answer,
            case.run.clone().filter(|_| was_open && case.ticket.status == Status::Merged),
        ))
    })?;
    merged.map_or(Ok(()), |run| crate::engine::after_merge(tx, config, &run))?;
    if is_kin {
        crate::stories::after_change(tx, before.as_ref(), id)?;
    }
    Ok(answer)
}

pub(crate) fn named(tx: &mut Tx, key: &str) -> Result<Ticket> {
    tx.ticket_named(key)?.ok_or_else(|| Failure::Missing(json!({})))
}

pub(crate) fn ticket_of_run(tx: &mut Tx, run: i64) -> Result<Ticket> {
    let ticket = tx.run(run)?.map(|run| tx.ticket(run.ticket)).transpose()?.flatten();
    ticket.ok_or_else(|| Failure::Refused(format!("there is no run {run}")))
}

impl Workspace {
    pub fn viewpoint(&self) -> Viewpoint<'_> {
        Viewpoint { now: now(), host: &self.config.report.host_label, pulls: &self.project.pulls }
    }

    pub fn path(&self) -> String {
        self.repository.dir().display().to_string()
    }

    /// The folder of the repository's objects, refs and settings.
    pub(crate) fn git_dir(&self) -> Result<PathBuf> {
        let usual = self.repository.dir().join(".git");
        if usual.is_dir() {
            return Ok(usual);
        }
        Ok(self.repository.own_path("objects")?.with_file_name(""))
    }

    /// Runs queries that all see one state of the store.
    pub fn read<T>(&self, query: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.opened.store.read(query)
    }

    /// One transaction. The loop then looks for work.
    pub fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Tx, &Config) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let config = self.config.clone();
        self.opened.store.write(move |tx| job(tx, &config)).inspect(|_| self.project.wake())
    }

    /// Refused unless the run is live.
    pub fn change_run<T: Send + 'static>(
        &self,
        run: i64,
        act: impl FnOnce(&mut ActiveRun) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.write(move |tx, config| {
            let ticket = ticket_of_run(tx, run)?;
            change(tx, config, ticket, |_, case| act(&mut case.live(run)?))
        })
    }

    /// Whether the project starts tickets, and the note of the latest change to that.
    pub fn admission(&self) -> Result<(Admission, Option<String>)> {
        let hold = self.read(|tx| Ok(tx.newest::<Hold>()?))?;
        Ok((status::admission(hold.as_ref()), hold.and_then(|hold| hold.note)))
    }

    /// The credentials that this project's children may come by, and the workbench's own.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        secrets.add("the machine TOKEN", &self.project.shared.token);
        let mut names = Vec::from_iter(Client::key_variables());
        names.extend(["LAUNCHPAD_KEY", "LAUNCHPAD_JUDGE_KEY", "LAUNCHPAD_TOKEN"]);
        for name in names.into_iter().chain(self.config.agents.pass_env.iter().map(String::as_str))
        {
            secrets.add(name, &std::env::var(name).unwrap_or_default());
        }
        let seats = self
            .config
            .seats(&[])
            .into_iter()
            .flat_map(|seat| [seat.primary, seat.fallback.unwrap_or_default()]);
        let written =
            seats.chain([self.config.agents.wrapper.clone(), self.config.worktree.setup.clone()]);
        let scouts = self
            .config
            .scout
            .leads
            .values()
            .chain(self.config.scout.helpers.values())
            .chain(self.config.agents.judges.values());
        written.chain(scouts.cloned()).for_each(|command| secrets.add_command(&command));
        secrets
    }
}
