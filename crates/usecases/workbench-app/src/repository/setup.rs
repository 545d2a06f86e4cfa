//! What the project's `setup` writes in a worktree. It is there to be used, and is no part of a change.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use hotpod_durable::if_present;
use hotpod_git::Git;
use hotpod_primitives::ObjectId;

use super::Worktree;
use crate::Result;

/// A new folder with more files than this holds installed packages, and is left out whole.
const MOST_LISTED_IN_A_FOLDER: usize = 100;

impl Worktree {
    /// After `setup`: puts back the tracked files that it edited, and lists those that it made.
    pub fn end_setup(&self) -> Result<()> {
        self.reset(self.head()?)?;
        let untracked = |options: &[&str]| -> Result<String> {
            let list = self.git().call(["ls-files", "-z", "--others", "--exclude-standard"]);
            let list = options.iter().fold(list, |list, option| list.arg(option));
            Ok(String::from_utf8_lossy(&list.output()?).into_owned())
        };
        let files = untracked(&[])?;
        let files = BTreeSet::from_iter(files.split_terminator('\0'));
        let mut made = String::new();
        for path in untracked(&["--directory", "--no-empty-directory"])?.split_terminator('\0') {
            let within = files.range(path..).take_while(|file| file.starts_with(path));
            let within = Vec::from_iter(within.copied().take(MOST_LISTED_IN_A_FOLDER + 1));
            // An agent may add files of its own to a small folder, and those belong to its change.
            let is_listed = path.ends_with('/') && within.len() <= MOST_LISTED_IN_A_FOLDER;
            for one in if is_listed { within } else { vec![path] } {
                made.extend([one, "\0"]);
            }
        }
        hotpod_durable::write(&self.beside("setup"), made.as_bytes())?;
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
