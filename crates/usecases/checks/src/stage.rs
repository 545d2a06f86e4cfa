//! Prepares one commit to be checked: its protected files are put back, and hidden tests are laid
//! over it.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use hotpod_environments::dependencies::{self, Installer};
use hotpod_environments::ignored::is_litter;
use hotpod_environments::shell::OFFLINE;
use hotpod_gateway::{Gateway, Policy, Reach};
use hotpod_git::Changes;
use hotpod_primitives::{ObjectId, words};
use hotpod_sandbox::layers::is_opaque;
use hotpod_sandbox::{
    End, Mount, Outcome, SandboxedCommand, Scratch, Slot, Slots, Toolchains, View, remove_all,
};
use hotpod_verdicts::{
    Decision, EnvironmentFault, Observed, Protection, Results, plain_text, recording,
};
use serde::{Deserialize, Serialize};

use crate::changes::{Content, Differences};
use crate::view::{Additions, Audience};
use crate::{Check, CheckError, Layer, Result, Snapshot};

const LOG_CHARACTERS: usize = 16_000;
const LARGEST_READ_BYTES: u64 = 64 << 20;

/// A commit that is ready to be checked.
pub struct Stage<'a> {
    snapshot: &'a Snapshot,
    check: &'a Check,
    differences: Differences,
    /// The changed files that the check sees wholly or partly as the base has them.
    pub put_back: Vec<PathBuf>,
    /// The changed files that say what the project depends on.
    manifests: Vec<PathBuf>,
    installed: Vec<Layer>,
    /// The rule for protected files, or `None` until the base's files have been read.
    protection: Option<Protection>,
    /// What a run is expected to need.
    pub memory_bytes: u64,
    scratch: Scratch,
}

/// One run of the check.
#[derive(Clone, Serialize, Deserialize)]
pub struct CheckRun {
    pub results: Results,
    pub end: End,
    /// The end of its output, as plain text.
    pub log: String,
    pub peak_memory_bytes: u64,
    pub refused_hosts: Vec<String>,
    /// A line of its output that shows that a failing test needs the network.
    pub network_line: Option<String>,
    /// What about the machine made it fail. This means something only for a base.
    #[serde(skip)]
    pub fault: Option<EnvironmentFault>,
}

impl Snapshot {
    /// Prepares `commit`, a commit or a tree, to be checked. Protected files are as `base` has
    /// them, which is usually the snapshot's own commit.
    pub fn stage<'a>(
        &'a self,
        check: &'a Check,
        commit: ObjectId,
        base: ObjectId,
    ) -> Result<Stage<'a>> {
        let mut stage = Stage {
            snapshot: self,
            differences: self.differences(commit)?,
            put_back: Vec::new(),
            manifests: Vec::new(),
            installed: Vec::new(),
            protection: None,
            memory_bytes: 0,
            scratch: Scratch::within(&self.dir)?,
            check,
        };
        stage.protect(commit, base)?;
        Ok(stage)
    }
}

impl Stage<'_> {
    fn protect(&mut self, commit: ObjectId, base: ObjectId) -> Result<()> {
        let snapshot = self.snapshot;
        let check = self.check;
        let repo = &snapshot.repo;
        let mut changes = repo.changes(base, commit)?;
        changes.retain(|path, _| !snapshot.is_in_submodule(path));
        let own_listing = (base != snapshot.commit).then(|| repo.listing(base)).transpose()?;
        let listing = own_listing.as_ref().unwrap_or(&snapshot.listing);
        let read_base = |path: &Path| {
            let stored = listing.get(path)?;
            if snapshot.listing.get(path) == Some(stored) {
                return read(&snapshot.files().join(path));
            }
            let folder = self.scratch.path("base");
            repo.check_out([(path, *stored)], &folder).ok()?;
            read(&folder.join(path))
        };
        let paths: Vec<_> =
            listing.keys().chain(check.hidden.keys()).map(PathBuf::as_path).collect();
        let protection = Protection::new(
            &check.command,
            &snapshot.folder,
            &paths,
            &read_base,
            &check.protect,
            check.protects_tests,
        )?;
        let entry = self.check_out(&changes)?;
        for (path, stored) in &changes {
            let before = read_base(path);
            let after = stored.and_then(|_| read(&entry.join(path)));
            let content = match protection.decide(path, before.as_deref(), after.as_deref()) {
                Decision::Keep => None,
                Decision::Restore => {
                    Some(listing.get(path).map_or(Content::Gone, |it| Content::Stored(*it)))
                }
                Decision::Replace(bytes) => Some(Content::Bytes(bytes)),
            };
            let is_as_before = match &content {
                Some(Content::Bytes(bytes)) => before.as_ref() == Some(bytes),
                other => other.is_some(),
            };
            if dependencies::is_manifest(path) && stored.is_some() && !is_as_before {
                self.manifests.push(path.clone());
            }
            if let Some(content) = content {
                self.differences.set(path, content);
                self.put_back.push(path.clone());
            }
        }
        self.protection = Some(protection);
        Ok(())
    }

    fn check_out(&self, changes: &Changes) -> Result<PathBuf> {
        let folder = self.scratch.path("entry");
        let files = changes.iter().filter_map(|(path, stored)| Some((path.as_path(), (*stored)?)));
        self.snapshot.repo.check_out(files, &folder)?;
        Ok(folder)
    }

    /// Whether [`Self::install`] has anything to do.
    pub fn changes_dependencies(&self) -> bool {
        self.check.installs && !self.manifests.is_empty()
    }

    /// Installs what the commit's changed manifests ask for. If that fails, it gives the end of the
    /// installer's output. The check may pass all the same.
    pub fn install(&mut self) -> Result<Option<String>> {
        let exists = |path: &Path| {
            self.snapshot.copy.paths.contains(path) || self.snapshot.ignored.contains_key(path)
        };
        let manifests = self.manifests.iter().map(PathBuf::as_path);
        let mut installers = dependencies::installers(manifests, &self.check.command, &exists);
        if !self.changes_dependencies() {
            installers.clear();
        } else if let Some(setup) = &self.check.setup {
            let folder = self.snapshot.folder.to_string_lossy().replace('\'', r"'\''");
            installers =
                BTreeSet::from([Installer::Command(format!("cd './{folder}' && {{ {setup}\n}}"))]);
        }
        let mut problem = None;
        for (place, installer) in installers.into_iter().enumerate() {
            let layer = Layer::at(self.scratch.path(&format!("installed-{place}")));
            match installer {
                Installer::TheCheck => self.warm_up(Reach::Registries, &layer)?,
                Installer::Command(command) => {
                    let (outcome, _) =
                        self.prepare(&command, Path::new(""), Reach::Registries, &layer)?;
                    if outcome.end != End::Exited(0) {
                        // It may have deleted what worked before it failed.
                        problem = Some(ending(&outcome.log));
                        continue;
                    }
                    self.undo_protected(&layer)?;
                }
            }
            self.installed.push(layer);
        }
        Ok(problem)
    }

    /// Undoes an installer's changes to protected files. It runs the entry's own scripts, which get
    /// no more say in the tests than the entry.
    fn undo_protected(&self, layer: &Layer) -> Result<()> {
        let (Some(protection), snapshot) = (&self.protection, self.snapshot) else { return Ok(()) };
        let part = layer.part(snapshot.repo.dir());
        let relative = |path: &Path| path.strip_prefix(&part).unwrap_or(path).to_owned();
        let is_projects = |path: &Path| !is_litter(path) && !snapshot.ignored.contains_key(path);
        let walk = walkdir::WalkDir::new(&part).min_depth(1).into_iter();
        let mut undone = Vec::new();
        for found in walk.filter_entry(|found| is_projects(&relative(found.path()))).flatten() {
            let path = relative(found.path());
            let kind = found.file_type();
            let is_protected = if kind.is_file() || kind.is_symlink() {
                let before = read(&snapshot.files().join(&path));
                let after = read(found.path());
                !matches!(
                    protection.decide(&path, before.as_deref(), after.as_deref()),
                    Decision::Keep
                )
            } else {
                // It deletes a tracked file, or replaces a tracked folder.
                snapshot.copy.paths.contains(&path) && (!kind.is_dir() || is_opaque(found.path()))
            };
            if is_protected {
                undone.push(found.into_path());
            }
        }
        Ok(undone.iter().try_for_each(|path| remove_all(path))?)
    }

    /// Runs the check's `setup`, and keeps all that it writes in `layer`.
    pub fn set_up(&self, layer: &Layer) -> Result<()> {
        let Some(command) = &self.check.setup else { return Ok(()) };
        let (outcome, refused_hosts) =
            self.prepare(command, &self.snapshot.folder, Reach::Public, layer)?;
        match outcome.end {
            End::Exited(0) => Ok(()),
            end => Err(CheckError::Setup { end, log: ending(&outcome.log), refused_hosts }),
        }
    }

    /// Runs the check's command with a network, for what it downloads and builds. Its result counts
    /// for nothing, and it sees no hidden test.
    pub fn warm_up(&self, reach: Reach, layer: &Layer) -> Result<()> {
        let (_slot, run) = self.begin()?;
        let mut view = self.view(&run, Audience::Agent, &self.differences)?;
        layer.receive(&mut view)?;
        self.execute(&self.check.command, &view, reach, |_| Ok(()))?;
        layer.settle(&view)?;
        Ok(layer.keep_only_caches(self.snapshot, &view, true)?)
    }

    fn prepare(
        &self,
        command: &str,
        folder: &Path,
        reach: Reach,
        layer: &Layer,
    ) -> Result<(Outcome, Vec<String>)> {
        let (_slot, run) = self.begin()?;
        let mut view = self.view(&run, Audience::Agent, &self.differences)?;
        view.folder = self.snapshot.repo.dir().join(folder);
        layer.receive(&mut view)?;
        let ran = self.execute(command, &view, reach, |_| Ok(()))?;
        layer.settle(&view)?;
        Ok(ran)
    }

    pub fn run(&self) -> Result<CheckRun> {
        self.run_keeping(None)
    }

    /// Runs the check, and leaves what it builds in `kept`, to speed up later runs.
    pub fn run_keeping(&self, kept: Option<&Layer>) -> Result<CheckRun> {
        let (_slot, run) = self.begin()?;
        let mut differences = Differences(self.differences.0.clone());
        for (path, bytes) in &self.check.hidden {
            differences.set(path, bytes.clone().map_or(Content::Gone, Content::Bytes));
        }
        let mut view = self.view(&run, Audience::Check, &differences)?;
        let throwaway = Layer::at(run.path("written"));
        let written = kept.unwrap_or(&throwaway);
        written.receive(&mut view)?;
        view.variables.extend(self.check.variables.clone());
        recording::arrange(&self.check.command, &mut view.variables);
        let (outcome, refused_hosts) =
            self.execute(&self.check.command, &view, Reach::Nothing, |job| {
                for (name, content) in recording::FILES {
                    let file = run.write(&format!("recording/{name}"), content)?;
                    fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
                }
                fs::create_dir(run.path("reports"))?;
                job.mounts.push(Mount::read_only(run.path("recording"), recording::SUPPORT));
                job.mounts.push(Mount::writable(run.path("reports"), recording::REPORTS));
                Ok(())
            })?;
        written.settle(&view)?;

        let root = self.snapshot.repo.dir();
        let mut reports = reports_in(&run.path("reports"), |_| true);
        let is_report =
            |path: &Path| path.extension().is_some_and(|end| end == "xml" || end == "tap");
        reports.extend(reports_in(&written.part(root), is_report));
        if kept.is_some() {
            written.keep_only_caches(self.snapshot, &view, false)?;
            if !self.check.hidden.is_empty() {
                written.withhold_from_agents()?;
            }
        }
        let observed = Observed {
            command: &self.check.command,
            root: &root.to_string_lossy(),
            code: if let End::Exited(code) = outcome.end { Some(code) } else { None },
            output: &outcome.log,
            reports: &reports,
        };
        let results = Results::read(&observed);
        Ok(CheckRun {
            fault: self.snapshot.fault(&observed, &results),
            network_line: crate::faults::network_line(&observed, &results),
            log: ending(&outcome.log),
            peak_memory_bytes: outcome.peak_memory_bytes,
            end: outcome.end,
            results,
            refused_hosts,
        })
    }

    /// Waits for the machine to have room, and gives a folder for the run.
    fn begin(&self) -> Result<(Slot<'static>, Scratch)> {
        let slot = Slots::of_machine().take(self.memory_bytes);
        if self.check.stop.load(Ordering::SeqCst) {
            return Err(CheckError::Stopped);
        }
        Ok((slot, Scratch::within(&self.snapshot.dir)?))
    }

    fn view(&self, run: &Scratch, audience: Audience, differences: &Differences) -> Result<View> {
        let changed = &run.path("changed");
        self.snapshot.write_layer(differences, changed)?;
        let layers = &self.installed.iter().collect::<Vec<_>>();
        self.snapshot.view(&Additions {
            audience,
            dir: &run.path(""),
            changed,
            layers,
            masked: &[],
        })
    }

    /// Runs a command, and returns its outcome and the hosts that it was refused.
    fn execute(
        &self,
        command: &str,
        view: &View,
        reach: Reach,
        arrange: impl FnOnce(&mut SandboxedCommand) -> io::Result<()>,
    ) -> Result<(Outcome, Vec<String>)> {
        let check = self.check;
        let toolchains = Toolchains::default();
        let mut job =
            SandboxedCommand::new(&["/bin/sh", "-c", command], &toolchains, check.caps.limits());
        job.persons_own = true;
        job.view = Some(view.clone());
        job.log_bytes = usize::MAX;
        job.kill = Some(check.stop.clone());
        let is_connected = reach != Reach::Nothing || !check.allowed_hosts.is_empty();
        let policy = Policy::new(reach, &check.allowed_hosts);
        let gateway = is_connected.then(|| Gateway::start(&policy)).transpose()?;
        if let Some(gateway) = &gateway {
            gateway.connect(&mut job)?;
        }
        if reach == Reach::Nothing {
            let is_free = |(name, _): &(&str, &str)| !check.variables.contains_key(*name);
            OFFLINE.into_iter().filter(is_free).for_each(|(name, value)| job.set(name, value));
        } else {
            job.environment.extend(check.variables.clone());
        }
        arrange(&mut job)?;
        let outcome = self.snapshot.sandbox.run(&job)?;
        if outcome.end == End::Stopped {
            return Err(CheckError::Stopped);
        }
        Ok((outcome, gateway.map(|gateway| gateway.refused()).unwrap_or_default()))
    }
}

/// A file's content, or a link's target. Of a huge file it is the start.
fn read(path: &Path) -> Option<Vec<u8>> {
    use std::io::Read;
    if let Ok(target) = path.read_link() {
        return Some(target.into_os_string().into_encoded_bytes());
    }
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(LARGEST_READ_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// The plain files below `folder` that are wanted, by their paths from it.
fn reports_in(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<(String, Vec<u8>)> {
    let walk = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let files = walk.filter_entry(|found| found.file_name() != "node_modules").flatten();
    let files = files.filter(|found| found.file_type().is_file() && is_wanted(found.path()));
    let named = files.filter_map(|found| {
        let name = found.path().strip_prefix(folder).ok()?.to_string_lossy().into_owned();
        Some((name, read(found.path())?))
    });
    named.collect()
}

fn ending(output: &str) -> String {
    let end = words::ending(output, 4 * LOG_CHARACTERS);
    words::ending(plain_text(end).trim_end(), LOG_CHARACTERS).into()
}
