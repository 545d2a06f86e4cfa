//! A large tree as two layers: its base, which the cache keeps, and the changes over it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hotpod_git::{Git, Kind, TreeEntry};
use hotpod_primitives::{Digest, ObjectId};
use hotpod_sandbox::{Scratch, hand_over, layers};

use crate::cache::{self, Held};
use crate::error::Result;
use crate::setup;

/// The most files of a tree that is copied for each check, which is quick and gives a plain folder.
const MOST_COPIED_FILES: usize = 500;
const MOST_COPIED_BYTES: u64 = 32 << 20;
const KEPT_BASES: usize = 4;
const FILES: &str = "files";

pub(crate) fn is_large(files: &[TreeEntry]) -> bool {
    files.len() > MOST_COPIED_FILES || bytes(files) > MOST_COPIED_BYTES
}

pub(crate) fn bytes(files: &[TreeEntry]) -> u64 {
    files.iter().fold(0, |sum, file| file.size.saturating_add(sum))
}

/// A base's files in the cache, which stay there as long as this value lasts.
pub(crate) struct BaseLayer(Held);

impl BaseLayer {
    /// Writes the files of the base with this `tree`, unless the cache has them.
    pub fn provide(
        cache: &Path,
        git: &Git,
        tree: ObjectId,
        files: &[TreeEntry],
        most_bytes: u64,
        scratch: &Scratch,
    ) -> Result<Self> {
        // The files are not flushed to the disk, so only those of this boot are sure to be whole.
        let boot = Digest::of(fs::read("/proc/sys/kernel/random/boot_id")?);
        let bases = cache.join("bases");
        let place = bases.join(format!("{tree}-{boot:.12}"));
        if let Some(held) = Held::take(&place)? {
            return Ok(Self(held));
        }
        let _claim = cache::claim(cache, "bases")?;
        if !place.exists() {
            hotpod_durable::create_dir(&bases)?;
            cache::drop_unused(&bases, KEPT_BASES - 1, Duration::ZERO, scratch)?;
            let made = Scratch::within(&scratch.path(""))?;
            git.write_entries(files, &made.path(FILES), most_bytes)?;
            setup::age_unchanged(&made.share(FILES)?, files, files)?;
            hand_over(&made.path(FILES))?;
            fs::rename(made.path(""), &place)?;
        }
        Ok(Self(Held::take(&place)?.ok_or_else(|| io::Error::from(io::ErrorKind::NotFound))?))
    }

    pub fn path(&self) -> PathBuf {
        self.0.path.join(FILES)
    }
}

/// Those of `files` that the base lacks, or has in another version.
pub(crate) fn changed(files: &[TreeEntry], base: &[TreeEntry]) -> Vec<TreeEntry> {
    let base: HashMap<_, _> = base.iter().map(|file| (file.path.as_os_str(), file)).collect();
    files.iter().filter(|file| base.get(file.path.as_os_str()) != Some(file)).cloned().collect()
}

/// Makes `layer` hide all that the base has and `files` lack.
pub(crate) fn hide_removed(
    layer: &Path,
    files: &[TreeEntry],
    base: &[TreeEntry],
) -> io::Result<()> {
    let paths: HashSet<_> = files.iter().map(|file| file.path.as_os_str()).collect();
    let mut folders = HashSet::new();
    for file in files {
        // A submodule is an empty folder.
        for folder in file.path.ancestors().skip(usize::from(file.kind != Kind::Submodule)) {
            if !folders.insert(folder) {
                break;
            }
        }
    }
    let mut hidden = BTreeSet::new();
    for gone in base.iter().filter(|file| !paths.contains(file.path.as_os_str())) {
        let outermost = gone.path.ancestors().take_while(|up| !folders.contains(up));
        let outermost = outermost.filter(|up| !up.as_os_str().is_empty()).last();
        // A file in a folder's place hides it already.
        hidden.extend(outermost.filter(|path| !paths.contains(path.as_os_str())));
    }
    hidden.into_iter().try_for_each(|path| layers::white_out(&layer.join(path)))
}
