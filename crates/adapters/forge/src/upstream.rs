//! Exchanging commits with the repository that a pod came from.

use std::net::SocketAddr;

use hotpod_git::{Git, GitError, OLD_SLIPS, Remote};
use hotpod_primitives::{ObjectId, words};
use tempfile::TempDir;

use crate::{ForgeError, Repo, Result, blame_input};

/// Another repository. A stranger's address comes with the host and addresses that were checked
/// for it, and git then connects to those alone, with no proxy and no redirect.
#[derive(Clone, Copy)]
pub struct Upstream<'a> {
    pub remote: Remote<'a>,
    pub pinned: Option<(&'a str, &'a [SocketAddr])>,
    /// The most that one fetch may bring.
    pub limit_bytes: u64,
}

const INCOMING: &str = "refs/hotpod/incoming";

impl Upstream<'_> {
    /// Gives the commit of the upstream's ref `name`.
    fn fetch(&self, into: &Git, name: &str) -> Result<ObjectId> {
        match into.fetch_within(self.remote, &format!("+{name}:{INCOMING}"), self.limit_bytes) {
            Err(GitError::TooLarge(_)) => Err(ForgeError::Refused(format!(
                "the repository sends over {} bytes, the most that this site takes in one fetch: ask its operator to raise `limits.fetch_bytes`",
                words::thousands(self.limit_bytes)
            ))),
            Err(error) => Err(unreachable(error)),
            Ok(()) => Ok(into.call(["rev-parse", "--verify", INCOMING]).id()?),
        }
    }

    pub(crate) fn configure(&self, git: Git) -> Git {
        let mut git = git.with_config(&[
            ("fetch.fsckObjects", "true"),
            ("fetch.unpackLimit", "1"),
            ("http.followRedirects", "false"),
        ]);
        git = OLD_SLIPS
            .iter()
            .fold(git, |git, slip| git.with_setting(format!("fetch.fsck.{slip}"), "ignore"));
        let Some((host, addresses)) = self.pinned else { return git };
        let port = addresses.first().map_or(443, SocketAddr::port);
        let spelt = addresses.iter().map(|address| {
            if address.is_ipv6() { format!("[{}]", address.ip()) } else { address.ip().to_string() }
        });
        git.with_setting("http.proxy", "").with_setting(
            "http.curloptResolve",
            format!("{host}:{port}:{}", spelt.collect::<Vec<_>>().join(",")),
        )
    }
}

/// The cause is seldom on git's first line, which may be the other side's greeting or only its address.
pub(crate) fn unreachable(mut error: GitError) -> ForgeError {
    if let GitError::Rejected { message, .. } = &mut error {
        let is_noise = |line: &&str| {
            ["To ", "hint:", "error: failed to push"].iter().any(|start| line.starts_with(start))
        };
        let (mut lines, theirs): (Vec<_>, Vec<_>) = message
            .lines()
            .filter(|line| !is_noise(line))
            .partition(|line| !line.starts_with("remote:"));
        lines.extend(theirs);
        *message =
            lines.iter().flat_map(|line| line.split_whitespace()).collect::<Vec<_>>().join(" ");
        if message.contains("returned error: 30") {
            message
                .insert_str(0, "it redirects, so give its last address, which may end in .git: ");
        }
    }
    blame_input(error, "git could not exchange commits with the repository")
}

impl Repo {
    /// Makes the upstream's default branch ours. Unless `forced`, ours only moves forward. Of
    /// the history that a forced move drops, only `bases` stay in view.
    pub fn follow(&self, upstream: Upstream, forced: bool, bases: &[ObjectId]) -> Result<()> {
        let (_quarantine, fetched) = self.quarantine(upstream)?;
        let name = fetched.default_branch_of(upstream.remote).map_err(unreachable)?;
        let name = name.ok_or_else(|| {
            ForgeError::Refused("the repository has no commit on its default branch".into())
        })?;
        let theirs = upstream.fetch(&fetched, &name)?;
        self.change(|| {
            let git = self.public();
            let ours = self.default_branch()?.map(|branch| branch.commit);
            if let Some(ours) = ours
                && !fetched.descends_from(theirs, ours)?
            {
                if !forced {
                    return Ok(());
                }
                for base in bases {
                    git.call([
                        "update-ref",
                        &format!("refs/hotpod/kept/{base}"),
                        &base.to_string(),
                    ])
                    .run()?;
                }
            }
            let known = ours.map(|ours| format!("^{ours}\n")).unwrap_or_default();
            self.copy_in(&fetched, &format!("{theirs}\n{known}"))?;
            git.call(["update-ref", &name, &theirs.to_string()]).run()?;
            self.set_default_branch(&name)
        })
    }

    /// A repository to fetch into, which sees ours. What a refused fetch brought goes with it.
    fn quarantine(&self, upstream: Upstream) -> Result<(TempDir, Git)> {
        self.sync()?;
        let folder = self.workspace()?;
        let git = Git::init_bare(folder.path())?.with_env("GIT_DIR", ".");
        Ok((folder, upstream.configure(git.borrowing([self.objects()]))))
    }

    /// One of the upstream's refs as a bundle on `base`, to be admitted like any other.
    pub fn fetch_bundle(
        &self,
        upstream: Upstream,
        name: &str,
        base: ObjectId,
        limit_bytes: u64,
    ) -> Result<Vec<u8>> {
        let (_quarantine, git) = self.quarantine(upstream)?;
        git.call(["update-ref", "refs/heads/base", &base.to_string()]).run()?;
        let commit = upstream.fetch(&git, name)?;
        git.bundle(commit, base, limit_bytes)
            .map_err(|error| blame_input(error, "the pull request cannot be taken"))
    }
}
