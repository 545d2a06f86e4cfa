//! Links to merge commits on a project's remote, for those that have reached it.

use std::collections::{BTreeMap, BTreeSet};

use hotpod_git::id_lines;
use hotpod_primitives::ObjectId;
use hotpod_workbench::Run;
use hotpod_workbench::answers::history::commit_pages;
use hotpod_workbench::config::Merge;

use crate::Workspace;

/// The address of each commit's page.
pub(super) struct Links(BTreeMap<ObjectId, String>);

impl Links {
    pub fn to(&self, run: &Run) -> Option<String> {
        self.0.get(&run.merge_sha()?).cloned()
    }
}

impl Workspace {
    /// The pages of these runs' merge commits. A failure of git's leaves no link, and is no error.
    pub(super) fn links<'a>(&self, runs: impl IntoIterator<Item = &'a Run>) -> Links {
        let commits: Vec<_> = runs.into_iter().filter_map(Run::merge_text).collect();
        if commits.is_empty() {
            return Links(BTreeMap::new());
        }
        Links(self.pages_of(&commits).unwrap_or_default())
    }

    fn pages_of(&self, commits: &[String]) -> Option<BTreeMap<ObjectId, String>> {
        let git = &self.repository;
        let Merge { remote, branch, .. } = &self.config.merge;
        let url = git.call(["config", "--get", &format!("remote.{remote}.url")]).line().ok()?;
        let pages = commit_pages(&url)?;
        let present: Vec<_> = git.resolve(commits).ok()?.into_iter().flatten().collect();
        let asked = format!("{}^refs/remotes/{remote}/{branch}\n", id_lines(&present));
        let ahead = git.call(["rev-list", "--stdin"]).stdin(asked.as_bytes()).line().ok()?;
        let ahead: BTreeSet<ObjectId> =
            ahead.lines().filter_map(|line| line.parse().ok()).collect();
        let reached = present.into_iter().filter(|commit| !ahead.contains(commit));
        Some(reached.map(|commit| (commit, format!("{pages}{commit}"))).collect())
    }
}
