//! Prepares, for each check, the files, packages and programs that its sandbox starts with.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use hotpod_git::{Git, Kind, TreeEntry};
use hotpod_pods::{CHECKS_DIR, Check, Harness, POD_DIR, Recipe, Tool};
use hotpod_sandbox::{End, Mount, Outcome, SandboxedCommand, Scratch, inside};

use crate::cache::RunFolder;
use crate::error::{EntryFault, GateError, NotRun, Result};
use crate::installer::Installer;
use crate::packages::{Installs, Wanted};
use crate::runner::Machine;
use crate::sandbox_setup::SandboxSetup;
use crate::work::{Base, Work};
use crate::{Gate, Progress, Target, browsers, setup, tools, tree};

/// What programs say when they try to rename a folder that lies in a lower layer.
const RENAME_REFUSALS: [&str; 2] = ["EXDEV", "ross-device link"];

/// Prepares and runs each check on one entry.
pub(crate) struct Stage<'a> {
    pub gate: &'a Gate,
    pub git: &'a Git,
    pub target: &'a Target,
    pub base: Arc<Base>,
    /// The entry's files, or why they cannot be listed.
    entry: Result<Vec<TreeEntry>, EntryFault>,
    harness: Harness,
    harness_touched: bool,
    installs: Installs,
    /// The last check's files, which the next may have too.
    written: Option<Written>,
    may_layer: bool,
    machine: Machine,
    folder: RunFolder,
}

/// The files that were written to disk for a check.
struct Written {
    files: Vec<TreeEntry>,
    is_aged: bool,
    work: Work,
}

/// Copies that one check may change, and no other sees.
fn copied(shown: &[Mount], scratch: &Scratch) -> std::io::Result<Vec<Mount>> {
    let folder = scratch.path("shown");
    let mut mounts = Vec::new();
    std::fs::create_dir(&folder)?;
    for (place, mount) in shown.iter().enumerate() {
        let copy = folder.join(place.to_string());
        finish(Command::new("cp").args(["-RH", "--"]).args([&mount.host, &copy]))?;
        mounts.push(Mount::writable(copy, &mount.inside));
    }
    // A check may run as another user.
    finish(Command::new("chmod").args(["-R", "a+rwX", "--"]).arg(folder)).map(|()| mounts)
}

fn finish(command: &mut Command) -> std::io::Result<()> {
    let done = command.output()?;
    let failed = || std::io::Error::other(String::from_utf8_lossy(&done.stderr).trim());
    if !done.status.success() {
        return Err(failed());
    }
    Ok(())
}

impl<'a> Stage<'a> {
    pub fn new(
        gate: &'a Gate,
        git: &'a Git,
        target: &'a Target,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Self> {
        let Target { base, commit, .. } = *target;
        if !git.descends_from(commit, base)? {
            return Err(GateError::NotOnBase { commit, base });
        }
        let base = gate.base(git, base)?;
        let checks = tree::under(&base.files, CHECKS_DIR);
        let entry = match git.entries_given(commit, &base.files).map_err(NotRun::from) {
            Ok(entry) => Ok(entry),
            Err(NotRun::Entry(why)) => Err(EntryFault(why)),
            Err(NotRun::Machine(error)) => return Err(error),
        };
        let folder = RunFolder::new(&gate.cache)?;
        let machine = Machine::find(gate, &target.runner, folder.scratch.path(""), tell)?;
        let stage = Self {
            harness: Harness::from_files(git.contents(&checks, machine.limits.work_bytes())?),
            harness_touched: entry
                .as_ref()
                .is_ok_and(|entry| tree::under(entry, CHECKS_DIR) != checks),
            installs: Installs::default(),
            written: None,
            may_layer: true,
            gate,
            git,
            target,
            base,
            entry,
            machine,
            folder,
        };
        stage.write_pod_folder()?;
        Ok(stage)
    }

    pub fn harness(&self) -> &Harness {
        &self.harness
    }

    pub fn harness_touched(&self) -> bool {
        self.harness_touched
    }

    pub fn entry(&self) -> Result<&[TreeEntry], NotRun> {
        self.entry.as_deref().map_err(|EntryFault(why)| NotRun::Entry(why.to_string()))
    }

    /// Runs a check on the entry.
    pub fn run(
        &mut self,
        check: &Check,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Outcome, NotRun> {
        recipe(check)?;
        self.run_on(check, self.entry()?.to_vec(), &|_| {}, tell)
    }

    /// Runs a check on these files, of which the protected ones are put back as the base has them.
    /// `adjust` has the last word on its job.
    pub fn run_on(
        &mut self,
        check: &Check,
        files: Vec<TreeEntry>,
        adjust: &dyn Fn(&mut SandboxedCommand),
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Outcome, NotRun> {
        let recipe = recipe(check)?;
        let mut files = if recipe.protect.is_empty() {
            files
        } else {
            tree::restored(&files, &self.base.files, |path| recipe.protect.is_match(path))
        };
        let sandbox_setup = self.set(&mut files, Some(recipe), tell)?;
        self.write_work(files, &sandbox_setup)?;
        let mut outcome = self.start(check, &sandbox_setup, adjust, tell)?;
        let needs_plain_folder = outcome.end != End::Exited(0)
            && RENAME_REFUSALS.iter().any(|refusal| outcome.log.contains(refusal));
        if let Some(written) =
            self.written.take_if(|written| needs_plain_folder && written.work.is_layered())
        {
            self.may_layer = false;
            self.write_work(written.files, &sandbox_setup)?;
            outcome = self.start(check, &sandbox_setup, adjust, tell)?;
        }
        for why in &sandbox_setup.left_out {
            outcome.log += &format!("\nSome dependencies were not installed: {why}");
        }
        Ok(outcome)
    }

    fn start(
        &self,
        check: &Check,
        sandbox_setup: &SandboxSetup,
        adjust: &dyn Fn(&mut SandboxedCommand),
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Outcome, NotRun> {
        let recipe = recipe(check)?;
        let mut job = self.job(&["/bin/sh", "-c", &recipe.run], sandbox_setup, check.round);
        if let Some(written) = &self.written {
            written.work.give_to(&mut job);
        }
        let copies = (!self.gate.shown.is_empty()).then(Scratch::new).transpose()?;
        if let Some(copies) = &copies {
            job.mounts.extend(copied(&self.gate.shown, copies)?);
        }
        job.set("LAUNCHPAD_GATE_OUT", inside::REPORT);
        job.set("NODE_OPTIONS", inside::NODE_PRELOAD);
        if sandbox_setup.has_node_packages || self.harness.may_import_packages() {
            job.set("LAUNCHPAD_IMPORTS_PACKAGES", "1");
        }
        let own =
            recipe.timeout_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        job.limits.time = job.limits.time.min(own.unwrap_or(Duration::MAX));
        if self.machine.is_host() {
            tools::verify(&self.machine.sandbox, &job, &recipe.tools)?;
        }
        adjust(&mut job);
        Ok(self.machine.run_check(&job, || tell(Progress::Checking(check)))?)
    }

    pub fn try_out(&mut self, command: &[String]) -> Result<i32, NotRun> {
        let round = self.target.round.number;
        let checks = self.harness.checks(round);
        let recipes = || checks.iter().filter_map(|check| check.recipe.as_ref().ok());
        let like = recipes().rfind(|recipe| recipe.setup.is_some()).or(recipes().next_back());
        let like = like.map(|recipe| Recipe { tools: Vec::new(), ..recipe.clone() });
        let mut files = self.entry()?.to_vec();
        let mut sandbox_setup = self.set(&mut files, like.as_ref(), &mut |_| {})?;
        self.write_work(files, &sandbox_setup)?;
        if self.machine.is_host() {
            let own = command.first().and_then(|program| Tool::first_of(program));
            for tool in recipes().flat_map(|recipe| &recipe.tools).chain(&own) {
                sandbox_setup.toolchains.add(&tool.name);
            }
        }
        let mut job = self.job(command, &sandbox_setup, round);
        if let Some(written) = &self.written {
            written.work.give_to(&mut job);
        }
        Ok(self.machine.sandbox.run_attached(&job)?)
    }

    /// Gathers what a sandbox needs besides `files`, and drops those that it hides.
    fn set(
        &mut self,
        files: &mut Vec<TreeEntry>,
        recipe: Option<&Recipe>,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<SandboxSetup, NotRun> {
        let mut sandbox_setup = self.sandbox_setup("the entry", files, recipe, tell)?;
        if let Some(command) = recipe.and_then(|recipe| recipe.setup.as_deref()) {
            let mut base = self.base.files.clone();
            let on_base = self.sandbox_setup("the base", &base, recipe, tell)?;
            on_base.drop_hidden(&mut base);
            let job = self.job(&["/bin/sh", "-c", command], &on_base, self.target.round.number);
            let installer =
                &mut Installer { gate: self.gate, git: self.git, machine: &self.machine, tell };
            sandbox_setup.warm =
                Some(setup::warm(installer, &self.base.tree.to_string(), &base, job)?);
        }
        sandbox_setup.drop_hidden(files);
        Ok(sandbox_setup)
    }

    /// The packages and programs for a sandbox that starts with `files`.
    fn sandbox_setup(
        &mut self,
        whose: &str,
        files: &[TreeEntry],
        recipe: Option<&Recipe>,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<SandboxSetup, NotRun> {
        let installer =
            &mut Installer { gate: self.gate, git: self.git, machine: &self.machine, tell };
        let wanted = Wanted::of(&self.harness, recipe);
        let packages = self.installs.provide(installer, &wanted, &self.base.files, whose, files)?;
        let scratch = &self.folder.scratch;
        let mut sandbox_setup =
            SandboxSetup::new(&scratch.path("base").join(POD_DIR), &packages, &wanted.request)?;
        if self.machine.is_host() {
            sandbox_setup.toolchains = tools::gather(recipe, &sandbox_setup.program_folders())?;
            if sandbox_setup.has_python_packages {
                sandbox_setup.toolchains.add("python3");
            }
            if let Some(packages) = sandbox_setup.base_node_modules() {
                let browsers = browsers::for_playwright(packages, &self.harness, scratch)?;
                sandbox_setup.mounts.extend(browsers);
            }
        }
        Ok(sandbox_setup)
    }

    /// A job with all but its files.
    fn job<'s>(
        &self,
        command: &[impl AsRef<str>],
        sandbox_setup: &'s SandboxSetup,
        round: u32,
    ) -> SandboxedCommand<'s> {
        let mut job =
            SandboxedCommand::new(command, &sandbox_setup.toolchains, self.machine.limits);
        job.disk = self.machine.disk();
        job.kill = self.gate.stop.clone();
        sandbox_setup.dress(&mut job);
        job.set("LAUNCHPAD_SANDBOXED", "1");
        job.set("LAUNCHPAD_ROUND", round.to_string());
        job.set("LAUNCHPAD_AS_ENTRY", inside::AS_ENTRY);
        job.set("CI", "1");
        job.set("LANG", "C.UTF-8");
        job
    }

    fn write_work(&mut self, files: Vec<TreeEntry>, sandbox_setup: &SandboxSetup) -> Result<()> {
        let is_aged = sandbox_setup.warm.is_some();
        if self.written.as_ref().is_some_and(|last| last.is_aged == is_aged && last.files == files)
        {
            return Ok(());
        }
        self.written = None;
        let mut work = None;
        if self.may_layer {
            work = Work::layered(self.gate, &self.machine, self.git, &files, &self.base)?;
        }
        let work = match work {
            Some(work) => work,
            None => Work::whole(&self.machine, self.git, &files, is_aged.then_some(&self.base))?,
        };
        self.written = Some(Written { files, is_aged, work });
        Ok(())
    }

    /// The base's `.launchpad`, made runnable even if it was committed from Windows.
    fn write_pod_folder(&self) -> Result<()> {
        let mut files = tree::under(&self.base.files, POD_DIR);
        files.retain(|file| file.path != Path::new(POD_DIR));
        for file in files.iter_mut().filter(|file| file.kind == Kind::File) {
            file.kind = Kind::Executable;
        }
        let root = self.folder.scratch.path("base");
        self.git.write_entries(&files, &root, self.machine.tree_bytes())?;
        fs::create_dir_all(root.join(POD_DIR))?;
        for (path, script) in self.harness.repaired_scripts(self.target.round.number) {
            let path = root.join(path);
            if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
                fs::write(&path, script)?;
            }
        }
        self.folder.scratch.share("base")?;
        Ok(())
    }
}

fn recipe(check: &Check) -> Result<&Recipe, NotRun> {
    check.recipe.as_ref().map_err(|why| NotRun::Entry(why.to_string()))
}
