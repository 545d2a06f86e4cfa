//! Pods: pushing, cloning, launching and listing them.

mod git;
mod launch;
mod read;

use hotpod_primitives::Slug;
use hotpod_store::{Project, Tx};

use crate::{Failure, Result};

/// A pod that was only pushed does not exist yet, to anyone.
pub(crate) fn launched(tx: &mut Tx, slug: &Slug) -> Result<Project> {
    tx.project(slug)?
        .filter(|project| project.launched_at.is_some())
        .ok_or_else(|| Failure::no_project(slug))
}

fn taken(slug: &Slug) -> Failure {
    Failure::forbidden(format!("{slug} belongs to another account: choose another slug"))
}
