//! What the person's git ignores in their work tree, and the mask that shows a run only part of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hotpod_environments::ignored::{self, Found, Kind};
use hotpod_git::Git;
use hotpod_sandbox::layers::white_out;

use crate::Result;

const READ_BYTES: u64 = 64 << 10;

/// The outermost ignored paths, each with what it is.
pub(crate) fn find(repo: &Git) -> Result<BTreeMap<PathBuf, Kind>> {
    let kinds = repo.ignored()?.into_iter().map(|path| {
        let whole = repo.dir().join(&path);
        let mut start = Vec::new();
        if ignored::is_source(&path) && whole.is_file() {
            // A file that cannot be read is judged by its name.
            let _ =
                File::open(&whole).and_then(|file| file.take(READ_BYTES).read_to_end(&mut start));
        }
        let start = String::from_utf8_lossy(&start);
        let is_virtual_environment =
            ["pyvenv.cfg", "conda-meta"].iter().any(|mark| whole.join(mark).exists());
        let found = if whole.is_dir() {
            Found::Folder { is_virtual_environment }
        } else {
            Found::File(&start)
        };
        let kind = ignored::kind(&path, found);
        (path, kind)
    });
    Ok(kinds.collect())
}

/// Adds the virtual environments and `node_modules` that nobody has told git to ignore.
pub(crate) fn add_untracked_dependencies(
    repo: &Git,
    found: &mut BTreeMap<PathBuf, Kind>,
) -> Result<()> {
    let list = ["ls-files", "-z", "--others", "--exclude-standard", "--directory"];
    for folder in repo.call(list).line()?.split('\0').filter_map(|path| path.strip_suffix('/')) {
        let folder = Path::new(folder);
        if folder.ends_with("node_modules") || repo.dir().join(folder).join("pyvenv.cfg").exists() {
            found.retain(|path, _| !path.starts_with(folder));
            found.insert(folder.into(), Kind::Dependencies);
        }
    }
    Ok(())
}

/// Hides all of a work tree but what is `shown`, from under a layer that has the tracked files.
pub(crate) struct Mask<'a> {
    pub work_tree: &'a Path,
    /// Whether a path is a tracked file or a folder of one. Those of the work tree are covered
    /// anyway.
    pub is_covered: &'a dyn Fn(&Path) -> bool,
    pub shown: &'a BTreeSet<&'a Path>,
}

impl Mask<'_> {
    /// Writes the mask as a layer. It goes by what is there now, as the person may have added files
    /// since the snapshot.
    pub fn write(&self, layer: &Path) -> io::Result<()> {
        fs::create_dir_all(layer)?;
        let on_the_way: BTreeSet<_> = self.shown.iter().flat_map(|path| path.ancestors()).collect();
        let mut waiting = vec![PathBuf::new()];
        while let Some(folder) = waiting.pop() {
            let Ok(children) = self.work_tree.join(&folder).read_dir() else { continue };
            for child in children {
                let child = child?;
                let path = folder.join(child.file_name());
                if self.shown.contains(path.as_path()) {
                    continue;
                }
                if !(self.is_covered)(&path) && !on_the_way.contains(path.as_path()) {
                    white_out(&layer.join(path))?;
                } else if child.file_type()?.is_dir() {
                    waiting.push(path);
                }
            }
        }
        Ok(())
    }
}
