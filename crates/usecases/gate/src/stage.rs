//! Sets out, for each check, the files, packages and programs that its sandbox starts with.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hotpod_git::{Entry, Git, Kind};
use hotpod_pods::{CHECKS_DIR, Check, Harness, POD_DIR, Recipe, Tool, report};
use hotpod_sandbox::{Job, Limits, Mount, Outcome, Scratch, Toolchains, inside};

use crate::error::{GateError, Result, Setback};
use crate::packages::{Installer, Manager, Packages};
use crate::runner::Machine;
use crate::{Gate, Progress, Target, browsers, cargo, setup, tools, tree};

const OUTPUT_LIMIT_BYTES: u64 = 64 << 20;
const PACKAGES: &str = "node_modules";
/// Where a check finds the base's packages.
const TOOLS: &str = "/tools/node_modules";
const PYTHON_TOOLS: &str = "/tools/venv";

pub(crate) struct Stage<'a> {
    gate: &'a Gate,
    git: &'a Git,
    target: &'a Target,
    machine: Machine,
    limits: Limits,
    scratch: Scratch,
    harness: Harness,
    base: Vec<Entry>,
    /// Or why the entry's files cannot be listed.
    entry: Result<Vec<Entry>, String>,
    harness_touched: bool,
    packages: Packages,
    /// The files that the scratch folder's `work` holds, and the cache that they are newer than.
    written: Option<(Vec<Entry>, Option<PathBuf>)>,
}

/// What a sandbox needs of this machine.
struct Scene {
    toolchains: Toolchains,
    mounts: Vec<Mount>,
    has_packages: bool,
    warm: Option<PathBuf>,
}

impl Scene {
    /// Whether something else lies where this file would.
    fn hides(&self, file: &Entry) -> bool {
        let path = Path::new(inside::WORK).join(&file.path);
        self.mounts.iter().any(|mount| path.starts_with(&mount.inside))
            || self.warm.as_ref().is_some_and(|warm| setup::made(warm, &file.path))
    }
}

/// Copies that one check may change, and no other sees.
fn copied(shown: &[Mount], scratch: &Scratch) -> std::io::Result<Vec<Mount>> {
    let (folder, mut mounts) = (scratch.path("shown"), Vec::new());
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
    done.status.success().then_some(()).ok_or_else(failed)
}

impl<'a> Stage<'a> {
    pub fn new(
        gate: &'a Gate,
        git: &'a Git,
        target: &'a Target,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Self> {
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
            packages: Packages::default(),
            machine: Machine::find(gate, &target.runner, limits, tell)?,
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
        let scene = self.set(Some(recipe), tell)?;
        let mut job = self.job(&["/bin/sh", "-c", &recipe.run], &scene, check.round);
        let copies = (!self.gate.shown.is_empty()).then(Scratch::new).transpose()?;
        if let Some(copies) = &copies {
            job.mounts.extend(copied(&self.gate.shown, copies)?);
        }
        job.set("LAUNCHPAD_GATE_OUT", inside::REPORT);
        job.set("NODE_OPTIONS", inside::NODE_PRELOAD);
        if scene.has_packages || self.harness.may_import_packages() {
            job.set("LAUNCHPAD_IMPORTS_PACKAGES", "1");
        }
        let own =
            recipe.timeout_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        job.limits.time = own.map_or(self.limits.time, |own| own.min(self.limits.time));
        if self.machine.is_host() {
            tools::verify(&self.machine.sandbox, &job, &recipe.tools)?;
        }
        tell(Progress::Checking(check));
        Ok(self.machine.sandbox.run(&job)?)
    }

    pub fn try_out(&mut self, command: &[String]) -> Result<i32, Setback> {
        let checks = self.harness.checks(self.target.round.number);
        let recipes = || checks.iter().filter_map(|check| check.recipe.as_ref().ok());
        let set_up = recipes().rfind(|recipe| recipe.setup.is_some());
        let set_up = set_up.map(|recipe| Recipe { protect: Default::default(), ..recipe.clone() });
        let mut scene = self.set(set_up.as_ref(), &mut |_| {})?;
        let own = command.first().and_then(|program| Tool::first_of(program));
        for tool in recipes()
            .flat_map(|recipe| &recipe.tools)
            .chain(&own)
            .filter(|_| self.machine.is_host())
        {
            scene.toolchains.add(&tool.name);
        }
        Ok(self.machine.sandbox.run_attached(&self.job(
            command,
            &scene,
            self.target.round.number,
        ))?)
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
        let mut scene = self.scene("the entry", &files, recipe, tell)?;
        if let Some(command) = recipe.and_then(|recipe| recipe.setup.as_deref()) {
            let mut base = self.base.clone();
            let on_base = self.scene("the base", &base, recipe, tell)?;
            base.retain(|file| !on_base.hides(file));
            let job = self.job(&["/bin/sh", "-c", command], &on_base, self.target.round.number);
            let tree = self.git.tree_of(self.target.base)?.to_string();
            let installer = &mut Installer { gate: self.gate, machine: &self.machine, tell };
            scene.warm = Some(setup::warm(installer, self.git, &tree, &base, job)?);
        }
        files.retain(|file| !scene.hides(file));
        self.write_work(files, scene.warm.clone())?;
        Ok(scene)
    }

    /// The packages and programs for a sandbox that starts with `files`.
    fn scene(
        &mut self,
        whose: &str,
        files: &[Entry],
        recipe: Option<&Recipe>,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Scene, Setback> {
        let installer = &mut Installer { gate: self.gate, machine: &self.machine, tell };
        let has_setup = recipe.is_some_and(|recipe| recipe.setup.is_some());
        let mut install = |manager, signs: &[&str]| -> Result<_, Setback> {
            if !signs.is_empty() && !signs.iter().any(|sign| self.harness.mentions(sign)) {
                return Ok((None, None));
            }
            match self.packages.install(installer, self.git, manager, "the base", &self.base) {
                // What the gate cannot install is left to `setup`.
                Err(Setback::Entry(_)) if has_setup => Ok((None, None)),
                base => {
                    Ok((base?, self.packages.install(installer, self.git, manager, whose, files)?))
                }
            }
        };
        let (base_npm, npm) = install(Manager::Npm, &[])?;
        let (_, crates) = install(Manager::Cargo, &["cargo"])?;
        let (base_venv, venv) = install(Manager::Uv, &["python", "pytest", "uv ", "\"uv\""])?;

        let mut toolchains = Toolchains::default();
        if self.machine.is_host() {
            let programs = base_npm
                .iter()
                .map(|dir| dir.join(".bin"))
                .chain(base_venv.iter().map(|dir| dir.join("bin")));
            toolchains = tools::gather(recipe, &programs.collect::<Vec<_>>())?;
            if base_venv.is_some() || venv.is_some() {
                toolchains.add("python3");
            }
        }
        let (work, pod) = (Path::new(inside::WORK), self.scratch.path("base").join(POD_DIR));
        let mut mounts = vec![Mount::read_only(&pod, work.join(POD_DIR))];
        mounts.extend(npm.iter().map(|dir| Mount::read_only(dir, work.join(PACKAGES))));
        mounts.extend(crates.iter().flat_map(|dir| cargo::mounts(dir)));
        mounts.extend(venv.iter().map(|dir| Mount::read_only(dir, work.join(".venv"))));
        mounts.extend(base_venv.iter().map(|dir| Mount::read_only(dir, PYTHON_TOOLS)));
        if let Some(packages) = &base_npm {
            mounts.push(Mount::read_only(packages, TOOLS));
            if self.machine.is_host() {
                mounts.extend(browsers::for_playwright(packages, &self.harness, &self.scratch)?);
            }
            // Node looks here before it looks among the entry's packages.
            if pod.join(PACKAGES).symlink_metadata().is_err() {
                symlink(TOOLS, pod.join(PACKAGES))?;
            }
        }
        Ok(Scene { toolchains, mounts, has_packages: base_npm.or(npm).is_some(), warm: None })
    }

    fn job<'s>(&self, command: &[impl AsRef<str>], scene: &'s Scene, round: u32) -> Job<'s> {
        let mut job = Job::new(command, &scene.toolchains, self.limits);
        job.work = Some(self.scratch.path("work"));
        job.mounts = scene.mounts.clone();
        job.warm = scene.warm.clone();
        job.set("PATH", format!("{TOOLS}/.bin:{PYTHON_TOOLS}/bin"));
        job.set("CARGO_HOME", "/tmp/.cargo");
        if job.mounts.iter().any(|mount| mount.inside.ends_with(".venv")) {
            job.set("UV_NO_SYNC", "1");
        }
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

    fn write_work(&mut self, files: Vec<Entry>, warm: Option<PathBuf>) -> Result<()> {
        if self.written.as_ref().is_none_or(|written| (&written.0, &written.1) != (&files, &warm)) {
            self.written = None;
            let work = self.scratch.path("work");
            if work.exists() {
                fs::remove_dir_all(&work)?;
            }
            self.git.write_entries(&files, &work, self.limits.work_bytes())?;
            self.scratch.share("work")?;
            if warm.is_some() {
                setup::age_unchanged(&work, &files, &self.base)?;
            }
            self.written = Some((files, warm));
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
    runner.validate().map_err(|invalid| GateError::Unsupported(invalid.to_string()))?;
    Ok(Limits {
        time: Duration::from_secs(runner.timeout_seconds.into()),
        memory_bytes: runner.memory_bytes().unwrap_or_default(),
        processes: runner.pids.into(),
        output_bytes: OUTPUT_LIMIT_BYTES,
        report_bytes: report::MOST_BYTES,
    })
}
