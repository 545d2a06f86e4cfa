//! A repository's bake-offs, each in `bakeoffs/<n>` of its git folder.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hotpod_agents::{Event, Role};
use hotpod_durable::FileError;
use hotpod_git::Git;
use hotpod_home::{Home, children};
use hotpod_primitives::{AgentName, ObjectId};

use crate::{AUTHOR, BakeoffEntry, BakeoffError, Record, Result, State};

const FOLDER: &str = "bakeoffs";
const RECORD: &str = "bakeoff.json";
pub const REPORT: &str = "report.html";
pub const EXPORT: &str = "round.tar";

/// The saved bake-offs of one repository.
pub struct Shelf {
    pub repo: Git,
    dir: PathBuf,
}

impl Shelf {
    pub fn of(repo: Git) -> Result<Self> {
        // Work trees share their branches, and so the numbers in those branches' names.
        let shared =
            repo.call(["rev-parse", "--path-format=absolute", "--git-common-dir"]).line()?;
        Ok(Self {
            dir: PathBuf::from(shared).join(FOLDER),
            repo: repo.with_author(AUTHOR.0, AUTHOR.1),
        })
    }

    /// The store and record of the bake-off whose export `file` is to be, if it is one's.
    pub fn of_export(file: &Path) -> Result<Option<(Self, Record)>> {
        let folder = file.parent().filter(|_| file.ends_with(EXPORT));
        let Some(folder) = folder.filter(|folder| folder.join(RECORD).is_file()) else {
            return Ok(None);
        };
        let folder = folder.canonicalize()?;
        let shelf = Self::of(Git::at(folder.ancestors().nth(2).unwrap_or(&folder)))?;
        Ok(Home::at(folder).read(RECORD)?.map(|record| (shelf, record)))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn git_folder(&self) -> &Path {
        self.dir.parent().unwrap_or(&self.dir)
    }

    pub fn folder(&self, number: u32) -> PathBuf {
        self.dir.join(number.to_string())
    }

    pub fn numbers(&self) -> Vec<u32> {
        let folders = children(&self.dir);
        let mut numbers: Vec<_> = folders
            .iter()
            .filter_map(|folder| folder.file_name()?.to_str()?.parse().ok())
            .collect();
        numbers.sort_unstable();
        numbers
    }

    /// Every bake-off, oldest first.
    pub fn list(&self) -> Result<Vec<(Record, State)>> {
        let mut listed = Vec::new();
        for number in self.numbers() {
            let Some(record) = self.read(number)? else { continue };
            let state = match (self.hold(number), &record.settled) {
                (Err(BakeoffError::Running(_)), _) => State::Running,
                (_, None) => State::Unfinished,
                (_, Some(_)) => State::Finished,
            };
            listed.push((record, state));
        }
        Ok(listed)
    }

    pub(crate) fn require_room_for_branches(&self) -> Result<()> {
        match self.repo.commit("refs/heads/bakeoff")? {
            Some(_) => Err(BakeoffError::BranchInTheWay),
            None => Ok(()),
        }
    }

    /// Takes a number that no folder or branch has. It is in use until the file is dropped.
    pub(crate) fn reserve(&self) -> Result<(u32, File)> {
        let list = ["for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/bakeoff"];
        let branches = self.repo.call(list).line()?;
        let used = branches.lines().filter_map(|branch| branch.split('/').next()?.parse().ok());
        let mut number =
            used.chain(self.numbers()).filter(|number| *number < 1 << 30).max().unwrap_or(0);
        hotpod_durable::create_dir(&self.dir).map_err(FileError::at(&self.dir))?;
        loop {
            number += 1;
            match fs::create_dir(self.folder(number)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(FileError::at(&self.dir)(error).into()),
                Ok(()) => {
                    let folder = File::open(self.folder(number))?;
                    folder.lock()?;
                    return Ok((number, folder));
                }
            }
        }
    }

    /// Keeps others from changing a bake-off, until the file is dropped.
    pub(crate) fn hold(&self, number: u32) -> Result<File> {
        let folder = File::open(self.folder(number))?;
        folder.try_lock().map_err(|_| BakeoffError::Running(number))?;
        Ok(folder)
    }

    pub(crate) fn save(&self, record: &Record) -> Result<()> {
        Ok(Home::at(self.folder(record.number)).write(RECORD, record)?)
    }

    pub(crate) fn read(&self, number: u32) -> Result<Option<Record>> {
        Ok(Home::at(self.folder(number)).read(RECORD)?)
    }

    pub(crate) fn save_events(
        &self,
        number: u32,
        role: Role,
        name: &AgentName,
        events: &[Event],
    ) -> Result<()> {
        Ok(Home::at(self.folder(number)).write(&events_file(role, name), &events)?)
    }

    pub(crate) fn events(&self, number: u32, role: Role, name: &AgentName) -> Result<Vec<Event>> {
        Ok(Home::at(self.folder(number)).read(&events_file(role, name))?.unwrap_or_default())
    }

    /// The bake-off with this number, or else the last.
    pub fn get(&self, number: Option<u32>) -> Result<Record> {
        let found = number.or(self.numbers().pop()).map(|number| self.read(number)).transpose()?;
        found.flatten().ok_or(BakeoffError::NotFound(number))
    }

    /// The bake-off with this number, or else the last unfinished one, or else the last.
    pub fn to_resume(&self, number: Option<u32>) -> Result<Record> {
        let unfinished = self.list()?.into_iter().rfind(|(_, state)| *state == State::Unfinished);
        self.get(number.or(unfinished.map(|(record, _)| record.number)))
    }

    /// The named agent's entry, else the winner's, and its commit, which git must still have.
    pub(crate) fn entry<'a>(
        &self,
        record: &'a Record,
        name: Option<AgentName>,
    ) -> Result<(&'a BakeoffEntry, ObjectId)> {
        let (entry, commit) = record.entry(name)?;
        if self.repo.commit(&commit.to_string())?.is_none() {
            let report = self.folder(record.number).join(REPORT);
            return Err(BakeoffError::EntryGone { name: entry.name.clone(), report });
        }
        Ok((entry, commit))
    }

    /// Fails unless git still has every entry.
    pub(crate) fn require_entries(&self, record: &Record) -> Result<()> {
        let mut built = record.built().into_iter();
        built.try_for_each(|(entry, _)| self.entry(record, Some(entry.name.clone())).map(drop))
    }
}

fn events_file(role: Role, name: &AgentName) -> String {
    format!("{}-{name}.json", if role == Role::Judge { "judge" } else { "agent" })
}
