//! Moves commits between repositories: by bundle, and over HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hotpod_primitives::ObjectId;

use crate::{Call, Git, Result, id_lines};

/// The one ref in every bundle made here.
pub const ENTRY_REF: &str = "refs/heads/entry";

/// Harmless faults of old tools, by their `git fsck` names. Many long histories hold them for good.
pub const OLD_SLIPS: [&str; 7] = [
    "zeroPaddedFilemode",
    "badTimezone",
    "badEmail",
    "missingEmail",
    "missingNameBeforeEmail",
    "missingSpaceBeforeEmail",
    "missingSpaceBeforeDate",
];

/// Another repository. Its key never reaches a command line or a file.
#[derive(Clone, Copy)]
pub struct Remote<'a> {
    pub url: &'a str,
    pub key: Option<&'a str>,
}

impl Remote<'_> {
    fn reach<'a>(&self, call: Call<'a>) -> Call<'a> {
        let mut call = call.transfer().interruptible().env("GIT_ALLOW_PROTOCOL", "http:https:file");
        // A proxy cannot reach a site on this machine.
        let listed =
            std::env::var("no_proxy").or_else(|_| std::env::var("NO_PROXY")).unwrap_or_default();
        if listed != "*" {
            call = call.env("no_proxy", format!("localhost,127.0.0.1,::1,{listed}"));
        }
        call = call.config("http.lowSpeedLimit", "1").config("http.lowSpeedTime", "120");
        if let Some(key) = self.key {
            // The name is the one that GitHub asks for; a Hotpod site takes any.
            let header = format!(
                "Authorization: Basic {}",
                STANDARD.encode(format!("x-access-token:{key}"))
            );
            call = call.config(format!("http.{}.extraHeader", self.url), header);
            call = call.config("http.followRedirects", "false");
        }
        call.arg("--").arg(self.url)
    }
}

impl Git {
    /// Clones into `dir`, checking nothing out.
    pub fn clone_from(remote: Remote, dir: &Path) -> Result<Self> {
        let call = Self::at(".").call(["clone", "--quiet", "--no-checkout", "--template="]);
        remote.reach(call).arg(dir).run()?;
        Ok(Self::at(dir))
    }

    /// The remote's default branch, as `refs/heads/<name>`, unless it has no commit.
    pub fn default_branch_of(&self, remote: Remote) -> Result<Option<String>> {
        let listed = remote.reach(self.call(["ls-remote", "--symref"])).arg("HEAD").line()?;
        let name =
            listed.lines().find_map(|line| line.strip_prefix("ref: ")?.strip_suffix("\tHEAD"));
        let Some(name) = name.filter(|name| name.starts_with("refs/heads/")) else {
            return Ok(None);
        };
        Ok(self.call(["check-ref-format", name]).answer()?.map(|_| name.to_owned()))
    }

    /// Fetches a refspec, or a commit by its id.
    pub fn fetch(&self, remote: Remote, refspec: &str) -> Result<()> {
        self.fetching(remote, refspec).run()
    }

    /// Fetches from a stranger, and stops once this repository's folder holds over `bytes`.
    pub fn fetch_within(&self, remote: Remote, refspec: &str, bytes: u64) -> Result<()> {
        self.fetching(remote, refspec).room(bytes).run()
    }

    fn fetching<'a>(&self, remote: Remote, refspec: &str) -> Call<'a> {
        let call = self.call(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"]);
        remote.reach(call).arg(refspec)
    }

    /// Fetches commits by id, with their history. It writes no ref.
    pub fn fetch_commits(&self, remote: Remote, commits: &[ObjectId]) -> Result<()> {
        let ids = id_lines(commits);
        let call = self.call(["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--stdin"]);
        remote.reach(call.config("fetch.unpackLimit", "1")).stdin(ids.as_bytes()).run()
    }

    /// Writes a pack of these commits' whole history. One version of git always gives the same bytes.
    pub fn write_pack(&self, commits: &[ObjectId], sink: &mut dyn Write) -> Result<()> {
        let ids = id_lines(commits);
        let call =
            self.call(["pack-objects", "--quiet", "--stdout", "--revs", "--delta-base-offset"]);
        let call = call.arg("--threads=1").arg("--no-reuse-object").transfer().interruptible();
        call.stdin(ids.as_bytes()).stream(sink)
    }

    /// Takes a stranger's pack into a bare repository, if every object is sound and none is missing.
    pub fn take_pack(&self, mut pack: impl Read, timeout: Duration) -> Result<()> {
        // From a file, unlike from a pipe, git also refuses bytes after the pack's end.
        let file = std::path::absolute(self.dir().join("objects/pack/taken.pack"))?;
        std::io::copy(&mut pack, &mut std::fs::File::create_new(&file)?)?;
        let strict =
            format!("--strict={}", OLD_SLIPS.map(|slip| format!("{slip}=ignore")).join(","));
        let call = self
            .call(["index-pack", "--no-rev-index", &strict])
            .arg(file)
            .transfer()
            .timeout(timeout)
            .interruptible();
        call.config("core.bigFileThreshold", "64m").env("GIT_ALLOC_LIMIT", "1g").run()
    }

    /// Moves the remote's `branch` forward to `commit`.
    pub fn push(&self, remote: Remote, commit: ObjectId, branch: &str) -> Result<()> {
        let call = self.call(["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules"]);
        remote.reach(call).arg(format!("{commit}:refs/heads/{branch}")).run()
    }

    /// Starts a branch at `commit` and checks it out.
    pub fn start_branch(&self, name: &str, commit: ObjectId) -> Result<()> {
        self.call(["checkout", "--quiet", "-B", name, &commit.to_string(), "--"]).run()
    }

    /// A bundle of what `commit` adds to `base`, with the one ref [`ENTRY_REF`]. It writes no ref here.
    pub fn bundle(&self, commit: ObjectId, base: ObjectId, limit_bytes: u64) -> Result<Vec<u8>> {
        let mut bundle = format!("# v2 git bundle\n-{base}\n{commit} {ENTRY_REF}\n\n").into_bytes();
        let revisions = format!("{commit}\n^{base}\n");
        let pack =
            ["pack-objects", "--quiet", "--stdout", "--revs", "--thin", "--delta-base-offset"];
        let room = limit_bytes.saturating_sub(bundle.len().try_into().unwrap_or(u64::MAX));
        self.call(pack).stdin(revisions.as_bytes()).limit(room).stream(&mut bundle)?;
        Ok(bundle)
    }

    /// Checks a bundle file's objects, takes them in, and points `to_ref` at its [`ENTRY_REF`].
    pub fn unbundle(&self, file: &Path, to_ref: &str) -> Result<ObjectId> {
        // Before 2.46, a fetch checks no object of a bundle, whatever its settings say.
        let mut pack = BufReader::new(std::fs::File::open(file)?);
        while pack.skip_until(b'\n')? > 1 {}
        self.call(["index-pack", "--stdin", "--fix-thin", "--strict"]).stdin(pack).run()?;
        let call = self.call(["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--"]);
        let call = call.arg(std::path::absolute(file)?).arg(format!("+{ENTRY_REF}:{to_ref}"));
        call.run()?;
        self.call(["rev-parse", "--verify", to_ref]).id()
    }
}
