//! A project at one moment, and the ways in which its use cases read and write.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use hotpod_agents::{Client, Secrets};
use hotpod_git::Git;
use hotpod_workbench::answers::{Frozen, Sight, status};
use hotpod_workbench::config::{Config, HostConfig};
use hotpod_workbench::records::Hold;
use hotpod_workbench::{Admission, Case, Going, Status, Ticket};
use hotpod_workbench_store::Tx;
use serde::Serialize;
use serde_json::json;

use crate::project::Opened;
use crate::watched::stamp;
use crate::{Failure, Project, Result, now};

const LARGEST_SINGLE_BYTES: usize = 32 << 10;

#[derive(Clone)]
pub struct Desk {
    pub project: Arc<Project>,
    pub host: Arc<HostConfig>,
    pub config: Arc<Config>,
    pub repository: Git,
    pub(crate) opened: Arc<Opened>,
    pub(crate) may_wait: bool,
}

/// Changes a ticket's case, and does in the same transaction what follows from its merge.
pub(crate) fn change<T>(
    tx: &mut Tx,
    config: &Config,
    ticket: Ticket,
    act: impl FnOnce(&mut Tx, &mut Case) -> Result<T>,
) -> Result<T> {
    let was_open = !ticket.status.is_closed();
    let (id, before) = (ticket.id, ticket.story_key().map(|_| ticket.clone()));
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

impl Desk {
    /// The same, for a thread that must not block: a read that needs the store fails instead.
    pub fn without_waiting(self) -> Self {
        Self { may_wait: false, ..self }
    }

    pub fn sight(&self) -> Sight<'_> {
        Sight { now: now(), host: &self.config.report.host_label, pulls: &self.project.pulls }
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
        let objects = || self.repository.own_path("objects").unwrap_or_default();
        Ok(self.kept("objects", |_| Ok(objects()))?.with_file_name(""))
    }

    /// Differs once any of these names in that folder has changed.
    pub(crate) fn git_stamp(&self, names: &[&str]) -> Result<String> {
        let dir = self.git_dir()?;
        Ok(format!("{:?}", names.iter().map(|name| stamp(&dir.join(name))).collect::<Vec<_>>()))
    }

    pub fn read<T>(&self, query: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        if self.may_wait { self.opened.store.read(query) } else { Err(Failure::NotKept) }
    }

    /// Reads once for each state of the store.
    pub fn kept<T: Any + Send + Sync>(
        &self,
        key: impl Into<String>,
        query: impl FnOnce(&mut Tx) -> Result<T>,
    ) -> Result<Arc<T>> {
        self.kept_until(key, |tx| Ok((query(tx)?, i64::MAX)))
    }

    /// For a value that time alone outdates. `query` also says when.
    pub fn kept_until<T: Any + Send + Sync>(
        &self,
        key: impl Into<String>,
        query: impl FnOnce(&mut Tx) -> Result<(T, i64)>,
    ) -> Result<Arc<T>> {
        self.opened.memo.get(
            self.opened.store.version(),
            &self.config,
            key.into(),
            self.may_wait,
            || self.read(query),
        )
    }

    /// For one run or ticket. These are many, so they are kept apart from the lists, and only if
    /// they are small. `query` also says whether its answer stands still as time passes.
    pub(crate) fn kept_single<T: Any + Serialize>(
        &self,
        key: String,
        query: impl FnOnce(&mut Tx) -> Result<(T, bool)>,
    ) -> Result<Frozen<T>> {
        let make = || {
            let (answer, stands) = self.read(query)?;
            let answer = Frozen::of(&answer);
            let is_kept = stands && answer.bytes() <= LARGEST_SINGLE_BYTES;
            Ok((answer, if is_kept { i64::MAX } else { 0 }))
        };
        let Opened { store, singles, .. } = &*self.opened;
        Ok(Frozen::clone(&*singles.get(store.version(), &self.config, key, self.may_wait, make)?))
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
        act: impl FnOnce(&mut Going) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.write(move |tx, config| {
            let ticket = ticket_of_run(tx, run)?;
            change(tx, config, ticket, |_, case| act(&mut case.live(run)?))
        })
    }

    /// With the note of its latest change.
    pub fn admission(&self) -> Result<(Admission, Option<String>)> {
        let hold = self.kept("hold", |tx| Ok(tx.newest::<Hold>()?))?;
        Ok((
            status::admission((*hold).as_ref()),
            (*hold).as_ref().and_then(|hold| hold.note.clone()),
        ))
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
