//! Follows a run from its start to its end: passes its events on, and stops it when it must.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};
use std::{fs, thread};

use hotpod_gateway::{Gateway, HostNetwork, Policy, Reach};
use hotpod_models::Usage;
use hotpod_sandbox::{End, Scratch};

use crate::access::{Access, Tally};
use crate::acp::Conversation;
use crate::agent::Kind;
use crate::pipes::Pipe;
use crate::start::{INPUT, OUTPUT, OWN, Start};
use crate::stream::Stream;
use crate::{Act, AgentError, Ending, Event, Place, Ran, Run, Secrets, Stop, check_variables};

const LOOK_EVERY: Duration = Duration::from_millis(50);
const MOST_OUTPUT_BYTES: u64 = 256 << 20;
const MOST_EVENTS_KEPT: usize = 10_000;

/// What the threads of a run tell the one that follows it.
enum RunMessage {
    Act(Act),
    /// Its output shows that it is over, although its process may go on.
    Over(End),
}

pub(crate) fn run(run: &Run, listen: &mut dyn FnMut(&Event)) -> Result<Ran, AgentError> {
    let began = Instant::now();
    check_variables(run.passed)?;
    if !matches!(run.agent.kind, Kind::Plain) {
        run.agent.require_program()?;
    }
    let is_confined = !matches!(run.place, Place::Unconfined(_));
    let access = Access::find(run.agent, run.passed, run.reach, is_confined)?;
    let tally = Tally::new(run.budget)?;
    let reach = if is_confined { run.reach } else { Reach::Everything };
    let policy = Policy::new(reach, run.allowed_hosts);
    let gateway =
        Gateway::start_with(&policy, HostNetwork::of_this_process(), access.checkpoints(&tally))?;
    let scratch = Scratch::new()?;
    let start = Start { run, access: &access, gateway: &gateway, scratch: &scratch };
    let mut secrets = access.secrets.clone();
    if let Some(more) = run.secrets {
        secrets.extend(more);
    }
    let mut follower = Follower {
        start: &start,
        tally: &tally,
        listen,
        began,
        secrets,
        events: Vec::new(),
        usage: Usage::default(),
        stopped_for: None,
    };
    let is_budget_spent = run.budget.is_some_and(|budget| !budget.has_room());
    if run.stop.is_some_and(Stop::is_stopped) || is_budget_spent {
        follower.stopped_for =
            Some(if is_budget_spent { Ending::OverBudget } else { Ending::Stopped });
        return Ok(follower.conclude(End::Stopped, "", Stream::default()));
    }

    fs::create_dir(scratch.path(OWN))?;
    let (ended, end_signal) = io::pipe()?;
    let output = Pipe::create(&scratch.path(OUTPUT), &ended)?;
    let conversation = if let Kind::Acp = run.agent.kind {
        let input = Pipe::create(&scratch.path(INPUT), &ended)?;
        let folder = start.folder().to_string_lossy().into_owned();
        Some(Conversation { input, role: run.role, prompt: run.prompt, folder })
    } else {
        scratch.write(INPUT, run.prompt)?;
        None
    };
    let (waited, stream) = thread::scope(|scope| {
        let (sender, news) = mpsc::sync_channel(256);
        let is_running = sender.clone();
        let reader = thread::Builder::new()
            .spawn_scoped(scope, move || read(output, conversation, &sender))?;
        let start = &start;
        let process = thread::Builder::new().spawn_scoped(scope, move || {
            let _held = (end_signal, is_running);
            start.wait()
        })?;
        follower.follow(&news);
        let panicked = |_| io::Error::other("a thread panicked");
        io::Result::Ok((process.join().map_err(panicked)?, reader.join().map_err(panicked)?))
    })?;
    let (end, log) = waited?;
    gateway.close();
    Ok(follower.conclude(end, &log, stream))
}

/// Reads the agent's output until the agent has ended, or has said all that it will.
fn read(
    output: Pipe,
    mut conversation: Option<Conversation>,
    sender: &SyncSender<RunMessage>,
) -> Stream {
    let mut stream = Stream::default();
    let mut output = BufReader::new(output).take(MOST_OUTPUT_BYTES);
    let mut over = None;
    if let Some(conversation) = &mut conversation {
        conversation.open();
    }
    let mut line = Vec::new();
    while over.is_none() && output.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        let text = String::from_utf8_lossy(&line);
        match &mut conversation {
            Some(conversation) => over = conversation.hear(&text, &mut stream),
            None => stream.read_line(&text),
        }
        line.clear();
        stream.acts.drain(..).for_each(|act| drop(sender.send(RunMessage::Act(act))));
    }
    stream.end_message();
    stream.acts.drain(..).for_each(|act| drop(sender.send(RunMessage::Act(act))));
    if output.limit() == 0 {
        over = Some(End::Flooded);
    }
    match over {
        Some(end) => drop(sender.send(RunMessage::Over(end))),
        None => stream.is_unanswered = conversation.is_some(),
    }
    stream
}

/// Watches one run.
struct Follower<'a> {
    start: &'a Start<'a>,
    tally: &'a Tally,
    listen: &'a mut dyn FnMut(&Event),
    began: Instant,
    secrets: Secrets,
    events: Vec<Event>,
    /// The usage that listeners last heard of.
    usage: Usage,
    stopped_for: Option<Ending>,
}

impl Follower<'_> {
    /// Follows the run, and returns once the process and its reader have both ended.
    fn follow(&mut self, news: &Receiver<RunMessage>) {
        loop {
            match news.recv_timeout(LOOK_EVERY) {
                Ok(RunMessage::Act(act)) => self.tell(act),
                Ok(RunMessage::Over(end)) => self.stop_for(end.into()),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let (usage, reason) = {
                let counts = self.tally.counts();
                let trouble = counts.health.hopeless().cloned().map(Ending::Provider);
                (
                    counts.usage,
                    if counts.is_over_budget { Some(Ending::OverBudget) } else { trouble },
                )
            };
            self.tell_usage(usage);
            if self.start.run.stop.is_some_and(Stop::is_stopped) {
                self.stop_for(Ending::Stopped);
            } else if let Some(reason) = reason {
                self.stop_for(reason);
            }
        }
    }

    /// Asks the run to stop. The first reason stands. A request that could not be written is made
    /// again at the next check.
    fn stop_for(&mut self, reason: Ending) {
        if self.stopped_for.is_none() && self.start.stop().is_ok() {
            self.stopped_for = Some(reason);
        }
    }

    fn event(&mut self, act: Act) -> Event {
        self.secrets.extend(&self.tally.counts().secrets);
        let at_ms = self.began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        Event::new(at_ms, act, &self.secrets)
    }

    fn tell(&mut self, act: Act) {
        let event = self.event(act);
        (self.listen)(&event);
        let is_passing = matches!(event.act, Act::Output { .. } | Act::Usage(_));
        if !is_passing && self.events.len() < MOST_EVENTS_KEPT {
            self.events.push(event);
        }
    }

    fn tell_usage(&mut self, usage: Usage) {
        if usage != self.usage {
            self.usage = usage;
            self.tell(Act::Usage(usage));
        }
    }

    fn ending(&mut self, end: End, stream: &Stream) -> Ending {
        let ending = match self.stopped_for.take() {
            Some(reason) => reason,
            None if stream.is_unanswered && end == End::Exited(0) => {
                Ending::Failed(End::Broken("it exited without answering over ACP".into()))
            }
            None => end.into(),
        };
        let counts = self.tally.counts();
        match (ending, counts.health.blame(false)) {
            (Ending::Stopped, _) => Ending::Stopped,
            _ if counts.is_over_budget => Ending::OverBudget,
            (Ending::Finished, _) => match counts.health.blame(true) {
                Some(trouble) => Ending::Provider(trouble.clone()),
                None => Ending::Finished,
            },
            (Ending::Failed(_) | Ending::TimedOut, Some(trouble)) => {
                Ending::Provider(trouble.clone())
            }
            (ending, _) => ending,
        }
    }

    fn conclude(mut self, end: End, log: &str, stream: Stream) -> Ran {
        let Start { run, access, gateway, .. } = self.start;
        let mut ending = self.ending(end, &stream);
        let (counted, charged_usd, model) = {
            let counts = self.tally.counts();
            self.secrets.extend(&counts.secrets);
            (counts.usage, counts.charged_usd, counts.model())
        };
        if let Ending::Provider(trouble) = &mut ending {
            trouble.message = self.secrets.redact(&trouble.message);
        }
        // What the gateway saw comes first. A client knows more prices, or may not have used it.
        let mut usage = if counted.tokens.is_some() { counted } else { stream.usage };
        usage.cost_usd = usage.cost_usd.or(stream.usage.cost_usd);
        if let (Some(budget), Some(cost_usd)) = (run.budget, usage.cost_usd) {
            budget.charge(cost_usd - charged_usd);
        }
        self.tell_usage(usage);
        if stream.last_message.is_none() && !stream.plain.trim().is_empty() {
            let whole = self.event(Act::Message { text: stream.plain.clone() });
            self.events.push(whole);
        }

        let clients = run.agent.clients();
        let account = access.accounts.first().map(|(_, account)| account);
        let is_clients_own = |host: &String| {
            let name = host.rsplit_once(':').map_or(host.as_str(), |(name, _)| name);
            clients.iter().any(|client| client.own_hosts.iter().any(|own| name.ends_with(own)))
        };
        let mut refused_hosts = gateway.refused();
        refused_hosts.retain(|host| !is_clients_own(host));
        Ran {
            ending,
            answer: stream.last_message.unwrap_or(stream.plain),
            events: self.events,
            log: self.secrets.redact(log),
            time: self.began.elapsed(),
            usage,
            charged_usd: usage.cost_usd.unwrap_or(charged_usd),
            client: clients.first().filter(|_| clients.len() == 1).map(|client| client.program),
            model: model
                .or(stream.model)
                .or(run.agent.model.clone())
                .or_else(|| account?.model.clone().filter(|_| run.agent.client().is_some())),
            session_id: stream.session_id,
            refused_hosts,
            secrets: self.secrets,
        }
    }
}
