//! The check on the code as it is, and each entry's verdict against that.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use hotpod_gateway::Reach;
use hotpod_primitives::ObjectId;
use hotpod_sandbox::End;
use hotpod_verdicts::{Comparison, EnvironmentFault, KnownFailures, Results};
use hotpod_wire::transcript::TestStatus;

use crate::{Check, CheckError, CheckRun, IgnoredKind, LayerCache, Result, Snapshot};

const RESULT_FILE: &str = "result.json";

/// What is about to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Setup,
    Base,
    /// The command runs once with the package registries, as the base needs downloads.
    Downloads,
    Reference,
    Install,
    Check,
    /// An entry failed, and runs again to show whether a test is flaky.
    SecondRun,
}

/// A snapshot on which the check is known to run.
pub struct Base {
    pub snapshot: Snapshot,
    pub check: Check,
    /// Its run on the snapshot's own commit.
    pub run: CheckRun,
    pub reference: Option<Results>,
    known: KnownFailures,
    /// Whether `run` was kept from an earlier time.
    pub is_from_cache: bool,
    /// A second run, made once an entry fails in a way that could be the base's own doing.
    fresh: Mutex<Option<Results>>,
}

/// What an entry's checks showed.
pub struct Checked {
    pub comparison: Comparison,
    /// Its last run.
    pub run: CheckRun,
    pub put_back: Vec<std::path::PathBuf>,
    /// The end of the output of an installer that failed.
    pub install_problem: Option<String>,
}

impl Base {
    /// Runs `setup`, the check and the reference. An error means that no entry could be judged.
    pub fn establish(
        mut snapshot: Snapshot,
        check: Check,
        known: KnownFailures,
        reference: Option<ObjectId>,
        cache: &LayerCache,
        tell: &dyn Fn(Step),
    ) -> Result<Self> {
        let commit = snapshot.commit;
        snapshot.set_up(&check, cache, tell)?;
        let key = format!("{}check {}\n", snapshot.fingerprint(&check)?, check.command);
        let downloads = format!("{key}downloads");
        let kept_downloads = cache.get(&downloads)?;
        let has_downloads = kept_downloads.is_some();
        snapshot.layers.extend(kept_downloads);

        let mut ran = run_base(&mut snapshot, &check, &key, cache, tell);
        if !has_downloads && ran.as_ref().is_err_and(needs_downloads) {
            let layer = cache.get_or_make(&downloads, |layer| {
                tell(Step::Downloads);
                snapshot.stage(&check, commit, commit)?.warm_up(Reach::Registries, layer)
            })?;
            snapshot.add_layer(layer.clone());
            ran = run_base(&mut snapshot, &check, &key, cache, tell);
            if ran.is_err() {
                hotpod_sandbox::remove_all(layer.dir())?;
            }
        }
        let (run, is_from_cache) = ran?;
        // Unless the person has dealt with such tests, no entry could pass them.
        // A single failing test is taken for the task's own, whatever the others print.
        let is_dealt_with = reference.is_some()
            || run.results.count(TestStatus::Failed) == 1
            || (!check.allowed_hosts.is_empty() && run.refused_hosts.is_empty())
            || run.results.named(TestStatus::Failed).any(|name| known.contains(name));
        if let Some(line) = run.network_line.clone().filter(|_| !is_dealt_with) {
            let failed = run.results.named(TestStatus::Failed).map(String::from).collect();
            return Err(CheckError::TestsNeedNetwork { line, failed });
        }
        let fresh = Mutex::default();
        let mut base = Self { snapshot, check, run, reference: None, known, is_from_cache, fresh };
        if let Some(reference) = reference {
            tell(Step::Reference);
            base.take_reference(reference)?;
        }
        Ok(base)
    }

    /// The reference is checked as an entry is, with the base's tests.
    fn take_reference(&mut self, commit: ObjectId) -> Result<()> {
        let mut stage = self.snapshot.stage(&self.check, commit, self.snapshot.commit)?;
        stage.install()?;
        let run = stage.run()?;
        let known = self.known.clone().with_reference(&run.results);
        let runs = std::slice::from_ref(&run.results);
        let comparison = Comparison::of(&self.run.results, Some(&run.results), runs, &known);
        let why = match (&run.end, comparison.problem) {
            (End::Exited(_), _) if comparison.passed == 0 => Some("no test passes".into()),
            (End::Exited(_), problem) => problem,
            (end, _) => Some(end.to_string()),
        };
        if let Some(why) = why {
            let log = if self.check.hidden.is_empty() { run.log } else { String::new() };
            return Err(CheckError::Reference { why, log });
        }
        drop(stage);
        self.known = known;
        self.reference = Some(run.results);
        Ok(())
    }

    /// Checks an entry. One that fails in a way that chance could explain is run twice.
    pub fn check_entry(&self, commit: ObjectId, tell: &dyn Fn(Step)) -> Result<Checked> {
        let mut stage = self.snapshot.stage(&self.check, commit, self.snapshot.commit)?;
        stage.memory_bytes = self.run.peak_memory_bytes;
        if stage.changes_dependencies() {
            tell(Step::Install);
        }
        let install_problem = stage.install()?;
        tell(Step::Check);
        let mut run = stage.run()?;
        let mut runs = vec![run.results.clone()];
        let compare = |base: &Results, runs: &[Results], known: &KnownFailures| {
            Comparison::of(base, self.reference.as_ref(), runs, known)
        };
        let mut comparison = compare(&self.run.results, &runs, &self.known);
        let may_be_chance = matches!(run.end, End::Exited(_)) && comparison.deserves_second_run();
        if may_be_chance {
            tell(Step::SecondRun);
            run = stage.run()?;
            runs.push(run.results.clone());
            comparison = compare(&self.run.results, &runs, &self.known);
        }
        // A runner's upgrade can rename tests in a way that no fingerprint shows.
        let may_be_stale = self.is_from_cache && !comparison.missing.is_empty();
        if may_be_stale || (may_be_chance && !comparison.passes()) {
            let again = self.second_run()?;
            let flaky = flaky_between(&self.run.results, &again);
            let known = self.known.clone().with_names(flaky.iter().cloned());
            let base = if may_be_stale { &again } else { &self.run.results };
            comparison = compare(base, &runs, &known);
            comparison.flaky.extend(comparison.known.extract_if(.., |name| flaky.contains(name)));
            comparison.flaky.sort();
        }
        Ok(Checked { comparison, run, put_back: stage.put_back, install_problem })
    }

    /// The base's results from one more run, which all entries share.
    fn second_run(&self) -> Result<Results> {
        let mut fresh = self.fresh.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(results) = &*fresh {
            return Ok(results.clone());
        }
        let commit = self.snapshot.commit;
        let results = self.snapshot.stage(&self.check, commit, commit)?.run()?.results;
        Ok(fresh.insert(results).clone())
    }
}

/// The tests that pass in one of two runs and fail in the other. A whole command that is flaky is
/// no reason to pass an entry for which it never passed.
fn flaky_between(one: &Results, other: &Results) -> BTreeSet<String> {
    let flips = |from: &Results, to: &Results| -> Vec<String> {
        let failed = from.named(TestStatus::Failed).filter(|_| from.is_per_test);
        failed
            .filter(|name| to.tests.get(*name) == Some(&TestStatus::Passed))
            .map(Into::into)
            .collect()
    };
    flips(one, other).into_iter().chain(flips(other, one)).collect()
}

fn needs_downloads(error: &CheckError) -> bool {
    matches!(error, CheckError::Environment { fault: EnvironmentFault::Network { .. }, .. })
}

/// Runs the check on the base, or takes that run from the cache, and says which. What it built
/// becomes a layer of the snapshot.
fn run_base(
    snapshot: &mut Snapshot,
    check: &Check,
    key: &str,
    cache: &LayerCache,
    tell: &dyn Fn(Step),
) -> Result<(CheckRun, bool)> {
    let mut key =
        format!("{key}{:?} {:?} {:?}", check.caps, check.hidden, snapshot.history.is_some());
    // What a server answers may have changed.
    if !check.allowed_hosts.is_empty() {
        key += &format!("{:?}", std::time::SystemTime::now());
    }
    let mut is_from_cache = true;
    let layer = cache.get_or_make(&key, |layer| {
        tell(Step::Base);
        is_from_cache = false;
        let stage = snapshot.stage(check, snapshot.commit, snapshot.commit)?;
        let run = stage.run_keeping(Some(layer))?;
        if let Some(fault) = run.fault {
            return Err(CheckError::Environment { fault, refused_hosts: run.refused_hosts });
        }
        if !matches!(run.end, End::Exited(_)) {
            return Err(CheckError::BaseStopped(run.end));
        }
        let json = serde_json::to_vec(&run).map_err(std::io::Error::from)?;
        Ok(hotpod_durable::write(&layer.dir().join(RESULT_FILE), &json)?)
    })?;
    let json = fs::read(layer.dir().join(RESULT_FILE))?;
    snapshot.add_layer(layer);
    Ok((serde_json::from_slice(&json).map_err(std::io::Error::from)?, is_from_cache))
}

impl Snapshot {
    /// Lays the result of the check's `setup` over the files. It runs only if `cache` lacks it.
    pub fn set_up(&mut self, check: &Check, cache: &LayerCache, tell: &dyn Fn(Step)) -> Result<()> {
        if check.setup.is_some() {
            let layer = cache.get_or_make(&self.fingerprint(check)?, |layer| {
                tell(Step::Setup);
                self.stage(check, self.commit, self.commit)?.set_up(layer)
            })?;
            self.add_layer(layer);
        }
        Ok(())
    }

    /// A fingerprint that differs wherever a run on the snapshot's commit may, as far as can be
    /// told without reading every installed file.
    fn fingerprint(&self, check: &Check) -> Result<String> {
        let root = self.repo.dir();
        let mut text = format!(
            "{} {:?} {:?} {:?} {:?}\n",
            self.repo.tree_of(self.commit)?,
            root.join(&self.folder),
            check.setup,
            self.programs.variables,
            check.variables,
        );
        let mut note = |path: &Path, depth| {
            let walk = walkdir::WalkDir::new(path).max_depth(depth).sort_by_file_name().into_iter();
            for found in walk.filter_entry(|found| found.file_name() != "__pycache__").flatten() {
                let stamp = found.metadata().ok().map(|it| (it.len(), it.modified().ok()));
                let _ = writeln!(text, "{:?} {stamp:?}", found.path());
            }
        };
        note(&std::env::current_exe()?, 0);
        for (path, kind) in self.ignored.iter().filter(|(_, kind)| **kind != IgnoredKind::ToolCache)
        {
            // A virtual environment's packages are three folders down.
            let is_virtual = root.join(path).join("pyvenv.cfg").exists();
            let depth = if is_virtual || *kind == IgnoredKind::GeneratedSource { 3 } else { 1 };
            note(&root.join(path), depth);
        }
        self.brought.iter().for_each(|path| note(&root.join(path), usize::MAX));
        let in_submodules =
            self.copy.from_work_tree.iter().filter(|(path, _)| self.is_in_submodule(path));
        in_submodules.for_each(|(path, _)| note(&root.join(path), 0));
        let variables = &self.programs.variables;
        for folder in variables.get("PATH").into_iter().flat_map(|list| list.split(':')) {
            note(Path::new(folder), 0);
        }
        variables.get("VIRTUAL_ENV").into_iter().for_each(|folder| note(Path::new(folder), 3));
        Ok(text)
    }
}
