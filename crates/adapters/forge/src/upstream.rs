//! Exchanging commits with the repository that a pod came from.

use std::net::SocketAddr;

use hotpod_git::{Git, GitError, OLD_SLIPS, Remote};
use hotpod_primitives::ObjectId;

use crate::{ForgeError, Repo, Result, blame_input};

/// Another repository. A stranger's address comes with the host and addresses that were checked
/// for it, and git then connects to those alone, with no proxy and no redirect.
#[derive(Clone, Copy)]
pub struct Upstream<'a> {
    pub remote: Remote<'a>,
    pub pinned: Option<(&'a str, &'a [SocketAddr])>,
}

/// Where a fetch lands. It is no part of the record.
pub(crate) const INCOMING: &str = "refs/hotpod/incoming";

impl Upstream<'_> {
    fn configure(&self, git: Git) -> Git {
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
fn unreachable(mut error: GitError) -> ForgeError {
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
        self.sync()?;
        let git = upstream.configure(self.public());
        let name = git.default_branch_of(upstream.remote).map_err(unreachable)?;
        let name = name.ok_or_else(|| {
            ForgeError::Refused("the repository has no commit on its default branch".into())
        })?;
        git.fetch(upstream.remote, &format!("+{name}:{INCOMING}")).map_err(unreachable)?;
        let theirs = git.call(["rev-parse", "--verify", INCOMING]).id()?;
        self.change(|| {
            match self.default_branch()? {
                Some(ours) if !git.descends_from(theirs, ours.commit)? => {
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
                _ => {}
            }
            git.call(["update-ref", &name, &theirs.to_string()]).run()?;
            self.set_default_branch(&name)
        })
    }

    /// Pushes an admitted commit to a branch of the upstream.
    pub fn propose(&self, upstream: Upstream, commit: ObjectId, branch: &str) -> Result<()> {
        self.sync_entries(&[commit])?;
        upstream
            .configure(self.seeing([commit]))
            .push(upstream.remote, commit, branch)
            .map_err(unreachable)
    }

    /// One of the upstream's refs as a bundle on `base`, to be admitted like any other.
    pub fn fetch_bundle(
        &self,
        upstream: Upstream,
        name: &str,
        base: ObjectId,
        limit_bytes: u64,
    ) -> Result<Vec<u8>> {
        self.sync()?;
        let scratch = self.workspace()?;
        let git = upstream.configure(
            Git::init_bare(scratch.path())?.with_env("GIT_DIR", ".").borrowing([self.objects()]),
        );
        git.call(["update-ref", "refs/heads/base", &base.to_string()]).run()?;
        git.fetch(upstream.remote, &format!("+{name}:{INCOMING}")).map_err(unreachable)?;
        let commit = git.call(["rev-parse", "--verify", INCOMING]).id()?;
        git.bundle(commit, base, limit_bytes)
            .map_err(|error| blame_input(error, "the pull request cannot be taken"))
    }
}
