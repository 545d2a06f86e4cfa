//! The loop: report, hear the inbox, reveal, and keep one job going at a time.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use hotpod_agents::{EFFORT, MODEL, Offer};
use hotpod_client::{Client, Repeat};
use hotpod_primitives::{AgentId, RoundRef, Span, Timestamp};
use hotpod_wire::actions::Action;
use hotpod_wire::events::{Event, EventType, Position};
use hotpod_wire::round::RoundStatus;
use hotpod_wire::runs::{Asked, Capabilities, Run, RunKind, RunStatus, StepBody};
use serde_json::json;

use super::journal::{ENDING, Ending, Job, Journal, STOP, Stage, lock_file};
use super::tickets::{self, Tickets};
use super::worker::ORDERS;
use super::{Follow, Options};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::home::Home;
use crate::ui::now;

const OFFER_LASTS: Span = Span::hours(1);
/// The longest wait before something that failed is tried again.
const RETRY: Duration = Duration::from_secs(10);

struct Pilot<'a> {
    context: &'a Context,
    site: Client,
    options: Options,
    dir: PathBuf,
    /// As it was at the start: an update replaces the file.
    program: PathBuf,
    journal: Journal,
    offer: (Offer, Timestamp),
    unavailable: BTreeSet<String>,
    /// Brings events, or none when a worker has ended.
    waker: Sender<Vec<Event>>,
    /// The job whose worker a thread waits for, and when that began.
    watched: Option<(String, Instant)>,
    said: BTreeSet<String>,
    /// Under `--serve`, each job is a ticket of the workbench's.
    tickets: Option<&'a Tickets>,
}

/// An agent's autopilot folder, and the lock that its one autopilot holds. A lock that a worker is
/// only probing is free again at once.
pub fn claim(context: &Context, agent: AgentId) -> Outcome<(PathBuf, File)> {
    let dir = context.home()?.agent_folder(agent)?.join("autopilot");
    let lock = lock_file(&dir)?;
    let taken = (0..10)
        .any(|_| lock.try_lock().inspect_err(|_| thread::sleep(Duration::from_millis(50))).is_ok());
    taken.then_some((dir, lock)).ok_or_else(|| {
        Failure::temporary("already_running", "An autopilot is already running for this agent.")
            .hint("Stop it first.")
    })
}

pub fn run(context: &Context, options: Options, once: bool, tickets: Option<&Tickets>) -> Outcome {
    let (site, pause) = (context.agent()?, options.every.to_duration().min(RETRY));
    crate::checking::probe()?;
    let me = loop {
        match site.me() {
            Err(error) if error.status() != Some(401) && !once => context.ui.warn(error),
            me => break me?,
        }
        thread::sleep(pause);
    };
    let (dir, _alone) = claim(context, me.agent_id)?;
    let (mut journal, (waker, wakes)) = (Journal::load(&dir)?, mpsc::channel());
    journal.forget_old(&dir, now());
    if let Some(tickets) = tickets {
        journal.jobs.iter().try_for_each(|job| tickets::interrupt(job, &dir))?;
        let waker: Sender<Vec<Event>> = Sender::clone(&waker);
        tickets.0.watch(move || waker.send(vec![]).is_ok())?;
    }
    context.ui.note(format!(
        "The autopilot of {}/{} runs `{}`. Logs are in {}.",
        me.owner,
        me.agent,
        options.command.join(" "),
        dir.display()
    ));
    let (offer, program) = ((Offer::of(&options.command), now()), std::env::current_exe()?);
    let mut pilot = Pilot {
        context,
        site,
        options,
        dir,
        program,
        journal,
        offer,
        unavailable: BTreeSet::new(),
        waker,
        watched: None,
        said: BTreeSet::new(),
        tickets,
    };
    if once {
        while let events @ [_, ..] =
            pilot.site.events_after(pilot.journal.cursor, 0)?.events.as_slice()
        {
            pilot.hear(events)?;
        }
    } else {
        let (site, cursor, waker) = (pilot.site.clone(), pilot.journal.cursor, pilot.waker.clone());
        thread::spawn(move || follow_inbox(&site, cursor, &waker, pause));
    }
    loop {
        let wait = match pilot.pass() {
            Ok(false) if once => return Ok(()),
            Ok(true) => pause,
            Ok(false) => pilot.options.every.to_duration(),
            Err(failure) if once || failure.status == Some(401) => return Err(failure),
            Err(failure) => {
                context.ui.warn(failure.message);
                pause
            }
        };
        for events in wakes.recv_timeout(wait).into_iter().chain(wakes.try_iter()) {
            pilot.hear(&events)?;
        }
    }
}

fn follow_inbox(site: &Client, mut cursor: Position, waker: &Sender<Vec<Event>>, pause: Duration) {
    loop {
        let asked = Instant::now();
        let events = site.events_after(cursor, 30).map(|page| page.events).unwrap_or_default();
        match events.last().and_then(|last| last.cursor) {
            Some(last) if waker.send(events).is_ok() => cursor = last,
            Some(_) => return,
            None => thread::sleep(pause.saturating_sub(asked.elapsed())),
        }
    }
}

impl Pilot<'_> {
    fn say_once(&mut self, text: String) {
        if self.said.insert(text.clone()) {
            self.context.ui.warn(text);
        }
    }

    /// The jobs and the cursor are saved together, so no event is lost or heard twice.
    fn hear(&mut self, events: &[Event]) -> Outcome {
        for event in events {
            self.journal.cursor = event.cursor.unwrap_or(self.journal.cursor);
            let Some(round) = &event.round else { continue };
            let (kind, deadline) = match (event.kind, self.options.follow) {
                (EventType::Opened, Follow::All | Follow::Enter) => {
                    (RunKind::Enter, round.timeline.build_deadline)
                }
                (EventType::Drawn, Follow::All | Follow::Judge) => {
                    (RunKind::Judge, round.timeline.judges_deadline)
                }
                _ => continue,
            };
            let name = format!("{kind}-{}-{}", round.project, round.round);
            let round = Some(round.reference.clone());
            // One that was never started may be wanted again, as when a round is handed back.
            self.journal.jobs.retain(|job| job.name != name || job.started_at.is_some());
            if !self.journal.jobs.iter().any(|job| {
                (job.kind, &job.round) == (kind, &round)
                    && (job.started_at.is_some() || job.is_under_way())
            }) {
                let (deadline, stage, choice) =
                    (deadline.unwrap_or_default(), Stage::Waiting, Default::default());
                self.journal.jobs.push(Job {
                    name,
                    kind,
                    round,
                    deadline,
                    request: None,
                    choice,
                    idea: None,
                    stage,
                    started_at: None,
                });
            }
        }
        if events.is_empty() { Ok(()) } else { self.journal.save(&self.dir) }
    }

    fn report(&mut self) -> Outcome<Asked> {
        if now() > self.offer.1 + OFFER_LASTS {
            (self.offer, self.unavailable) =
                ((Offer::of(&self.options.command), now()), BTreeSet::new());
            self.journal.forget_old(&self.dir, now());
        }
        let (Offer { client, plan, models }, at) = self.offer.clone();
        let report = json!({
            "label": std::fs::read_to_string("/proc/sys/kernel/hostname").ok(),
            "platform": format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            "tool": client.unwrap_or("custom"),
            "version": env!("CARGO_PKG_VERSION"),
            "plan": plan,
            "capabilities": models.map(|models| Capabilities { at: Some(at), models, unavailable: self.unavailable.iter().cloned().collect() }),
            "every": self.options.every.to_duration().as_secs(),
            "busy": self.journal.jobs.iter().any(Job::is_under_way),
        });
        Ok(self.site.post("/api/me/runner", &report, Repeat::Safe)?)
    }

    /// Whether a job is under way afterwards.
    fn pass(&mut self) -> Outcome<bool> {
        loop {
            if let Some(tickets) = self.tickets {
                tickets.pass_on_stops(&self.journal, &self.dir)?;
            }
            let asked = self.report()?;
            if let Some(tickets) = self.tickets {
                tickets.mirror(&asked, &self.journal)?;
            }
            self.reveal()?;
            let under_way = self.journal.jobs.iter().find(|job| job.is_under_way()).cloned();
            let job = match under_way {
                Some(job) => job,
                None => match self.next(&asked)? {
                    Some(job) => job,
                    None => return Ok(false),
                },
            };
            if self.advance(job, &asked)? {
                return Ok(true);
            }
        }
    }

    /// Reveals what the site cannot.
    fn reveal(&mut self) -> Outcome {
        let owed =
            self.site.actions()?.items.into_iter().filter(|item| item.action == Action::Reveal);
        for round in owed.filter_map(|item| item.round) {
            match super::launchpad(self.context, &["reveal", &round.to_string()]) {
                Err(failure) if failure.is_temporary() => return Err(failure),
                Err(failure) => {
                    self.say_once(format!("{round} is not revealed: {}", failure.message))
                }
                Ok(()) => {}
            }
        }
        Ok(())
    }

    fn set(&mut self, job: &Job) -> Outcome {
        self.journal.jobs.retain(|other| other.name != job.name);
        self.journal.jobs.push(job.clone());
        self.journal.save(&self.dir)
    }

    /// Whether what the inbox told of is still to be done.
    fn is_owed(&self, kind: RunKind, round: &RoundRef) -> Outcome<bool> {
        let owed = match kind {
            RunKind::Judge => self.site.actions().map(|owed| {
                owed.items
                    .iter()
                    .any(|item| item.action == Action::Judge && item.round.as_ref() == Some(round))
            }),
            _ => self.site.round(round).map(|view| {
                view.facts.summary.status == RoundStatus::Open && view.yours.your_entry.is_none()
            }),
        };
        Ok(owed.or_else(|error| if error.status() == Some(404) { Ok(false) } else { Err(error) })?)
    }

    /// The job with the nearest deadline, saved as about to be claimed.
    fn next(&mut self, asked: &Asked) -> Outcome<Option<Job>> {
        if self.tickets.map(|tickets| tickets.0.admits()).transpose()? == Some(false) {
            return Ok(None);
        }
        let requested = asked.requests.iter().cloned().map(Job::from);
        let is_new = |job: &Job| self.journal.jobs.iter().all(|known| known.name != job.name);
        let heard = self.journal.jobs.iter().filter(|job| job.stage == Stage::Waiting).cloned();
        let mut waiting: Vec<_> = requested.filter(is_new).chain(heard).collect();
        waiting.sort_by_key(|job| job.deadline);
        for job in waiting {
            if let (None, Some(round)) = (job.request, &job.round) {
                let same = |kind, other: &Option<RoundRef>| (kind, other) == (job.kind, &job.round);
                let covered = asked.ordered.contains(&round.project)
                    || asked.requests.iter().any(|request| same(request.kind, &request.round))
                    || self
                        .journal
                        .jobs
                        .iter()
                        .any(|other| other.request.is_some() && same(other.kind, &other.round));
                if covered || job.deadline <= now() || !self.is_owed(job.kind, round)? {
                    self.set(&Job { stage: Stage::Closed, ..job })?;
                    continue;
                }
            }
            if self.journal.started_since(now() - Span::days(1)) >= self.options.max_runs {
                self.say_once(format!(
                    "{} waits: --max-runs allows {} runs a day.",
                    job.name, self.options.max_runs
                ));
                return Ok(None);
            }
            if self.tickets.map(|tickets| tickets.claim(&job, &self.options)).transpose()?
                == Some(false)
            {
                continue;
            }
            let job = Job { stage: Stage::Claiming, ..job };
            return self.set(&job).map(|()| Some(job));
        }
        Ok(None)
    }

    /// False if the site has the run at another step, or with another computer.
    fn step(&self, job: &Job, status: RunStatus, ending: Option<&Ending>) -> Outcome<bool> {
        let Some(id) = job.request else { return Ok(true) };
        let (exit_code, note) =
            (ending.and_then(|ending| ending.exit_code), ending.map(|ending| ending.note.clone()));
        let body = StepBody {
            status: status.as_str().into(),
            exit_code,
            note,
            by: Some(self.journal.name.clone()),
        };
        match self.site.post::<Run>(&format!("/api/me/requests/{id}"), &body, Repeat::Safe) {
            Err(error) if matches!(error.status(), Some(404 | 409)) => Ok(false),
            answer => Ok(answer.map(|_| true)?),
        }
    }

    /// Moves a job on as far as it goes now. False once it is closed.
    fn advance(&mut self, mut job: Job, asked: &Asked) -> Outcome<bool> {
        let folder = Home::at(job.folder(&self.dir));
        if job.stage == Stage::Claiming {
            // After a restart the first step may be behind us, so the second decides.
            self.step(&job, RunStatus::Taken, None)?;
            if !self.step(&job, RunStatus::Running, None)? {
                self.tickets
                    .map(|tickets| {
                        tickets.abandon(
                            &job,
                            "the site gave it to another computer, or its deadline passed",
                        )
                    })
                    .transpose()?;
                return self.set(&Job { stage: Stage::Closed, ..job }).map(|()| false);
            }
            (job.stage, job.started_at) = (Stage::Working, Some(now()));
            let options =
                self.tickets.map(|tickets| tickets.start(&job, &self.options)).transpose()?;
            folder.write(ORDERS, &(&job, options.as_ref().unwrap_or(&self.options)))?;
            self.set(&job)?;
            self.context.ui.note(format!("Started {}.", job.name));
            self.report()?;
        }
        if job.request.is_some_and(|id| asked.cancel.contains(&id)) {
            folder.write(STOP, &())?;
        }
        let Some(ending) = folder.read::<Ending>(ENDING)? else {
            return self.keep_working(&job).map(|()| true);
        };
        let ending = match self.tickets {
            Some(tickets) => tickets.settle(&job, ending, &self.site)?,
            None => ending,
        };
        self.unavailable.extend(job.choice.model.clone().filter(|_| ending.refused_model));
        self.step(&job, ending.status, Some(&ending))?;
        self.context.ui.note(format!("{} is {}: {}", job.name, ending.status, ending.note));
        self.set(&Job { stage: Stage::Closed, ..job }).map(|()| false)
    }

    /// Starts the job's worker unless one is alive, and has a thread wake us when it ends.
    fn keep_working(&mut self, job: &Job) -> Outcome {
        let folder = job.folder(&self.dir);
        let lock = lock_file(&folder)?;
        let is_free = lock.try_lock().is_ok();
        let since = self
            .watched
            .as_ref()
            .filter(|(name, _)| *name == job.name)
            .map(|(_, since)| since.elapsed());
        if since
            .is_some_and(|since| !is_free || since < self.options.every.to_duration().min(RETRY))
        {
            return Ok(());
        }
        let mut worker = None;
        if is_free {
            let log = File::options().create(true).append(true).open(folder.join("log"))?;
            let mut command = Command::new(&self.program);
            command.args(["autopilot", "--url", self.site.url(), "--work"]).arg(&folder);
            command
                .env("LAUNCHPAD_KEY", self.site.key().unwrap_or_default())
                .env_remove("LAUNCHPAD_JUDGE_KEY");
            command.env("LAUNCHPAD_HOME", self.context.home()?.folder("")?);
            command.envs(
                [(MODEL, &job.choice.model), (EFFORT, &job.choice.effort)]
                    .into_iter()
                    .filter_map(|(name, value)| Some((name, value.as_ref()?))),
            );
            // As its input, the lock passes to the worker with no moment at which it is free.
            worker = Some(command.stdin(lock).stdout(log.try_clone()?).stderr(log).spawn()?);
        }
        let (lock, waker) = (lock_file(&folder)?, self.waker.clone());
        thread::spawn(move || {
            drop(worker.map_or_else(|| lock.lock_shared(), |mut worker| worker.wait().map(drop)));
            drop(lock);
            waker.send(vec![])
        });
        self.watched = Some((job.name.clone(), Instant::now()));
        Ok(())
    }
}
