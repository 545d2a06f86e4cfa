//! The files that a check's `/work` starts with, as they lie on this machine.

use hotpod_git::{Git, GitError, TreeEntry};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::{Layered, SandboxedCommand, Scratch, hand_over, inside};

use crate::error::{GateError, Result};
use crate::layers::{self, BaseLayer};
use crate::runner::Machine;
use crate::{Gate, setup};

const FILES: &str = "files";

/// A base's tree and its files.
pub(crate) struct Base {
    pub commit: ObjectId,
    pub tree: ObjectId,
    pub files: Vec<TreeEntry>,
}

/// The files of a check's `/work`, on disk.
pub(crate) struct Work {
    /// All the files, or with a base below them only the changes.
    folder: Scratch,
    below: Option<BaseLayer>,
}

impl Work {
    /// Writes every file. If they are `aged`, those that the base has too are older than any cache.
    pub fn whole(
        machine: &Machine,
        git: &Git,
        files: &[TreeEntry],
        aged: Option<&Base>,
    ) -> Result<Self> {
        let folder = Scratch::within(&machine.folder)?;
        git.write_entries(files, &folder.path(FILES), machine.tree_bytes())?;
        let written = folder.share(FILES)?;
        if let Some(base) = aged {
            setup::age_unchanged(&written, files, &base.files)?;
        }
        Ok(Self { folder, below: None })
    }

    /// Writes only what differs from the base. It gives `None` if that does not pay or cannot work
    /// here.
    pub fn layered(
        gate: &Gate,
        machine: &Machine,
        git: &Git,
        files: &[TreeEntry],
        base: &Base,
    ) -> Result<Option<Self>> {
        let most_bytes = machine.tree_bytes();
        if !machine.sandbox.has_layers()
            || !layers::is_large(&base.files)
            || layers::bytes(files) > most_bytes
        {
            return Ok(None);
        }
        let folder = Scratch::within(&machine.folder)?;
        let below =
            match BaseLayer::provide(&gate.cache, git, base.tree, &base.files, most_bytes, &folder)
            {
                // The entry may have removed what is wrong with the base.
                Err(GateError::Git(GitError::TooLarge(_) | GitError::UnsafePath(_))) => {
                    return Ok(None);
                }
                provided => provided?,
            };
        git.write_entries(&layers::changed(files, &base.files), &folder.path(FILES), most_bytes)?;
        // Some file systems, such as a container's own, cannot hold whiteouts.
        if layers::hide_removed(&folder.path(FILES), files, &base.files).is_err() {
            return Ok(None);
        }
        hand_over(&folder.share(FILES)?)?;
        Ok(Some(Self { folder, below: Some(below) }))
    }

    pub fn is_layered(&self) -> bool {
        self.below.is_some()
    }

    pub fn give_to(&self, job: &mut SandboxedCommand) {
        let own = self.folder.path(FILES);
        match &self.below {
            Some(base) => job.layered.push(Layered::new(inside::WORK, vec![own, base.path()])),
            None => job.work = Some(own),
        }
    }
}
