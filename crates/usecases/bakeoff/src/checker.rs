//! What decides whether an entry passes: the person's command, a pod's checks, or nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use hotpod_agents::Secrets;
use hotpod_checks::{Base, Caps, Check, CheckError, Checked, LayerCache, Snapshot, Step};
use hotpod_durable::FileError;
use hotpod_gate::{Gate, Target};
use hotpod_git::Git;
use hotpod_primitives::words::counted;
use hotpod_primitives::{ObjectId, RoundRef};
use hotpod_sandbox::{End, Mount, inside};
use hotpod_verdicts::{Comparison, KnownFailures, Results};
use hotpod_wire::transcript::{
    CheckResult, CheckStatus, GateResult, Runner, TestResult, TestStatus,
};

use crate::summary::named;
use crate::task::Task;
use crate::{BakeoffError, CheckOptions, Machine, Progress, Result, Watcher};

/// How many results of `--setup` and of checks on a base are kept.
const KEPT_LAYERS: usize = 12;
const MOST_HIDDEN_BYTES: u64 = 256 << 20;

/// The way in which a bake-off checks its entries.
pub(crate) enum Checker {
    Command(Box<Base>),
    Pod(Snapshot, Box<PodChecks>),
    Nothing(Snapshot),
}

/// A pod's own checks, with their results on the base.
pub(crate) struct PodChecks {
    gate: Gate,
    repo: Git,
    base: Target,
    results: Results,
}

/// What the checks showed of one entry.
pub(crate) struct Finding {
    pub passed: bool,
    /// Whether the person's command counted as one test.
    pub is_one_test: bool,
    pub comparison: Comparison,
    pub checks: Vec<CheckResult>,
    /// The output of a check that failed.
    pub log: String,
    pub notes: Vec<String>,
}

impl Checker {
    /// Runs the checks on the code as it is. An error means that no entry could be judged.
    pub fn establish(
        mut snapshot: Snapshot,
        repo: &Git,
        task: &Task,
        options: &CheckOptions,
        machine: &Machine,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let cache = LayerCache::new(machine.home.folder("cache")?.join("layers"), KEPT_LAYERS);
        let check = Check {
            setup: options.setup.clone(),
            variables: options.variables()?.into_iter().collect(),
            allowed_hosts: options.allowed_hosts.clone(),
            protect: options.protect.clone(),
            protects_tests: !options.no_protect,
            hidden: read_hidden(&options.hidden)?,
            caps: options.caps(),
            stop: machine.stop.clone(),
            ..Check::new(options.check.clone().unwrap_or_default())
        };
        let tell = &|step| watcher.hear(Progress::Preparing(describe(step)));
        if options.check.is_some() {
            let known = KnownFailures::new(&options.known_failures).map_err(CheckError::from)?;
            hotpod_verdicts::path_globs(&options.protect).map_err(CheckError::from)?;
            let reference = options.reference.as_ref().and_then(|commit| commit.parse().ok());
            let base = Base::establish(snapshot, check, known, reference, &cache, tell)?;
            return Ok(Self::Command(Box::new(base)));
        }
        snapshot.set_up(&check, &cache, tell)?;
        if !task.has_pod_checks {
            return Ok(Self::Nothing(snapshot));
        }
        let checks = PodChecks::establish(&snapshot, repo, task, &options.bring, machine, watcher)?;
        Ok(Self::Pod(snapshot, Box::new(checks)))
    }

    pub fn snapshot(&self) -> &Snapshot {
        match self {
            Self::Command(base) => &base.snapshot,
            Self::Pod(snapshot, _) | Self::Nothing(snapshot) => snapshot,
        }
    }

    pub fn base_results(&self) -> Option<&Results> {
        match self {
            Self::Command(base) => Some(&base.run.results),
            Self::Pod(_, checks) => Some(&checks.results),
            Self::Nothing(_) => None,
        }
    }

    /// Checks an entry, or gives `None` if nothing checks entries. `tell` hears each step, in
    /// words.
    pub fn check(
        &self,
        commit: ObjectId,
        secrets: &Secrets,
        tell: &dyn Fn(&str),
    ) -> Result<Option<Finding>> {
        let mut finding = match self {
            Self::Command(base) => {
                finding(base, base.check_entry(commit, &|step| tell(describe(step)))?)
            }
            Self::Pod(_, checks) => checks.check(commit, tell)?,
            Self::Nothing(_) => return Ok(None),
        };
        finding.log = secrets.redact(&finding.log);
        let Comparison { fixed, broken, missing, still_failing, flaky, known, .. } =
            &mut finding.comparison;
        let compared = [fixed, broken, missing, still_failing, flaky, known].into_iter().flatten();
        let listed =
            finding.checks.iter_mut().flat_map(|check| &mut check.tests).map(|test| &mut test.name);
        for text in compared.chain(listed).chain(&mut finding.notes) {
            *text = secrets.redact(text);
        }
        hotpod_pods::report::fit(&mut finding.checks);
        Ok(Some(finding))
    }
}

fn describe(step: Step) -> &'static str {
    match step {
        Step::Setup => "Running the set-up command",
        Step::Base => "Running the check before any change",
        Step::Downloads => "Downloading what the check needs",
        Step::Reference => "Running the check on the reference",
        Step::Install => "installing its dependencies",
        Step::Check => "checking",
        Step::SecondRun => "checking again, in case a test is flaky",
    }
}

fn finding(
    base: &Base,
    Checked { comparison, run, put_back, install_problem }: Checked,
) -> Finding {
    let passed = comparison.passes();
    let is_one_test = passed && !run.results.is_per_test;
    let mut notes = Vec::new();
    match Caps::remedy(&run.end) {
        Some(remedy) => notes.push(format!("in its check, {} ({remedy})", run.end)),
        None if matches!(run.end, End::Exited(_)) => notes.extend(comparison.problem.clone()),
        None => notes.push(format!("in its check, {}", run.end)),
    }
    if !put_back.is_empty() {
        let paths: Vec<_> = put_back.iter().map(|path| path.display().to_string()).collect();
        notes.push(format!("it was checked without its changes to {}", named(&paths, 1)));
    }
    if !comparison.flaky.is_empty() {
        notes.push(format!("flaky, and so not counted: {}", named(&comparison.flaky, 3)));
    }
    let mut log = String::new();
    if !passed {
        if let Some(problem) = install_problem {
            notes.push("its dependencies could not be installed".into());
            log = format!("{problem}\n\n");
        }
        if let Some(host) = run.refused_hosts.first() {
            notes.push(format!(
                "its check could not reach {host} (allow that with --allow-host {host})"
            ));
        }
        // A runner prints the source of the tests that fail.
        log += if base.check.hidden.is_empty() { &run.log } else { "" };
    }

    let is_excused = |name: &String| {
        comparison.known.binary_search(name).is_ok() || comparison.flaky.binary_search(name).is_ok()
    };
    let counted = run.results.tests.into_iter().map(|(name, status)| {
        let status = if is_excused(&name) { TestStatus::Skipped } else { status };
        TestResult { name, status }
    });
    let status = match run.end {
        End::Exited(_) if passed => CheckStatus::Passed,
        End::Exited(_) => CheckStatus::Failed,
        End::TimedOut => CheckStatus::Timeout,
        _ => CheckStatus::Error,
    };
    let name = format!("{:.200}", base.check.command);
    let checks = vec![CheckResult { round: 1, name, status, tests: counted.collect() }];
    Finding { passed, is_one_test, comparison, checks, log, notes }
}

/// Reads the hidden tests, each by its path from the repository's root. A folder stands for that
/// root.
fn read_hidden(paths: &[PathBuf]) -> Result<BTreeMap<PathBuf, Option<Vec<u8>>>> {
    let mut files = BTreeMap::new();
    let mut bytes = 0;
    for path in paths {
        let root = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        let walk = walkdir::WalkDir::new(path).follow_links(true).into_iter();
        let is_wanted = |found: &walkdir::DirEntry| {
            ![".git", "__pycache__"].iter().any(|name| found.file_name() == *name)
        };
        let before = files.len();
        for found in walk.filter_entry(is_wanted) {
            let found = found.map_err(|error| FileError::at(path)(error.into()))?;
            if found.file_type().is_file() {
                bytes += found.path().metadata()?.len();
                if bytes > MOST_HIDDEN_BYTES {
                    return Err(BakeoffError::option(
                        "--hidden",
                        "may name 256 MiB of files at most",
                    ));
                }
                let content = fs::read(found.path()).map_err(FileError::at(found.path()))?;
                files.insert(
                    found.path().strip_prefix(root).unwrap_or(found.path()).into(),
                    Some(content),
                );
            }
        }
        if files.len() == before {
            return Err(BakeoffError::option(
                format!("--hidden {}", path.display()),
                "adds no file",
            ));
        }
    }
    Ok(files)
}

impl PodChecks {
    fn establish(
        snapshot: &Snapshot,
        repo: &Git,
        task: &Task,
        brought: &[PathBuf],
        machine: &Machine,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let show = |copies: PathBuf, path: &PathBuf| {
            Mount::read_only(copies.join(path), Path::new(inside::WORK).join(path))
        };
        let is_outermost = |path: &Path| {
            !snapshot.submodules.iter().any(|(up, _)| up != path && path.starts_with(up))
        };
        let modules =
            snapshot.submodules.iter().filter(|(path, is_filled)| *is_filled && is_outermost(path));
        let mut shown: Vec<_> = modules.map(|(path, _)| show(snapshot.files(), path)).collect();
        shown.extend(brought.iter().map(|path| show(snapshot.brought_files(), path)));
        let gate = machine
            .gate
            .clone()
            .showing(shown)
            .retrying_timeouts()
            .stopped_by(machine.stop.clone());
        let base = Target {
            round: RoundRef::new(crate::export::slug(0)?, task.round),
            base: snapshot.commit(),
            commit: snapshot.commit(),
            runner: task.plan.settings.pinned_runner(Runner::HOST),
        };
        let run = gate.run(repo, &base, &mut |step| watcher.hear(Progress::Gate(step)))?;
        machine.require_going()?;
        let cannot_start = |check: &hotpod_gate::CheckRun| {
            check.result.status == CheckStatus::Error
                || snapshot.lacks_program(check.code, &check.log)
        };
        if run.checks.iter().any(cannot_start) {
            return Err(BakeoffError::BadChecks(run.failure_log().trim_end().into()));
        }
        Ok(Self { gate, repo: repo.clone(), base, results: results_of(&run) })
    }

    fn check(&self, commit: ObjectId, tell: &dyn Fn(&str)) -> Result<Finding> {
        tell(describe(Step::Check));
        let run =
            self.gate.run(&self.repo, &Target { commit, ..self.base.clone() }, &mut |_| {})?;
        let comparison =
            Comparison::of(&self.results, None, &[results_of(&run)], &KnownFailures::default());
        let mut notes = Vec::new();
        if run.transcript.harness_touched {
            notes.push("it changed the checks".into());
        }
        let passed = run.transcript.result == GateResult::Pass;
        Ok(Finding {
            passed,
            is_one_test: false,
            comparison,
            log: run.failure_log(),
            checks: run.transcript.checks,
            notes,
        })
    }
}

fn results_of(run: &hotpod_gate::Run) -> Results {
    let has_several = run.checks.len() > 1;
    let tests = run.checks.iter().flat_map(|check| {
        let prefix =
            if has_several { format!("round {}: ", check.result.round) } else { String::new() };
        check.result.tests.iter().map(move |test| (format!("{prefix}{}", test.name), test.status))
    });
    Results::from_tests(tests, Some((run.transcript.result != GateResult::Pass).into()))
}

/// One line on the check before any change, and what a reader should know of it.
pub(crate) fn describe_base(results: Option<&Results>) -> (Option<String>, Vec<String>) {
    let Some(results) = results else {
        return (None, vec!["There is no check, so only judges decide, or you do.".into()]);
    };
    let failed: Vec<_> = results.named(TestStatus::Failed).map(String::from).collect();
    let passed = results.count(TestStatus::Passed);
    let line = match (results.is_per_test, results.passed()) {
        (false, true) => "the check passes".into(),
        (false, false) => "the check fails".into(),
        (true, true) => format!("{} passed", counted(passed, "test")),
        (true, false) if failed.is_empty() => {
            format!("the check fails, and {} passed", counted(passed, "test"))
        }
        (true, false) => {
            format!("{passed} passed, and {} failed: {}", failed.len(), named(&failed, 3))
        }
    };
    let mut notes = Vec::new();
    if results.passed() {
        notes.push(
            "The check passes already, so it shows only that an entry breaks nothing.".into(),
        );
    }
    (Some(format!("Before any change, {line}.")), notes)
}
