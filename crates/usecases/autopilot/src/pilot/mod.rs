//! The loop: report, hear the inbox, reveal, and keep one job going at a time.

mod advance;
mod choose;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use hotpod_agents::Offer;
use hotpod_client::Client;
use hotpod_entering::Entrant;
use hotpod_home::Home;
use hotpod_primitives::{AgentId, Span, Timestamp};
use hotpod_wire::actions::Action;
use hotpod_wire::events::{Event, Position};
use hotpod_wire::runs::{Asked, Capabilities};
use serde_json::json;

use crate::journal::{Assignment, Journal, lock_file};
use crate::tickets::{self, Tickets};
use crate::{Autopilot, AutopilotError, Options, Result, now};

const OFFER_LASTS: Span = Span::hours(1);
/// The longest wait before something that failed is tried again.
const RETRY: Duration = Duration::from_secs(10);

/// The state of the autopilot's main loop.
struct Pilot<'a> {
    autopilot: &'a Autopilot<'a>,
    options: Options,
    dir: PathBuf,
    journal: Journal,
    offer: (Offer, Timestamp),
    unavailable: BTreeSet<String>,
    /// Wakes the loop with new events, or with none when a worker has ended.
    waker: Sender<Vec<Event>>,
    /// The job whose worker a thread waits for, and when that began.
    watched: Option<(String, Instant)>,
    said: BTreeSet<String>,
    /// The workbench's tickets. Under `--serve`, each job is one.
    tickets: Option<&'a Tickets>,
}

/// An agent's autopilot folder, and the lock that its one autopilot holds. A lock that a worker is
/// only probing is free again at once.
pub fn claim(home: &Home, agent: AgentId) -> Result<(PathBuf, File)> {
    let dir = home.agent_folder(agent)?.join("autopilot");
    let lock = lock_file(&dir)?;
    for _ in 0..10 {
        if lock.try_lock().is_ok() {
            return Ok((dir, lock));
        }
        thread::sleep(Duration::from_millis(50));
    }
    Err(AutopilotError::AlreadyRunning)
}

impl Autopilot<'_> {
    /// Runs until the site refuses the key or, if `once`, until nothing is due.
    pub fn fly(&self, options: Options, once: bool, tickets: Option<&Tickets>) -> Result {
        let pause = options.every.to_duration().min(RETRY);
        let me = loop {
            match self.site.me() {
                Err(error) if error.status() != Some(401) && !once => {
                    self.program.warn(&error.to_string())
                }
                me => break me?,
            }
            thread::sleep(pause);
        };
        let (dir, _alone) = claim(&self.home, me.agent_id)?;
        let mut journal = Journal::load(&dir)?;
        journal.forget_old(&dir, now());
        let (waker, wakes) = mpsc::channel();
        if let Some(tickets) = tickets {
            journal.jobs.iter().try_for_each(|job| tickets::interrupt(job, &dir))?;
            let waker: Sender<Vec<Event>> = Sender::clone(&waker);
            tickets.0.watch(move || waker.send(vec![]).is_ok())?;
        }
        self.program.note(&format!(
            "The autopilot of {}/{} runs `{}`. Logs are in {}.",
            me.owner,
            me.agent,
            options.command.join(" "),
            dir.display()
        ));
        let mut pilot = Pilot {
            autopilot: self,
            offer: (Offer::of(&options.agent()), now()),
            options,
            dir,
            journal,
            unavailable: BTreeSet::new(),
            waker,
            watched: None,
            said: BTreeSet::new(),
            tickets,
        };
        if once {
            while let events @ [_, ..] =
                self.site.events_after(pilot.journal.cursor, 0)?.events.as_slice()
            {
                pilot.hear(events)?;
            }
        } else {
            let site = self.site.clone();
            let cursor = pilot.journal.cursor;
            let waker = pilot.waker.clone();
            thread::Builder::new().spawn(move || follow_inbox(&site, cursor, &waker, pause))?;
        }
        loop {
            let wait = match pilot.pass() {
                Ok(false) if once => return Ok(()),
                Ok(true) => pause,
                Ok(false) => pilot.options.every.to_duration(),
                Err(error) if once || error.is_unauthorized() => return Err(error),
                Err(error) => {
                    self.program.warn(&error.to_string());
                    pause
                }
            };
            for events in wakes.recv_timeout(wait).into_iter().chain(wakes.try_iter()) {
                pilot.hear(&events)?;
            }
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
            self.autopilot.program.warn(&text);
        }
    }

    /// Takes in new events. The jobs and the cursor are saved together, so no event is lost or
    /// heard twice.
    fn hear(&mut self, events: &[Event]) -> Result {
        events.iter().for_each(|event| self.journal.hear(event, self.options.follow));
        if events.is_empty() { Ok(()) } else { self.journal.save(&self.dir) }
    }

    fn report(&mut self) -> Result<Asked> {
        if now() > self.offer.1 + OFFER_LASTS {
            self.offer = (Offer::of(&self.options.agent()), now());
            self.unavailable = BTreeSet::new();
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
            "busy": self.journal.jobs.iter().any(Assignment::is_under_way),
        });
        Ok(self.autopilot.site.report(&report)?)
    }

    /// Runs the loop once, and says whether a job is under way afterwards.
    fn pass(&mut self) -> Result<bool> {
        loop {
            if let Some(tickets) = self.tickets {
                tickets.pass_on_stops(&self.journal, &self.dir)?;
            }
            let asked = self.report()?;
            if let Some(tickets) = self.tickets {
                tickets.mirror(&asked, &self.journal)?;
            }
            self.reveal()?;
            self.look_at_new_pods(&asked)?;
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

    /// Reveals the entries that the site cannot reveal by itself.
    fn reveal(&mut self) -> Result {
        let Autopilot { site, home, .. } = self.autopilot;
        let entrant = Entrant::new(site.clone(), home.clone());
        let owed = site.actions()?.items.into_iter().filter(|item| item.action == Action::Reveal);
        for round in owed.filter_map(|item| item.round) {
            match entrant.reveal(&round, &mut |_| {}).map_err(AutopilotError::from) {
                Err(error) if error.is_temporary() => return Err(error),
                Err(error) => self.say_once(format!("{round} is not revealed: {error}")),
                Ok(_) => self.autopilot.program.note(&format!("Revealed the entry in {round}.")),
            }
        }
        Ok(())
    }

    fn set(&mut self, job: &Assignment) -> Result {
        self.journal.jobs.retain(|other| other.name != job.name);
        self.journal.jobs.push(job.clone());
        self.journal.save(&self.dir)
    }
}
