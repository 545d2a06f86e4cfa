//! One path of a commit at a time, for a person who reads a pod.

use std::slice;

use hotpod_git::{Kind, TreeEntry};
use hotpod_primitives::ObjectId;

use crate::{Repo, Result};

/// What a commit holds at a path.
pub enum Found {
    /// What is directly in a folder, each by its own name, and the text of its README.
    Folder { children: Vec<TreeEntry>, readme: Option<(String, Vec<u8>)> },
    /// Anything else, with its content unless it has none or is too large.
    File { entry: TreeEntry, content: Option<Vec<u8>> },
}

fn is_readme(entry: &TreeEntry) -> bool {
    let names = ["readme.md", "readme", "readme.txt", "readme.rst"];
    matches!(entry.kind, Kind::File | Kind::Executable)
        && names.iter().any(|name| entry.path.as_os_str().eq_ignore_ascii_case(name))
}

impl Repo {
    /// What a public commit holds at `path`. The empty path is its top folder.
    pub fn find(&self, commit: ObjectId, path: &str, limit_bytes: u64) -> Result<Option<Found>> {
        self.sync()?;
        let git = self.public();
        let read = |entry: &TreeEntry| -> Result<_> {
            if entry.size > limit_bytes {
                return Ok(None);
            }
            Ok(git.contents(slice::from_ref(entry), limit_bytes)?.pop())
        };
        let folder = if path.is_empty() {
            commit
        } else {
            let Some(entry) = git.entry_at(commit, path)? else { return Ok(None) };
            if entry.kind != Kind::Folder {
                let content = read(&entry)?.map(|(_, content)| content);
                return Ok(Some(Found::File { entry, content }));
            }
            entry.id
        };
        let children = git.children(folder)?;
        let readme = children.iter().find(|child| is_readme(child)).map(read).transpose()?;
        Ok(Some(Found::Folder { children, readme: readme.flatten() }))
    }
}
