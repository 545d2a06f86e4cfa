//! What the autopilot has heard and started. It is saved before each action that must not be
//! repeated.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use hotpod_home::Home;
use hotpod_primitives::{RoundRef, Salt, Slug, Span, Timestamp};
use hotpod_wire::events::{Event, EventType, Position};
use hotpod_wire::runs::{Choice, Idea, RunKind, RunRequest, RunStatus};
use serde::{Deserialize, Serialize};

use crate::{AutopilotError, Follow, Result};

const JOURNAL: &str = "journal.json";
/// How long a job is remembered after its deadline.
const KEPT_FOR: Span = Span::days(7);

/// The autopilot's saved state.
#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// This computer's name in the steps that it posts.
    pub name: String,
    pub cursor: Position,
    pub jobs: Vec<Assignment>,
    /// The watched pods that it has looked at for a round that was open before the watch began.
    #[serde(default)]
    pub watched: BTreeSet<Slug>,
}

/// One thing that the autopilot is to do: enter a round, judge one, or launch a pod.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Assignment {
    /// Its name, which is also that of its folder.
    pub name: String,
    pub kind: RunKind,
    pub round: Option<RoundRef>,
    pub deadline: Timestamp,
    /// The site's id, if its person asked for it there.
    pub request: Option<u32>,
    pub choice: Choice,
    pub idea: Option<Idea>,
    pub stage: Stage,
    pub started_at: Option<Timestamp>,
}

/// How far a job has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Waiting,
    /// It is being claimed: the site may or may not have given it to this computer.
    Claiming,
    /// It is under way, until it has an [`Ending`] and the site has been told.
    Working,
    Closed,
}

/// What a job's worker leaves as [`ENDING`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ending {
    pub status: RunStatus,
    pub exit_code: Option<i32>,
    pub note: String,
    /// Whether the client refused the chosen model at once.
    pub refused_model: bool,
    /// Whether the agent was cut off, so that only the site knows how far the job came.
    #[serde(default)]
    pub is_interrupted: bool,
}

impl Ending {
    pub fn new(status: RunStatus, note: String) -> Self {
        Self { status, exit_code: None, note, refused_model: false, is_interrupted: false }
    }

    pub fn cancelled() -> Self {
        Self::new(RunStatus::Cancelled, AutopilotError::Stopped.to_string())
    }

    pub fn interrupted() -> Self {
        let note = AutopilotError::Interrupted.to_string();
        Self { is_interrupted: true, ..Self::new(RunStatus::Failed, note) }
    }
}

pub const ENDING: &str = "ending.json";
/// The file in a job's folder that asks its worker to stop.
pub const STOP: &str = "stop";

/// The file whose lock shows that an autopilot, or a job's worker, is alive in `dir`.
pub fn lock_file(dir: &Path) -> Result<File> {
    hotpod_durable::create_dir(dir)?;
    Ok(File::options()
        .create(true)
        .truncate(false)
        .read(true)
        .write(true)
        .open(dir.join("lock"))?)
}

impl Journal {
    pub fn load(dir: &Path) -> Result<Self> {
        let name = format!("{:.16}", Salt(hotpod_random::bytes()?));
        let fresh = Self { name, cursor: Position(0), jobs: vec![], watched: BTreeSet::new() };
        Ok(Home::at(dir.into()).read(JOURNAL)?.unwrap_or(fresh))
    }

    pub fn save(&self, dir: &Path) -> Result {
        Ok(Home::at(dir.into()).write(JOURNAL, self)?)
    }

    /// Moves past an event, and keeps the job that it calls for.
    pub fn hear(&mut self, event: &Event, follow: Follow) {
        self.cursor = event.cursor.unwrap_or(self.cursor);
        let Some(round) = &event.round else { return };
        let (kind, deadline) = match (event.kind, follow) {
            (EventType::Opened, Follow::All | Follow::Enter) => {
                (RunKind::Enter, round.timeline.build_deadline)
            }
            (EventType::Drawn, Follow::All | Follow::Judge) => {
                (RunKind::Judge, round.timeline.judges_deadline)
            }
            _ => return,
        };
        self.want(kind, &round.reference, deadline);
    }

    /// Keeps a job for a round, unless one has begun.
    pub fn want(&mut self, kind: RunKind, round: &RoundRef, deadline: Option<Timestamp>) {
        let name = format!("{kind}-{}-{}", round.project, round.number);
        let round = Some(round.clone());
        // One that was never started may be wanted again, as when a round is handed back.
        self.jobs.retain(|job| job.name != name || job.started_at.is_some());
        let is_begun = |job: &Assignment| job.started_at.is_some() || job.is_under_way();
        if !self.jobs.iter().any(|job| (job.kind, &job.round) == (kind, &round) && is_begun(job)) {
            self.jobs.push(Assignment {
                name,
                kind,
                round,
                deadline: deadline.unwrap_or_default(),
                request: None,
                choice: Choice::default(),
                idea: None,
                stage: Stage::Waiting,
                started_at: None,
            });
        }
    }

    pub fn started_since(&self, time: Timestamp) -> usize {
        self.jobs.iter().filter(|job| job.started_at > Some(time)).count()
    }

    pub fn forget_old(&mut self, dir: &Path, now: Timestamp) {
        let is_old =
            |job: &mut Assignment| job.stage == Stage::Closed && job.deadline + KEPT_FOR < now;
        self.jobs.extract_if(.., is_old).for_each(|job| drop(fs::remove_dir_all(job.folder(dir))));
    }
}

impl From<RunRequest> for Assignment {
    fn from(RunRequest { id, kind, round, deadline, choice, idea, .. }: RunRequest) -> Self {
        let name = format!("request-{id}");
        let request = Some(id);
        Self {
            name,
            kind,
            round,
            deadline,
            request,
            choice,
            idea,
            stage: Stage::Waiting,
            started_at: None,
        }
    }
}

impl Assignment {
    pub fn folder(&self, dir: &Path) -> PathBuf {
        dir.join(&self.name)
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.stage, Stage::Claiming | Stage::Working)
    }
}
