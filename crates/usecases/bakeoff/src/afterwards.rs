//! What can be done with a bake-off's entries: compare, apply, try again from one, and clean up.

use hotpod_git::GitError;
use hotpod_primitives::{AgentName, ObjectId};
use hotpod_sandbox::remove_all;

use crate::work_folder::{holds_work, is_work_folder};
use crate::{BakeoffEntry, BakeoffError, Options, Record, Result, Shelf};

const MOST_PATHS_NAMED: usize = 20;

/// The patch between two commits of a bake-off.
pub struct Comparing {
    pub from: ObjectId,
    pub to: ObjectId,
    pub patch: Vec<u8>,
}

/// What applying an entry did.
pub struct Applied<'a> {
    pub entry: &'a BakeoffEntry,
    pub commit: ObjectId,
    pub files: Vec<String>,
    /// Whether the work tree had the changes already.
    pub was_there: bool,
}

/// An earlier entry to improve.
pub struct Retry {
    pub(crate) options: Options,
    pub(crate) start: ObjectId,
    /// The attempts that led to it, and itself last.
    pub(crate) attempts: Vec<ObjectId>,
    /// The end of the agents' prompt.
    pub(crate) feedback: String,
}

/// One thing that `clean` did or left.
pub enum Cleaned {
    DeletedBranch {
        branch: String,
        commit: ObjectId,
    },
    /// A branch that was left, because the person has moved it or has it checked out.
    KeptBranch(String),
    Running(u32),
    /// A bake-off's folder that was left, because it holds work that is on no branch.
    KeptWork(u32),
    DeletedReport(u32),
}

impl Shelf {
    /// An entry's changes, or how a second entry differs from it.
    pub fn compare(
        &self,
        record: &Record,
        one: Option<AgentName>,
        other: Option<AgentName>,
    ) -> Result<Comparing> {
        let (_, commit) = self.entry(record, one)?;
        let (from, to) = match other {
            Some(other) => (commit, self.entry(record, Some(other))?.1),
            None => (record.start, commit),
        };
        Ok(Comparing { from, to, patch: self.repo.readable_patch(from, to)? })
    }

    /// Puts an entry's changes in the work tree, wholly or not at all.
    pub fn apply<'a>(&self, record: &'a Record, agent: Option<AgentName>) -> Result<Applied<'a>> {
        let repo = &self.repo;
        let (entry, commit) = self.entry(record, agent)?;
        let name = entry.name.clone();
        let from = self.applied_already(record)?;
        // Lines that were only added can often be added again.
        let missing = repo.changed_paths(commit, repo.working_tree(&[])?, "")?;
        let was_there =
            !repo.changed_paths(from, commit, "")?.iter().any(|file| missing.contains(file));
        if !was_there {
            let in_the_way = repo.in_the_way(from, commit)?;
            if !in_the_way.is_empty() {
                let paths =
                    in_the_way.iter().take(MOST_PATHS_NAMED).map(|path| path.display().to_string());
                return Err(BakeoffError::InTheWay { name, paths: paths.collect() });
            }
            repo.apply(from, commit).map_err(|error| match error {
                GitError::Rejected { message, .. } => {
                    BakeoffError::Conflict { name, commit, message }
                }
                error => error.into(),
            })?;
        }
        Ok(Applied {
            entry,
            commit,
            files: repo.changed_paths(record.start, commit, "")?,
            was_there,
        })
    }

    /// The last earlier attempt that the work tree has, else the commit that all started from.
    fn applied_already(&self, record: &Record) -> Result<ObjectId> {
        for attempt in record.attempts.iter().rev() {
            let is_kept = self.repo.commit(&attempt.to_string())?.is_some();
            if is_kept && self.repo.has_applied(record.start, *attempt)? {
                return Ok(*attempt);
            }
        }
        Ok(record.start)
    }

    /// The entry to improve, with all that was said against it.
    pub fn retry(
        &self,
        record: &Record,
        from: Option<AgentName>,
        own_words: Option<String>,
    ) -> Result<Retry> {
        let (entry, commit) = self.entry(record, from)?;
        let failures = if record.options.checking.hidden.is_empty() {
            entry.failures()
        } else {
            entry.failures().map(|_| format!("With the hidden ones: {}.", entry.tests.text()))
        };
        let judges = entry.feedback.iter().flat_map(|feedback| &feedback.judges);
        let said = own_words.iter().map(|text| ("What the task's author says", text));
        let said = said
            .chain(judges.map(|judge| ("What a judge would fix", &judge.fix)))
            .chain(failures.iter().map(|text| ("The tests that failed it", text)))
            .chain([("How it failed the checks", &entry.check_log)]);
        let parts = said
            .filter(|(_, text)| !text.trim().is_empty())
            .map(|(what, text)| format!("\n{what}:\n{}\n", text.trim()));
        let opening = "\n## An earlier attempt\n\nThe last commit here is an earlier attempt at this task. Improve on it.\n";
        Ok(Retry {
            options: record.options.clone(),
            start: record.start,
            attempts: [record.attempts.as_slice(), &[commit]].concat(),
            feedback: opening.to_owned() + &parts.collect::<String>(),
        })
    }

    /// Deletes a bake-off's branches. With `all`, also its report and any work that is on no branch.
    pub fn clean(&self, number: u32, all: bool) -> Result<Vec<Cleaned>> {
        let _hold = match self.hold(number) {
            Err(BakeoffError::Running(_)) => return Ok(vec![Cleaned::Running(number)]),
            held => held?,
        };
        let mut cleaned = Vec::new();
        if let Some(record) = self.read(number)? {
            if holds_work(&record.scratch) && !all {
                return Ok(vec![Cleaned::KeptWork(number)]);
            }
            for (branch, commit) in
                record.entries.into_iter().filter_map(|entry| entry.branch.zip(entry.commit))
            {
                let Some(now) = self.repo.commit(&format!("refs/heads/{branch}"))? else {
                    continue;
                };
                // Git itself refuses a branch that is checked out.
                let is_deleted =
                    now == commit && self.repo.call(["branch", "-D", "--", &branch]).run().is_ok();
                cleaned.push(if is_deleted {
                    Cleaned::DeletedBranch { branch, commit }
                } else {
                    Cleaned::KeptBranch(branch)
                });
            }
            if is_work_folder(&record.scratch) {
                remove_all(&record.scratch)?;
            }
        }
        if all {
            remove_all(&self.folder(number))?;
            cleaned.push(Cleaned::DeletedReport(number));
        }
        Ok(cleaned)
    }
}
