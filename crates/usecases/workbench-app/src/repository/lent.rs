//! The git folder that a child sees in place of the repository's, and reading what it left there.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use hotpod_primitives::ObjectId;
use hotpod_sandbox::{Mount, inside};
use walkdir::WalkDir;

use super::{Worktree, crypt, lfs};
use crate::Result;

const SETTINGS: &str = "[core]\nrepositoryformatversion = 0\nbare = false\n[gc]\nauto = 0\n\
    [maintenance]\nauto = false\n[user]\nname = Workbench agent\nemail = agent@localhost\n";

/// A small, plain file's text. A child wrote the folder, so a name may be a link or a pipe.
pub(super) fn plain_text(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|found| found.is_file() && found.len() < 1 << 20)?;
    fs::read_to_string(path).ok()
}

/// What each of a child's packed refs names.
pub(super) fn packed_in(lent: &Path) -> BTreeMap<String, String> {
    let packed = plain_text(&lent.join("git/packed-refs")).unwrap_or_default();
    let refs = packed.lines().filter_map(|line| line.split_once(' '));
    refs.map(|(commit, name)| (name.into(), commit.into())).collect()
}

/// The commit that a child's `HEAD`, or one of its refs, names.
pub(super) fn named_in(lent: &Path, name: &str) -> Option<ObjectId> {
    let read = |name: &str| {
        plain_text(&lent.join("git").join(name)).or_else(|| packed_in(lent).remove(name))
    };
    let text = read(name)?;
    text.trim().strip_prefix("ref: ").map_or(Some(text.clone()), read)?.trim().parse().ok()
}

/// The plain files under one name in a child's git folder, by their paths in it. No link is followed.
pub(super) fn files_in(lent: &Path, name: &str) -> impl Iterator<Item = PathBuf> {
    let git = lent.join("git");
    let found = WalkDir::new(git.join(name)).follow_root_links(false).into_iter().flatten();
    let files = found.filter(|entry| entry.file_type().is_file());
    files.filter_map(move |file| Some(file.path().strip_prefix(&git).ok()?.into()))
}

impl Worktree {
    /// On the branch at `head`, with `staged` in its index. It also knows main, and `stash`.
    pub(super) fn make_git_folder(
        &self,
        lent: &Path,
        head: ObjectId,
        staged: ObjectId,
        merging: Option<ObjectId>,
        stash: &[(ObjectId, String)],
    ) -> Result<Vec<Mount>> {
        let objects = self.repository.own_path("objects")?;
        let main = self.main()?;
        let tips: Vec<_> = stash.iter().map(|(commit, _)| *commit).chain([head, main]).collect();
        let borrowed = self.objects_for(&tips, &lent.join("objects"))?.unwrap_or(objects.clone());
        let (lfs_settings, lfs_mounts) = lfs::for_child(&borrowed).unzip();
        fs::create_dir_all(lent.join("git"))?;
        let index = self.repository.clone().with_env("GIT_INDEX_FILE", lent.join("git/index"));
        let index = index.with_config(&[("core.splitIndex", "false")]);
        index.call(["read-tree", &staged.to_string()]).run()?;
        let settings =
            [SETTINGS, &lfs_settings.unwrap_or_default(), &crypt::guard(&index)?].concat();
        let mut files = vec![
            ("pointer".into(), "gitdir: /git\n".into()),
            ("info/alternates".into(), "/git-objects\n".into()),
            ("git/config".into(), settings),
            ("git/HEAD".into(), format!("ref: refs/heads/{}\n", self.branch)),
            (format!("git/refs/heads/{}", self.branch), format!("{head}\n")),
            (format!("git/{}", self.own_main_ref()), format!("{main}\n")),
        ];
        files.extend(merging.map(|main| ("git/MERGE_HEAD".into(), format!("{main}\n"))));
        if let Some((newest, _)) = stash.last() {
            let log = stash.iter().map(|(_, line)| line.as_str()).collect();
            files.push(("git/refs/stash".into(), format!("{newest}\n")));
            files.push(("git/logs/refs/stash".into(), log));
        }
        if let Ok(shallow) = fs::read_to_string(objects.with_file_name("shallow")) {
            files.push(("git/shallow".into(), shallow));
        }
        // The child has none of the person's settings, and its `git add` must ignore what theirs does.
        let mut ignored = self.repository.global_ignores()?;
        ignored.extend(fs::read(objects.with_file_name("info/exclude")).unwrap_or_default());
        ignored.extend(self.setup_patterns()?.into_bytes());
        files.push(("git/info/exclude".into(), String::from_utf8_lossy(&ignored).into_owned()));
        for (name, text) in files {
            let path = lent.join(name);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, text)?;
        }
        fs::create_dir_all(lent.join("objects"))?;
        // What the loop reads afterwards is a mount of its own, which a child cannot swap for a link.
        let mounts = [
            Mount::writable(lent.join("git"), "/git"),
            Mount::writable(lent.join("objects"), "/git/objects"),
            Mount::read_only(lent.join("info"), "/git/objects/info"),
            Mount::read_only(borrowed, "/git-objects"),
            Mount::read_only(lent.join("pointer"), Path::new(inside::WORK).join(".git")),
        ];
        Ok(mounts.into_iter().chain(lfs_mounts.into_iter().flatten()).collect())
    }

    /// Copies in what a child committed up to `head`. Git is never run in the child's folder, whose
    /// settings could name programs.
    pub(super) fn import(&self, lent: &Path, head: ObjectId, start: ObjectId) -> Option<ObjectId> {
        if head == start {
            return Some(head);
        }
        let wanted = format!("{head}\n^{start}\n^{}\n", self.main_ref());
        let lending = self.repository.clone().borrowing([lent.join("objects")]);
        let pack = lending
            .call(["pack-objects", "--quiet", "--revs", "--stdout"])
            .stdin(wanted.as_bytes())
            .limit(1 << 30)
            .output()
            .ok()?;
        self.repository
            .call(["unpack-objects", "-q", "--strict"])
            .stdin(pack.as_slice())
            .run()
            .ok()?;
        // It must be a commit, with a history in common.
        self.repository.call(["merge-base", &head.to_string(), &start.to_string()]).run().ok()?;
        self.repository.commit(&head.to_string()).ok()?
    }
}
