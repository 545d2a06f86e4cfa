//! A copy of the history that a bake-off starts from. Entrants borrow it in place of the
//! repository's objects, which hold their rivals' work once any turn has ended.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hotpod_git::id_lines;
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Scratch;

use super::{Worktree, lfs};
use crate::Result;

const PACK_TIME: Duration = Duration::from_secs(3600);

pub(super) struct History {
    scratch: Scratch,
    tips: [ObjectId; 2],
}

impl Worktree {
    /// The same, but a child of it or of its entries reads only main, `start` and its own commits.
    pub fn sealed(&self, start: ObjectId) -> Result<Self> {
        let history = History { scratch: Scratch::new()?, tips: [start, self.main()?] };
        let objects = history.scratch.path("objects");
        self.pack_into(&objects, &id_lines(&history.tips))?;
        lfs::copy_objects(&self.repository, start, &objects)?;
        Ok(Self { history: Some(Arc::new(history)), ..self.clone() })
    }

    /// The objects for a child to borrow. What they lack of `tips` goes into `own`.
    pub(super) fn objects_for(&self, tips: &[ObjectId], own: &Path) -> Result<Option<PathBuf>> {
        let Some(history) = &self.history else { return Ok(None) };
        let [start, main] = history.tips;
        self.pack_into(own, &format!("{}^{start}\n^{main}\n", id_lines(tips)))?;
        Ok(Some(history.scratch.path("objects")))
    }

    fn pack_into(&self, objects: &Path, revisions: &str) -> Result<()> {
        fs::create_dir_all(objects.join("pack"))?;
        // With no window, git reuses the deltas that it has and looks for no others.
        let pack = ["pack-objects", "--quiet", "--revs", "--window=0", "--missing=allow-promisor"];
        let pack = self.writing_to(objects)?.call(pack).arg(objects.join("pack/pack"));
        Ok(pack.stdin(revisions.as_bytes()).timeout(PACK_TIME).run()?)
    }
}
