//! A bake-off's course, from the checks on the base to its report.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hotpod_agents::{Budget, Role, Secrets};
use hotpod_checks::{CheckError, LayerCache, Showing, Snapshot};
use hotpod_gate::Gate;
use hotpod_git::Git;
use hotpod_home::Home;
use hotpod_primitives::{AgentName, ObjectId};
use hotpod_process::together;
use parking_lot::Mutex;

use crate::checker::{Checker, describe_base};
use crate::task::{self, Task};
use crate::work_folder::WorkFolder;
use crate::{
    BakeoffEntry, BakeoffError, CheckOptions, EXPORT, Lineup, Options, Progress, Record, Result,
    Retry, Shelf, Watcher, build, report, secrets,
};

/// Room in the git folder for the entries, the record and the report.
const ROOM_IN_GIT_BYTES: u64 = 8 << 20;
/// How many copies of work trees are kept. A large work tree has two: its files, and their
/// repository.
const KEPT_COPIES: usize = 4;

/// What a bake-off needs of the machine that it runs on.
pub struct Machine {
    /// Holds the work folders and the caches.
    pub home: Home,
    /// For a pod's own checks.
    pub gate: Gate,
    /// Setting this stops every agent, judge and check. What the agents left is still stored.
    pub stop: Arc<AtomicBool>,
}

impl Machine {
    pub(crate) fn require_going(&self) -> Result<()> {
        if self.stop.load(Ordering::SeqCst) { Err(BakeoffError::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn work_folders(&self) -> Result<PathBuf> {
        Ok(self.home.folder("work")?)
    }
}

/// A bake-off that is ready to be played.
pub struct Bakeoff<'a> {
    pub(crate) shelf: &'a Shelf,
    pub(crate) machine: &'a Machine,
    pub(crate) watcher: &'a dyn Watcher,
    pub(crate) options: Options,
    pub(crate) checker: Checker,
    /// The values that no log, entry or score may hold.
    pub(crate) secrets: Secrets,
    /// The values in `secrets`, and those that only checks see.
    pub(crate) secrets_of_checks: Secrets,
    /// What agents are told, if they are still to run.
    pub(crate) prompt: Option<String>,
    pub(crate) budget: Option<Budget>,
    pub(crate) is_recheck: bool,
    record: Mutex<Record>,
    /// The lock that keeps others from changing it. It is `None` until the bake-off has a number.
    hold: Option<File>,
    pub(crate) work: WorkFolder,
}

impl<'a> Bakeoff<'a> {
    /// Prepares a new one on the work tree as it is. `dir` is the folder that the person named.
    pub fn start(
        shelf: &'a Shelf,
        machine: &'a Machine,
        watcher: &'a dyn Watcher,
        mut options: Options,
        dir: &Path,
    ) -> Result<Self> {
        options.settle(dir, &shelf.repo)?;
        Self::begin(shelf, machine, watcher, options, None)
    }

    /// Prepares a new one that improves on an entry. What `lineup` leaves out is as before.
    pub fn retry(
        shelf: &'a Shelf,
        machine: &'a Machine,
        watcher: &'a dyn Watcher,
        mut retry: Retry,
        lineup: Lineup,
    ) -> Result<Self> {
        let mut options = std::mem::take(&mut retry.options);
        options.lineup = lineup.or(options.lineup);
        options.lineup.settle()?;
        Self::begin(shelf, machine, watcher, options, Some(retry))
    }

    fn begin(
        shelf: &'a Shelf,
        machine: &'a Machine,
        watcher: &'a dyn Watcher,
        options: Options,
        retry: Option<Retry>,
    ) -> Result<Self> {
        options.checking.variables()?;
        options.lineup.check_ready(Role::Builder, !options.no_sandbox)?;
        options.lineup.check_ready(Role::Judge, !options.no_sandbox)?;
        shelf.require_room_for_branches()?;
        let work = WorkFolder::new(&machine.work_folders()?)?.gather_temporary_files()?;
        let working_tree = require_room_and_read(shelf, &options)?;
        let start = match &retry {
            Some(retry) => retry.start,
            None => working_commit(&shelf.repo, working_tree)?,
        };
        let task = Task::read(&shelf.repo, start, &options)?;
        let record = Record {
            number: 0,
            brief: task.brief.clone(),
            started_at: std::time::SystemTime::now().into(),
            attempts: retry.iter().flat_map(|retry| retry.attempts.clone()).collect(),
            base_passed: false,
            has_no_check: false,
            notes: Vec::new(),
            scratch: work.dir().into(),
            entries: options
                .lineup
                .agents
                .iter()
                .map(|seat| BakeoffEntry::new(seat.name.clone()))
                .collect(),
            judges: Vec::new(),
            order: Vec::new(),
            settled: None,
            options,
            start,
        };
        let snapshot = take_snapshot(shelf, &record, working_tree, &work, machine, watcher)?;
        let mut bakeoff = Self::establish(shelf, machine, watcher, record, &task, snapshot, work)?;
        // Before any money is spent, as it needs room on the disk.
        bakeoff.checker.snapshot().git_layer()?;
        let earlier = retry.map(|retry| retry.feedback).unwrap_or_default();
        bakeoff.prompt = Some(task::prompt(bakeoff.record.get_mut(), &earlier));
        Ok(bakeoff)
    }

    /// Prepares to finish one that was cut off, from what its agents left. With `recheck`, its
    /// entries are also checked again: options given from that folder replace the earlier ones.
    pub fn resume(
        shelf: &'a Shelf,
        machine: &'a Machine,
        watcher: &'a dyn Watcher,
        number: u32,
        recheck: Option<(CheckOptions, &Path)>,
    ) -> Result<Self> {
        let hold = shelf.hold(number)?;
        let mut record = shelf.get(Some(number))?;
        shelf.require_entries(&record)?;
        let work = WorkFolder::again(&record.scratch, &machine.work_folders()?)?;
        let work = work.gather_temporary_files()?;
        record.scratch = work.dir().into();
        let mut saved = record.clone();
        let is_recheck = recheck.is_some();
        if let Some((mut checking, dir)) = recheck {
            checking.settle(dir, &shelf.repo)?;
            record.options.checking = checking.or(record.options.checking);
            record.options.checking.require_command()?;
        }
        let working_tree = require_room_and_read(shelf, &record.options)?;
        let task = Task::read(&shelf.repo, record.start, &record.options)?;
        let snapshot = take_snapshot(shelf, &record, working_tree, &work, machine, watcher)?;

        // The work is stored first, so that it is safe even if the checks no longer run.
        let secrets = secrets::given_to_agents(&snapshot, &record.options.checking)?;
        for name in record.options.lineup.agents.iter().map(|seat| &seat.name) {
            if let Some(left) = build::store(shelf, &snapshot, &saved, &work, name, &secrets)? {
                for entry in saved.entries.iter_mut().filter(|entry| entry.name == *name) {
                    left.add_to(entry);
                }
                shelf.save(&saved)?;
            }
            work.discard(name)?;
        }
        record.entries = saved.entries;
        if is_recheck {
            record.entries.iter_mut().for_each(BakeoffEntry::forget_verdict);
            record.order.clear();
            record.settled = None;
        }
        let bakeoff = Self::establish(shelf, machine, watcher, record, &task, snapshot, work)?;
        Ok(Self { hold: Some(hold), is_recheck, ..bakeoff })
    }

    fn establish(
        shelf: &'a Shelf,
        machine: &'a Machine,
        watcher: &'a dyn Watcher,
        mut record: Record,
        task: &Task,
        snapshot: Snapshot,
        work: WorkFolder,
    ) -> Result<Self> {
        let options = record.options.clone();
        let secrets = secrets::given_to_agents(&snapshot, &options.checking)?;
        let secrets_of_checks = secrets::seen_by_checks(&shelf.repo, &snapshot, &secrets)?;
        let checker =
            Checker::establish(snapshot, &shelf.repo, task, &options.checking, machine, watcher)?;
        machine.require_going()?;
        let (line, notes) = describe_base(checker.base_results());
        if let Some(line) = &line {
            watcher.hear(Progress::Note(&secrets_of_checks.redact(line)));
        }
        notes.iter().for_each(|note| watcher.hear(Progress::Warning(note)));
        record.base_passed = checker.base_results().is_some_and(|results| results.passed());
        record.has_no_check = checker.base_results().is_none();
        record.notes = notes;
        let budget = options.lineup.budget_usd.map(Budget::new);
        if let Some(budget) = &budget {
            budget.charge(record.spent_usd());
        }
        let record = Mutex::new(record);
        Ok(Self {
            shelf,
            machine,
            watcher,
            options,
            checker,
            secrets,
            secrets_of_checks,
            prompt: None,
            budget,
            is_recheck: false,
            record,
            hold: None,
            work,
        })
    }

    pub fn record(&self) -> Record {
        self.record.lock().clone()
    }

    /// Runs the agents that are still to run, and checks each entry that has no verdict.
    pub fn build_and_check(&mut self) -> Result<()> {
        let record = self.record.get_mut();
        if self.hold.is_none() {
            let (number, hold) = self.shelf.reserve()?;
            record.number = number;
            self.hold = Some(hold);
        }
        hotpod_durable::if_present(fs::remove_file(self.shelf.folder(record.number).join(EXPORT)))?;
        self.shelf.save(record)?;
        let this = &*self;
        together(this.options.lineup.agents.iter().map(|seat| move || this.take_turn(seat)))?;
        self.machine.require_going()
    }

    /// Settles it by the scores that there are, and writes the report.
    pub fn finish(&self) -> Result<Record> {
        self.settle()?;
        self.write_report()?;
        Ok(self.record())
    }

    pub fn write_report(&self) -> Result<()> {
        report::write(self.shelf, &self.record())
    }

    /// The folder of agents' work that is on no branch, if there is any.
    pub fn unstored_work(&self) -> Option<&Path> {
        Some(self.work.dir()).filter(|dir| crate::work_folder::holds_work(dir))
    }

    /// Changes the record, and saves it.
    pub(crate) fn update(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut record = self.record.lock();
        change(&mut record);
        self.shelf.save(&record)
    }

    pub(crate) fn edit(
        &self,
        name: &AgentName,
        change: impl FnOnce(&mut BakeoffEntry),
    ) -> Result<()> {
        self.update(|record| {
            record.entries.iter_mut().find(|entry| entry.name == *name).map(change);
        })
    }
}

/// Checks that the disk has room, and reads the person's work tree into a git tree.
fn require_room_and_read(shelf: &Shelf, options: &Options) -> Result<ObjectId> {
    CheckError::require_room(shelf.git_folder(), ROOM_IN_GIT_BYTES)?;
    Ok(shelf.repo.working_tree(&options.checking.bring)?)
}

fn working_commit(repo: &Git, tree: ObjectId) -> Result<ObjectId> {
    match repo.head()? {
        Some(head) if repo.tree_of(head)? == tree => Ok(head),
        head => Ok(repo.commit_tree(tree, head, "Uncommitted work, before a bake-off")?),
    }
}

fn take_snapshot(
    shelf: &Shelf,
    record: &Record,
    working_tree: ObjectId,
    work: &WorkFolder,
    machine: &Machine,
    watcher: &dyn Watcher,
) -> Result<Snapshot> {
    let Options { folder, checking, .. } = &record.options;
    let showing = Showing {
        folder: folder.clone(),
        working_tree: Some(working_tree),
        brought: checking.bring.clone(),
        // The history holds the reference's answer, and so may whatever the person has built.
        history: checking.reference.is_none(),
        build_caches_for_agents: checking.reference.is_none(),
        secret: checking.hidden.clone(),
        cache: Some(LayerCache::new(machine.home.folder("cache")?.join("work-trees"), KEPT_COPIES)),
        ..Showing::default()
    };
    let snapshot = Snapshot::take(&shelf.repo, record.start, &work.path("snapshot"), showing)?;
    for (path, is_checked_out) in &snapshot.submodules {
        let path = path.display();
        watcher.hear(Progress::Warning(&if *is_checked_out {
            format!("{path} is a repository of its own, so no entry can change it.")
        } else {
            format!(
                "The submodule {path} is empty: `git submodule update --init --recursive` fills it."
            )
        }));
    }
    Ok(snapshot)
}
