//! Fetching from and pushing to the person's own remote, with their credentials.

use std::time::Duration;

use hotpod_git::{Call, Git};
use hotpod_primitives::ObjectId;
use hotpod_workbench::Pushed;

use super::merge::FETCH;
use super::{Landing, Merged, Worktree};
use crate::{Failure, Result};

const TRANSFER_TIME: Duration = Duration::from_secs(600);
/// How many of the main branch's commits are searched for a pushed branch's change.
const MOST_SEARCHED: usize = 500;

impl Worktree {
    /// The remote that the project pushes to, if it pushes.
    pub fn remote(&self) -> Option<&str> {
        self.remote.as_deref()
    }

    /// A call with none of the workbench's own settings, which keep git-lfs from any server.
    fn transfer<'a>(&self, arguments: &[&str]) -> Call<'a> {
        Git::at(self.repository.dir()).call(arguments).with_their_login().timeout(TRANSFER_TIME)
    }

    /// Fetches the remote's main branch, if the project pushes.
    pub fn fetch_main(&self) -> Result<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        let refspec = format!("+{}:{}", self.own_main_ref(), self.main_ref());
        self.transfer(&FETCH).arg(remote).arg(refspec).run().map_err(|error| {
            let main = &self.main;
            Failure::Broken(format!(
                "{main} could not be fetched from {remote}. Make `git fetch {remote} {main}` work without a question, and try again: {error}"
            ))
        })
    }

    /// Pushes `commit` as `branch`. With `replacing`, it may rewrite a branch that is still there.
    fn push(
        &self,
        remote: &str,
        commit: ObjectId,
        branch: &str,
        replacing: Option<ObjectId>,
    ) -> Result<()> {
        if self.uses_lfs {
            // Git-lfs would do this in a hook, and no hook runs.
            self.transfer(&["lfs", "push", remote, &commit.to_string()]).run()?;
        }
        let mut push =
            self.transfer(&["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules"]);
        if let Some(earlier) = replacing {
            push = push.arg(format!("--force-with-lease=refs/heads/{branch}:{earlier}"));
        }
        let push = push.config("advice.pushUpdateRejected", "false");
        Ok(push.arg(remote).arg(format!("{commit}:refs/heads/{branch}")).run()?)
    }

    /// The ref that holds the remote's copy of the ticket's branch, as last seen. It outlasts that branch.
    fn pushed_ref(&self) -> String {
        format!("refs/workbench/{}/pushed", self.key)
    }

    /// The pushed branch's latest commit, which may be a teammate's.
    pub fn fetch_pushed(&self, remote: &str) -> Result<Option<ObjectId>> {
        // As a pattern, it is no error that the team has deleted the branch.
        let refspec = format!("+refs/heads/{}*:{}*", self.branch, self.pushed_ref());
        self.transfer(&FETCH).arg("--no-prune").arg(remote).arg(refspec).run()?;
        Ok(self.repository.commit(&self.pushed_ref())?)
    }

    /// Merges into `head` what teammates have pushed onto the branch since our last push.
    pub fn with_teams_commits(&self, head: ObjectId, pushed: &Pushed) -> Result<Merged> {
        let theirs = self.fetch_pushed(&pushed.remote)?.filter(|tip| *tip != pushed.commit);
        let Some(theirs) = theirs else { return Ok(Merged::Clean(head)) };
        self.merge_in(head, theirs, &format!("{}/{}", pushed.remote, self.branch))
    }

    /// Pushes the ticket's branch. It replaces the `earlier` push, and never a teammate's commits.
    pub fn push_branch(
        &self,
        remote: &str,
        commit: ObjectId,
        mut earlier: Option<ObjectId>,
    ) -> Result<()> {
        if let Some(seen) = self.repository.commit(&self.pushed_ref())?
            && self.repository.descends_from(commit, seen)?
        {
            earlier = None;
        }
        self.push(remote, commit, &self.branch, earlier)?;
        Ok(self.repository.call(["update-ref", &self.pushed_ref(), &commit.to_string()]).run()?)
    }

    /// Moves the remote's main from `expected` to `commit`.
    pub fn push_merge(&self, expected: ObjectId, commit: ObjectId) -> Result<Landing> {
        let remote = self.remote().unwrap_or_default();
        // The lease also refuses a main that was rewound, whose dropped commits this would bring back.
        let Err(why) = self.push(remote, commit, &self.main, Some(expected)) else {
            self.repository.call(["update-ref", &self.main_ref(), &commit.to_string()]).run()?;
            return Ok(Landing::Landed);
        };
        // The push may have arrived although its answer did not. If this fails too, the push says why.
        drop(self.fetch_main());
        let main = self.main()?;
        Ok(if self.repository.descends_from(main, commit)? {
            Landing::Landed
        } else if main != expected {
            Landing::MainMoved
        } else {
            Landing::Refused(format!("{} could not be pushed to {remote}: {why}", self.main))
        })
    }

    /// After a pushed merge, moves the person's own main too if it can. Gives what to tell them.
    pub fn follow_push(&self, commit: ObjectId) -> Result<Option<String>> {
        let Some(remote) = &self.remote else { return Ok(None) };
        let main = &self.main;
        Ok(Some(match self.fast_forward(commit)? {
            Ok(()) => format!("Pushed to {main} on {remote}."),
            Err(_) => format!(
                "Pushed to {main} on {remote}. Your own {main} has other work, so it was left alone: pull when you are ready."
            ),
        }))
    }

    /// The commits that main has gained and `head` lacks, oldest first, each with its tree.
    pub fn main_since(&self, head: ObjectId) -> Result<Vec<(ObjectId, ObjectId)>> {
        let log = self.repository.call(["log", "--first-parent", "--format=%H %T"]);
        let listed = log.arg(format!("{head}..{}", self.main_ref())).line()?;
        let pair = |line: &str| {
            let (commit, tree) = line.split_once(' ')?;
            Some((commit.parse().ok()?, tree.parse().ok()?))
        };
        let mut commits: Vec<_> = listed.lines().take(MOST_SEARCHED).filter_map(pair).collect();
        commits.reverse();
        let before = match commits.first() {
            Some((first, _)) => self.repository.commit(&format!("{first}^1"))?,
            None => Some(self.main()?),
        };
        if before == Some(head) {
            // The team fast-forwarded to it.
            commits.insert(0, (head, self.repository.tree_of(head)?));
        }
        Ok(commits)
    }
}
