//! Runs an agent or a command, confined, and reads what it said.

use std::path::Path;
use std::time::{Duration, Instant};

use hotpod_agents::{Agent, Choice, Client, End, Extras, Ran, Role, Secrets, Task};
use hotpod_sandbox::Mount;
use hotpod_workbench::config::{Command, label, model};
use hotpod_workbench::records::Turn;
use hotpod_workbench::transcript::{Said, Speaker, Stream, Transcript};
use hotpod_workbench::{Route, cut};

use super::Control;
use crate::{Desk, Result};

#[derive(Clone)]
pub struct Brief<'a> {
    pub variables: Vec<(&'static str, String)>,
    pub prompt: &'a str,
    /// The one folder that it may change.
    pub folder: &'a Path,
    pub mounts: Vec<Mount>,
    pub time: Duration,
    /// Otherwise a client gets only the tools for reading a change.
    pub builds: bool,
}

/// What an agent said, without any known secret.
pub struct Spoken {
    pub end: End,
    pub answer: String,
    pub transcript: Transcript,
    /// Those that it was given.
    pub credentials: Secrets,
    log: String,
    label: Option<String>,
    seconds: f64,
    session_id: Option<String>,
    tokens: Option<(u64, u64)>,
    cost_usd: Option<f64>,
}

impl Spoken {
    /// How it ended, unless with exit code 0.
    pub fn ending(&self) -> Option<String> {
        match &self.end {
            End::Exited(0) => None,
            End::Exited(code) => Some(format!("exit {code}")),
            end => Some(end.to_string()),
        }
    }

    /// The same, with its last words.
    pub fn trouble(&self) -> Option<String> {
        let last =
            self.answer.lines().chain(self.log.lines()).rfind(|line| !line.trim().is_empty());
        Some(format!("{}: {}", self.ending()?, cut(last.unwrap_or("no output"), 300)))
    }

    pub fn turn(&self, role: hotpod_workbench::Role, route: Route) -> Turn {
        let (input_tokens, output_tokens) = self.tokens.unzip();
        Turn {
            role,
            route,
            label: self.label.clone(),
            seconds: self.seconds,
            session_id: self.session_id.clone(),
            exit_status: if let End::Exited(code) = self.end { Some(code) } else { None },
            timed_out: self.end == End::TimedOut,
            input_tokens,
            output_tokens,
            cost_usd: self.cost_usd,
        }
    }
}

/// A client's name, alone or with a model, stands for its whole recipe.
fn in_full(command: &Command, role: Role) -> Command {
    let client = command.first().and_then(|program| Client::called(program));
    let words_for_model = model(command)
        .map_or(0, |model| if command.iter().any(|word| word == model) { 2 } else { 1 });
    match client.filter(|_| command.len() == 1 + words_for_model) {
        Some(client) => client.streaming(role, model(command)),
        None => command.clone(),
    }
}

impl Desk {
    /// `None` if the step was interrupted first.
    fn confined(
        &self,
        command: Command,
        brief: Brief,
        is_plain_command: bool,
        control: &Control,
    ) -> Result<Option<Ran>> {
        let Brief { variables, prompt, folder, mounts, time, .. } = brief;
        let launchpad = std::env::var_os("LAUNCHPAD_HOME")
            .map(Into::into)
            .or(std::env::home_dir().map(|home| home.join(".launchpad")));
        let home = &self.project.shared.home;
        let token = self.host.serve.machine_token_file.as_deref().map(|file| home.path(file));
        let hidden = [Some(home.path("")), Some(self.git_dir()?), launchpad, token];
        let hidden = hidden.into_iter().flatten().collect();
        let agent = Agent::new()?.choosing(Choice::default()).with(Extras {
            mounts,
            variables,
            is_plain_command,
            hidden,
        });
        let Some(agent) = control.adopt(agent) else { return Ok(None) };
        let (command, variables) =
            (&[self.config.agents.wrapper.clone(), command].concat(), &self.config.agents.pass_env);
        let ran = agent.run_line(&Task {
            command,
            role: Role::Builder,
            prompt,
            folder,
            readable: &[],
            variables,
            time,
        });
        control.release();
        Ok(Some(ran?))
    }

    /// One turn of an agent. `None` if the step was interrupted first.
    pub fn speak(
        &self,
        command: &Command,
        brief: Brief,
        control: &Control,
    ) -> Result<Option<Spoken>> {
        let (began, prompt) = (Instant::now(), brief.prompt);
        let whole = in_full(command, if brief.builds { Role::Builder } else { Role::Judge });
        let Some(mut ran) = self.confined(whole, brief, false, control)? else { return Ok(None) };
        let Stream { session_id, output_tokens, mut entries } =
            Stream::read(&String::from_utf8_lossy(&ran.stdout));
        let (usage, credentials) = (ran.take_usage(), ran.secrets.clone());
        ran.secrets.extend(&self.secrets());
        let (answer, log) =
            (ran.redact(&String::from_utf8_lossy(&ran.stdout)), ran.redact(&ran.log));
        if entries.is_empty() && !answer.trim().is_empty() {
            entries.push(Said::new(Speaker::Assistant, &answer));
        }
        if ran.end != End::Exited(0) {
            entries.push(Said::new(
                Speaker::Error,
                format!("{log}\nThe turn ended early: {}.", ran.end).trim(),
            ));
        }
        let entries = [Said::new(Speaker::User, prompt)].into_iter().chain(entries);
        Ok(Some(Spoken {
            transcript: Transcript {
                entries: entries.map(|said| said.fit_to_show(|text| ran.redact(text))).collect(),
            },
            tokens: usage
                .tokens
                .zip(output_tokens)
                .map(|(all, output)| (all.saturating_sub(output), output)),
            cost_usd: usage.cost_usd,
            credentials,
            label: label(command),
            seconds: began.elapsed().as_secs_f64(),
            end: ran.end,
            answer,
            log,
            session_id,
        }))
    }

    /// A line under `sh -c`, with no agent's credentials. Gives its end, and the last of its output.
    pub fn shell(&self, line: &str, brief: Brief, control: &Control) -> Result<(End, String)> {
        let command = vec!["sh".into(), "-c".into(), format!("exec >&2\n{line}")];
        Ok(match self.confined(command, brief, true, control)? {
            Some(ran) => (ran.end, self.secrets().redact(&ran.log)),
            None => (End::Stopped, String::new()),
        })
    }
}
