//! Files that git-crypt encrypts. Children read and edit them as text, and no commit holds that text.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use hotpod_git::Git;
use hotpod_primitives::ObjectId;

use super::Worktree;
use super::checkout::{filtered_paths, write_through_filter};
use crate::Result;

/// Each key has a filter whose name starts so, and git's folder has one of this name for the keys.
const NAME: &str = "git-crypt";
const ENCRYPTED_START: &[u8] = b"\0GITCRYPT\0";

/// The filters for the keys that the person has unlocked.
fn filters(git: &Git) -> Result<Vec<String>> {
    let ask = ["config", "--name-only", "--get-regexp", r"^filter\.git-crypt.*\.clean$"];
    let listed = git.call(ask).answer()?.unwrap_or_default();
    let name = |key: &str| Some(key.strip_prefix("filter.")?.strip_suffix(".clean")?.to_owned());
    Ok(String::from_utf8_lossy(&listed).lines().filter_map(name).collect())
}

/// Decrypts the files in `dir`, a fresh export of `commit`.
pub(super) fn fill(source: &Git, commit: ObjectId, dir: &Path) -> Result<()> {
    for filter in filters(source)? {
        write_through_filter(source, Git::at(dir), commit, &filter)?;
    }
    Ok(())
}

/// Keeps a child's git, which has no key, from adding such a file. `index` reads that git's index.
/// Gives the lines for its settings.
pub(super) fn guard(index: &Git) -> Result<String> {
    let mut settings = String::new();
    for filter in filters(index)? {
        let skip = index.call(["update-index", "--skip-worktree", "-z", "--stdin"]);
        skip.stdin(filtered_paths(index, &filter)?.as_slice()).run()?;
        settings += &format!(
            "[filter \"{filter}\"]\nrequired = true\nsmudge = cat\n\
             clean = echo Leave %f uncommitted: it is encrypted and committed for you. >&2 && false\n"
        );
    }
    Ok(settings)
}

impl Worktree {
    /// Git-crypt looks for its keys in each worktree's own git folder.
    pub(super) fn share_keys(&self) -> Result<()> {
        let keys = self.repository.own_path(NAME)?;
        if keys.is_dir() {
            let link = self.git().own_path(NAME)?;
            if fs::symlink_metadata(&link).is_err() {
                symlink(keys, link)?;
            }
        }
        Ok(())
    }

    /// A path that the person's attributes would encrypt, and that one of the branch's commits holds as text.
    pub fn unencrypted(&self, head: ObjectId) -> Result<Option<String>> {
        let git = &self.repository;
        let new = git.call(["rev-list", "--objects", "--filter=object:type=blob"]);
        let listed = new.arg(format!("{}..{head}", self.main_ref())).line()?;
        let blobs: Vec<_> = listed.lines().filter_map(|line| line.split_once(' ')).collect();
        let paths: String = blobs.iter().map(|(_, path)| format!("{path}\0")).collect();
        let ask = git.call(["check-attr", "-z", "--stdin", "filter"]);
        let answers = ask.stdin(paths.as_bytes()).line()?;
        // Each answer is the path, the attribute's name and its value.
        for ((blob, path), filter) in blobs.iter().zip(answers.split('\0').skip(2).step_by(3)) {
            if filter.starts_with(NAME) {
                let content = git.call(["cat-file", "blob", blob]).limit(1 << 30).output()?;
                if !content.is_empty() && !content.starts_with(ENCRYPTED_START) {
                    return Ok(Some((*path).into()));
                }
            }
        }
        Ok(None)
    }
}
