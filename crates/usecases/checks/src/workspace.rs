//! Where one agent works: a snapshot's files, and over them a folder that takes all that it writes.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use hotpod_environments::ignored::is_litter;
use hotpod_git::{Changes, Git, Import};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::layers::{is_opaque, is_whiteout, is_whole, make_whole};
use hotpod_sandbox::{View, open_up, remove_all};

use crate::view::{Additions, Audience};
use crate::{IgnoredKind, Result, Snapshot};

/// The folder of a workspace that holds the agent's changes. All else there can be made again.
const WRITTEN: &str = "written";
const LAYERS: &str = "layers";

/// The files that one agent works on.
pub struct Workspace<'a> {
    snapshot: &'a Snapshot,
    dir: PathBuf,
    /// The commit whose files the agent starts with.
    start: ObjectId,
    /// Whether the snapshot's commit comes before that one in the agent's repository.
    has_history: bool,
}

/// What an agent changed, not yet stored.
pub struct Work<'a> {
    workspace: &'a Workspace<'a>,
    /// The new and rewritten files and links, from the root.
    pub written: Vec<PathBuf>,
    /// The ignored build output that it made again. No entry holds that, so checks see the person's.
    pub rebuilt: Vec<PathBuf>,
    deleted: Vec<PathBuf>,
}

impl Snapshot {
    /// The workspace in `dir`, which may hold what an agent left earlier. An agent there starts with
    /// the files of `start`: the snapshot's commit, or an earlier attempt on it.
    pub fn workspace(&self, dir: PathBuf, start: ObjectId) -> Workspace<'_> {
        Workspace { snapshot: self, dir, start, has_history: true }
    }
}

impl<'a> Workspace<'a> {
    /// The same workspace, with the files of `start` as its only commit. `start` may then be any
    /// later commit.
    pub fn without_history(self) -> Self {
        Self { has_history: false, ..self }
    }

    /// Whether an agent has been given it.
    pub fn exists(&self) -> bool {
        self.written().exists()
    }

    /// The folder that takes what the agent writes.
    pub fn written(&self) -> PathBuf {
        self.dir.join(WRITTEN)
    }

    /// What the agent's sandbox shows, without the `masked` paths outside the repository.
    pub fn view(&self, masked: &[PathBuf]) -> Result<View> {
        let dir = &self.dir.join(LAYERS);
        remove_all(dir)?;
        hotpod_durable::create_dir(dir)?;
        let changed = &dir.join("changed");
        self.write_start(changed)?;
        let more = Additions { audience: Audience::Agent, dir, changed, layers: &[], masked };
        let mut view = self.snapshot.view(&more)?;
        fs::create_dir_all(self.written())?;
        if let Some(project) = view.layered.first_mut() {
            project.changes = Some(self.written());
        }
        Ok(view)
    }

    /// Copies all that the agent would see into an ordinary folder, for an agent with no sandbox,
    /// and returns the folder to start in.
    pub fn ordinary_folder(&self) -> Result<PathBuf> {
        for project in self.view(&[])?.layered.iter().take(1) {
            make_whole(&self.written(), &project.layers)?;
        }
        Ok(self.written().join(&self.snapshot.folder))
    }

    /// Writes the files that the agent starts with. An earlier attempt is a second commit in the
    /// agent's repository.
    fn write_start(&self, layer: &Path) -> Result<()> {
        let differences = self.snapshot.differences(self.start)?;
        self.snapshot.write_layer(&differences, layer)?;
        if differences.0.is_empty() {
            return Ok(());
        }
        let (below, base) = self.snapshot.git_layer()?;
        let git = Git::init(layer)?.borrowing([below.join(".git/objects")]);
        let mut paths: Vec<_> = differences.0.keys().map(PathBuf::as_path).collect();
        // Deletions first, as a folder may take a file's place.
        paths.sort_by_key(|path| layer.join(path).is_file() || layer.join(path).is_symlink());
        let message = "An earlier attempt";
        git.import(&Import { message, parent: Some(base), folder: layer, paths: &paths })?;
        if !self.has_history {
            let git = git.with_author("Hotpod", "hotpod@hotpod.invalid");
            let alone = git.call(["commit-tree", "-m", "The base", "main^{tree}"]).id()?;
            fs::write(layer.join(".git/refs/heads/main"), format!("{alone}\n"))?;
            remove_all(&layer.join(".git/logs"))?;
        }
        Ok(fs::remove_file(layer.join(".git/config"))?)
    }

    /// What the agent has left, without all that git ignores. Its sandbox must have ended.
    pub fn work(&'a self) -> Result<Work<'a>> {
        let snapshot = self.snapshot;
        let top = self.written();
        open_up(&top)?;
        let mut tracked: BTreeSet<&Path> = snapshot.listing.keys().map(PathBuf::as_path).collect();
        let attempt = snapshot.repo.changes(snapshot.commit, self.start)?;
        for (path, stored) in &attempt {
            match stored {
                Some(_) => tracked.insert(path),
                None => tracked.remove(path.as_path()),
            };
        }
        let scan = Scan::of(&top, |path| {
            let has_tracked = tracked.range(path..).next().is_some_and(|it| it.starts_with(path));
            // Below a tracked folder with a tool's name, new files are the project's too.
            let is_tools = is_litter(path) && !path.parent().is_some_and(is_litter);
            let is_no_entry =
                is_tools || snapshot.ignored.contains_key(path) && !top.join(path).is_dir();
            path.ends_with(".git")
                || snapshot.is_in_submodule(path)
                || snapshot.brought.iter().any(|brought| brought == path)
                || (is_no_entry && !has_tracked)
        })?;
        let was_shown =
            |path: &Path| snapshot.copy.paths.contains(path) || attempt.contains_key(path);
        let below = |folder| {
            tracked.range::<&Path, _>(folder..).take_while(move |it| it.starts_with(folder))
        };
        let hidden = scan.covers.iter().chain(&scan.files).flat_map(|path| below(path.as_path()));
        let deleted = hidden.filter(|path| {
            !scan.files.contains(**path) && was_shown(path) && !snapshot.is_in_submodule(path)
        });
        let deleted: BTreeSet<PathBuf> = deleted.map(|path| path.to_path_buf()).collect();

        let (mut written, new): (Vec<_>, Vec<_>) =
            scan.files.iter().cloned().partition(|path| tracked.contains(path.as_path()));
        written.retain(|path| attempt.contains_key(path) || !self.is_untouched(path));
        let mut ignored = snapshot.repo.ignored_among(snapshot.repo.dir(), &new)?;
        if scan.files.iter().any(|path| path.ends_with(".gitignore")) {
            ignored.extend(snapshot.repo.ignored_among(&top, &new)?);
        }
        written.extend(
            new.into_iter().filter(|path| !ignored.contains(path) && !self.is_from_setup(path)),
        );
        let built = [IgnoredKind::BuildOutput, IgnoredKind::GeneratedSource];
        let output =
            snapshot.ignored.iter().filter(|(_, kind)| built.contains(kind)).map(|(path, _)| path);
        let is_rebuilt =
            |path: &&PathBuf| !is_whole(&top) && !is_litter(path) && top.join(path).exists();
        let rebuilt = output.filter(is_rebuilt).cloned().collect();
        Ok(Work { workspace: self, written, rebuilt, deleted: deleted.into_iter().collect() })
    }

    /// Whether a file is a mere copy of the snapshot's, as all are where no overlay can be mounted.
    fn is_untouched(&self, path: &Path) -> bool {
        self.is_copy_of(&self.snapshot.files(), path) || self.is_from_setup(path)
    }

    fn is_from_setup(&self, path: &Path) -> bool {
        let root = self.snapshot.repo.dir();
        self.snapshot.layers.iter().any(|layer| self.is_copy_of(&layer.part(root), path))
    }

    fn is_copy_of(&self, layer: &Path, path: &Path) -> bool {
        hotpod_sandbox::layers::is_copy(&layer.join(path), &self.written().join(path))
    }
}

impl Work<'_> {
    /// Where the agent's version of a written file is, and where the snapshot's would be.
    pub fn versions(&self, path: &Path) -> [PathBuf; 2] {
        [self.workspace.written().join(path), self.workspace.snapshot.files().join(path)]
    }

    /// Stores the work in the person's repository, through their filters, and gives its tree.
    pub fn store(&self) -> Result<ObjectId> {
        let Workspace { snapshot, start, .. } = self.workspace;
        let repo = snapshot.repo.clone().with_config(&[("core.fsync", "loose-object")]);
        let before = |path: &Path| snapshot.listing.get(path).copied();
        let mut changes: Changes = self.deleted.iter().map(|path| (path.clone(), None)).collect();
        changes.extend(repo.store_files(&self.workspace.written(), &self.written, before)?);
        if changes.is_empty() {
            return Ok(repo.tree_of(*start)?);
        }
        Ok(repo.tree_with(*start, &changes)?)
    }
}

/// What a layer holds.
#[derive(Default)]
struct Scan {
    files: BTreeSet<PathBuf>,
    /// The paths at and below which it hides the layers under it.
    covers: Vec<PathBuf>,
}

impl Scan {
    fn of(layer: &Path, is_skipped: impl Fn(&Path) -> bool) -> io::Result<Self> {
        let mut scan = Self::default();
        if is_whole(layer) {
            scan.covers.push(PathBuf::new());
        }
        let mut waiting = vec![PathBuf::new()];
        while let Some(folder) = waiting.pop() {
            for child in layer.join(&folder).read_dir()? {
                let child = child?;
                let path = folder.join(child.file_name());
                let found = child.metadata()?;
                if is_skipped(&path) {
                    continue;
                }
                if found.is_dir() {
                    if is_opaque(&child.path()) {
                        scan.covers.push(path.clone());
                    }
                    waiting.push(path);
                } else if found.is_file() || found.is_symlink() {
                    make_readable(&child.path(), &found)?;
                    scan.files.insert(path);
                } else {
                    // Git would wait for ever on a pipe named `.gitignore`.
                    if !is_whiteout(&found) {
                        fs::remove_file(child.path())?;
                    }
                    scan.covers.push(path);
                }
            }
        }
        Ok(scan)
    }
}

fn make_readable(file: &Path, found: &fs::Metadata) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = found.permissions().mode();
    if mode & 0o400 == 0 {
        fs::set_permissions(file, fs::Permissions::from_mode(mode | 0o400))?;
    }
    Ok(())
}
