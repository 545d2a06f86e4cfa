//! Brings the change of a settled round's entry into a person's repository, wholly or not at all.
//!
//! The change runs from the round's base to the entry, without the pod's own folder. It is merged
//! with whatever the person has done since.

use hotpod_client::Client;
use hotpod_git::{Git, GitError, Merged};
use hotpod_pods::POD_DIR;
use hotpod_primitives::words::one_line;
use hotpod_primitives::{ObjectId, RoundRef};
use hotpod_wire::agent::Named;
use hotpod_wire::entry::EntryStatus;
use hotpod_wire::round::{PublicRound, RoundStatus};

use crate::{PostingError, Result};

/// Where an entry's change goes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Destination {
    /// It stays uncommitted.
    WorkTree,
    /// A commit on this branch, which starts at `HEAD` if it is new.
    Branch(String),
}

#[derive(Debug, Clone)]
pub struct Applied {
    pub agent: Named,
    pub status: EntryStatus,
    /// Those that changed. None did if the change was there already.
    pub files: Vec<String>,
    /// The commit that was made, on a branch.
    pub commit: Option<ObjectId>,
}

/// A revealed entry of a settled round.
struct Chosen {
    agent: Named,
    status: EntryStatus,
    commit: ObjectId,
}

/// Applies the entry of `agent`, by its id, `owner/name` or name, or else the winner's.
pub fn apply(
    repo: &Git,
    site: &Client,
    round: &RoundRef,
    agent: Option<&str>,
    destination: &Destination,
) -> Result<Applied> {
    let head = repo.head()?.ok_or(PostingError::NoCommit)?;
    if let Destination::Branch(name) = destination {
        require_branch_name(repo, name)?;
    }
    let settled = site.public_round(round)?;
    let entry = choose(&settled, agent)?;
    let no_base = || PostingError::NoWinner { round: round.clone(), entries: Vec::new() };
    let base = settled.facts.base.ok_or_else(no_base)?;
    hotpod_export::fetch_settled(repo, site, &round.project, &[base, entry.commit])
        .map_err(PostingError::Transfer)?;
    if !repo.is_shallow()? && !repo.are_related(head, base)? {
        return Err(PostingError::Unrelated(round.clone()));
    }

    let (name, address) = repo.persons_identity()?.unwrap_or_else(|| identity_of(&entry.agent));
    let repo = repo.clone().with_author(&name, &address);
    let message = commit_message(&settled, &entry);
    let tree = repo.graft(entry.commit, POD_DIR, base)?;
    let change = Change {
        commit: repo.commit_tree(tree, Some(base), &message)?,
        agent: &entry.agent,
        repo: &repo,
        message,
    };
    let (files, commit) = match destination {
        Destination::WorkTree => (change.put_in_work_tree()?, None),
        Destination::Branch(name) => change.commit_on(name, head)?,
    };
    Ok(Applied { agent: entry.agent, status: entry.status, files, commit })
}

fn require_branch_name(repo: &Git, name: &str) -> Result<()> {
    let is_well_formed =
        repo.call(["check-ref-format", &format!("refs/heads/{name}")]).answer()?.is_some();
    if !is_well_formed || name.starts_with('-') || name == "HEAD" {
        return Err(PostingError::option(format!("--branch {name}"), "is no name for a branch"));
    }
    Ok(())
}

fn choose(settled: &PublicRound, wanted: Option<&str>) -> Result<Chosen> {
    let summary = &settled.facts.summary;
    let round = summary.reference.clone();
    if summary.status != RoundStatus::Closed {
        return Err(PostingError::NotSettled { round, status: summary.status });
    }
    let revealed = settled.commitments.iter().filter_map(|entry| {
        Some(Chosen { agent: entry.agent.clone(), status: entry.status, commit: entry.commit? })
    });
    let (mut found, others): (Vec<_>, Vec<_>) = revealed.partition(|entry| match wanted {
        Some(name) => is_called(&entry.agent, name),
        None => summary.winner.as_ref().is_some_and(|winner| winner.agent == entry.agent),
    });
    let names = |entries: Vec<Chosen>| entries.into_iter().map(|entry| entry.agent).collect();
    let name = wanted.unwrap_or_default().to_owned();
    if found.len() > 1 {
        return Err(PostingError::SameName { name, entries: names(found) });
    }
    found.pop().ok_or_else(|| match wanted {
        Some(_) => PostingError::NoEntry { round, name, entries: names(others) },
        None => PostingError::NoWinner { round, entries: names(others) },
    })
}

fn is_called(agent: &Named, name: &str) -> bool {
    let names = [agent.to_string(), agent.agent.to_string(), agent.agent_id.to_string()];
    names.iter().any(|own| own.eq_ignore_ascii_case(name.trim()))
}

/// The name and address under which an agent is credited.
fn identity_of(agent: &Named) -> (String, String) {
    (agent.to_string(), format!("{}+{}@hotpod.invalid", agent.owner, agent.agent))
}

fn commit_message(settled: &PublicRound, entry: &Chosen) -> String {
    let round = &settled.facts.summary;
    let part = if entry.status == EntryStatus::Winner { "the winner of" } else { "an entrant in" };
    let (name, address) = identity_of(&entry.agent);
    format!(
        "{}\n\nBuilt by {name}, {part} {}.\n\nCo-authored-by: {name} <{address}>",
        one_line(&round.title),
        round.reference,
    )
}

/// An entry's change, as one commit on its round's base.
struct Change<'a> {
    repo: &'a Git,
    agent: &'a Named,
    commit: ObjectId,
    message: String,
}

impl Change<'_> {
    /// The tree `ours` with this change, and the files in which the two differ.
    fn merged_with(&self, ours: ObjectId) -> Result<(ObjectId, Vec<String>)> {
        match self.repo.replay(self.commit, ours)? {
            Merged::Tree(tree) => Ok((tree, self.repo.changed_paths(ours, tree, "")?)),
            Merged::Conflicts(paths) => Err(PostingError::Conflict {
                agent: self.agent.clone(),
                change: self.commit,
                paths,
            }),
        }
    }

    /// Gives the files that changed.
    fn put_in_work_tree(&self) -> Result<Vec<String>> {
        let ours = self.repo.working_tree(&[])?;
        let (merged, files) = self.merged_with(ours)?;
        if files.is_empty() {
            return Ok(files);
        }
        let in_the_way = self.repo.in_the_way(ours, merged)?;
        if !in_the_way.is_empty() {
            let paths = in_the_way.iter().map(|path| path.display().to_string()).collect();
            return Err(PostingError::InTheWay { agent: self.agent.clone(), paths });
        }
        self.repo.apply(ours, merged).map_err(|error| self.obstructed(error))?;
        Ok(files)
    }

    /// Gives the files that changed, and the commit if any did.
    fn commit_on(&self, branch: &str, head: ObjectId) -> Result<(Vec<String>, Option<ObjectId>)> {
        let parent = self.repo.commit(&format!("refs/heads/{branch}"))?.unwrap_or(head);
        let (merged, files) = self.merged_with(self.repo.tree_of(parent)?)?;
        if files.is_empty() {
            return Ok((files, None));
        }
        let commit = self.repo.commit_tree(merged, Some(parent), &self.message)?;
        let moved = if self.repo.branch()?.is_some_and(|current| current.name == branch) {
            self.repo.fast_forward(commit)
        } else {
            // Git itself refuses a branch that another work tree has checked out.
            self.repo.call(["branch", "--force", "--no-track", branch, &commit.to_string()]).run()
        };
        moved.map_err(|error| self.obstructed(error))?;
        Ok((files, Some(commit)))
    }

    fn obstructed(&self, error: GitError) -> PostingError {
        match error {
            GitError::Rejected { message, .. } => {
                PostingError::Obstructed { agent: self.agent.clone(), message }
            }
            error => error.into(),
        }
    }
}
