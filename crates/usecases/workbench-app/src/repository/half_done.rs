//! Signs that work is half done: in the git folder that an agent left, and in its commits.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hotpod_primitives::ObjectId;
use hotpod_verdicts::is_test_file;
use hotpod_workbench::test_notes::listed;

use super::Worktree;
use super::lent::plain_text;
use crate::Result;

/// The names in git's folder that show a command which has stopped halfway.
const STOPPED_COMMANDS: [(&str, &str); 7] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase or `git am`"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("sequencer", "a cherry-pick or revert"),
    ("BISECT_LOG", "a bisection"),
    ("MERGE_HEAD", "a merge"),
];
/// The markers of the loop's own merges and of a stash, which no text has by chance.
const OWN_MARKERS: &str = "-G^(<{7}|>{7}) ([0-9a-f]{40}|Updated upstream$|Stashed changes$)";
/// The markers of git's other commands, which tests and manuals may quote.
const USUAL_MARKERS: &str = "-G^<{7} (HEAD|ours)$";

/// What a child began in its git folder and did not end. `is_merging` if it was handed a merge.
pub(super) fn under_way(lent: &Path, is_merging: bool) -> Option<&'static str> {
    let git = lent.join("git");
    for (name, what) in STOPPED_COMMANDS {
        if git.join(name).symlink_metadata().is_ok() && !(is_merging && name == "MERGE_HEAD") {
            return Some(what);
        }
    }
    // The files that it leaves out would be taken for deleted.
    let settings = ["config", "config.worktree"].map(|name| plain_text(&git.join(name)));
    let is_sparse = settings.iter().flatten().any(|text| text.contains("sparseCheckout = true"));
    is_sparse.then_some("a sparse checkout")
}

impl Worktree {
    fn changed_paths(&self, head: ObjectId, option: &str) -> Result<Vec<String>> {
        let paths = self.against_main(head, &["-z", "--name-only", "--no-renames", option])?;
        Ok(paths.split_terminator('\0').map(String::from).collect())
    }

    /// The files to which the change adds a line that `search` matches, and which hold conflict markers.
    fn marked_files(&self, head: ObjectId, search: &str) -> Result<Vec<String>> {
        let mut marked = self.changed_paths(head, search)?;
        // A change that only removes markers matches too.
        marked.retain(|path| {
            let text = plain_text(&self.dir.join(path)).unwrap_or_default();
            text.lines().any(|line| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> "))
        });
        Ok(marked)
    }

    /// The tests and manuals to which the change adds conflict markers. They may only quote them.
    pub fn quoted_markers(&self, head: ObjectId) -> Result<Vec<String>> {
        self.marked_files(head, USUAL_MARKERS)
    }

    /// Why the change cannot be meant as it is, in words for its implementer.
    pub fn half_done(&self, head: ObjectId) -> Result<Option<String>> {
        let is_product = |path: &String| !is_test_file(Path::new(path)) && !path.ends_with(".md");
        let mut marked = self.marked_files(head, OWN_MARKERS)?;
        marked.extend(self.marked_files(head, USUAL_MARKERS)?.into_iter().filter(is_product));
        if !marked.is_empty() {
            return Ok(Some(format!("conflict markers are left in {}", listed(&marked))));
        }

        let mut rejects = self.changed_paths(head, "--diff-filter=A")?;
        rejects
            .retain(|path| is_product(path) && (path.ends_with(".rej") || path.ends_with(".orig")));
        if !rejects.is_empty() {
            return Ok(Some(format!(
                "a patch or a merge left {}: finish it, and delete those",
                listed(&rejects)
            )));
        }

        let raw =
            self.against_main(head, &["--raw", "--no-renames", "--ignore-submodules=none"])?;
        let links = raw.lines().filter(|line| line.starts_with(":000000 160000 "));
        let links: Vec<_> =
            links.filter_map(|line| Some(line.split_once('\t')?.1.to_owned())).collect();
        if !links.is_empty() && !raw.lines().any(|line| line.ends_with("\t.gitmodules")) {
            return Ok(Some(format!(
                "{} is committed as a link to a repository that nobody else has: commit its files, or remove it",
                listed(&links)
            )));
        }
        Ok(None)
    }

    /// The files that the change adds although the person's git ignores them.
    pub fn forced_files(&self, head: ObjectId) -> Result<Vec<String>> {
        let added = self.changed_paths(head, "--diff-filter=A")?;
        let added: Vec<_> = added.into_iter().map(PathBuf::from).collect();
        let ignored = self.repository.ignored_among(&self.dir, &added)?;
        Ok(ignored.iter().map(|path| path.display().to_string()).collect())
    }

    /// The worktree's ignored files of the same kinds as those that the change edits. Checks can read them.
    pub fn ignored_sources(&self, head: ObjectId) -> Result<Vec<String>> {
        let changed = self.changed_paths(head, "--diff-filter=d")?;
        let kinds: BTreeSet<_> =
            changed.iter().filter_map(|path| Path::new(path).extension()).collect();
        let mut ignored = self.git().ignored()?;
        ignored.retain(|path| {
            path.extension().is_some_and(|kind| kinds.contains(kind))
                && self.dir.join(path).is_file()
        });
        Ok(ignored.iter().map(|path| path.display().to_string()).collect())
    }
}
