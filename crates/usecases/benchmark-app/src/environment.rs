//! Where tasks' tests run: the project's dependencies, with nothing in them that later code built.
//!
//! An environment is set up and built once, on a commit that is older than all its tasks. Of the
//! person's ignored files it has only what was installed.

use std::collections::BTreeMap;
use std::path::Path;

use hotpod_benchmark::{Grade, Proof, Rejection, Side, may_hold_inline_tests};
use hotpod_checks::{Base, Caps, Check, CheckError, CheckRun, IgnoredKind, Showing, Snapshot};
use hotpod_git::{Git, GitError};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Scratch;
use hotpod_verdicts::{KnownFailures, inline_tests};

use crate::error::{BenchmarkError, Result};
use crate::session::{Progress, Session};
use crate::task::{Recipe, Task};

const LARGEST_SOURCE_BYTES: u64 = 64 << 20;
/// Tools' folders that keep built copies of the project among their dependencies.
const TOOLS_OWN_FOLDERS: [&str; 4] = [".tox", ".nox", ".eggs", ".pnpm-store"];
/// Version files that build tools write, without which the project cannot be imported. They hold
/// only a number.
const VERSION_FILES: [&str; 4] = ["_version.py", "version.py", "__version__.py", "_version.pyi"];

/// A commit with the project's dependencies installed, on which tasks' tests run.
pub struct Environment {
    base: Base,
    repo: Git,
    pub(crate) folder: Scratch,
}

/// What came of trying to prove a task.
pub struct Trial {
    pub proof: Result<Proof, Rejection>,
    /// The last run, unless the fix did not even apply.
    pub last_run: Option<CheckRun>,
}

impl Environment {
    /// Installs and builds `commit`, unless that is kept from an earlier time.
    pub fn prepare(
        session: &Session,
        commit: ObjectId,
        recipe: &Recipe,
        job: &str,
    ) -> Result<Self> {
        (session.tell)(Progress::Step { job, step: "preparing its environment" });
        let repo = &session.store.repo;
        let folder = session.scratch()?;
        let showing = Showing {
            cache: None,
            folder: recipe.folder.clone(),
            working_tree: None,
            ignored: &|path, kind| is_shown(repo.dir(), path, kind),
            brought: recipe.bring.clone(),
            history: false,
            build_caches_for_agents: false,
            secret: session.secret_folders(),
        };
        let snapshot = Snapshot::take(repo, commit, &folder.path("snapshot"), showing)?;
        let mut variables = BTreeMap::new();
        for name in &recipe.env {
            let value =
                std::env::var(name).map_err(|_| BenchmarkError::UnsetVariable(name.clone()))?;
            variables.insert(name.clone(), value);
        }
        let check = Check {
            setup: recipe.setup.clone(),
            // An attempt could otherwise have a later release of the project installed for it.
            installs: false,
            variables,
            allowed_hosts: recipe.allow_host.clone(),
            caps: Caps { time: recipe.check_time().to_duration(), ..Caps::default() },
            stop: session.stop.clone(),
            ..Check::new(&recipe.check)
        };
        let known = KnownFailures::default();
        let base = Base::establish(snapshot, check, known, None, &session.layers, &|_| {})?;
        Ok(Self { base, repo: repo.clone(), folder })
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.base.snapshot
    }

    /// Runs the check on `tree`, with the task's tests in place of its own.
    fn run(&self, task: &Task, tree: ObjectId) -> Result<CheckRun> {
        let mut check = self.base.check.clone();
        check.hidden.extend(task.removed_tests.iter().map(|path| (path.clone(), None)));
        for (path, content) in &task.hidden {
            if !may_hold_inline_tests(path) {
                check.hidden.insert(path.clone(), Some(content.clone()));
                continue;
            }
            let code = self.repo.file(tree, &path.to_string_lossy(), LARGEST_SOURCE_BYTES)?;
            let grafted = code.and_then(|code| {
                inline_tests::graft(str::from_utf8(&code).ok()?, str::from_utf8(content).ok()?)
            });
            // A file that is gone or garbled gets no tests, so they are missing from the run.
            if let Some(grafted) = grafted {
                check.hidden.insert(path.clone(), Some(grafted.into_bytes()));
            }
        }
        let mut stage = self.snapshot().stage(&check, tree, task.base)?;
        stage.memory_bytes = self.base.run.peak_memory_bytes;
        Ok(stage.run()?)
    }

    pub fn prove(&self, task: &Task) -> Result<Trial> {
        let fixed = match self.repo.tree_after(task.base, &task.fix) {
            Err(GitError::Rejected { message, .. }) => {
                return Ok(Trial { proof: Err(Rejection::BadFix(message)), last_run: None });
            }
            tree => tree?,
        };
        let mut last_run = None;
        let proof = Proof::make(|side| {
            let run = self.run(task, if side == Side::After { fixed } else { task.base })?;
            Ok::<_, BenchmarkError>(last_run.insert(run).results.clone())
        })?;
        Ok(Trial { proof, last_run })
    }

    /// Grades the work in `tree`, and gives the end of the check's output.
    pub fn grade(&self, task: &Task, proof: &Proof, tree: ObjectId) -> Result<(Grade, String)> {
        let first = self.run(task, tree)?;
        let grade = proof.grade(std::slice::from_ref(&first.results));
        if !grade.deserves_second_run() {
            return Ok((grade, first.log));
        }
        let second = self.run(task, tree)?;
        Ok((proof.grade(&[first.results, second.results]), second.log))
    }
}

/// Whether an error is about one environment, so that others may still work.
pub fn is_about_one_environment(error: &BenchmarkError) -> bool {
    use CheckError::{BaseStopped, Environment, Setup};
    matches!(error, BenchmarkError::Check(Environment { .. } | BaseStopped(_) | Setup { .. }))
}

/// Whether checks see an ignored path of the person's work tree. Agents see no private one.
fn is_shown(work_tree: &Path, path: &Path, kind: IgnoredKind) -> bool {
    let is_named = |names: &[&str]| names.iter().any(|name| path.ends_with(name));
    match kind {
        IgnoredKind::Dependencies => !is_named(&TOOLS_OWN_FOLDERS),
        IgnoredKind::GeneratedSource => is_named(&VERSION_FILES),
        // A file such as `.env`. A folder could be anything, even another checkout.
        IgnoredKind::Private => work_tree.join(path).is_file(),
        IgnoredKind::BuildOutput | IgnoredKind::ToolCache => false,
    }
}
