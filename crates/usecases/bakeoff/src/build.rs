//! One agent's part in a bake-off: it works, what it leaves goes to a branch, and that is checked.

use std::path::PathBuf;

use hotpod_agents::{Agent, Ending, Place, Reach, Role, Seat, Secrets, Stop};
use hotpod_checks::{Snapshot, Workspace};
use hotpod_primitives::{AgentName, ObjectId};

use crate::work_folder::WorkFolder;
use crate::{Bakeoff, BakeoffEntry, Counts, Progress, Record, Result, Run, Shelf, Verdict};

/// What became of an agent's work.
pub(crate) enum StoredWork {
    Entry {
        branch: String,
        commit: ObjectId,
        rebuilt: Vec<String>,
    },
    Nothing,
    /// It was dropped, as it holds the secret with this name.
    Leak(String),
}

impl StoredWork {
    pub fn add_to(&self, entry: &mut BakeoffEntry) {
        if entry.run.is_none() && entry.notes.is_empty() {
            entry.notes.push("it was cut off".into());
        }
        match self {
            Self::Entry { branch, commit, rebuilt } => {
                entry.rebuilt = rebuilt.clone();
                entry.verdict = Verdict::Unchecked;
                entry.branch = Some(branch.clone());
                entry.commit = Some(*commit);
            }
            Self::Nothing if entry.has_trouble() => {}
            Self::Nothing => entry.notes.push("it changed nothing".into()),
            Self::Leak(name) => {
                entry
                    .notes
                    .push(format!("its changes hold credentials ({name}), so they were not kept"));
            }
        }
    }
}

impl Bakeoff<'_> {
    /// Runs one agent, and stores and checks its work. An agent's failure is noted on its entry. An
    /// error is the machine's, and leaves the entry to be resumed.
    pub(crate) fn take_turn(&self, seat: &Seat) -> Result<()> {
        let role = Role::Builder;
        let name = &seat.name;
        let tell = |step: &str| self.watcher.hear(Progress::Step { role, name, step });
        let find = || self.record().entries.into_iter().find(|entry| entry.name == *name);
        let turn = || {
            if let Some(prompt) = &self.prompt {
                tell("building");
                self.build(seat, prompt)?;
            }
            let unchecked = find().filter(|entry| entry.verdict == Verdict::Unchecked);
            match unchecked.and_then(|entry| entry.commit) {
                Some(commit) => self.check(name, commit, &tell),
                None => Ok(()),
            }
        };
        let ended = turn();
        let result = match (&ended, find()) {
            (Ok(()), Some(entry)) => {
                let [_, _, verdict, tests, ..] = entry.cells();
                let tests = Some(tests).filter(|tests| !tests.is_empty());
                [verdict].into_iter().chain(tests).chain(entry.notes).collect::<Vec<_>>().join("; ")
            }
            _ => "not finished".into(),
        };
        self.watcher.hear(Progress::Ended { role, name, result: &result });
        ended
    }

    /// Runs one agent. However it ends, its changes reach a branch, or stay in its folder.
    fn build(&self, seat: &Seat, prompt: &str) -> Result<()> {
        let name = &seat.name;
        let record = self.record();
        let snapshot = self.checker.snapshot();
        let workspace = workspace(snapshot, &record, &self.work, name);
        let (view, folder);
        let place = if self.options.no_sandbox {
            folder = workspace.ordinary_folder()?;
            Place::Unconfined(&folder)
        } else {
            view = workspace.view(&[])?;
            Place::View(&view)
        };
        let mut secrets = self.secrets.clone();
        let ran = self.with_run(&seat.agent(), prompt, place, |run| {
            let run = hotpod_agents::Run { reach: Reach::Public, ..run };
            run.start(&mut |event| {
                self.watcher.hear(Progress::Event { role: Role::Builder, name, event })
            })
        });
        let mut machines_fault = None;
        let mut run = None;
        let mut notes = Vec::new();
        let mut events = Vec::new();
        match ran {
            Ok(ran) => {
                run = Some(Run::of(&ran));
                notes.extend((ran.ending != Ending::Finished).then(|| ran.problem()).flatten());
                notes.extend(ran.refusal_note("--allow-host"));
                secrets.extend(&ran.secrets);
                events = ran.events;
            }
            Err(error) => {
                notes.push(error.to_string().trim_end_matches('.').to_owned());
                machines_fault = Some(error).filter(|error| error.is_temporary());
            }
        }
        // The work comes first: if the disk is full, the record may not be saved either.
        let left = store(self.shelf, snapshot, &record, &self.work, name, &secrets);
        self.edit(name, |entry| {
            entry.run = run;
            entry.notes = notes;
            left.iter().flatten().for_each(|left| left.add_to(entry));
        })?;
        left?;
        self.work.discard(name)?;
        self.shelf.save_events(record.number, Role::Builder, name, &events)?;
        machines_fault.map_or(Ok(()), |error| Err(error.into()))
    }

    /// Hands `start` a run with all that the options say of agents and judges alike.
    pub(crate) fn with_run<T>(
        &self,
        agent: &Agent,
        prompt: &str,
        place: Place,
        start: impl FnOnce(hotpod_agents::Run) -> T,
    ) -> T {
        let checking = &self.options.checking;
        let ours = [self.shelf.git_folder(), self.work.dir()].map(PathBuf::from);
        let run =
            hotpod_agents::Run::new(agent, prompt, place, self.options.lineup.time().to_duration());
        start(hotpod_agents::Run {
            allowed_hosts: &checking.allowed_hosts,
            passed: &checking.env,
            hidden: &[&ours, checking.hidden.as_slice()].concat(),
            secrets: Some(&self.secrets),
            budget: self.budget.as_ref(),
            stop: Some(&Stop::from(self.machine.stop.clone())),
            ..run
        })
    }

    fn check(&self, name: &AgentName, commit: ObjectId, tell: &dyn Fn(&str)) -> Result<()> {
        self.machine.require_going()?;
        let Some(finding) = self.checker.check(commit, &self.secrets_of_checks, tell)? else {
            return Ok(());
        };
        self.machine.require_going()?;
        self.update(|record| {
            let note =
                "The check is not a test runner that Hotpod can read, so it counts as one test.";
            if finding.is_one_test && !record.notes.iter().any(|said| said == note) {
                record.notes.push(note.into());
            }
        })?;
        self.edit(name, |entry| {
            entry.verdict = if finding.passed { Verdict::Passed } else { Verdict::Failed };
            entry.tests = Counts::of(&finding.comparison);
            entry.comparison = Some(finding.comparison);
            entry.checks = finding.checks;
            entry.check_log = finding.log;
            if !finding.passed && !entry.rebuilt.is_empty() {
                entry.add_later_note(format!(
                    "it rebuilt {}, which git ignores, so the check saw yours: if that matters, recheck with --check 'BUILD && TEST'",
                    crate::summary::named(&entry.rebuilt, 2)
                ));
            }
            finding.notes.into_iter().for_each(|note| entry.add_later_note(note));
        })
    }
}

fn workspace<'a>(
    snapshot: &'a Snapshot,
    record: &Record,
    work: &WorkFolder,
    name: &AgentName,
) -> Workspace<'a> {
    snapshot.workspace(work.agent(name), *record.attempts.last().unwrap_or(&record.start))
}

/// Puts what an agent left in its folder on its branch. None if it has no folder, or has its branch.
pub(crate) fn store(
    shelf: &Shelf,
    snapshot: &Snapshot,
    record: &Record,
    work: &WorkFolder,
    name: &AgentName,
    secrets: &Secrets,
) -> Result<Option<StoredWork>> {
    let workspace = workspace(snapshot, record, work, name);
    let is_stored = |entry: &BakeoffEntry| entry.name == *name && entry.commit.is_some();
    if !workspace.exists() || record.entries.iter().any(is_stored) {
        return Ok(None);
    }
    let repo = shelf.repo.clone().with_config(&[("core.fsync", "loose-object,reference")]);
    let left = workspace.work()?;
    let start = record.start.to_string();
    if let Some(secret) =
        secrets.leaked_in_files(&repo, &start, &workspace.written(), &left.written)?
    {
        return Ok(Some(StoredWork::Leak(secret)));
    }
    let tree = left.store()?;
    for before in record.attempts.last().into_iter().chain([&record.start]) {
        if repo.tree_of(*before)? == tree {
            return Ok(Some(StoredWork::Nothing));
        }
    }
    let message =
        format!("{}\n\nBuilt by {name} in bake-off {}.", record.brief.title, record.number);
    let commit = repo.commit_tree(tree, Some(record.start), &message)?;
    let branch = format!("bakeoff/{}/{name}", record.number);
    let reference = format!("refs/heads/{branch}");
    // A bake-off that was killed just after this step has made the branch already.
    let commit = match repo.commit(&reference)? {
        Some(made) if repo.tree_of(made)? == tree => made,
        _ => {
            repo.call(["update-ref", &reference, &commit.to_string(), ""]).run().map(|()| commit)?
        }
    };
    let rebuilt = left.rebuilt.iter().map(|path| path.display().to_string()).collect();
    Ok(Some(StoredWork::Entry { branch, commit, rebuilt }))
}
