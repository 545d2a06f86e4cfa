//! Links to merge commits on a project's origin, for those that have reached it.

use std::collections::BTreeMap;

use hotpod_git::id_lines;
use hotpod_primitives::ObjectId;
use hotpod_workbench::Run;
use hotpod_workbench::answers::history::commit_pages;

use crate::{Desk, Result};

/// By commit.
pub(super) struct Links(BTreeMap<ObjectId, String>);

impl Links {
    pub fn to(&self, run: &Run) -> Option<String> {
        self.0.get(&run.merge_sha()?).cloned()
    }
}

impl Desk {
    fn origin_main(&self) -> String {
        format!("refs/remotes/origin/{}", self.config.merge.branch)
    }

    /// Differs once the origin or its main has changed. Whatever holds links is kept under it.
    pub(super) fn origin_stamp(&self) -> Result<String> {
        self.git_stamp(&["config", "packed-refs", "reftable", &self.origin_main()])
    }

    fn commit_pages(&self, stamp: &str) -> Result<Option<String>> {
        let origin = || self.repository.call(["config", "--get", "remote.origin.url"]).line().ok();
        let pages = self
            .kept(format!("origin {stamp}"), |_| Ok(origin().as_deref().and_then(commit_pages)))?;
        Ok(Option::clone(&pages))
    }

    /// A failure of git's leaves no link, and is no error.
    pub(super) fn links<'a>(&self, runs: impl IntoIterator<Item = &'a Run>) -> Result<Links> {
        let commits: Vec<_> =
            runs.into_iter().filter_map(|run| Some(run.merge_sha()?.to_string())).collect();
        if commits.is_empty() {
            return Ok(Links(BTreeMap::new()));
        }
        let (git, pages) = (&self.repository, self.commit_pages(&self.origin_stamp()?)?);
        let reached = |pages: &String| {
            let present: Vec<_> = git.resolve(&commits).ok()?.into_iter().flatten().collect();
            let asked = format!("{}^{}\n", id_lines(&present), self.origin_main());
            let ahead = git.call(["rev-list", "--stdin"]).stdin(asked.as_bytes()).line().ok()?;
            let ahead: std::collections::BTreeSet<ObjectId> =
                ahead.lines().filter_map(|line| line.parse().ok()).collect();
            Some(
                present
                    .into_iter()
                    .filter(|commit| !ahead.contains(commit))
                    .map(|commit| (commit, format!("{pages}{commit}")))
                    .collect(),
            )
        };
        Ok(Links(pages.as_ref().and_then(reached).unwrap_or_default()))
    }
}
