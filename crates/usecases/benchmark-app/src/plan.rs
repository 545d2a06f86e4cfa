//! What a run has left to do, what that is likely to cost, and the run itself.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use hotpod_agents::{AllowedHost, BadSeat, Budget, Role, Seat};
use hotpod_benchmark::{BuiltIn, Proof, Slot, Spending, interleave, real};
use hotpod_primitives::{AgentName, Digest, Span, canonical};
use hotpod_sandbox::Slots;
use parking_lot::Mutex;
use serde::Serialize;

use crate::attempt::{Attempts, PlannedAttempt};
use crate::environment::Environment;
use crate::error::{BenchmarkError, Result};
use crate::masks::{Masks, Search};
use crate::records::Identity;
use crate::session::{Progress, Session};
use crate::task::Task;

/// An agent, with what it is told before each task.
#[derive(Debug, Clone)]
pub struct Contestant {
    pub seat: Seat,
    pub instructions: Option<String>,
}

/// Who attempts what, and within which limits.
pub struct Lineup {
    pub agents: Vec<Contestant>,
    pub judges: Vec<Seat>,
    /// The tasks to attempt, or none for all.
    pub tasks: Vec<String>,
    pub repeats: u32,
    pub jobs: usize,
    /// The time allowed for each attempt.
    pub time: Span,
    /// The budget. It also covers what earlier runs spent on the same attempts.
    pub budget_usd: Option<f64>,
    /// Variables that agents get, besides the tasks' own.
    pub env: Vec<String>,
    pub allowed_hosts: Vec<AllowedHost>,
}

/// One agent's part of a plan.
pub struct Share {
    pub agent: AgentName,
    pub done: usize,
    pub left: usize,
    /// What those that are left will cost, going by its earlier attempts.
    pub likely_usd: Option<f64>,
}

/// Work that a run had to leave.
#[derive(Debug, Serialize)]
pub struct Unfinished {
    pub name: AgentName,
    pub left: usize,
    pub reason: String,
    /// Whether the budget is the cause, and not a provider.
    #[serde(rename = "overBudget")]
    pub is_over_budget: bool,
}

/// The attempts that a run has to make.
pub struct Plan<'a> {
    session: &'a Session<'a>,
    lineup: &'a Lineup,
    tasks: BTreeMap<String, Task>,
    proofs: BTreeMap<String, Proof>,
    environments: BTreeMap<Digest, Environment>,
    /// The attempts that are not made, or not graded.
    left: Vec<Slot>,
    spending: Spending,
    pub shares: Vec<Share>,
    /// What earlier runs spent on this plan's attempts.
    pub spent_usd: f64,
}

impl FromStr for Contestant {
    type Err = BadSeat;

    fn from_str(text: &str) -> Result<Self, BadSeat> {
        let built_in = text.parse::<AgentName>().ok().filter(|name| BuiltIn::named(name).is_some());
        let seat = match built_in {
            Some(name) => Seat { name, line: String::new() },
            None => text.parse()?,
        };
        if !seat.line.is_empty() && BuiltIn::named(&seat.name).is_some() {
            return Err(BadSeat::Name("is that of a built-in agent".into()));
        }
        Ok(Self { seat, instructions: None })
    }
}

impl Contestant {
    pub fn built_in(&self) -> Option<BuiltIn> {
        BuiltIn::named(&self.seat.name)
    }

    pub(crate) fn identity(&self) -> Identity {
        Identity { instructions: self.instructions.clone(), ..Identity::of(&self.seat) }
    }
}

impl Lineup {
    fn check_ready(&self) -> Result<()> {
        hotpod_agents::check_variables(&self.env)?;
        let agents: Vec<_> = self.agents.iter().map(|agent| &agent.seat).collect();
        for (seats, role) in [(agents, Role::Builder), (self.judges.iter().collect(), Role::Judge)]
        {
            let mut names = BTreeSet::new();
            for seat in seats {
                if !names.insert(&seat.name) {
                    return Err(BenchmarkError::SameName(seat.name.clone()));
                }
                if !seat.line.is_empty() {
                    seat.agent().check_ready(role, true)?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn agent(&self, name: &AgentName) -> Option<&Contestant> {
        self.agents.iter().find(|agent| agent.seat.name == *name)
    }
}

fn environment_key(task: &Task) -> Digest {
    canonical::digest(&(task.environment, &task.recipe))
}

impl<'a> Plan<'a> {
    /// Finds what is left to do, and makes sure that it can be graded. It spends no money.
    pub fn make(session: &'a Session<'a>, lineup: &'a Lineup) -> Result<Self> {
        let tasks = session.store.tasks()?.into_iter().map(|task| (task.id.clone(), task));
        let mut tasks: BTreeMap<_, _> = tasks.collect();
        if tasks.is_empty() {
            return Err(BenchmarkError::NoTasks);
        }
        if let Some(unknown) = lineup.tasks.iter().find(|id| !tasks.contains_key(*id)) {
            return Err(BenchmarkError::UnknownTask(unknown.clone()));
        }
        tasks.retain(|id, _| lineup.tasks.is_empty() || lineup.tasks.contains(id));
        lineup.check_ready()?;
        let mut plan = Self {
            session,
            lineup,
            tasks,
            proofs: BTreeMap::new(),
            environments: BTreeMap::new(),
            left: Vec::new(),
            spending: Spending::default(),
            shares: Vec::new(),
            spent_usd: 0.0,
        };
        plan.find_what_is_left()?;
        plan.prepare_environments()?;
        Ok(plan)
    }

    pub fn task_count(&self) -> usize {
        self.tasks.len()
    }

    /// Whether a model may be started.
    pub fn may_cost_money(&self) -> bool {
        let is_paid = |share: &Share| share.left > 0 && BuiltIn::named(&share.agent).is_none();
        !self.lineup.judges.is_empty() || self.shares.iter().any(is_paid)
    }

    fn find_what_is_left(&mut self) -> Result<()> {
        let Self { lineup, session, .. } = *self;
        let mut finished = BTreeSet::new();
        for agent in &lineup.agents {
            let name = &agent.seat.name;
            let identity = agent.identity();
            let mut share = Share { agent: name.clone(), done: 0, left: 0, likely_usd: None };
            for task in self.tasks.values() {
                let tests = task.tests_digest();
                for repeat in 1..=lineup.repeats {
                    let folder = session.store.attempt_folder(&identity, task, repeat);
                    self.spent_usd += folder.spent_usd()?;
                    let Some(record) = folder.record()? else {
                        share.left += 1;
                        continue;
                    };
                    share.done += 1;
                    self.spending.learn(name, record.cost_usd.unwrap_or(record.charged_usd));
                    if record.grade(tests).is_some() {
                        finished.insert(Slot {
                            task: task.id.clone(),
                            agent: name.clone(),
                            repeat,
                        });
                    }
                }
            }
            let each_usd =
                if agent.built_in().is_some() { Some(0.0) } else { self.spending.likely_usd(name) };
            share.likely_usd = each_usd.map(|usd| usd * real(share.left));
            self.shares.push(share);
        }
        for task in self.tasks.values() {
            for judge in &lineup.judges {
                self.spent_usd += session.store.picks_cost_usd(&Identity::of(judge), task)?;
            }
        }
        let ids: Vec<_> = self.tasks.keys().map(String::as_str).collect();
        let names: Vec<_> = lineup.agents.iter().map(|agent| agent.seat.name.clone()).collect();
        self.left = interleave(&ids, &names, lineup.repeats);
        self.left.retain(|slot| !finished.contains(slot));
        Ok(())
    }

    /// The tasks that have attempts left, by their environments.
    fn open_tasks(&self) -> BTreeMap<Digest, Vec<&Task>> {
        let open: BTreeSet<_> = self.left.iter().map(|slot| &slot.task).collect();
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for task in self.tasks.values().filter(|task| open.contains(&task.id)) {
            groups.entry(environment_key(task)).or_default().push(task);
        }
        groups
    }

    fn prepare_environments(&mut self) -> Result<()> {
        let session = self.session;
        let groups = Vec::from_iter(self.open_tasks());
        let environments = Mutex::new(BTreeMap::new());
        let proofs = Mutex::new(BTreeMap::new());
        (session.tell)(Progress::Stage { name: "Preparing", steps: groups.len() });
        session.side_by_side(Slots::of_machine().cores(), groups, |(key, tasks)| {
            let Some(first) = tasks.first() else { return Ok(()) };
            let job = &format!("environment {:.8}", first.environment.to_string());
            let environment = Environment::prepare(session, first.environment, &first.recipe, job)?;
            for (place, task) in tasks.iter().enumerate() {
                let proof = self.proof(task, &environment, place == 0, job)?;
                proofs.lock().insert(task.id.clone(), proof);
            }
            environments.lock().insert(key, environment);
            (session.tell)(Progress::Ended { job, result: "", counts: true });
            Ok(())
        })?;
        self.environments = environments.into_inner();
        self.proofs = proofs.into_inner();
        Ok(())
    }

    /// The task's proof. An edited task is proven again. With `tries_fix`, any other shows that the
    /// machine has not changed so that nobody could pass.
    fn proof(
        &self,
        task: &Task,
        environment: &Environment,
        tries_fix: bool,
        job: &str,
    ) -> Result<Proof> {
        let store = self.session.store;
        let folder = store.task_folder(&task.id);
        if let Some(proof) = task.proof(&folder)? {
            if tries_fix {
                let fixed = store.repo.tree_after(task.base, &task.fix)?;
                let (grade, log) = environment.grade(task, &proof, fixed)?;
                if !grade.solved {
                    return Err(BenchmarkError::Drifted { folder, log: log_end(&log) });
                }
            }
            return Ok(proof);
        }
        (self.session.tell)(Progress::Step { job, step: &format!("proving {}", task.id) });
        if !store.repo.descends_from(task.base, task.environment)? {
            let problem = "its environment is later than its base, and may hold the fix".into();
            return Err(BenchmarkError::BadTask { folder, problem });
        }
        let trial = environment.prove(task)?;
        match trial.proof {
            Ok(proof) => task.save_proof(&folder, &proof).map(|()| proof),
            Err(why) => {
                let log = trial.last_run.map(|run| log_end(&run.log)).unwrap_or_default();
                Err(BenchmarkError::Unproven { folder, why, log })
            }
        }
    }

    /// Makes the attempts, then has the judges pick. It gives what had to be left.
    pub fn run(mut self) -> Result<Vec<Unfinished>> {
        let Self { session, lineup, .. } = self;
        let mut roster = session.store.roster()?;
        roster
            .agents
            .extend(lineup.agents.iter().map(|agent| (agent.seat.name.clone(), agent.identity())));
        roster
            .judges
            .extend(lineup.judges.iter().map(|judge| (judge.name.clone(), Identity::of(judge))));
        session.store.save_roster(&roster)?;

        let masks = self.masks()?;
        let budget = lineup.budget_usd.map(Budget::new);
        if let Some(budget) = &budget {
            budget.charge(self.spent_usd);
        }
        let attempts = Attempts::new(session, lineup, budget, std::mem::take(&mut self.spending));
        let jobs = self.left.iter().filter_map(|slot| {
            let task = self.tasks.get(&slot.task)?;
            let key = environment_key(task);
            Some(PlannedAttempt {
                task,
                agent: lineup.agent(&slot.agent)?,
                repeat: slot.repeat,
                proof: self.proofs.get(&slot.task)?,
                environment: self.environments.get(&key)?,
                masks: masks.get(&key),
            })
        });
        (session.tell)(Progress::Stage { name: "Attempts", steps: self.left.len() });
        session.side_by_side(lineup.jobs, jobs.collect(), |job| attempts.make(&job))?;
        attempts.judge(self.tasks.values())?;
        Ok(attempts.unfinished())
    }

    /// The masks of each environment. There are none if only built-in agents are left, as those see
    /// no sandbox.
    fn masks(&self) -> Result<BTreeMap<Digest, Masks>> {
        let mut masks = BTreeMap::new();
        if self.left.iter().all(|slot| BuiltIn::named(&slot.agent).is_some()) {
            return Ok(masks);
        }
        let name = "Hiding installed copies of the project";
        (self.session.tell)(Progress::Stage { name, steps: 0 });
        let groups = self.open_tasks();
        let all: Vec<_> = groups.values().flatten().copied().collect();
        let mut search = Search::new(&self.session.store.repo, &all)?;
        for (key, environment) in &self.environments {
            let tasks = groups.get(key).map_or(&[][..], Vec::as_slice);
            masks.insert(*key, search.masks(environment, tasks)?);
        }
        Ok(masks)
    }
}

fn log_end(log: &str) -> String {
    hotpod_primitives::words::ending(log, 1500).into()
}
