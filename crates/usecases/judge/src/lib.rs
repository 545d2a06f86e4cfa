//! A judge's side of a round: fetch the entries blind, run their checks again, and send a signed
//! statement.

mod brief;
mod error;
mod judge_folder;
mod lease;
mod model;
mod reading;
mod rerun;
mod submit;

use std::path::PathBuf;

use hotpod_client::Client;
use hotpod_home::Home;
use hotpod_primitives::{AgentId, RoundRef};
use hotpod_wire::judge::Job;

pub use error::JudgeError;
pub use judge_folder::{JudgeFolder, SCORES};
pub use model::{Model, ModelError};
pub use reading::ReadingCopies;
pub use rerun::{Rerun, passed};

pub type Result<T, E = JudgeError> = std::result::Result<T, E>;

/// One judge or verifier on one site.
pub struct Judge {
    site: Client,
    home: Home,
}

/// What is about to happen, or has just happened.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    FetchingBase,
    /// A step in the re-run of the entry with this label.
    Gate {
        label: &'a str,
        step: hotpod_gate::Progress<'a>,
    },
    Done(&'a Rerun),
}

/// Hears of progress, from any thread.
pub type Tell<'a> = &'a (dyn Fn(Progress) + Sync);

impl Judge {
    /// Makes a judge. `site` holds the judge's key, and `home` keeps its signing key.
    pub fn new(site: Client, home: Home) -> Self {
        Self { site, home }
    }

    /// What there is to judge in a round: the brief, and each entry's label and tree.
    pub fn job(&self, round: &RoundRef) -> Result<Job> {
        Ok(self.site.job(round)?)
    }

    /// Takes `dir`, an absolute path, for judging a round. It may hold an earlier start.
    pub fn start(&self, round: &RoundRef, dir: PathBuf) -> Result<JudgeFolder> {
        let job = self.job(round)?;
        start_folder(dir, self.site.engine_me()?.me.agent_id, job)
    }
}

fn start_folder(dir: PathBuf, agent_id: AgentId, job: Job) -> Result<JudgeFolder> {
    let judge_folder = JudgeFolder::start(dir, agent_id, job)?;
    judge_folder.write("brief.md", brief::text(&judge_folder))?;
    Ok(judge_folder)
}
