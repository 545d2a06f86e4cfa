//! Runs an agent or a command, confined, and reads what it said.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hotpod_agents::{
    Act, Agent, AllowedHost, End, Ending, Event, Place, Ran, Reach, Role, Run, Secrets, Usage,
};
use hotpod_sandbox::Mount;
use hotpod_workbench::answers::run::LiveTurn;
use hotpod_workbench::config::{Command, label};
use hotpod_workbench::records::Turn;
use hotpod_workbench::transcript::{Said, Speaker, Transcript};
use hotpod_workbench::{Route, cut};

use super::Control;
use crate::{Failure, Result, Workspace, now};

/// The setting that lets a child reach one more host.
const ALLOW_HOSTS: &str = "agents.allow_hosts";
const MOST_LIVE_STEPS: usize = 100;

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
    pub reach: Reach,
}

/// What an agent said, without any known secret.
pub struct Spoken {
    pub end: Ending,
    pub answer: String,
    pub transcript: Transcript,
    /// Those that it was given.
    pub credentials: Secrets,
    log: String,
    label: Option<String>,
    seconds: f64,
    session_id: Option<String>,
    usage: Usage,
}

impl Spoken {
    /// How it ended, unless with exit code 0.
    pub fn ending(&self) -> Option<String> {
        match &self.end {
            Ending::Finished => None,
            Ending::Failed(End::Exited(code)) => Some(format!("exit {code}")),
            end => Some(end.to_string()),
        }
    }

    /// The same, with its last words.
    pub fn trouble(&self) -> Option<String> {
        if let Ending::Provider(trouble) = &self.end {
            return Some(trouble.to_string());
        }
        let last =
            self.answer.lines().chain(self.log.lines()).rfind(|line| !line.trim().is_empty());
        Some(format!("{}: {}", self.ending()?, cut(last.unwrap_or("no output"), 300)))
    }

    pub fn turn(&self, role: hotpod_workbench::Role, route: Route) -> Turn {
        let Usage { cost_usd, tokens, output_tokens } = self.usage;
        let input_tokens =
            tokens.zip(output_tokens).map(|(all, output)| all.saturating_sub(output));
        Turn {
            role,
            route,
            label: self.label.clone(),
            seconds: self.seconds,
            session_id: self.session_id.clone(),
            exit_status: self.end.exit_code(),
            timed_out: self.end == Ending::TimedOut,
            input_tokens,
            output_tokens,
            cost_usd,
        }
    }
}

/// An event as a line of the console's transcript.
fn said(event: &Event, began_ms: i64) -> Option<Said> {
    let said = match event.act.clone() {
        Act::Message { text } | Act::Output { text } => Said::new(Speaker::Assistant, text),
        Act::Error { text } => Said::new(Speaker::Error, text),
        Act::ToolUse { id, tool, summary, input } => Said {
            tool: Some(tool),
            call: Some(id),
            summary: Some(summary),
            ..Said::new(Speaker::Command, input)
        },
        Act::ToolResult { id, output, failed } => {
            Said { call: Some(id), failed, ..Said::new(Speaker::Tool, output) }
        }
        Act::FileChanged { path } => Said {
            tool: Some("changed".into()),
            summary: Some(path.clone()),
            ..Said::new(Speaker::Command, path)
        },
        Act::Usage(_) => return None,
    };
    let at_ms = began_ms.checked_add_unsigned(event.at_ms);
    Some(Said { at_ms, cut: event.is_cut, ..said })
}

impl Workspace {
    /// The folders that no child is shown, whatever names them.
    fn hidden(&self) -> Result<Vec<PathBuf>> {
        let launchpad = std::env::var_os("LAUNCHPAD_HOME")
            .map(Into::into)
            .or(std::env::home_dir().map(|home| home.join(".launchpad")));
        let home = &self.project.shared.home;
        let token = self.host.serve.machine_token_file.as_deref().map(|file| home.path(file));
        let hidden = [Some(home.path("")), Some(self.git_dir()?), launchpad, token];
        Ok(hidden.into_iter().flatten().collect())
    }

    fn confined(
        &self,
        mut agent: Agent,
        brief: &Brief,
        control: &Control,
        listen: &mut dyn FnMut(&Event),
    ) -> Result<Ran> {
        let settings = &self.config.agents;
        agent.wrapper.clone_from(&settings.wrapper);
        let allowed = AllowedHost::list(&settings.allow_hosts.join(","));
        let allowed =
            allowed.map_err(|why| Failure::Invalid(format!("in {ALLOW_HOSTS}, {why}")))?;
        let run = Run {
            role: if brief.builds { Role::Builder } else { Role::Judge },
            reach: brief.reach,
            allowed_hosts: &allowed,
            passed: &settings.pass_env,
            variables: &brief.variables,
            mounts: &brief.mounts,
            shown: &settings.show,
            hidden: &self.hidden()?,
            secrets: Some(&self.secrets()),
            stop: Some(&control.stop()),
            ..Run::new(&agent, brief.prompt, Place::Folder(brief.folder), brief.time)
        };
        Ok(run.start(listen)?)
    }

    /// One turn of an agent. `None` if the step was interrupted first.
    pub fn speak(
        &self,
        command: &Command,
        brief: Brief,
        control: &Control,
    ) -> Result<Option<Spoken>> {
        if control.stop().is_stopped() {
            return Ok(None);
        }
        let began_ms = now();
        let turn = LiveTurn {
            label: label(command),
            started_ms: began_ms,
            cost_usd: None,
            tokens: None,
            earlier: 0,
            entries: vec![],
        };
        let live = control.show(turn);
        let ran = self.confined(Agent::of_words(command), &brief, control, &mut |event| {
            let mut live = live.lock();
            if let Act::Usage(usage) = event.act {
                live.cost_usd = usage.cost_usd;
                live.tokens = usage.tokens;
            }
            live.entries.extend(said(event, began_ms));
            if live.entries.len() > MOST_LIVE_STEPS {
                live.entries.remove(0);
                live.earlier += 1;
            }
        })?;
        let mut entries = vec![Said::new(Speaker::User, brief.prompt)];
        entries.extend(ran.events.iter().filter_map(|event| said(event, began_ms)));
        if let Some(note) = ran.refusal_note(ALLOW_HOSTS) {
            entries.push(Said::new(Speaker::Error, format!("In this turn, {note}.")));
        }
        if ran.ending != Ending::Finished {
            let text = format!("{}\nThe turn ended early: {}.", ran.log, ran.ending);
            entries.push(Said::new(Speaker::Error, text.trim()));
        } else if !ran.log.trim().is_empty() {
            entries
                .push(Said { tool: Some("stderr".into()), ..Said::new(Speaker::Tool, &ran.log) });
        }
        let redact = |text: &str| ran.secrets.redact(text);
        let entries = entries.into_iter().map(|said| said.fit_to_show(redact)).collect();
        Ok(Some(Spoken {
            transcript: Transcript { entries },
            answer: redact(&ran.answer),
            label: label(command),
            seconds: ran.time.as_secs_f64(),
            usage: ran.usage,
            credentials: ran.secrets,
            end: ran.ending,
            log: ran.log,
            session_id: ran.session_id,
        }))
    }

    /// A line under `sh -c`, with no agent's credentials. Gives its end, and the last of its output.
    /// Only a line from the settings is shown the files that it names: a ticket's may be anyone's.
    pub fn shell(&self, line: &str, brief: Brief, control: &Control) -> Result<(End, String)> {
        let mut agent = Agent::plain(&format!("exec >&2\n{line}"));
        agent.shows_named_files = self.config.worktree.setup.iter().any(|own| own == line);
        let ran = self.confined(agent, &Brief { builds: true, ..brief }, control, &mut |_| {})?;
        let mut output = ran.log.clone();
        if let Some(note) = ran.refusal_note(ALLOW_HOSTS).filter(|_| ran.ending != Ending::Finished)
        {
            output += &format!("\nNote: {note}.");
        }
        Ok((ran.ending.into(), output))
    }
}
