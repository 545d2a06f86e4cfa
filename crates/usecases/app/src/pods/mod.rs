//! Pods: pushing, cloning, launching and listing them, their further rounds, and who can see them.

mod access;
mod add_round;
mod draft;
mod files;
mod git;
mod history;
mod launch;
mod lineup;
mod pushed_rounds;
mod read;
mod scripts;
mod search;
mod start;
mod take_down;
mod turns;
mod visibility;
mod written_briefs;

use hotpod_primitives::{Login, Slug};
use hotpod_rounds::Refusal;
use hotpod_store::{Project, Tx};

pub use add_round::NextRound;
pub use draft::Draft;
pub use files::Revision;
pub(crate) use launch::already;
pub(crate) use lineup::drop_absent;
pub(crate) use scripts::script_problem;
pub use search::PodSearch;
pub(crate) use take_down::take_down;
pub(crate) use turns::Turns;
pub use turns::{FetchTurn, Fetcher};
pub(crate) use visibility::{agents_view, require_visible};

use crate::{Failure, Result};

/// A pod that was only pushed does not exist yet, to anyone.
pub(crate) fn launched(tx: &mut Tx, slug: &Slug) -> Result<Project> {
    tx.project(slug)?
        .filter(|project| project.launched_at.is_some())
        .ok_or_else(|| Failure::no_project(slug))
}

/// A launched pod, for its creator alone.
fn own(tx: &mut Tx, slug: &Slug, account: &Login) -> Result<Project> {
    let project = launched(tx, slug)?;
    if project.creator != *account {
        return Err(Refusal::NotCreator.into());
    }
    Ok(project)
}

/// A pod that was taken down keeps its slug, and is gone for its creator too.
fn project(tx: &mut Tx, slug: &Slug) -> Result<Option<Project>> {
    match tx.project(slug)? {
        Some(project) if project.launched_at.is_none() && tx.is_taken_down(slug)? => {
            Err(take_down::gone(slug))
        }
        project => Ok(project),
    }
}

fn taken(slug: &Slug) -> Failure {
    Failure::forbidden(format!("{slug} belongs to another account: choose another slug"))
        .on_pages(format!("another account has a pod called {slug}: choose another name"))
}
