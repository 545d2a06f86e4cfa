//! One commit's files on disk, with all that the person's shell adds to them.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use hotpod_durable::if_present;
use hotpod_environments::dependencies;
use hotpod_git::{Git, Import, Kind, Stored};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::layers::copy_file;
use hotpod_sandbox::{Sandbox, Slots, remove_all};

use crate::programs::Programs;
use crate::{CheckError, IgnoredKind, Layer, Result, ignored};

/// Room for what runs write before their own watch begins.
const SPARE_BYTES: u64 = 32 << 20;
const BLOCK_BYTES: u64 = 4096;
/// For agents' repositories: files are stored as they are, and look unchanged in any sandbox.
const GIT_SETTINGS: &str = "[core]\nrepositoryformatversion = 0\nbare = false\ncheckStat = minimal\n\
    trustctime = false\n[gc]\nauto = 0\n[user]\nname = Agent\nemail = agent@hotpod.invalid\n";
const GIT_ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";

/// What a snapshot shows besides its commit's files.
pub struct Showing<'a> {
    /// Where runs start, from the repository's root.
    pub folder: PathBuf,
    /// The tree that the person's work tree holds. Files that the commit shares with it are copied
    /// with their times, so that the person's build output stays good. Without it, all are new.
    pub working_tree: Option<ObjectId>,
    /// Whether a check sees an ignored path. Agents see those of them that a build needs.
    pub ignored: &'a dyn Fn(&Path, IgnoredKind) -> bool,
    /// Untracked files and folders that agents see too, and that no entry holds.
    pub brought: Vec<PathBuf>,
    /// Whether checks see the person's own repository, in place of one with a single commit.
    pub history: bool,
    /// Whether agents see the caches of what this machine has built, such as Go's.
    pub build_caches_for_agents: bool,
    /// Paths outside the repository that nothing may see.
    pub secret: Vec<PathBuf>,
}

impl Default for Showing<'_> {
    fn default() -> Self {
        Self {
            folder: PathBuf::new(),
            working_tree: None,
            ignored: &|_, _| true,
            brought: Vec::new(),
            history: true,
            build_caches_for_agents: true,
            secret: Vec::new(),
        }
    }
}

pub struct Snapshot {
    pub(crate) repo: Git,
    pub(crate) commit: ObjectId,
    pub(crate) dir: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) listing: BTreeMap<PathBuf, Stored>,
    /// Each file on disk, those of submodules too, and each folder above one.
    pub(crate) on_disk: HashSet<PathBuf>,
    /// The files that were copied from the work tree, as they were then.
    pub(crate) copied: Vec<(PathBuf, Metadata)>,
    pub(crate) ignored: BTreeMap<PathBuf, IgnoredKind>,
    pub(crate) brought: Vec<PathBuf>,
    /// The person's git folder, if checks see it.
    pub(crate) history: Option<PathBuf>,
    pub(crate) build_caches_for_agents: bool,
    pub(crate) programs: Programs,
    pub(crate) sandbox: Sandbox,
    /// The highest last.
    pub(crate) layers: Vec<Layer>,
    /// Submodules and nested repositories, each with whether it is checked out.
    pub submodules: Vec<(PathBuf, bool)>,
    /// The one commit of agents' repositories, once it is made.
    root_commit: Mutex<Option<ObjectId>>,
}

impl Snapshot {
    /// `dir` is a folder on disk and outside the repository. Whatever it held is deleted. It stays
    /// when the snapshot is dropped.
    pub fn take(repo: &Git, commit: ObjectId, dir: &Path, showing: Showing) -> Result<Self> {
        remove_all(dir)?;
        hotpod_durable::create_dir(dir)?;
        let mut ignored = ignored::find(repo)?;
        let is_ours = |path: &Path| dir.starts_with(repo.dir().join(path));
        if showing.working_tree.is_none() {
            ignored::add_untracked_dependencies(repo, &mut ignored)?;
        }
        ignored.retain(|path, kind| (showing.ignored)(path, *kind) && !is_ours(path));
        let listing = repo.listing(commit)?;
        let linked = linked(repo.dir(), &ignored, &listing);
        let secret = [showing.secret.as_slice(), &[dir.canonicalize()?]].concat();
        let git_folder = repo.call(["rev-parse", "--path-format=absolute", "--git-common-dir"]);
        let mut snapshot = Self {
            programs: Programs::find(repo.dir(), &linked, &secret),
            sandbox: Sandbox::find()?,
            history: showing.history.then(|| git_folder.line()).transpose()?.map(PathBuf::from),
            repo: repo.clone(),
            dir: dir.canonicalize()?,
            folder: showing.folder,
            brought: showing.brought,
            build_caches_for_agents: showing.build_caches_for_agents,
            on_disk: HashSet::new(),
            copied: Vec::new(),
            layers: Vec::new(),
            submodules: Vec::new(),
            root_commit: Mutex::default(),
            commit,
            listing,
            ignored,
        };
        snapshot.write_files(showing.working_tree)?;
        snapshot.write_brought()?;
        snapshot.programs.write_settings(&snapshot.home_layer())?;
        Ok(snapshot)
    }

    /// Lays a kept layer over the files, for every later run.
    pub fn add_layer(&mut self, layer: Layer) {
        self.layers.push(layer);
    }

    /// What the kept layers have changed in `folder`, the work tree or one outside it.
    pub fn kept_layers_of(&self, folder: &Path) -> Vec<PathBuf> {
        self.layers.iter().map(|layer| layer.part(folder)).filter(|part| part.is_dir()).collect()
    }

    pub fn commit(&self) -> ObjectId {
        self.commit
    }

    /// The folder of the commit's files, as a checkout has them. It must not be changed.
    pub fn files(&self) -> PathBuf {
        self.dir.join("files")
    }

    /// The folder of the copies of brought files.
    pub fn brought_files(&self) -> PathBuf {
        self.dir.join("brought")
    }

    /// The ignored paths that checks see, from the root.
    pub fn ignored(&self) -> &BTreeMap<PathBuf, IgnoredKind> {
        &self.ignored
    }

    /// The folders outside the repository that runs see, besides the system's.
    pub fn folders_outside(&self) -> impl Iterator<Item = &Path> {
        self.programs.folders.keys().map(PathBuf::as_path)
    }

    pub(crate) fn home_layer(&self) -> PathBuf {
        self.dir.join("home")
    }

    /// A layer with a repository of the files as one commit, and that commit. The first call makes it.
    pub fn git_layer(&self) -> Result<(PathBuf, ObjectId)> {
        let layer = self.dir.join("git");
        let mut made = self.root_commit.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(commit) = *made {
            return Ok((layer, commit));
        }
        let git = Git::init(&layer)?;
        fs::write(layer.join(".git/config"), GIT_SETTINGS)?;
        fs::create_dir_all(layer.join(".git/info"))?;
        fs::write(layer.join(".git/info/attributes"), GIT_ATTRIBUTES)?;
        let ignored = self.ignored.iter().filter(|(_, kind)| **kind != IgnoredKind::Private);
        let excluded = ignored.map(|(path, _)| path).chain(&self.brought);
        let excluded: String = excluded.map(|path| format!("/{}\n", path.display())).collect();
        fs::write(layer.join(".git/info/exclude"), excluded)?;

        let folders: HashSet<_> = self.on_disk.iter().filter_map(|path| path.parent()).collect();
        let files = self.on_disk.iter().map(PathBuf::as_path);
        let mut paths: Vec<_> = files.filter(|path| !folders.contains(path)).collect();
        paths.sort_unstable_by_key(|path| path.as_os_str());
        let folder = &self.files();
        let commit =
            git.import(&Import { message: "The base", parent: None, folder, paths: &paths })?;
        *made = Some(commit);
        Ok((layer, commit))
    }

    fn write_files(&mut self, working_tree: Option<ObjectId>) -> Result<()> {
        let differing =
            working_tree.map(|tree| self.repo.changes(tree, self.commit)).transpose()?;
        let mut from_git = Vec::new();
        let mut from_disk = Vec::new();
        for (path, stored) in &self.listing {
            if stored.kind == Kind::Submodule {
                list_submodule(self.repo.dir(), path, &mut from_disk, &mut self.submodules)?;
            } else if differing.as_ref().is_none_or(|differing| differing.contains_key(path)) {
                from_git.push((path.as_path(), *stored));
            } else {
                from_disk.push(path.clone());
            }
        }
        for path in from_disk {
            // A sparse checkout lacks files that its tree has.
            if let Some(found) = if_present(self.repo.dir().join(&path).symlink_metadata())? {
                self.copied.push((path, found));
            }
        }
        self.require_room(from_git.len())?;

        let files = self.files();
        fs::create_dir_all(files.join(&self.folder))?;
        let copied = self.copied.iter().map(|(path, _)| path.as_path());
        let hollow = self.submodules.iter().map(|(path, _)| path.as_path());
        for path in copied.chain(from_git.iter().map(|(path, _)| *path)).chain(hollow.clone()) {
            self.on_disk.insert(path.into());
            if let Some(folder) = path.parent().filter(|folder| !self.on_disk.contains(*folder)) {
                fs::create_dir_all(files.join(folder))?;
                self.on_disk.extend(folder.ancestors().map(PathBuf::from));
            }
        }
        hollow.map(|path| files.join(path)).try_for_each(fs::create_dir_all)?;
        let share = self.copied.len().div_ceil(Slots::of_machine().cores()).max(500);
        let (root, files) = (self.repo.dir(), &files);
        hotpod_process::together(self.copied.chunks(share).map(|chunk| {
            move || {
                let copy = |(path, found): &(PathBuf, Metadata)| {
                    copy_file(&root.join(path), found, &files.join(path))
                };
                chunk.iter().try_for_each(copy)
            }
        }))?;
        Ok(self.repo.check_out(from_git, files)?)
    }

    /// The files are there twice: as they are, and in the agents' repository.
    fn require_room(&self, further_files: usize) -> Result<()> {
        let sizes = self.copied.iter().map(|(_, found)| found.len());
        let sizes = sizes.chain(std::iter::repeat_n(BLOCK_BYTES, further_files));
        let bytes: u64 = sizes.map(|bytes| bytes.next_multiple_of(BLOCK_BYTES) + bytes).sum();
        CheckError::require_room(&self.dir, bytes + SPARE_BYTES)
    }

    fn write_brought(&self) -> Result<()> {
        let layer = self.brought_files();
        fs::create_dir(&layer)?;
        for path in &self.brought {
            let source = self.repo.dir().join(path).canonicalize()?;
            layer.join(path).parent().map_or(Ok(()), fs::create_dir_all)?;
            for child in walkdir::WalkDir::new(&source) {
                let child = child?;
                let inner = child.path().strip_prefix(&source).map_err(io::Error::other)?;
                let copy: PathBuf = layer.join(path).join(inner).components().collect();
                match child.file_type().is_dir() {
                    true => fs::create_dir_all(copy)?,
                    false => copy_file(child.path(), &child.metadata()?, &copy)?,
                }
            }
        }
        Ok(())
    }
}

impl CheckError {
    /// Fails unless the disk that holds `folder` has this much room.
    pub fn require_room(folder: &Path, needed_bytes: u64) -> Result<()> {
        let free_bytes = hotpod_durable::free_bytes(folder)?;
        if free_bytes < needed_bytes {
            return Err(Self::NoRoom { folder: folder.into(), needed_bytes, free_bytes });
        }
        Ok(())
    }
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

/// What the project needs from outside its work tree: the targets of linked dependency folders, a
/// virtual environment's Python, and packages that a manifest names by their paths.
fn linked(
    root: &Path,
    ignored: &BTreeMap<PathBuf, IgnoredKind>,
    listing: &BTreeMap<PathBuf, Stored>,
) -> Vec<PathBuf> {
    let built = [IgnoredKind::Dependencies, IgnoredKind::BuildOutput];
    let folders = ignored.iter().filter(|(_, kind)| built.contains(kind));
    let mut linked: Vec<_> = folders.map(|(path, _)| root.join(path)).collect();
    for manifest in listing.keys().filter(|path| dependencies::is_manifest(path)) {
        let manifest = root.join(manifest);
        let text = fs::read_to_string(&manifest).unwrap_or_default();
        let named = dependencies::paths_upwards(&text).map(|path| manifest.with_file_name(path));
        let name = manifest.file_name().unwrap_or_default();
        linked.extend(named.filter(|package| package.join(name).is_file()));
    }
    linked
}
