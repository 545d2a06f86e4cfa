//! What an agent committed off its branch: its stash, branches of its own, and what it left half done.
//!
//! They are kept under `refs/workbench/KEY`, and never in the person's own stash, which they would pop.

use std::path::Path;

use hotpod_primitives::ObjectId;

use super::Worktree;
use super::lent::{files_in, named_in, packed_in, plain_text};
use crate::Result;

/// Where git holds the stash of a rebase or a merge that has not ended.
const AUTOSTASHES: [&str; 3] =
    ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"];

/// Oldest first.
fn stashed_in(lent: &Path) -> Vec<ObjectId> {
    let log = plain_text(&lent.join("git/logs/refs/stash")).unwrap_or_default();
    let logged = log.lines().filter_map(|line| line.split(' ').nth(1)?.parse().ok());
    logged.chain(AUTOSTASHES.iter().filter_map(|name| named_in(lent, name))).collect()
}

fn branch_tips_in(lent: &Path) -> Vec<ObjectId> {
    let mut refs = packed_in(lent);
    let loose = files_in(lent, "refs").map(|name| name.to_string_lossy().into_owned());
    refs.extend(
        loose.filter_map(|name| Some((name.clone(), plain_text(&lent.join("git").join(name))?))),
    );
    let branches = refs.iter().filter(|(name, _)| name.starts_with("refs/heads/"));
    branches.filter_map(|(_, commit)| commit.trim().parse().ok()).collect()
}

impl Worktree {
    pub(super) fn aside(&self, name: &str) -> String {
        format!("refs/workbench/{}/{name}", self.key)
    }

    fn list_aside(&self, under: &str, format: &str) -> Result<String> {
        let list = self.repository.call(["for-each-ref", "--sort=version:refname", "--format"]);
        Ok(list.arg(format).arg(self.aside(under)).line()?)
    }

    /// The names of the refs that keep it all.
    pub fn set_aside(&self) -> Result<Vec<String>> {
        Ok(self.list_aside("", "%(refname)")?.lines().map(String::from).collect())
    }

    /// The stash that earlier turns left, oldest first, each entry with its line of git's log.
    pub(super) fn stash(&self) -> Result<Vec<(ObjectId, String)>> {
        let listed = self.list_aside("stash", "%(objectname) %(committer)%09%(subject)")?;
        let entry = |line: &str| {
            Some((line.split(' ').next()?.parse().ok()?, format!("{:040} {line}\n", 0)))
        };
        Ok(listed.lines().filter_map(entry).collect())
    }

    /// Copies in the stash as the agent left it, and each branch with commits that its work lacks.
    pub(super) fn keep_aside(&self, lent: &Path) -> Result<()> {
        let Some(last) = named_in(lent, "HEAD") else { return Ok(()) };
        let start = self.head()?;
        let earlier = self.stash()?;
        let is_kept = |commit| earlier.iter().any(|(known, _)| *known == commit);
        let mut stash = stashed_in(lent);
        stash.retain(|commit| is_kept(*commit) || self.import(lent, *commit, start).is_some());
        let mut changes = String::new();
        for place in 0..stash.len().max(earlier.len()) {
            let name = self.aside(&format!("stash/{}", place + 1));
            changes += &match stash.get(place) {
                Some(commit) => format!("update {name} {commit}\n"),
                None => format!("delete {name}\n"),
            };
        }
        let own = named_in(lent, &format!("refs/heads/{}", self.branch)).unwrap_or(start);
        let held = [last, own, self.main()?];
        let mut tips = branch_tips_in(lent);
        tips.sort();
        tips.dedup();
        let both = self.repository.clone().borrowing([lent.join("objects")]);
        let holds = |by, tip| both.descends_from(by, tip).unwrap_or(false);
        for tip in tips.into_iter().filter(|tip| !held.contains(tip)) {
            if !held.iter().any(|by| holds(*by, tip)) && self.import(lent, tip, start).is_some() {
                let name = self.aside(&format!("branch/{:.12}", tip.to_string()));
                changes += &format!("update {name} {tip}\n");
            }
        }
        if !changes.is_empty() {
            self.repository.call(["update-ref", "--stdin"]).stdin(changes.as_bytes()).run()?;
        }
        Ok(())
    }
}
