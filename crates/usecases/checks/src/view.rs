//! Stacks a snapshot's layers into what one sandbox sees.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use hotpod_environments::caches::CacheKind;
use hotpod_environments::shell::CREDENTIAL_FILES;
use hotpod_sandbox::layers::white_out;
use hotpod_sandbox::{Disk, Fallback, Layered, View};

use crate::ignored::Mask;
use crate::{IgnoredKind, Layer, Result, Snapshot};

/// The paths in the person's git folder that hold other entries.
const ENTRIES_IN_GIT: [&str; 3] = ["bakeoffs", "refs/heads/bakeoff", "logs/refs/heads/bakeoff"];

/// Who a view is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    Check,
    /// An agent, or a command that has a network. It sees nothing private.
    Agent,
}

/// What one run adds to a snapshot.
pub(crate) struct Additions<'a> {
    pub audience: Audience,
    /// An empty folder for the run's masks.
    pub dir: &'a Path,
    /// The layer of its changes to the snapshot's commit.
    pub changed: &'a Path,
    /// Layers to lay over the snapshot's own, the highest last.
    pub layers: &'a [&'a Layer],
    /// Paths outside the repository that it does not see.
    pub masked: &'a [PathBuf],
}

impl Snapshot {
    pub(crate) fn view(&self, more: &Additions) -> Result<View> {
        let is_shown = |layer: &&Layer| more.audience == Audience::Check || layer.is_for_agents();
        let kept: Vec<_> =
            self.layers.iter().filter(is_shown).chain(more.layers.iter().copied()).collect();
        let kept_for = |folder: &Path| -> Vec<PathBuf> {
            let parts = kept.iter().rev().map(|layer| layer.part(folder));
            parts.filter(|part| part.is_dir()).collect()
        };
        let root = self.repo.dir();
        let history = self.history.as_ref().filter(|_| more.audience == Audience::Check);

        let mut project = vec![more.changed.to_owned()];
        project.extend(kept_for(root));
        project.push(self.brought_files());
        if history.is_none() {
            project.push(self.git_layer()?.0);
        }
        project.push(self.files());
        let mut shown = self.shown_to(more.audience);
        if history.is_some() && root.join(".git").is_file() {
            shown.insert(Path::new(".git"));
        }
        if !shown.is_empty() {
            let is_covered = &|path: &Path| self.copy.paths.contains(path);
            Mask { work_tree: root, is_covered, shown: &shown }.write(&more.dir.join("mask"))?;
            if more.audience == Audience::Agent {
                self.hide_copied_settings(&shown, &more.dir.join("mask"))?;
            }
            project.extend([more.dir.join("mask"), root.into()]);
        }
        let mut layered = vec![Layered::new(root, project)];

        let home = &self.programs.home;
        if home != root {
            layered.push(Layered::new(home, [kept_for(home), vec![self.home_layer()]].concat()));
        }
        let mut installed = self.programs.installed.clone();
        let history = history.map(|folder| (folder, &CacheKind::Tools));
        for (place, (folder, holds)) in self.programs.folders.iter().chain(history).enumerate() {
            let is_withheld = *holds == CacheKind::Builds
                && more.audience == Audience::Agent
                && !self.build_caches_for_agents;
            if is_withheld || more.masked.iter().any(|masked| folder.starts_with(masked)) {
                installed.retain(|path| path != folder);
                continue;
            }
            let mask = write_mask(folder, more.masked, &more.dir.join(format!("mask-{place}")))?;
            let without_overlay = match holds {
                _ if mask.is_some() && history.is_none_or(|(git, _)| git != folder) => {
                    Fallback::Copy
                }
                _ if !kept_for(folder).is_empty() => Fallback::Copy,
                CacheKind::Builds => Fallback::Empty,
                CacheKind::Tools | CacheKind::Downloads => Fallback::ReadOnly,
            };
            let layers = kept_for(folder).into_iter().chain(mask).chain([folder.clone()]).collect();
            layered.push(Layered { without_overlay, ..Layered::new(folder, layers) });
        }

        let mut variables = self.programs.variables.clone();
        if !kept.is_empty() {
            // Where installers put programs when they may not write the system's folders.
            let search_path = variables.entry("PATH".into()).or_default();
            search_path.push_str(&format!(":{}/.local/bin", home.display()));
        }
        Ok(View {
            folder: root.join(&self.folder),
            home: home.clone(),
            disk: Disk { folder: more.dir.into(), most_bytes: u64::MAX },
            layered,
            installed,
            variables,
        })
    }

    fn shown_to(&self, audience: Audience) -> BTreeSet<&Path> {
        let is_for_agents = |path: &Path, kind: &IgnoredKind| match kind {
            IgnoredKind::Private | IgnoredKind::ToolCache => false,
            // That folder only says that the project is installed.
            IgnoredKind::BuildOutput => {
                self.build_caches_for_agents
                    || path.extension().is_some_and(|end| end == "egg-info")
            }
            IgnoredKind::Dependencies | IgnoredKind::GeneratedSource => true,
        };
        let shown = self
            .ignored
            .iter()
            .filter(|(path, kind)| audience == Audience::Check || is_for_agents(path, kind));
        shown.map(|(path, _)| path.as_path()).collect()
    }

    /// Hides the settings files that some build tools copy into their output, such as `.env`.
    fn hide_copied_settings(&self, shown: &BTreeSet<&Path>, mask: &Path) -> Result<()> {
        let root = self.repo.dir();
        for output in
            shown.iter().filter(|path| self.ignored.get(**path) == Some(&IgnoredKind::BuildOutput))
        {
            let walk = walkdir::WalkDir::new(root.join(output))
                .follow_root_links(false)
                .min_depth(1)
                .max_depth(2);
            let is_settings = |found: &walkdir::DirEntry| {
                !found.file_type().is_dir()
                    && found.file_name().as_encoded_bytes().starts_with(b".env")
            };
            for found in walk.into_iter().flatten().filter(is_settings) {
                let hidden =
                    mask.join(found.path().strip_prefix(root).map_err(std::io::Error::other)?);
                if hidden.symlink_metadata().is_err() {
                    white_out(&hidden)?;
                }
            }
        }
        Ok(())
    }
}

/// A layer that hides what nothing may see of a folder outside the work tree, if there is any.
fn write_mask(folder: &Path, masked: &[PathBuf], layer: &Path) -> Result<Option<PathBuf>> {
    let is_git = folder.join("HEAD").is_file();
    let logins = CREDENTIAL_FILES.iter().map(Path::new).filter(|name| folder.join(name).exists());
    let entries = ENTRIES_IN_GIT.iter().map(Path::new).filter(|_| is_git);
    let named = masked.iter().filter_map(|path| path.strip_prefix(folder).ok());
    let hidden: BTreeSet<_> = logins.chain(entries).chain(named).collect();
    if hidden.is_empty() {
        return Ok(None);
    }
    fs::create_dir_all(layer)?;
    for path in hidden.iter().filter(|path| !path.ancestors().skip(1).any(|up| hidden.contains(up)))
    {
        white_out(&layer.join(path))?;
    }
    Ok(Some(layer.into()))
}
