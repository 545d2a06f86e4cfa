//! Pods: pushing, cloning, launching and listing them.

mod git;
mod launch;
mod read;
mod start;

use hotpod_primitives::Slug;
use hotpod_store::{Project, Tx};

pub(crate) use launch::already;

use crate::{Failure, Result};

/// A pod that was only pushed does not exist yet, to anyone.
pub(crate) fn launched(tx: &mut Tx, slug: &Slug) -> Result<Project> {
    tx.project(slug)?
        .filter(|project| project.launched_at.is_some())
        .ok_or_else(|| Failure::no_project(slug))
}

/// A pod that was taken down keeps its slug, and is gone for its creator too.
fn project(tx: &mut Tx, slug: &Slug) -> Result<Option<Project>> {
    match tx.project(slug)? {
        Some(project) if project.launched_at.is_none() && tx.is_taken_down(slug)? => {
            Err(Failure::no_project(slug))
        }
        project => Ok(project),
    }
}

fn taken(slug: &Slug) -> Failure {
    Failure::forbidden(format!("{slug} belongs to another account: choose another slug"))
}
