//! An operator takes a pod down, and those who followed it are told why.

use hotpod_notifications::Notice;
use hotpod_primitives::{Slug, Timestamp};
use hotpod_store::{Tx, Viewer};

use crate::{Failure, Result};

/// The answer to a link to a pod that was taken down.
pub(super) fn gone(slug: &Slug) -> Failure {
    Failure::not_found(format!(
        "there is no project {slug} any more: the site's operator took it down"
    ))
}

pub(crate) fn take_down(tx: &mut Tx, slug: &Slug, reason: &str, now: Timestamp) -> Result<()> {
    let creator = super::launched(tx, slug)?.creator;
    // Taking it down ends its watches. An entry may arrive until its rounds are locked.
    let mut followers = tx.followers_of(slug)?;
    tx.take_down(slug)?;
    followers.extend(tx.followers_of(slug)?);
    followers.insert(creator);
    let mut told = Vec::new();
    for account in &followers {
        if tx.can_see(&Viewer::Account(account.clone()), slug)? {
            told.push(account);
        }
    }
    Ok(tx.tell(&Notice::of_take_down(slug, reason, now), &told)?)
}
