//! Hides from agents each installed copy of the project, as it may be a later release with the answer.
//!
//! Checks still see the copies: a test runner can well depend on the project that it tests.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use hotpod_benchmark::copies::{Copies, Treatment};
use hotpod_benchmark::manifests::package_names;
use hotpod_checks::IgnoredKind;
use hotpod_environments::dependencies::is_manifest;
use hotpod_git::Git;
use hotpod_sandbox::layers::white_out;
use hotpod_sandbox::{Fallback, Layered, View};
use walkdir::WalkDir;

use crate::environment::Environment;
use crate::error::{At, Result};
use crate::task::Task;

/// Where the system keeps packages. Every sandbox shows them.
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/lib", "/usr/local/lib"];
const SYSTEM_PACKAGES: [&str; 3] = ["python", "node_modules", "nodejs"];
const MANIFESTS_LIMIT_BYTES: u64 = 256 << 20;
const LARGEST_READ_BYTES: u64 = 32 << 20;

/// The paths to hide below a folder, each with the content that takes its place, if any.
type Hidden = Vec<(PathBuf, Option<String>)>;

/// Looks for copies, and remembers what it found in the folders that all environments share.
pub struct Search {
    /// The recogniser of copies, before any fix is added to it.
    by_name: Copies,
    of_any_task: Copies,
    found: HashMap<PathBuf, Hidden>,
}

/// For each folder of a sandbox that holds a copy, the layer that hides it.
#[derive(Default)]
pub struct Masks(Vec<(PathBuf, PathBuf)>);

impl Search {
    pub fn new(repo: &Git, tasks: &[&Task]) -> Result<Self> {
        let mut names = BTreeSet::new();
        // A project may have been renamed since.
        let commits: BTreeSet<_> =
            tasks.iter().map(|task| task.environment).chain(repo.head()?).collect();
        for commit in commits {
            let mut files = repo.entries(commit, "")?;
            files.retain(|file| is_manifest(&file.path));
            names.extend(package_names(&repo.contents(&files, MANIFESTS_LIMIT_BYTES)?));
        }
        let by_name = Copies::new(&repo.dir().to_string_lossy(), names);
        Ok(Self { of_any_task: copies(&by_name, tasks), by_name, found: HashMap::new() })
    }

    /// Makes the layers that hide copies of the project. `tasks` are those of `environment`.
    pub fn masks(&mut self, environment: &Environment, tasks: &[&Task]) -> Result<Masks> {
        let snapshot = environment.snapshot();
        let view =
            snapshot.workspace(environment.folder.path("probe"), snapshot.commit()).view(&[])?;
        // What an environment built holds the fixes of older tasks, and rightly so.
        let of_own_tasks = copies(&self.by_name, tasks);
        let system = system_folders();
        let shown = view.layered.iter().map(|layered| &layered.inside);
        let mut masks = Masks::default();
        for (place, folder) in shown.chain(&system).enumerate() {
            let mut hidden = Hidden::new();
            for layer in snapshot.kept_layers_of(folder) {
                hidden.extend(search(&layer, Path::new(""), folder, &of_own_tasks));
            }
            let persons_own: Vec<&Path> = if place == 0 {
                let installed = snapshot
                    .ignored()
                    .iter()
                    .filter(|(_, kind)| **kind == IgnoredKind::Dependencies);
                installed.map(|(path, _)| path.as_path()).collect()
            } else if *folder == view.home {
                Vec::new()
            } else {
                vec![Path::new("")]
            };
            for part in persons_own {
                let found = self.found.entry(folder.join(part));
                hidden.extend(
                    found
                        .or_insert_with(|| search(folder, part, folder, &self.of_any_task))
                        .clone(),
                );
            }
            if !hidden.is_empty() {
                let layer = environment.folder.path(&format!("mask-{place}"));
                write_layer(&layer, hidden).at(&layer)?;
                masks.0.push((folder.clone(), layer));
            }
        }
        Ok(masks)
    }
}

impl Masks {
    pub fn lay_over(&self, view: &mut View) {
        for (folder, mask) in &self.0 {
            match view.layered.iter_mut().find(|layered| layered.inside == *folder) {
                Some(layered) => {
                    layered.layers.insert(0, mask.clone());
                    layered.without_overlay = Fallback::Copy;
                }
                None => view.layered.push(Layered::new(folder, vec![mask.clone(), folder.clone()])),
            }
        }
    }
}

fn copies(by_name: &Copies, tasks: &[&Task]) -> Copies {
    let mut copies = by_name.clone();
    for task in tasks {
        copies.add_fix(&String::from_utf8_lossy(&task.fix));
    }
    copies
}

fn system_folders() -> Vec<PathBuf> {
    let children =
        SYSTEM_FOLDERS.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    let holds_packages = |child: &fs::DirEntry| {
        let name = child.file_name();
        child.file_type().is_ok_and(|kind| kind.is_dir())
            && SYSTEM_PACKAGES.iter().any(|start| name.to_string_lossy().starts_with(start))
    };
    children.filter(holds_packages).map(|child| child.path()).collect()
}

/// Searches `part` of `layer`, which a sandbox shows at `shown_at`.
fn search(layer: &Path, part: &Path, shown_at: &Path, copies: &Copies) -> Hidden {
    let mut hidden = Hidden::new();
    let mut walk = WalkDir::new(layer.join(part)).follow_root_links(false).into_iter();
    while let Some(found) = walk.next() {
        // What cannot be read here cannot be read in a sandbox either.
        let Ok(found) = found else { continue };
        let kind = found.file_type();
        let path = found.path().strip_prefix(layer).unwrap_or(found.path());
        if path == Path::new("") || !(kind.is_dir() || kind.is_file()) {
            continue;
        }
        let read = || {
            let is_small = found.metadata().is_ok_and(|file| file.len() < LARGEST_READ_BYTES);
            if is_small { fs::read_to_string(found.path()).ok() } else { None }
        };
        match copies.treat(&shown_at.join(path).to_string_lossy(), kind.is_dir(), read) {
            Treatment::Show => continue,
            Treatment::Pass => {}
            Treatment::Replace(text) => hidden.push((path.into(), Some(text))),
            Treatment::Hide => {
                // What was compiled from a file lies beside it.
                let compiled =
                    [path.with_added_extension("map"), path.with_file_name("__pycache__")];
                let compiled =
                    compiled.into_iter().filter(|path| kind.is_file() && layer.join(path).exists());
                hidden.extend(compiled.chain([path.into()]).map(|path| (path, None)));
            }
        }
        if kind.is_dir() {
            walk.skip_current_dir();
        }
    }
    hidden
}

fn write_layer(layer: &Path, mut hidden: Hidden) -> std::io::Result<()> {
    hidden.sort();
    hidden.dedup_by(|(path, _), (earlier, _)| path.starts_with(earlier));
    for (path, replacement) in hidden {
        let path = layer.join(path);
        match replacement {
            None => white_out(&path)?,
            Some(text) => {
                fs::create_dir_all(path.parent().unwrap_or(layer))?;
                fs::write(path, text)?;
            }
        }
    }
    Ok(())
}
