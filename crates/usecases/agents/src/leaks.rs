//! The one search for secrets in an agent's work.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hotpod_git::{Git, GitError};

use crate::Secrets;

const LOG: [&str; 10] = [
    "log",
    "--patch",
    "--cc",
    "--text",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-show-signature",
    "--unified=0",
    "--format=medium",
];

impl Secrets {
    /// The name of a secret that any commit after `base`, up to `head`, adds in a file of any kind, a
    /// path or its message. One that `base` already holds is no secret.
    pub fn leaked_by(&self, git: &Git, base: &str, head: &str) -> Result<Option<String>, GitError> {
        self.leaked_by_or_behind(git, base, head, |_, _| Ok(None))
    }

    /// Like [`Self::leaked_by`], but `behind` also searches what an added line stands for, such as
    /// the file behind an LFS pointer.
    pub fn leaked_by_or_behind<E: From<GitError>>(
        &self,
        git: &Git,
        base: &str,
        head: &str,
        behind: impl Fn(&str, &Self) -> Result<Option<String>, E>,
    ) -> Result<Option<String>, E> {
        if self.values().next().is_none() {
            return Ok(None);
        }
        let log = git.call(LOG).arg(format!("{base}..{head}")).limit(1 << 30).output()?;
        let log = String::from_utf8_lossy(&log);
        let mut secrets = self.clone();
        if secrets.found_in(&log).is_some() {
            secrets.forget_those_in(git, base)?;
        }
        for line in log.lines().filter(|line| !line.starts_with('-')) {
            if let Some(name) = secrets.found_in(line) {
                return Ok(Some(name.into()));
            }
            if let Some(name) = behind(line, &secrets)? {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// The name of a secret in files of `folder` that are not stored yet, or in their paths. A
    /// filter such as git-crypt or LFS would hide their contents from [`Self::leaked_by`].
    pub fn leaked_in_files(
        &self,
        git: &Git,
        base: &str,
        folder: &Path,
        paths: &[PathBuf],
    ) -> Result<Option<String>, GitError> {
        let mut secrets = self.clone();
        secrets.forget_those_in(git, base)?;
        if secrets.values().next().is_none() {
            return Ok(None);
        }
        for path in paths {
            let whole = folder.join(path);
            let target = whole.read_link().unwrap_or_default();
            let names = format!("{}\n{}", path.display(), target.display());
            let mut found = secrets.found_in(&names).map(String::from);
            if found.is_none() && whole.symlink_metadata().is_ok_and(|found| found.is_file()) {
                found = secrets.found_in_file(File::open(whole)?)?;
            }
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// The name of a secret that a file of any size holds.
    pub fn found_in_file(&self, mut file: File) -> io::Result<Option<String>> {
        let overlap = self.values().map(str::len).max().unwrap_or(0);
        let mut piece = Vec::new();
        while file.by_ref().take(1 << 20).read_to_end(&mut piece)? > 0 {
            if let Some(name) = self.found_in(&String::from_utf8_lossy(&piece)) {
                return Ok(Some(name.into()));
            }
            piece.drain(..piece.len().saturating_sub(overlap));
        }
        Ok(None)
    }

    /// Drops the values that a commit's files hold, since those are no secrets.
    pub fn forget_those_in(&mut self, git: &Git, commit: &str) -> Result<(), GitError> {
        let values: String = self.values().map(|value| format!("{value}\n")).collect();
        if !values.is_empty() {
            let search = git.call(["grep", "-ahoF", "-f", "-", commit]);
            let public = search.stdin(values.as_bytes()).answer()?.unwrap_or_default();
            self.forget(&String::from_utf8_lossy(&public));
        }
        Ok(())
    }
}
