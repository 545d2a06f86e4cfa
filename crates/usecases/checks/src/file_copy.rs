//! The copy of a commit's files that runs start from, and a git repository of just those files.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write as _;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use hotpod_durable::if_present;
use hotpod_git::{Git, Import, Kind, Stored};
use hotpod_primitives::{Digest, ObjectId};
use hotpod_sandbox::Slots;
use hotpod_sandbox::layers::copy_file;

use crate::{CheckError, Layer, LayerCache, Result, Showing};

/// Room for what runs write before their own watch begins.
const SPARE_BYTES: u64 = 32 << 20;
const BLOCK_BYTES: u64 = 4096;
/// The fewest files for which a copy is cached. Fewer are copied again in no time.
const FEWEST_FILES_KEPT: usize = 2000;
const FEWEST_FILES_FOR_A_THREAD: usize = 500;
/// The settings of agents' repositories: files are stored as they are, and look unchanged in any
/// sandbox.
const GIT_SETTINGS: &str = "[core]\nrepositoryformatversion = 0\nbare = false\ncheckStat = minimal\n\
    trustctime = false\n[gc]\nauto = 0\n[user]\nname = Agent\nemail = agent@hotpod.invalid\n";
const GIT_ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";

/// A copy on disk of one commit's files.
pub(crate) struct FileCopy {
    /// Each file, those of submodules too, and each folder above one.
    pub paths: HashSet<PathBuf>,
    /// The files that came from the work tree, as they were then.
    pub from_work_tree: Vec<(PathBuf, Metadata)>,
    files: Layer,
    cache: LayerCache,
    key: String,
    /// The repository and its one commit, once they are made.
    git: Mutex<Option<(Layer, ObjectId)>>,
}

impl FileCopy {
    /// Copies a commit's files. `listing` is that of `commit`. Each submodule is added to
    /// `submodules`, with whether it is checked out. What is not kept for later goes in `dir`.
    pub fn make(
        repo: &Git,
        commit: ObjectId,
        listing: &BTreeMap<PathBuf, Stored>,
        showing: &Showing,
        dir: &Path,
        submodules: &mut Vec<(PathBuf, bool)>,
    ) -> Result<Self> {
        let differing = showing.working_tree.map(|tree| repo.changes(tree, commit)).transpose()?;
        let mut from_git = Vec::new();
        let mut from_disk = Vec::new();
        for (path, stored) in listing {
            if stored.kind == Kind::Submodule {
                list_submodule(repo.dir(), path, &mut from_disk, submodules)?;
            } else if differing.as_ref().is_none_or(|differing| differing.contains_key(path)) {
                from_git.push((path.as_path(), *stored));
            } else {
                from_disk.push(path.clone());
            }
        }
        let mut from_work_tree = Vec::new();
        let mut stamps = format!(
            "{:?} {} {:?} {submodules:?}",
            repo.dir(),
            repo.tree_of(commit)?,
            showing.folder
        );
        for path in from_disk {
            // A sparse checkout lacks files that its tree has.
            if let Some(found) = if_present(repo.dir().join(&path).symlink_metadata())? {
                let _ =
                    write!(stamps, "{}\0{} {} ", path.display(), found.ctime(), found.ctime_nsec());
                from_work_tree.push((path, found));
            }
        }

        let mut paths = HashSet::with_capacity(listing.len());
        let mut folders: Vec<_> = submodules.iter().map(|(path, _)| path.as_path()).collect();
        let files = from_work_tree.iter().map(|(path, _)| path.as_path());
        for path in files.chain(from_git.iter().map(|(path, _)| *path)).chain(folders.clone()) {
            paths.insert(path.to_owned());
            if let Some(folder) = path.parent().filter(|folder| !paths.contains(*folder)) {
                paths.extend(folder.ancestors().map(PathBuf::from));
                folders.push(folder);
            }
        }
        folders.push(&showing.folder);

        // A file from git must be newer than all that was built, so such a copy is used only once.
        let is_worth_keeping = from_git.is_empty() && from_work_tree.len() >= FEWEST_FILES_KEPT;
        let cache = showing.cache.clone().filter(|_| is_worth_keeping);
        let cache = cache.unwrap_or_else(|| LayerCache::new(dir.join("copies"), usize::MAX));
        let key = Digest::of(stamps).to_string();
        let files = cache.get_or_make(&key, |layer| {
            let copy = &layer.dir().join("files");
            require_room(layer.dir(), &from_work_tree, from_git.len())?;
            folders.iter().try_for_each(|folder| fs::create_dir_all(copy.join(folder)))?;
            copy_side_by_side(repo.dir(), &from_work_tree, copy)?;
            Ok(repo.check_out(from_git, copy)?)
        })?;
        Ok(Self { paths, from_work_tree, files, cache, key, git: Mutex::default() })
    }

    pub fn files(&self) -> PathBuf {
        self.files.dir().join("files")
    }

    /// A layer with the repository, which ignores the `excluded` paths, and its one commit.
    pub fn git_layer<'a>(
        &self,
        excluded: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<(PathBuf, ObjectId)> {
        let mut made = self.git.lock().unwrap_or_else(PoisonError::into_inner);
        let (layer, commit) = match &*made {
            Some(made) => made,
            None => {
                let excluded: String =
                    excluded.map(|path| format!("/{}\n", path.display())).collect();
                let key = format!("git {} {excluded}", self.key);
                let layer =
                    self.cache.get_or_make(&key, |layer| self.import(layer.dir(), &excluded))?;
                let commit = Git::at(layer.dir()).call(["rev-parse", "main"]).id()?;
                made.insert((layer, commit))
            }
        };
        Ok((layer.dir().into(), *commit))
    }

    fn import(&self, layer: &Path, excluded: &str) -> Result<()> {
        let git = Git::init(layer)?;
        fs::write(layer.join(".git/config"), GIT_SETTINGS)?;
        fs::create_dir_all(layer.join(".git/info"))?;
        fs::write(layer.join(".git/info/attributes"), GIT_ATTRIBUTES)?;
        fs::write(layer.join(".git/info/exclude"), excluded)?;
        let folders: HashSet<_> = self.paths.iter().filter_map(|path| path.parent()).collect();
        let files = self.paths.iter().map(PathBuf::as_path);
        let mut paths: Vec<_> = files.filter(|path| !folders.contains(path)).collect();
        paths.sort_unstable_by_key(|path| path.as_os_str());
        let folder = &self.files();
        git.import(&Import { message: "The base", parent: None, folder, paths: &paths })?;
        Ok(())
    }
}

fn copy_side_by_side(from: &Path, files: &[(PathBuf, Metadata)], to: &Path) -> Result<()> {
    let share = files.len().div_ceil(Slots::of_machine().cores()).max(FEWEST_FILES_FOR_A_THREAD);
    let copy =
        |(path, found): &(PathBuf, Metadata)| copy_file(&from.join(path), found, &to.join(path));
    hotpod_process::together(
        files.chunks(share).map(|chunk| move || chunk.iter().try_for_each(copy)),
    )?;
    Ok(())
}

/// The files will be there twice: as they are, and in the repository.
fn require_room(folder: &Path, known: &[(PathBuf, Metadata)], further_files: usize) -> Result<()> {
    let sizes = known.iter().map(|(_, found)| found.len());
    let sizes = sizes.chain(std::iter::repeat_n(BLOCK_BYTES, further_files));
    let bytes: u64 = sizes.map(|bytes| bytes.next_multiple_of(BLOCK_BYTES) + bytes).sum();
    CheckError::require_room(folder, bytes + SPARE_BYTES)
}

/// Adds the files of the submodule at `path`, as the person has them checked out.
fn list_submodule(
    root: &Path,
    path: &Path,
    files: &mut Vec<PathBuf>,
    submodules: &mut Vec<(PathBuf, bool)>,
) -> Result<()> {
    let module = Git::at(root.join(path));
    let is_checked_out = module.dir().join(".git").exists();
    submodules.push((path.into(), is_checked_out));
    if is_checked_out {
        for (inner, stored) in module.listing(module.working_tree(&[])?)? {
            match stored.kind {
                Kind::Submodule => list_submodule(root, &path.join(inner), files, submodules)?,
                _ => files.push(path.join(inner)),
            }
        }
    }
    Ok(())
}
