//! The secrets in the person's files and variables that a bake-off must keep out of what it stores.

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_agents::Secrets;
use hotpod_checks::{IgnoredKind, Snapshot};
use hotpod_environments::ignored::may_hold_credentials;
use hotpod_git::Git;

use crate::{CheckOptions, Result};

const LARGEST_SECRET_FILE_BYTES: u64 = 64 << 10;

/// The secrets that agents are given. An entry that holds one is dropped.
pub(crate) fn given_to_agents(snapshot: &Snapshot, options: &CheckOptions) -> Result<Secrets> {
    let mut secrets = secrets_in(&snapshot.brought_files(), options.bring.iter(), true);
    for (name, value) in options.variables()? {
        secrets.add(&name, &value);
    }
    Ok(secrets)
}

/// The secrets that checks see: those `given`, and the ones in ignored files. No agent has seen the
/// latter, so they are only left out of logs.
pub(crate) fn seen_by_checks(repo: &Git, snapshot: &Snapshot, given: &Secrets) -> Result<Secrets> {
    let private = snapshot.ignored().iter().filter(|(_, kind)| **kind == IgnoredKind::Private);
    let mut secrets = secrets_in(repo.dir(), private.map(|(path, _)| path), false);
    secrets.forget_those_in(repo, &snapshot.commit().to_string())?;
    secrets.extend(given);
    Ok(secrets)
}

/// Finds the secrets in files. A file is read if its name tells of credentials, or if it `is_named`
/// itself.
fn secrets_in<'a>(
    root: &Path,
    paths: impl Iterator<Item = &'a PathBuf>,
    is_named: bool,
) -> Secrets {
    const MOST_FILES_IN_A_FOLDER: usize = 2000;
    let mut secrets = Secrets::default();
    for path in paths {
        let walk = walkdir::WalkDir::new(root.join(path)).into_iter();
        let walk = walk.filter_entry(|found| {
            !hotpod_environments::ignored::is_litter(Path::new(found.file_name()))
        });
        for found in walk.take(MOST_FILES_IN_A_FOLDER).flatten() {
            let is_small = found
                .metadata()
                .is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SECRET_FILE_BYTES);
            if is_small && (may_hold_credentials(found.path()) || (is_named && found.depth() == 0))
            {
                let name = found.path().strip_prefix(root).unwrap_or(path).to_string_lossy();
                secrets.add_file(&name, &fs::read_to_string(found.path()).unwrap_or_default());
            }
        }
    }
    secrets
}
