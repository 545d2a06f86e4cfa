//! A layer that turns a snapshot's files into another commit's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hotpod_git::{Kind, Stored};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::layers::{copy_file, white_out};

use crate::{IgnoredKind, Result, Snapshot};

/// What a layer puts at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Content {
    Gone,
    Stored(Stored),
    Bytes(Vec<u8>),
    /// The snapshot's own file.
    Unchanged,
}

/// What differs from the snapshot, by path. No file in it lies below another.
#[derive(Default)]
pub(crate) struct Differences(pub BTreeMap<PathBuf, Content>);

impl Differences {
    /// Puts `content` at `path`, in place of any file or link that is in its way.
    pub fn set(&mut self, path: &Path, content: Content) {
        if content != Content::Gone {
            let below = self.0.range(path.to_owned()..).map(|(below, _)| below.as_path());
            let below = below.take_while(|below| below.starts_with(path));
            let in_the_way: Vec<PathBuf> = below.chain(path.ancestors()).map(Into::into).collect();
            for other in in_the_way {
                self.0.entry(other).and_modify(|content| *content = Content::Gone);
            }
        }
        self.0.insert(path.into(), content);
    }

    fn present(&self) -> impl Iterator<Item = (&PathBuf, &Content)> {
        self.0.iter().filter(|(_, content)| **content != Content::Gone)
    }
}

impl Snapshot {
    /// How a commit differs from the snapshot. Submodules are left out, as no entry changes one.
    pub(crate) fn differences(&self, commit: ObjectId) -> Result<Differences> {
        let changes = self.repo.changes(self.commit, commit)?.into_iter();
        let differences = changes.filter_map(|(path, stored)| match stored {
            _ if self.is_in_submodule(&path) => None,
            Some(Stored { kind: Kind::Submodule, .. }) => None,
            Some(stored) => Some((path, Content::Stored(stored))),
            None => Some((path, Content::Gone)),
        });
        Ok(Differences(differences.collect()))
    }

    pub(crate) fn is_in_submodule(&self, path: &Path) -> bool {
        self.submodules.iter().any(|(module, _)| path.starts_with(module))
    }

    /// Writes a new layer. Each of its files is newer than anything that was built before.
    pub(crate) fn write_layer(&self, differences: &Differences, layer: &Path) -> Result<()> {
        fs::create_dir_all(layer)?;
        let stored = differences.present().filter_map(|(path, content)| match content {
            Content::Stored(stored) => Some((path.as_path(), *stored)),
            _ => None,
        });
        self.repo.check_out(stored, layer)?;
        for (path, content) in differences.present() {
            self.write_file(path, content, layer)?;
        }
        let taken: BTreeSet<_> =
            differences.present().flat_map(|(path, _)| path.ancestors()).collect();
        let mut hidden = BTreeSet::new();
        for (path, _) in differences.0.iter().filter(|(_, content)| **content == Content::Gone) {
            let is_covered = |up: &Path| {
                hidden.contains(up) || differences.0.get(up).is_some_and(|up| *up != Content::Gone)
            };
            if taken.contains(path.as_path()) || path.ancestors().any(is_covered) {
                continue;
            }
            // Git keeps no empty folder, and to Python one is a package.
            let is_emptied = |up: &&Path| !taken.contains(up) && self.is_emptied(up, differences);
            let outermost = path.ancestors().skip(1).take_while(is_emptied).last().unwrap_or(path);
            white_out(&layer.join(outermost))?;
            hidden.insert(outermost);
        }
        Ok(self.refresh_edited(layer, differences)?)
    }

    fn write_file(&self, path: &Path, content: &Content, layer: &Path) -> io::Result<()> {
        let original = self.files().join(path);
        let file = layer.join(path);
        let before = original.symlink_metadata().ok();
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        match (content, &before) {
            (Content::Bytes(bytes), _) => {
                fs::write(&file, bytes)?;
                let was_program =
                    before.as_ref().is_some_and(|it| it.permissions().mode() & 0o100 != 0);
                if was_program || bytes.starts_with(b"#!") {
                    fs::set_permissions(&file, fs::Permissions::from_mode(0o755))?;
                }
            }
            (Content::Unchanged, Some(before)) => copy_file(&original, before, &file)?,
            _ => {}
        }
        if !file.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Ok(());
        }
        // Python trusts a compiled file whose source has the same size and the same second.
        let now = SystemTime::now();
        let seconds = |time: SystemTime| {
            time.duration_since(SystemTime::UNIX_EPOCH).map(|it| it.as_secs()).ok()
        };
        let is_same_second =
            before.is_some_and(|it| it.modified().ok().and_then(seconds) == seconds(now));
        File::open(&file)?.set_modified(now + Duration::from_secs(is_same_second.into()))
    }

    /// Whether every file that the snapshot has in `folder` is gone.
    fn is_emptied(&self, folder: &Path, differences: &Differences) -> bool {
        let below = self.listing.range(folder.to_owned()..).map(|(path, _)| path);
        let is_gone = |path| differences.0.get(path) == Some(&Content::Gone);
        folder != Path::new("")
            && !self.folder.starts_with(folder)
            && below.take_while(|path| path.starts_with(folder)).all(is_gone)
    }

    /// Gives a new time to each file that the person has edited since the snapshot. They may edit
    /// and build while agents work, and their build output, being newer than the snapshot's file,
    /// would otherwise pass for a build of it.
    fn refresh_edited(&self, layer: &Path, differences: &Differences) -> io::Result<()> {
        let has_output = self.ignored.values().any(|kind| *kind == IgnoredKind::BuildOutput)
            || self.programs.variables.keys().any(|name| name.ends_with("TARGET_DIR"));
        for (path, then) in self.copy.from_work_tree.iter().filter(|_| has_output) {
            let now = self.repo.dir().join(path).symlink_metadata();
            let is_edited = now.and_then(|now| now.modified()).ok() != then.modified().ok();
            if is_edited && !path.ancestors().any(|up| differences.0.contains_key(up)) {
                self.write_file(path, &Content::Unchanged, layer)?;
            }
        }
        Ok(())
    }
}
