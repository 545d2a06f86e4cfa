//! Takes an entry's bundle in: measured, checked in quarantine, then kept out of sight.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use hotpod_durable::sync_dir;
use hotpod_git::{Git, GitError};
use hotpod_primitives::ObjectId;
use tempfile::TempDir;

use crate::bundle::Bundle;
use crate::repo::settle;
use crate::{ForgeError, Repo, Result, blame_input};

/// The most paths in an entry's tree. A few small objects can describe billions of files, so the
/// checkout has limits too.
const MOST_PATHS: usize = 250_000;
const MOST_CHECKOUT_BYTES: u64 = 2 << 30;
/// The most output when listing the sizes of that many paths, whose sum is under the checkout's
/// limit.
const SIZES_LIMIT_BYTES: u64 = 3 << 19;
const UNPACK_TIMEOUT: Duration = Duration::from_secs(60);

/// What the forge found out about a bundle that it accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Admitted {
    pub commit: ObjectId,
    pub tree: ObjectId,
    pub descends_from_base: bool,
    pub harness_touched: bool,
    /// Whether its tree is the same as the base's.
    pub empty: bool,
}

impl Repo {
    /// Keeps a sound bundle's commit, durably and hidden. The bundle must be sound by itself, even
    /// when its commit is already here: knowing an entry's id must not be enough to claim it.
    pub fn admit(&self, bundle: &[u8], base: ObjectId, checks_dir: &str) -> Result<Admitted> {
        self.sync()?;
        let quarantine = self.workspace()?;
        let git = self.public().borrowing([self.objects()]);
        let admitted = examine(git, quarantine.path(), bundle, base, checks_dir)?;
        self.keep(quarantine, admitted.commit, admitted.tree).map(|()| admitted)
    }

    /// Brings the copy up to date, with these entries, which another server may have admitted.
    pub(crate) fn sync_entries(&self, ids: &[ObjectId]) -> Result<()> {
        self.sync()?;
        for &id in ids.iter().filter(|id| !self.entry(**id).exists()) {
            let Some(bundle) = self.journal.bundle(&self.slug, id)? else { continue };
            let bundle = Bundle::read(&bundle)?;
            let quarantine = self.workspace()?;
            let git =
                unpack(self.public().borrowing([self.objects()]), quarantine.path(), &bundle)?;
            let tree = git.call(["rev-parse", &format!("{}^{{tree}}", bundle.tip)]).id()?;
            self.keep(quarantine, bundle.tip, tree)?;
        }
        Ok(())
    }

    fn keep(&self, quarantine: TempDir, commit: ObjectId, tree: ObjectId) -> Result<()> {
        sync_dir(&quarantine.path().join("pack"))?;
        sync_dir(quarantine.path())?;
        settle(quarantine, &self.entry(commit))?;
        // Only now: a link that a crash left dangling would hide every later entry with this tree.
        let link = self.entry(tree);
        match symlink(commit.to_string(), &link) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error.into()),
            _ => Ok(link.parent().map_or(Ok(()), sync_dir)?),
        }
    }
}

/// Checks a bundle as the forge would, but in the entrant's own clone, while there is still time to
/// mend it.
pub fn vet(clone: &Git, bundle: &[u8], base: ObjectId, checks_dir: &str) -> Result<Admitted> {
    let objects =
        clone.call(["rev-parse", "--path-format=absolute", "--git-path", "objects"]).line()?;
    let git = clone.clone().borrowing([objects]).with_config(&[("core.fsync", "none")]);
    examine(git, TempDir::new()?.path(), bundle, base, checks_dir)
}

fn examine(
    git: Git,
    quarantine: &Path,
    bundle: &[u8],
    base: ObjectId,
    checks_dir: &str,
) -> Result<Admitted> {
    let bundle = Bundle::read(bundle)?;
    let git = unpack(git, quarantine, &bundle)?;

    let commit = bundle.tip;
    let checks = checks_dir.trim_end_matches('/');
    let names = [
        format!("{commit}^{{commit}}"),
        format!("{commit}^"),
        format!("{commit}^{{tree}}"),
        format!("{commit}:{checks}"),
        format!("{base}^{{tree}}"),
        format!("{base}:{checks}"),
    ];
    let ids: [_; 6] = git.resolve(&names)?.try_into().unwrap_or_default();
    let [found, parent, tree, harness, base_tree, base_harness] = ids;
    let Some(tree) = tree.filter(|_| found == Some(commit)) else {
        return Err(ForgeError::Refused(format!(
            "the bundle does not hold the commit it names, {commit}"
        )));
    };
    let base_tree =
        base_tree.ok_or_else(|| io::Error::other(format!("the base {base} is missing")))?;
    check_checkout(&git, tree)?;
    Ok(Admitted {
        commit,
        tree,
        descends_from_base: parent == Some(base) || git.descends_from(commit, base)?,
        harness_touched: harness != base_harness,
        empty: tree == base_tree,
    })
}

/// Unpacks a bundle into `quarantine`. `--strict` checks every object, and that everything they
/// refer to is in the pack or the repository.
fn unpack(git: Git, quarantine: &Path, bundle: &Bundle) -> Result<Git> {
    fs::create_dir(quarantine.join("pack"))?;
    let git = git.with_env("GIT_OBJECT_DIRECTORY", quarantine);
    let call = git.call([
        "index-pack",
        "--stdin",
        "--fix-thin",
        "--strict",
        "--threads=1",
        "--no-rev-index",
    ]);
    let Err(error) = call.stdin(bundle.pack).timeout(UNPACK_TIMEOUT).run() else { return Ok(git) };
    for needed in bundle.prerequisites.iter().take(8) {
        if git.commit(&needed.to_string())?.is_none() {
            return Err(ForgeError::Refused(format!(
                "the bundle is built on {needed}, which this pod does not have: make it against the round's base"
            )));
        }
    }
    Err(blame_input(error, "the bundle is not sound"))
}

fn check_checkout(git: &Git, tree: ObjectId) -> Result<()> {
    let call = git.call([
        "ls-tree",
        "-r",
        "-t",
        "--full-tree",
        "--format=%(objectsize)",
        &tree.to_string(),
    ]);
    let fits = match call.limit(SIZES_LIMIT_BYTES).timeout(UNPACK_TIMEOUT).line() {
        Ok(sizes) => {
            let total =
                sizes.lines().filter_map(|size| size.parse().ok()).fold(0, u64::saturating_add);
            sizes.lines().count() <= MOST_PATHS && total <= MOST_CHECKOUT_BYTES
        }
        Err(GitError::TooLarge(_)) => false,
        Err(error) => return Err(blame_input(error, "the bundle's files cannot be listed")),
    };
    if !fits {
        let gibibytes = MOST_CHECKOUT_BYTES >> 30;
        let problem =
            format!("the bundle checks out to over {MOST_PATHS} paths or {gibibytes} GiB");
        return Err(ForgeError::Refused(problem));
    }
    Ok(())
}
