//! What the project's `setup` writes in a worktree. It is there to be used, and is no part of a change.

use std::fs;
use std::path::PathBuf;

use hotpod_durable::if_present;
use hotpod_git::Git;
use hotpod_primitives::ObjectId;

use super::Worktree;
use crate::Result;

impl Worktree {
    /// After `setup`: puts back the tracked files that it edited, and lists those that it made.
    pub fn end_setup(&self) -> Result<()> {
        self.reset(self.head()?)?;
        let list = [
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--directory",
            "--no-empty-directory",
        ];
        hotpod_durable::write(&self.beside("setup"), &self.git().call(list).output()?)?;
        self.forget()
    }

    /// The files and folders that `setup` made, and that git does not ignore.
    fn setup_paths(&self) -> Result<Vec<String>> {
        let listed = if_present(fs::read(self.beside("setup")))?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&listed).split_terminator('\0').map(String::from).collect())
    }

    /// The same, as lines of an ignore file.
    pub(super) fn setup_patterns(&self) -> Result<String> {
        let mut patterns = String::from("\n");
        for path in self.setup_paths()?.iter().filter(|path| !path.contains('\n')) {
            patterns.push('/');
            for letter in path.chars() {
                if r"\*?[ ".contains(letter) {
                    patterns.push('\\');
                }
                patterns.push(letter);
            }
            patterns.push('\n');
        }
        Ok(patterns)
    }

    /// The tree of the worktree's files, which started as `start`. What `setup` made is left out,
    /// unless `start` has it: an agent then chose to commit it.
    pub(super) fn tree_now(&self, git: &Git, start: ObjectId) -> Result<ObjectId> {
        let mut left_out = Vec::new();
        for path in self.setup_paths()? {
            let name = format!("{start}:{}", path.trim_end_matches('/'));
            if git.call(["rev-parse", "--quiet", "--verify", &name]).answer()?.is_none() {
                left_out.push(PathBuf::from(path));
            }
        }
        Ok(git.tree_in(&self.dir, start, &left_out)?)
    }
}
