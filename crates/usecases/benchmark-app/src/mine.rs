//! Turns a history's candidates into proven tasks, newest first, and remembers each commit's fate.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use hotpod_agents::{Role, Seat};
use hotpod_benchmark::manifests::dependency_digest;
use hotpod_benchmark::{MOST_CHANGED_FILES, Rejection};
use hotpod_environments::dependencies::is_manifest;
use hotpod_primitives::words::{counted, one_line};
use hotpod_primitives::{Digest, ObjectId, Timestamp, canonical};
use hotpod_sandbox::Slots;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::environment::{Environment, is_about_one_environment};
use crate::error::{At, BenchmarkError, Result};
use crate::history::{Commit, History};
use crate::session::{Progress, Session};
use crate::store::{read_json, write_json};
use crate::task::{Recipe, Task};
use crate::{split, writer};

const FATES: &str = "mined.json";
/// The most candidates that share environments. More would put their files far apart.
const WIDEST_WINDOW: usize = 60;
/// How many environments in a row may fail before older ones are no longer tried.
const MOST_FAILED_ENVIRONMENTS: usize = 4;
const MANIFESTS_LIMIT_BYTES: u64 = 256 << 20;

/// The options of a search for tasks.
pub struct Mining {
    pub recipe: Recipe,
    pub since: Option<Timestamp>,
    /// The number of tasks at which the search ends.
    pub most: usize,
    pub writer: Option<Seat>,
    /// Whether commits that were rejected before are tried again.
    pub retry: bool,
}

/// What a search for tasks found.
#[derive(Debug, Default, Serialize)]
pub struct Mined {
    /// The tasks, newest first, like `rejected`.
    pub tasks: Vec<MinedTask>,
    pub rejected: Vec<Rejected>,
    /// How many candidates were tried now, and not in an earlier search.
    pub tried: usize,
    pub folder: PathBuf,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct MinedTask {
    pub id: String,
    pub commit: ObjectId,
    pub title: String,
}

#[derive(Debug, Serialize)]
pub struct Rejected {
    pub commit: ObjectId,
    pub title: String,
    pub reason: String,
}

/// What became of a candidate.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Fate {
    /// It became a task. If its folder is gone, the person has deleted it.
    Task,
    Rejected {
        reason: String,
        recipe: Digest,
    },
    /// The machine was at fault, so the next search tries again.
    Untried {
        reason: String,
    },
}

/// An environment that candidates share. It is prepared when the first of them is tried, and
/// deleted with the last.
struct Shared {
    commit: ObjectId,
    prepared: OnceLock<Result<Environment, Fate>>,
}

/// A commit to try as a task.
struct Candidate {
    commit: Commit,
    /// The environment to try it in, or `None` if an earlier search has decided on it.
    environment: Option<Arc<Shared>>,
}

/// A search for tasks in progress.
struct Miner<'a> {
    session: &'a Session<'a>,
    mining: &'a Mining,
    /// The mined tasks on disk, by commit.
    tasks: Mutex<HashMap<ObjectId, Task>>,
    fates: Mutex<BTreeMap<ObjectId, Fate>>,
    /// The errors of the environments that have failed since one last worked.
    failures: Mutex<Vec<BenchmarkError>>,
}

pub fn mine(session: &Session, mining: &Mining) -> Result<Mined> {
    let store = session.store;
    hotpod_agents::check_variables(&mining.recipe.env)?;
    if let Some(writer) = &mining.writer {
        writer.agent().check_ready(Role::Judge, true)?;
    }
    let tasks = store.tasks()?.into_iter().filter_map(|task| Some((task.commit?, task)));
    let miner = Miner {
        session,
        mining,
        tasks: Mutex::new(tasks.collect()),
        fates: Mutex::new(read_json(&store.path(FATES))?.unwrap_or_default()),
        failures: Mutex::default(),
    };
    let mut history = History::new(&store.repo, &mining.recipe.folder, mining.since)?;
    let mut mined = Mined { folder: store.tasks_folder(), ..Mined::default() };
    (session.tell)(Progress::Stage { name: "Finding tasks", steps: mining.most });
    miner.search(&mut history, &mut mined)?;

    let is_shallow = store.repo.is_shallow()?;
    if mined.tasks.is_empty() {
        return Err(miner.why_nothing(&mined, history.read, is_shallow)?);
    }
    if mined.tasks.len() >= mining.most {
        mined.notes.push(format!(
            "The search ended at {}. A higher --max goes on.",
            counted(mining.most, "task")
        ));
    } else if miner.has_given_up() {
        mined
            .notes
            .push("Older commits were not tried, as their environments kept failing.".into());
    } else if is_shallow {
        mined
            .notes
            .push("This clone is shallow. `git fetch --unshallow` brings more commits.".into());
    }
    Ok(mined)
}

impl Miner<'_> {
    fn search(&self, history: &mut History, mined: &mut Mined) -> Result<()> {
        let wanted = |mined: &Mined| self.mining.most.saturating_sub(mined.tasks.len());
        let mut waiting = VecDeque::new();
        while wanted(mined) > 0 && !self.has_given_up() {
            let width = wanted(mined).saturating_mul(2).saturating_add(4).min(WIDEST_WINDOW);
            while waiting.len() < width
                && let Some(more) = history.more()?
            {
                self.session.require_going()?;
                waiting.extend(more);
            }
            let mut candidates =
                self.with_environments(waiting.drain(..width.min(waiting.len())))?;
            if candidates.is_empty() {
                break;
            }
            // Trying no more than are wanted makes the result the same however long each takes.
            while wanted(mined) > 0 && !candidates.is_empty() && !self.has_given_up() {
                let batch = candidates.drain(..wanted(mined).min(candidates.len()));
                let (commits, environments): (Vec<_>, Vec<_>) =
                    batch.map(|candidate| (candidate.commit, candidate.environment)).unzip();
                let open = commits.iter().zip(environments);
                let open: Vec<_> =
                    open.filter_map(|(commit, shared)| Some((commit, shared?))).collect();
                mined.tried += open.len();
                let jobs = Slots::of_machine().cores() + 1;
                self.session.side_by_side(jobs, open, |(commit, shared)| {
                    self.try_commit(commit, &shared)
                })?;
                commits.iter().for_each(|commit| self.list(commit, mined));
            }
        }
        Ok(())
    }

    fn has_given_up(&self) -> bool {
        self.failures.lock().len() >= MOST_FAILED_ENVIRONMENTS
    }

    /// Whether the candidate has yet to be tried under this recipe.
    fn is_open(&self, commit: &Commit) -> bool {
        let task = self.tasks.lock().get(&commit.id).map(|task| task.recipe == self.mining.recipe);
        match (task, self.fates.lock().get(&commit.id)) {
            (Some(true), _) | (None, Some(Fate::Task)) => false,
            (_, Some(Fate::Rejected { recipe, .. })) => {
                self.mining.retry || *recipe != canonical::digest(&self.mining.recipe)
            }
            _ => true,
        }
    }

    /// Gives each candidate its environment. Those that install the same share one, on the oldest
    /// of their parents.
    fn with_environments(
        &self,
        newest_first: impl DoubleEndedIterator<Item = Commit>,
    ) -> Result<VecDeque<Candidate>> {
        let repo = &self.session.store.repo;
        let setup = self.mining.recipe.setup.as_deref().unwrap_or_default();
        let mut by_files = HashMap::new();
        let mut oldest = HashMap::new();
        let mut candidates = VecDeque::new();
        for commit in newest_first.rev() {
            if !self.is_open(&commit) {
                candidates.push_front(Candidate { commit, environment: None });
                continue;
            }
            let mut files = repo.entries(commit.parent, "")?;
            files.retain(|file| is_manifest(&file.path));
            let ids: Vec<_> = files.iter().map(|file| file.id).collect();
            let digest = match by_files.get(&ids) {
                Some(digest) => *digest,
                None => dependency_digest(&repo.contents(&files, MANIFESTS_LIMIT_BYTES)?, setup),
            };
            by_files.insert(ids, digest);
            // For a revert, older code is the answer.
            let is_revert = commit.subject.to_lowercase().starts_with("revert");
            let own = Arc::new(Shared { commit: commit.parent, prepared: OnceLock::new() });
            let environment =
                if is_revert { own } else { oldest.entry(digest).or_insert(own).clone() };
            candidates.push_front(Candidate { commit, environment: Some(environment) });
        }
        Ok(candidates)
    }

    fn try_commit(&self, commit: &Commit, shared: &Shared) -> Result<()> {
        let job = format!("{:.8} {:.50}", commit.id.to_string(), commit.subject);
        let fate = self.fate(commit, shared, &job)?;
        let result = match &fate {
            Fate::Task => "a task",
            Fate::Rejected { reason, .. } | Fate::Untried { reason } => reason,
        };
        (self.session.tell)(Progress::Ended {
            job: &job,
            result,
            counts: matches!(fate, Fate::Task),
        });
        let mut fates = self.fates.lock();
        fates.insert(commit.id, fate);
        write_json(&self.session.store.path(FATES), &*fates)
    }

    fn fate(&self, commit: &Commit, shared: &Shared, job: &str) -> Result<Fate> {
        let Self { session, mining, .. } = self;
        let store = session.store;
        let rejected = |why: Rejection| Fate::Rejected {
            reason: why.to_string(),
            recipe: canonical::digest(&mining.recipe),
        };
        if commit.changes.len() > MOST_CHANGED_FILES {
            return Ok(rejected(Rejection::TooLarge));
        }
        let earlier = self.tasks.lock().get(&commit.id).cloned();
        let is_new = earlier.is_none();
        let mut task = match earlier {
            // Its text and tests may have been edited.
            Some(task) => {
                Task { recipe: mining.recipe.clone(), environment: shared.commit, ..task }
            }
            None => split::task_of(session, commit, shared.commit, &mining.recipe)?,
        };
        if task.text.is_empty() && mining.writer.is_none() {
            return Ok(rejected(Rejection::NoText));
        }
        let environment = match self.environment(shared, job)? {
            Ok(environment) => environment,
            Err(fate) => return Ok(fate.clone()),
        };
        (session.tell)(Progress::Step { job, step: "running its tests" });
        let trial = environment.prove(&task)?;
        let proof = match (trial.proof, trial.last_run) {
            (Ok(proof), _) => proof,
            (Err(why), None) => return Ok(rejected(why)),
            (Err(why), Some(run)) => {
                let log = store.path(format!("rejected/{}.log", task.id));
                hotpod_durable::write(&log, run.log.as_bytes()).at(&log)?;
                let untried = |fault| Fate::Untried {
                    reason: format!("the check cannot run on it, because {fault}"),
                };
                return Ok(run.fault.map_or(rejected(why), untried));
            }
        };
        let folder = store.task_folder(&task.id);
        if is_new {
            if let Some(writer) = &mining.writer {
                writer::rewrite(session, writer, &mut task, job)?;
            }
            if task.text.is_empty() {
                return Ok(rejected(Rejection::NoText));
            }
            task.text =
                format!("{}\n\n{}", task.text, split::new_names(&store.repo, &task)?).trim().into();
            task.create(&folder, &proof)?;
        } else {
            task.save_settings(&folder)?;
            task.save_proof(&folder, &proof)?;
        }
        self.tasks.lock().insert(commit.id, task);
        Ok(Fate::Task)
    }

    /// The environment, or the fate of each candidate that needs it.
    fn environment<'s>(
        &self,
        shared: &'s Shared,
        job: &str,
    ) -> Result<&'s Result<Environment, Fate>> {
        let mut fatal = None;
        let prepared = shared.prepared.get_or_init(|| {
            if self.has_given_up() {
                return Err(Fate::Untried { reason: "newer environments kept failing".into() });
            }
            let prepared =
                Environment::prepare(self.session, shared.commit, &self.mining.recipe, job);
            let mut failures = self.failures.lock();
            prepared.inspect(|_| failures.clear()).map_err(|error| {
                let reason =
                    format!("its environment fails: {:.300}", one_line(&error.to_string()));
                if is_about_one_environment(&error) {
                    failures.push(error);
                } else {
                    fatal = Some(error);
                }
                Fate::Untried { reason }
            })
        });
        fatal.map_or(Ok(prepared), Err)
    }

    fn list(&self, commit: &Commit, mined: &mut Mined) {
        let tasks = self.tasks.lock();
        let task = tasks.get(&commit.id).filter(|task| task.recipe == self.mining.recipe);
        match (task, self.fates.lock().get(&commit.id)) {
            (Some(task), _) => mined.tasks.push(MinedTask {
                id: task.id.clone(),
                commit: commit.id,
                title: task.title().into(),
            }),
            (None, Some(Fate::Rejected { reason, .. } | Fate::Untried { reason })) => {
                let title = commit.subject.clone();
                mined.rejected.push(Rejected { commit: commit.id, title, reason: reason.clone() });
            }
            (None, _) => {}
        }
    }

    fn why_nothing(
        &self,
        mined: &Mined,
        commits: usize,
        is_shallow: bool,
    ) -> Result<BenchmarkError> {
        // The cause may be this machine, and then the same command should try them all again.
        let mut fates = self.fates.lock();
        for rejected in &mined.rejected {
            fates.remove(&rejected.commit);
        }
        write_json(&self.session.store.path(FATES), &*fates)?;
        if let Some(error) = self.failures.lock().drain(..).next() {
            return Ok(error);
        }
        if is_shallow {
            return Ok(BenchmarkError::Shallow);
        }
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for rejected in &mined.rejected {
            *counts.entry(&rejected.reason).or_default() += 1;
        }
        if counts.is_empty() {
            return Ok(BenchmarkError::NoCandidates { commits });
        }
        let lines = counts
            .iter()
            .map(|(reason, count)| format!("  {}: {reason}", counted(*count, "commit")));
        let reasons = lines.collect::<Vec<_>>().join("\n");
        Ok(BenchmarkError::AllRejected { reasons, logs: self.session.store.path("rejected") })
    }
}
