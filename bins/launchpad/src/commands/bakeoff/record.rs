//! What is kept of each bake-off, in `bakeoffs/<n>` of the person's git folder.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use hotpod_agents::Usage;
use hotpod_git::Git;
use hotpod_primitives::{AgentName, ObjectId, Span, Timestamp, keywords};
use hotpod_wire::entry::Feedback;
use hotpod_wire::plan::Brief;
use hotpod_wire::transcript::{CheckResult, TestStatus};
use serde::{Deserialize, Serialize};

use super::options::Options;
use crate::failure::{Failure, Outcome};
use crate::home::{Home, children};

const RECORD: &str = "bakeoff.json";
pub const REPORT: &str = "report.html";
pub const EXPORT: &str = "round.tar";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub number: u32,
    pub options: Options,
    pub brief: Brief,
    pub started_at: Timestamp,
    pub start: ObjectId,
    /// The entries that a retry builds on, oldest first.
    #[serde(default)]
    pub attempts: Vec<ObjectId>,
    pub base_passed: bool,
    /// Its temporary folder, which outlives it only if it is killed.
    pub scratch: PathBuf,
    /// Best first, once it is settled.
    pub entries: Vec<Entry>,
    pub judges: Vec<Judge>,
    /// Those with a place.
    pub order: Vec<AgentName>,
    /// How it was settled, in a sentence.
    pub settled: Option<String>,
}

keywords! {
    pub enum Verdict {
        Passed = "passed",
        Failed = "failed",
        /// It left changes, but the bake-off was stopped or the machine was at fault.
        Unchecked = "unchecked",
        NoEntry = "no-entry",
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub name: AgentName,
    pub verdict: Verdict,
    pub branch: Option<String>,
    pub commit: Option<ObjectId>,
    pub run: Option<Run>,
    /// What a reader should know of it, as clauses.
    pub notes: Vec<String>,
    pub checks: Vec<CheckResult>,
    pub check_log: String,
    pub feedback: Option<Feedback>,
}

#[derive(Serialize, Deserialize)]
pub struct Judge {
    pub name: AgentName,
    pub run: Option<Run>,
    /// Why it gave no scores.
    pub problem: Option<String>,
}

/// One run of an agent's or a judge's command.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    #[serde(rename = "timeMs")]
    pub time: Span,
    #[serde(flatten)]
    pub usage: Usage,
    pub log: String,
}

impl Run {
    pub fn time(&self) -> String {
        Span::seconds((self.time.millis() + 500) / 1000).to_string()
    }

    pub fn cost(&self) -> String {
        let tokens =
            || Some(format!("{} tokens", hotpod_primitives::words::thousands(self.usage.tokens?)));
        self.usage.cost_usd.map(|cost| format!("${cost:.2}")).or_else(tokens).unwrap_or_default()
    }
}

impl Entry {
    pub fn new(name: AgentName) -> Self {
        let (branch, commit, run, notes, checks, check_log, feedback) = Default::default();
        Self {
            name,
            verdict: Verdict::NoEntry,
            branch,
            commit,
            run,
            notes,
            checks,
            check_log,
            feedback,
        }
    }

    /// Place, name, verdict, tests, points, time and cost.
    pub fn cells(&self) -> [String; 7] {
        let tests = || self.checks.iter().flat_map(|check| &check.tests);
        let passed = tests().filter(|test| test.status == TestStatus::Passed).count();
        let feedback = self.feedback.as_ref();
        let points = feedback.and_then(|said| Some(format!("{} of {}", said.points?, said.out_of)));
        [
            feedback.and_then(|said| said.place).map(|place| place.to_string()).unwrap_or_default(),
            self.name.to_string(),
            self.verdict.as_str().replace('-', " "),
            if self.checks.is_empty() {
                String::new()
            } else {
                format!("{passed} of {}", tests().count())
            },
            points.unwrap_or_default(),
            self.run.as_ref().map(Run::time).unwrap_or_default(),
            self.run.as_ref().map(Run::cost).unwrap_or_default(),
        ]
    }
}

impl Record {
    pub fn winner(&self) -> Option<&Entry> {
        self.entries.iter().find(|entry| Some(&entry.name) == self.order.first())
    }

    /// The named agent's entry, else the winner's, and its commit.
    fn entry(&self, name: Option<AgentName>) -> Outcome<(&Entry, ObjectId)> {
        let (number, kept) =
            (self.number, || self.entries.iter().filter_map(|entry| Some((entry, entry.commit?))));
        kept()
            .find(|(entry, _)| Some(&entry.name) == name.as_ref().or(self.order.first()))
            .ok_or_else(|| {
                let failure = match &name {
                    Some(name) => Failure::refused(
                        "no_entry",
                        format!("Bake-off {number} has no entry by {name}."),
                    ),
                    None => {
                        Failure::refused("no_winner", format!("Bake-off {number} has no winner."))
                    }
                };
                match kept().map(|(entry, _)| entry.name.as_str()).collect::<Vec<_>>().join(", ") {
                    names if names.is_empty() => failure.hint("No agent changed anything."),
                    names => failure.hint(format!("Name one of: {names}.")),
                }
            })
    }
}

/// A repository's bake-offs.
pub struct Shelf {
    pub repo: Git,
    dir: PathBuf,
}

impl Shelf {
    pub fn of(repo: Git) -> Outcome<Self> {
        // Work trees share their branches, and so the numbers in those branches' names.
        let shared =
            repo.call(["rev-parse", "--path-format=absolute", "--git-common-dir"]).line()?;
        Ok(Self { dir: PathBuf::from(shared).join("bakeoffs"), repo })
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

    /// Takes a number that no folder or branch has. It is in use until the file is dropped.
    pub fn reserve(&self) -> Outcome<(u32, File)> {
        let branches = self
            .repo
            .call(["for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/bakeoff"])
            .line()?;
        if self.repo.commit("refs/heads/bakeoff")?.is_some() {
            return Err(Failure::refused(
                "branch_in_use",
                "The branch bakeoff is in the way of the entries' branches.",
            )
            .hint("Rename it: git branch -m bakeoff NEW"));
        }
        let used = branches.lines().filter_map(|branch| branch.split('/').next()?.parse().ok());
        let mut number =
            used.chain(self.numbers()).filter(|number| *number < 1 << 30).max().unwrap_or(0);
        hotpod_durable::create_dir(&self.dir)?;
        loop {
            number += 1;
            match fs::create_dir(self.folder(number)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(Failure::file(&self.dir, error)),
                Ok(()) => {
                    let folder = File::open(self.folder(number))?;
                    folder.lock()?;
                    return Ok((number, folder));
                }
            }
        }
    }

    /// None while that bake-off runs.
    pub fn hold(&self, number: u32) -> Outcome<Option<File>> {
        let folder = File::open(self.folder(number))?;
        Ok(folder.try_lock().is_ok().then_some(folder))
    }

    pub fn save(&self, record: &Record) -> Outcome {
        Ok(Home::at(self.folder(record.number)).write(RECORD, record)?)
    }

    pub fn read(&self, number: u32) -> Outcome<Option<Record>> {
        Ok(Home::at(self.folder(number)).read(RECORD)?)
    }

    /// The named agent's entry, else the winner's, and its commit, which git must still have.
    pub fn entry<'a>(
        &self,
        record: &'a Record,
        name: Option<AgentName>,
    ) -> Outcome<(&'a Entry, ObjectId)> {
        let (entry, commit) = record.entry(name)?;
        if self.repo.commit(&commit.to_string())?.is_none() {
            let message = format!(
                "The entry of {} is gone: its branch was deleted, and git has dropped its commit.",
                entry.name
            );
            let report = self.folder(record.number).join(REPORT);
            return Err(Failure::refused("entry_gone", message)
                .hint(format!("Its diff is in {}.", report.display())));
        }
        Ok((entry, commit))
    }

    /// That bake-off, else the last.
    pub fn get(&self, number: Option<u32>) -> Outcome<Record> {
        let found = number.or(self.numbers().pop()).map(|number| self.read(number)).transpose()?;
        found.flatten().ok_or_else(|| {
            let which = number.map(|number| format!(" {number}")).unwrap_or_default();
            Failure::refused("not_found", format!("This repository has no bake-off{which}."))
                .hint("Start one with `launchpad bakeoff`.")
        })
    }
}
