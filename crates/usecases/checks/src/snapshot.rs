//! One commit's files on disk, with all that the person's shell adds to them.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use hotpod_environments::dependencies;
use hotpod_git::{Git, Stored};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::layers::copy_file;
use hotpod_sandbox::{Sandbox, remove_all};

use crate::file_copy::FileCopy;
use crate::programs::Programs;
use crate::{IgnoredKind, Layer, LayerCache, Result, ignored};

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
    /// Whether agents see what this machine has built: ignored build output, and caches such as Go's.
    pub build_caches_for_agents: bool,
    /// Paths outside the repository that nothing may see.
    pub secret: Vec<PathBuf>,
    /// Where to keep the copy of a large work tree, for a later snapshot of the same files.
    pub cache: Option<LayerCache>,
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
            cache: None,
        }
    }
}

/// One commit's files on disk, from which every run starts.
pub struct Snapshot {
    pub(crate) repo: Git,
    pub(crate) commit: ObjectId,
    pub(crate) dir: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) listing: BTreeMap<PathBuf, Stored>,
    pub(crate) ignored: BTreeMap<PathBuf, IgnoredKind>,
    pub(crate) brought: Vec<PathBuf>,
    /// The person's git folder, if checks see it.
    pub(crate) history: Option<PathBuf>,
    pub(crate) build_caches_for_agents: bool,
    pub(crate) programs: Programs,
    pub(crate) sandbox: Sandbox,
    /// The kept layers over its files, the highest last.
    pub(crate) layers: Vec<Layer>,
    /// Submodules and nested repositories, each with whether it is checked out.
    pub submodules: Vec<(PathBuf, bool)>,
    pub(crate) copy: FileCopy,
}

impl Snapshot {
    /// Takes a snapshot of `commit` into `dir`, a folder on disk and outside the repository.
    /// Whatever that held is deleted. It stays when the snapshot is dropped.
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
        let mut linked = linked(repo.dir(), &ignored, &listing);
        if showing.working_tree.is_some() {
            let active = std::env::var_os("VIRTUAL_ENV").map(PathBuf::from);
            let editable =
                linked.iter().chain(&active).flat_map(|folder| editable_installs(folder));
            linked.extend(editable.collect::<Vec<_>>());
        }
        let secret = [showing.secret.as_slice(), &[dir.canonicalize()?]].concat();
        let git_folder = repo.call(["rev-parse", "--path-format=absolute", "--git-common-dir"]);
        let mut submodules = Vec::new();
        let snapshot = Self {
            copy: FileCopy::make(repo, commit, &listing, &showing, dir, &mut submodules)?,
            programs: Programs::find(repo.dir(), &linked, &secret),
            sandbox: Sandbox::find()?,
            history: showing.history.then(|| git_folder.line()).transpose()?.map(PathBuf::from),
            repo: repo.clone(),
            dir: dir.canonicalize()?,
            folder: showing.folder,
            brought: showing.brought,
            build_caches_for_agents: showing.build_caches_for_agents,
            layers: Vec::new(),
            submodules,
            commit,
            listing,
            ignored,
        };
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
        self.copy.files()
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
        let is_needed =
            |kind: &IgnoredKind| !matches!(kind, IgnoredKind::Private | IgnoredKind::ToolCache);
        let ignored = self.ignored.iter().filter(|(_, kind)| is_needed(kind));
        self.copy.git_layer(ignored.map(|(path, _)| path).chain(&self.brought))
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
                if child.file_type().is_dir() {
                    fs::create_dir_all(copy)?
                } else {
                    copy_file(child.path(), &child.metadata()?, &copy)?
                }
            }
        }
        Ok(())
    }
}

/// The folders of the packages that a virtual environment has in editable form.
fn editable_installs(environment: &Path) -> Vec<PathBuf> {
    let children = |folder: PathBuf| {
        folder.read_dir().into_iter().flatten().flatten().map(|child| child.path())
    };
    let packages =
        children(environment.join("lib")).flat_map(|python| children(python.join("site-packages")));
    let source = |package: PathBuf| {
        let origin = fs::read(package.join("direct_url.json")).ok()?;
        let origin: serde_json::Value = serde_json::from_slice(&origin).ok()?;
        origin.pointer("/dir_info/editable")?.as_bool().filter(|is_editable| *is_editable)?;
        Some(PathBuf::from(
            origin.get("url")?.as_str()?.strip_prefix("file://")?.replace("%20", " "),
        ))
    };
    packages.filter_map(source).collect()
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
