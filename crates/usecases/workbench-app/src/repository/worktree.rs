//! Cutting a worktree, lending it to children, and taking it back, also after a crash.

use std::fs;
use std::path::PathBuf;

use hotpod_durable::if_present;
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Mount;
use hotpod_workbench::Run;
use serde::{Deserialize, Serialize};

use super::checkout::fill_submodules;
use super::half_done::under_way;
use super::lent::named_in;
use super::{Merged, Worktree};
use crate::{Failure, Result, report};

/// What the worktree's differences from its branch are. It is saved before they are made.
#[derive(Serialize, Deserialize)]
enum Differences {
    /// An agent's, to be kept.
    Work {
        /// The commit of main that it was merging, and the tree with the conflicts.
        merging: Option<(ObjectId, ObjectId)>,
    },
    /// What checks or an unfinished checkout left, to be dropped.
    Litter,
}

impl Worktree {
    pub(super) fn beside(&self, ending: &str) -> PathBuf {
        self.dir.with_file_name(format!("{}.{ending}", self.key))
    }

    fn differences(&self) -> Result<Option<Differences>> {
        Ok(if_present(fs::read(self.beside("json")))?
            .and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    fn expect(&self, differences: &Differences) -> Result<()> {
        Ok(hotpod_durable::write(
            &self.beside("json"),
            serde_json::json!(differences).to_string().as_bytes(),
        )?)
    }

    pub(super) fn forget(&self) -> Result<()> {
        if_present(fs::remove_file(self.beside("json")))?;
        Ok(if_present(fs::remove_dir_all(self.beside("lent"))).map(drop)?)
    }

    /// Cuts or reuses the worktree, and gives its commit. Edits that a person made there are committed.
    pub fn open(&self) -> Result<ObjectId> {
        if self.exists() {
            if self.git().branch()?.is_none_or(|branch| branch.name != self.branch) {
                return Err(Failure::Broken(format!(
                    "{} is not on {}: check that branch out there",
                    self.dir.display(),
                    self.branch
                )));
            }
            self.tidy()?;
            self.keep_work(None)?;
            return self.head();
        }
        let add = self.repository.call(["worktree", "add", "--quiet", "--no-checkout"]);
        let add = match self.branch_tip()? {
            Some(_) => {
                // Git may still list a folder that was deleted by hand.
                drop(self.repository.call(["worktree", "remove", "--force"]).arg(&self.dir).run());
                add.arg(&self.dir).arg(&self.branch)
            }
            None => add.arg("-b").arg(&self.branch).arg(&self.dir).arg(self.main()?.to_string()),
        };
        self.expect(&Differences::Litter)?;
        if_present(fs::remove_file(self.beside("setup")))?;
        add.run()?;
        self.share_keys()?;
        let head = self.head()?;
        self.reset(head)?;
        self.forget()?;
        Ok(head)
    }

    /// Brings the worktree and its branch together, whatever was going on in it.
    pub fn tidy(&self) -> Result<()> {
        self.take_back_work().map(drop)
    }

    /// The same. If it had to undo something that an agent left half done, it says what.
    fn take_back_work(&self) -> Result<Option<String>> {
        match self.differences()?.filter(|_| self.exists()) {
            None => Ok(None),
            Some(Differences::Work { merging }) => {
                self.import_lfs(&self.beside("lent"))?;
                self.keep_aside(&self.beside("lent"))?;
                self.keep_work(merging)
            }
            Some(Differences::Litter) => {
                if !self.is_clean() {
                    self.share_keys()?;
                    let head = self.head()?;
                    // Once they are in the index, a reset removes just the files that would be committed.
                    let tree = self.tree_now(&self.repository, head)?;
                    self.git().call(["read-tree", &tree.to_string()]).run()?;
                    self.reset(head)?;
                }
                self.forget()?;
                Ok(None)
            }
        }
    }

    /// Whether it holds just its branch's files. Unlike making its tree, this reads no unchanged file.
    pub(super) fn is_clean(&self) -> bool {
        let status =
            ["status", "--porcelain", "--ignore-submodules=all", "--untracked-files=normal"];
        let changed = self.git().call(status).env("GIT_OPTIONAL_LOCKS", "0").output();
        changed.is_ok_and(|changed| changed.is_empty())
    }

    pub(super) fn reset(&self, commit: ObjectId) -> Result<()> {
        Ok(self.git().call(["reset", "--quiet", "--hard", &commit.to_string()]).run()?)
    }

    /// Nothing that is written from here on is work.
    pub fn begin_checks(&self) -> Result<()> {
        self.expect(&Differences::Litter)
    }

    /// Readies the worktree for an agent. `with_main` merges main in first, conflicts and all.
    pub fn lend(&self, with_main: bool) -> Result<Vec<Mount>> {
        self.tidy()?;
        let mut head = self.head()?;
        let mut merging = None;
        match with_main.then(|| self.integrate(head)).transpose()? {
            Some((Merged::Clean(merged), _)) => head = merged,
            Some((Merged::Conflict { tree, .. }, main)) => {
                self.begin_checks()?;
                self.git().call(["read-tree", "--reset", "-u", &tree.to_string()]).run()?;
                merging = Some((main, tree));
            }
            None => {}
        }
        if_present(fs::remove_dir_all(self.beside("lent")))?;
        let (main, tree) = merging.unzip();
        fill_submodules(&self.repository, tree.unwrap_or(head), &self.dir)?;
        let lent = self.beside("lent");
        let stash = self.stash()?;
        let mounts = self.make_git_folder(&lent, head, tree.unwrap_or(head), main, &stash)?;
        self.expect(&Differences::Work { merging })?;
        Ok(mounts)
    }

    /// Puts the agent's commits on the branch, and then what it left uncommitted. Gives the branch's
    /// commit, and words for the agent if something that it left half done was undone.
    pub fn take_back(&self) -> Result<(ObjectId, Option<String>)> {
        let undone = self.take_back_work()?;
        Ok((self.head()?, undone))
    }

    fn keep_work(&self, merging: Option<(ObjectId, ObjectId)>) -> Result<Option<String>> {
        let git = &self.repository;
        let start = self.head()?;
        let lent = self.beside("lent");
        let import = |name: &str, known| self.import(&lent, named_in(&lent, name)?, known);
        let tip = import(&format!("refs/heads/{}", self.branch), start).unwrap_or(start);
        let mut head = import("HEAD", tip).unwrap_or(tip);
        if let Some(what) = under_way(&lent, merging.is_some()) {
            return self.undo(tip, self.snapshot(head)?, &format!("in the middle of {what}"));
        }
        if head != tip && !git.descends_from(head, tip)? {
            return self.bring_back(tip, head);
        }
        let unfinished = match merging {
            Some((main, conflicts)) if !git.descends_from(head, main)? => Some((main, conflicts)),
            _ => None,
        };
        let tree = self.tree_now(git, unfinished.map_or(head, |(_, conflicts)| conflicts))?;
        let own_tree = git.tree_of(head)?;
        match unfinished {
            Some((_, conflicts)) if tree == conflicts => {
                // Nothing was resolved, so nothing is lost.
                self.git().call(["read-tree", &tree.to_string()]).run()?;
                self.reset(head)?;
            }
            // It gave the merge up.
            _ if tree == own_tree => {}
            Some((main, _)) => {
                head = self.join(
                    tree,
                    [head, main],
                    &format!("Merge {} into {}", self.main, self.branch),
                )?
            }
            None => head = git.commit_tree(tree, Some(head), &format!("Work on {}", self.key))?,
        }
        self.move_branch(head)?;
        self.forget()?;
        Ok(None)
    }

    /// Points the branch at a commit, and changes no file.
    fn move_branch(&self, to: ObjectId) -> Result<()> {
        Ok(self.git().call(["reset", "--quiet", "--no-refresh", &to.to_string(), "--"]).run()?)
    }

    /// The worktree's files as a commit on top of `parent`, or `parent` if they are just its own.
    fn snapshot(&self, parent: ObjectId) -> Result<ObjectId> {
        let git = &self.repository;
        let tree = self.tree_now(git, parent)?;
        if tree == git.tree_of(parent)? {
            return Ok(parent);
        }
        Ok(git.commit_tree(tree, Some(parent), &format!("Work on {}", self.key))?)
    }

    /// Points the branch at a commit, and makes the worktree's files that commit's.
    fn return_to(&self, commit: ObjectId) -> Result<()> {
        self.move_branch(commit)?;
        self.begin_checks()?;
        self.tidy()
    }

    /// Keeps the commit `left` aside, and goes back to `tip`. Gives words for the agent.
    fn undo(&self, tip: ObjectId, left: ObjectId, place: &str) -> Result<Option<String>> {
        let name = self.aside(&format!("unfinished/{:.12}", left.to_string()));
        self.repository.call(["update-ref", &name, &left.to_string()]).run()?;
        self.return_to(tip)?;
        Ok(Some(format!(
            "the turn ended {place}, so the worktree is back at the last commit of {}. What was left is in commit {left}. End on that branch, with nothing under way",
            self.branch
        )))
    }

    /// The agent left its branch at `tip`, and its turn ended on other commits, at `away`. The branch
    /// gains the work there, if the two merge.
    fn bring_back(&self, tip: ObjectId, away: ObjectId) -> Result<Option<String>> {
        let git = &self.repository;
        let left = self.snapshot(away)?;
        let only_looked = left == away
            && (git.descends_from(tip, away)? || git.descends_from(self.main()?, away)?);
        let head = match self.try_merge(tip, left)? {
            _ if only_looked => tip,
            Merged::Clean(tree) => {
                self.join(tree, [tip, left], &format!("Work on {}", self.key))?
            }
            Merged::Conflict { .. } => {
                return self.undo(tip, left, "off its branch, on work that conflicts with it");
            }
        };
        self.return_to(head)?;
        Ok(None)
    }

    /// Whether the run's merge commit is on main. If so, the worktree and the branch go.
    pub fn close_if_landed(&self, run: &Run) -> Result<bool> {
        let recorded = run
            .work
            .merge_commit
            .map(|commit| self.repository.commit(&commit.to_string()))
            .transpose()?
            .flatten();
        let has_landed = recorded.map_or(Ok(false), |commit| {
            self.main().and_then(|main| Ok(self.repository.descends_from(main, commit)?))
        })?;
        if has_landed {
            self.close(run);
        }
        Ok(has_landed)
    }

    /// A branch that has gained commits since the merged one stays, with its worktree.
    pub fn close(&self, run: &Run) {
        let remove = || {
            let Some(tip) = self.branch_tip()?.filter(|tip| Some(*tip) == run.work.candidate)
            else {
                return Ok(());
            };
            if self.dir.exists() {
                self.repository.call(["worktree", "remove", "--force"]).arg(&self.dir).run()?;
            }
            self.repository
                .call([
                    "update-ref",
                    "-d",
                    &format!("refs/heads/{}", self.branch),
                    &tip.to_string(),
                ])
                .run()?;
            if_present(fs::remove_file(self.beside("setup")))?;
            self.forget()
        };
        report("a merged worktree could not be removed", remove());
        report("a bake-off's branches could not be removed", self.drop_entries(run));
    }
}
