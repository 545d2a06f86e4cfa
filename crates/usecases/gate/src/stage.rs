//! Sets out, for each check, the files, packages and programs that its sandbox starts with.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::Duration;

use hotpod_git::{Entry, Git, Kind};
use hotpod_pods::{CHECKS_DIR, Check, Harness, POD_DIR, Recipe, Tool, report};
use hotpod_sandbox::{Job, Limits, Mount, Outcome, Scratch, Toolchains, inside};

use crate::error::{GateError, Result, Setback};
use crate::npm::Packages;
use crate::{Gate, Progress, Target, browsers, tools, tree};

const OUTPUT_LIMIT_BYTES: u64 = 64 << 20;
const PACKAGES: &str = "node_modules";
/// Where a check finds the base's packages.
const TOOLS: &str = "/tools/node_modules";

pub(crate) struct Stage<'a> {
    gate: &'a Gate,
    git: &'a Git,
    target: &'a Target,
    limits: Limits,
    scratch: Scratch,
    harness: Harness,
    base: Vec<Entry>,
    /// Or why the entry's files cannot be listed.
    entry: Result<Vec<Entry>, String>,
    harness_touched: bool,
    packages: Packages<'a>,
    /// The files that the scratch folder's `work` holds.
    written: Option<Vec<Entry>>,
}

/// What a sandbox needs of this machine.
struct Scene {
    toolchains: Toolchains,
    mounts: Vec<Mount>,
    has_packages: bool,
}

impl<'a> Stage<'a> {
    pub fn new(gate: &'a Gate, git: &'a Git, target: &'a Target) -> Result<Self> {
        let Target { base, commit, .. } = *target;
        let limits = limits(target)?;
        if !git.descends_from(commit, base)? {
            return Err(GateError::NotOnBase { commit, base });
        }
        let base = git.entries(base, "")?;
        let checks = tree::under(&base, CHECKS_DIR);
        let entry = match git.entries(commit, "").map_err(Setback::from) {
            Ok(entry) => Ok(entry),
            Err(Setback::Entry(why)) => Err(why),
            Err(Setback::Machine(error)) => return Err(error),
        };
        let stage = Self {
            harness: Harness::from_files(git.contents(&checks, limits.work_bytes())?),
            harness_touched: entry
                .as_ref()
                .is_ok_and(|entry| tree::under(entry, CHECKS_DIR) != checks),
            packages: Packages::new(gate, git, limits),
            scratch: Scratch::new()?,
            written: None,
            gate,
            git,
            target,
            limits,
            base,
            entry,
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

    pub fn run(
        &mut self,
        check: &Check,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Outcome, Setback> {
        let recipe = check.recipe.as_ref().map_err(|why| Setback::Entry(why.clone()))?;
        if recipe.setup.is_some() {
            let path = Check::path(check.round);
            return Err(GateError::Unsupported(format!(
                "{path} has `setup`, which this version lacks"
            ))
            .into());
        }
        let scene = self.set(Some(recipe), tell)?;
        let mut job = self.job(&["/bin/sh", "-c", &recipe.run], &scene, check.round);
        job.set("LAUNCHPAD_GATE_OUT", inside::REPORT);
        job.set("NODE_OPTIONS", inside::NODE_PRELOAD);
        if scene.has_packages || self.harness.may_import_packages() {
            job.set("LAUNCHPAD_IMPORTS_PACKAGES", "1");
        }
        let own =
            recipe.timeout_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        job.limits.time = own.map_or(self.limits.time, |own| own.min(self.limits.time));
        tools::verify(&self.gate.sandbox, &job, &recipe.tools)?;
        tell(Progress::Checking(check));
        Ok(self.gate.sandbox.run(&job)?)
    }

    pub fn try_out(&mut self, command: &[String]) -> Result<i32, Setback> {
        let mut scene = self.set(None, &mut |_| {})?;
        let checks = self.harness.checks(self.target.round.number);
        let recipes = checks.iter().filter_map(|check| check.recipe.as_ref().ok());
        let own = command.first().and_then(|program| Tool::first_of(program));
        for tool in recipes.flat_map(|recipe| &recipe.tools).chain(&own) {
            scene.toolchains.add(&tool.name);
        }
        Ok(self.gate.sandbox.run_attached(&self.job(command, &scene, self.target.round.number))?)
    }

    /// Puts the entry's files in the scratch folder's `work`, and gathers everything else.
    fn set(
        &mut self,
        recipe: Option<&Recipe>,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Scene, Setback> {
        let entry = self.entry.as_ref().map_err(|why| Setback::Entry(why.clone()))?;
        let protects = |path: &Path| recipe.is_some_and(|recipe| recipe.protect.is_match(path));
        let mut files = tree::restored(entry, &self.base, protects);
        let wanted = recipe.map(|recipe| recipe.tools.as_slice()).unwrap_or_default();
        tools::refuse_other_lockfiles(self.git, wanted, &self.base, &files)?;
        let base_packages = self.packages.install("the base", &self.base, tell)?;
        let entry_packages = self.packages.install("the entry", &files, tell)?;
        let toolchains = tools::gather(recipe, base_packages.as_deref())?;

        let work = Path::new(inside::WORK);
        let mut mounts =
            vec![Mount::read_only(self.scratch.path("base").join(POD_DIR), work.join(POD_DIR))];
        mounts.extend(entry_packages.iter().map(|dir| Mount::read_only(dir, work.join(PACKAGES))));
        if let Some(packages) = &base_packages {
            mounts.push(Mount::read_only(packages, TOOLS));
            mounts.extend(browsers::for_playwright(packages, &self.harness, &self.scratch)?);
            // Node looks here before it looks among the entry's packages.
            let link = self.scratch.path("base").join(POD_DIR).join(PACKAGES);
            if link.symlink_metadata().is_err() {
                symlink(TOOLS, link)?;
            }
        }
        files.retain(|file| {
            !mounts.iter().any(|mount| work.join(&file.path).starts_with(&mount.inside))
        });
        self.write_work(files)?;
        Ok(Scene { toolchains, mounts, has_packages: base_packages.or(entry_packages).is_some() })
    }

    fn job<'s>(&self, command: &[impl AsRef<str>], scene: &'s Scene, round: u32) -> Job<'s> {
        let mut job = Job::new(command, &scene.toolchains, self.limits);
        job.work = Some(self.scratch.path("work"));
        job.mounts = scene.mounts.clone();
        job.set("PATH", format!("{TOOLS}/.bin"));
        job.set("LAUNCHPAD_SANDBOXED", "1");
        job.set("LAUNCHPAD_ROUND", round.to_string());
        job.set("LAUNCHPAD_AS_ENTRY", inside::AS_ENTRY);
        job.set("CI", "1");
        job.set("LANG", "C.UTF-8");
        job.set("npm_config_update_notifier", "false");
        if job.mounts.iter().any(|mount| mount.inside == Path::new(browsers::FOLDER)) {
            job.set("PLAYWRIGHT_BROWSERS_PATH", browsers::FOLDER);
        }
        job
    }

    fn write_work(&mut self, files: Vec<Entry>) -> Result<()> {
        if self.written.as_ref() != Some(&files) {
            self.written = None;
            let work = self.scratch.path("work");
            if work.exists() {
                fs::remove_dir_all(&work)?;
            }
            self.git.write_entries(&files, &work, self.limits.work_bytes())?;
            self.scratch.share("work")?;
            self.written = Some(files);
        }
        Ok(())
    }

    /// The base's `.launchpad`, made runnable even if it was committed from Windows.
    fn write_pod_folder(&self) -> Result<()> {
        let mut files = tree::under(&self.base, POD_DIR);
        files.retain(|file| file.path != Path::new(POD_DIR));
        for file in files.iter_mut().filter(|file| file.kind == Kind::File) {
            file.kind = Kind::Executable;
        }
        let root = self.scratch.path("base");
        self.git.write_entries(&files, &root, self.limits.work_bytes())?;
        fs::create_dir_all(root.join(POD_DIR))?;
        for (path, script) in self.harness.repaired_scripts(self.target.round.number) {
            let path = root.join(path);
            if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
                fs::write(&path, script)?;
            }
        }
        self.scratch.share("base")?;
        Ok(())
    }
}

fn limits(Target { runner, .. }: &Target) -> Result<Limits> {
    let problem = runner.validate().err().map(|invalid| invalid.to_string());
    if let Some(problem) = problem.or_else(|| Harness::runner_problem(runner)) {
        return Err(GateError::Unsupported(problem));
    }
    Ok(Limits {
        time: Duration::from_secs(runner.timeout_seconds.into()),
        memory_bytes: runner.memory_bytes().unwrap_or_default(),
        processes: runner.pids.into(),
        output_bytes: OUTPUT_LIMIT_BYTES,
        report_bytes: report::MOST_BYTES,
    })
}
