//! This program as the autopilot uses it: its terminal, its worker processes and its pod commands.

use std::path::{Path, PathBuf};
use std::process::Command;

use hotpod_autopilot::{Autopilot, PodFault, Program};
use hotpod_client::Client;
use hotpod_wire::round::RoundFacts;

use crate::commands::{pod_check, pod_init};
use crate::context::Context;
use crate::describe;
use crate::failure::Outcome;

pub struct Launchpad<'a> {
    context: &'a Context,
    site: Client,
    home: PathBuf,
    /// This program's path as it was at the start, since an update replaces the file.
    program: PathBuf,
}

impl<'a> Launchpad<'a> {
    pub fn new(context: &'a Context) -> Outcome<Self> {
        let site = context.agent()?;
        let home = context.home()?.folder("")?;
        Ok(Self { context, site, home, program: std::env::current_exe()? })
    }

    pub fn autopilot(&self) -> Autopilot<'_> {
        let home = hotpod_home::Home::at(self.home.clone());
        Autopilot { site: self.site.clone(), home, program: self }
    }
}

impl Program for Launchpad<'_> {
    fn note(&self, text: &str) {
        if !text.trim().is_empty() {
            self.context.ui.note(text.trim_end());
        }
    }

    fn warn(&self, text: &str) {
        self.context.ui.warn(text);
    }

    fn worker(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["autopilot", "--url", self.site.url(), "--work"]).arg(folder);
        command.env("LAUNCHPAD_KEY", self.site.key().unwrap_or_default());
        command.env("LAUNCHPAD_HOME", &self.home).env_remove("LAUNCHPAD_JUDGE_KEY");
        command
    }

    fn describe(&self, round: &RoundFacts) -> String {
        describe::task(round)
    }

    fn start_pod(&self, dir: &Path) -> Result<(), PodFault> {
        let arguments = pod_init::Arguments { dir: dir.into(), ..Default::default() };
        pod_init::run(self.context, arguments).map_err(|failure| PodFault(failure.message))
    }

    fn check_pod(&self, dir: &Path) -> Result<(), PodFault> {
        let arguments = pod_check::Arguments { dir: dir.into(), ..Default::default() };
        pod_check::run(self.context, arguments).map_err(|failure| PodFault(failure.message))
    }
}
