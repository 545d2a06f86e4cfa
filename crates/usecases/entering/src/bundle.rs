//! An entry's commits, as the bundle that a site takes.

use hotpod_client::Client;
use hotpod_forge::ForgeError;
use hotpod_git::{Git, GitError};
use hotpod_pods::CHECKS_DIR;
use hotpod_primitives::ObjectId;

use crate::{EnteringError, Result};

/// Makes the bundle, and checks that the site will take it, since it cannot be changed after the
/// deadline.
pub(crate) fn acceptable(
    site: &Client,
    git: &Git,
    commit: ObjectId,
    base: ObjectId,
) -> Result<Vec<u8>> {
    let limit_bytes = site.rules()?.limits.bundle_bytes.try_into().unwrap_or(u64::MAX);
    let bundle = match git.bundle(commit, base, limit_bytes) {
        Err(GitError::TooLarge(_)) => return Err(EnteringError::TooLarge { limit_bytes }),
        other => other?,
    };
    match hotpod_forge::vet(git, &bundle, base, CHECKS_DIR) {
        Ok(_) => Ok(bundle),
        Err(ForgeError::Failed(error)) => Err(error.into()),
        Err(ForgeError::Refused(why)) => Err(EnteringError::Unusable(why)),
    }
}
