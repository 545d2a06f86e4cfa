//! Which command fills each seat: probes, fallbacks, and the pause after a failed probe.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hotpod_agents::Reach;
use hotpod_workbench::answers::status::{ActiveRoute, AgedProbe, Probe, Routes, SeatProbes};
use hotpod_workbench::config::{Command, Config, Seat, label};
use hotpod_workbench::{MINUTE_MS, Role, Route, cut, millis};
use parking_lot::Mutex;

use super::{Brief, Control};
use crate::failure::NoAgent;
use crate::{Result, Workspace, now, report};

const PROBE_TIME: Duration = Duration::from_secs(120);
const FIRST_PAUSE_MS: i64 = 15_000;
const LONGEST_PAUSE_MS: i64 = 15 * MINUTE_MS;

pub struct Seats {
    file: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The configuration under which `commands` were probed.
    config: Arc<Config>,
    /// Seats that share a command share its probe. A failed one has the pause before the next.
    commands: BTreeMap<Command, (Probe, i64)>,
    /// The newest for each seat, as the file has them.
    seats: BTreeMap<String, BTreeMap<Route, Probe>>,
    /// Since when claims have backed off, and why.
    outage: Option<(i64, String)>,
}

impl Seats {
    pub(crate) fn load(file: PathBuf) -> Self {
        let seats = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self {
            file,
            state: Mutex::new(State { seats: seats.unwrap_or_default(), ..State::default() }),
        }
    }

    pub fn forget(&self) {
        let mut state = self.state.lock();
        (state.commands, state.outage) = Default::default();
    }

    /// Has a command probed again before its next use.
    pub fn doubt(&self, command: &Command) {
        self.state.lock().commands.remove(command);
    }

    pub fn outage(&self) -> Option<(i64, String)> {
        self.state.lock().outage.clone()
    }

    pub(super) fn set_outage(&self, why: Option<String>) {
        let mut state = self.state.lock();
        state.outage =
            why.map(|why| (state.outage.as_ref().map_or_else(now, |(since, _)| *since), why));
    }

    pub fn probes(&self, seat: &str, now: i64) -> SeatProbes {
        let state = self.state.lock();
        let aged = |route| {
            let probe = state.seats.get(seat)?.get(&route)?.clone();
            Some(AgedProbe { age_ms: now - probe.at_ms, probe })
        };
        SeatProbes { primary: aged(Route::Primary), fallback: aged(Route::Fallback) }
    }

    fn passed(&self, command: &Command) -> Option<bool> {
        self.state.lock().commands.get(command).map(|(probe, _)| probe.ok)
    }
}

impl Workspace {
    pub fn seat(&self, role: Role, profile: Option<&str>) -> Seat {
        self.config.seat(role, profile, &self.project.shared.client)
    }

    /// The seat's first command that passes a probe, or why none does.
    pub fn fill(&self, seat: &Seat) -> Result<(Route, Command), NoAgent> {
        if seat.primary.is_empty() {
            return Err(NoAgent::NoCommand(seat.name.clone()));
        }
        let mut reasons = Vec::new();
        let routes = [(Route::Primary, &seat.primary)]
            .into_iter()
            .chain(seat.fallback.iter().map(|command| (Route::Fallback, command)));
        for (route, command) in routes {
            match self.probe(&seat.name, route, command).why {
                None => return Ok((route, command.clone())),
                Some(why) => reasons.push(format!("{route}: {why}")),
            }
        }
        Err(NoAgent::FailedCheck { seat: seat.name.clone(), reasons })
    }

    fn probe(&self, seat: &str, route: Route, command: &Command) -> Probe {
        let seats = &self.project.seats;
        let current = self.project.config().ok();
        let known = {
            let mut state = seats.state.lock();
            if let Some(config) = current.filter(|config| config.agents != state.config.agents) {
                state.config = config;
                state.commands = BTreeMap::new();
            }
            state.commands.get(command).cloned()
        };
        let (probe, pause_ms) = match known {
            Some((probe, pause_ms)) if probe.ok || now() < probe.at_ms + pause_ms => {
                (probe, pause_ms)
            }
            _ => {
                let began = Instant::now();
                let why = self.try_out(command).unwrap_or_else(|failure| Some(failure.to_string()));
                let why = why.map(|why| cut(&self.secrets().redact(&why), 200));
                let pause_ms =
                    known.map_or(FIRST_PAUSE_MS, |(_, last)| (2 * last).min(LONGEST_PAUSE_MS));
                (
                    Probe {
                        ok: why.is_none(),
                        at_ms: now(),
                        duration_ms: millis(began.elapsed()),
                        why,
                    },
                    pause_ms,
                )
            }
        };
        let mut state = seats.state.lock();
        state.commands.insert(command.clone(), (probe.clone(), pause_ms));
        if state.seats.entry(seat.into()).or_default().insert(route, probe.clone()).as_ref()
            != Some(&probe)
        {
            let saved = hotpod_durable::write(
                &seats.file,
                serde_json::json!(state.seats).to_string().as_bytes(),
            );
            report("the probes could not be saved", saved.map_err(Into::into));
        }
        probe
    }

    /// Why the command fails in an empty folder, if it does.
    fn try_out(&self, command: &Command) -> Result<Option<String>> {
        let folder = tempfile::tempdir()?;
        let brief = Brief {
            variables: vec![
                ("WORKBENCH_ROLE", "probe".into()),
                ("WORKBENCH_TICKET", String::new()),
                ("WORKBENCH_RUN", String::new()),
            ],
            prompt: "Answer with the one word: OK",
            folder: folder.path(),
            mounts: vec![],
            time: PROBE_TIME,
            builds: false,
            reach: Reach::Public,
        };
        Ok(self.speak(command, brief, &Control::default())?.and_then(|spoken| spoken.ending()))
    }

    pub(crate) fn routes(&self, now: i64) -> Routes {
        let mut routes = Routes::default();
        let seats = &self.project.seats;
        let agents = &self.config.agents;
        let all = self.config.seats(&self.project.shared.client);
        for seat in all {
            let is_down = seats.passed(&seat.primary) == Some(false);
            let fallback = seat
                .fallback
                .as_ref()
                .filter(|command| is_down && seats.passed(command) == Some(true));
            let fallback = fallback.and_then(|command| command.first().cloned());
            let down = (seat.name == "trimmer" && seat.is_set && is_down && fallback.is_none())
                .then_some(true);
            let own = seat.primary.first().cloned().filter(|_| seat.is_set && down.is_none());
            routes.active_routes.insert(
                seat.name.clone(),
                ActiveRoute { command: fallback.clone().or(own), fallback, down },
            );
            routes.route_probes.insert(seat.name.clone(), seats.probes(&seat.name, now));
            let labels = &mut routes.route_labels;
            match seat.name.strip_prefix("implementer_profiles.") {
                Some(profile) => labels
                    .implementer_profiles
                    .extend(label(&seat.primary).map(|label| (profile.into(), label))),
                None => drop(labels.seats.insert(seat.name, label(&seat.primary))),
            }
        }
        for (name, command) in [
            ("implementer_fallback", &agents.implementer_fallback),
            ("reviewer_fallback", &agents.reviewer_fallback),
            ("adjudicator_fallback", &agents.adjudicator_fallback),
            ("trimmer_fallback", &agents.trimmer_fallback),
        ] {
            routes.route_labels.seats.insert(name.into(), command.as_deref().and_then(label));
        }
        routes
    }
}
