//! The git folder that a child sees in place of the repository's.

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_primitives::ObjectId;
use hotpod_sandbox::{Mount, Scratch, inside};

use super::Worktree;
use crate::Result;

const SETTINGS: &str = "[core]\nrepositoryformatversion = 0\nbare = false\n[gc]\nauto = 0\n\
    [maintenance]\nauto = false\n[user]\nname = Workbench agent\nemail = agent@localhost\n";
const LARGEST_CHECKOUT_BYTES: u64 = 16 << 30;

/// Files for a child whose commits nobody wants.
pub struct Checkout {
    pub dir: PathBuf,
    pub mounts: Vec<Mount>,
    _scratch: Scratch,
}

impl Checkout {
    /// A copy of `head`, which goes when this is dropped.
    pub fn throwaway(worktree: &Worktree, head: ObjectId) -> Result<Self> {
        let scratch = Scratch::new()?;
        worktree.repository.export(head, &scratch.path("work"), LARGEST_CHECKOUT_BYTES)?;
        let mounts = worktree.make_git_folder(&scratch.path("lent"), head, head, None)?;
        Ok(Self { dir: scratch.path("work"), mounts, _scratch: scratch })
    }

    /// The worktree itself.
    pub fn over(worktree: &Worktree, head: ObjectId) -> Result<Self> {
        let scratch = Scratch::new()?;
        let mounts = worktree.make_git_folder(&scratch.path("lent"), head, head, None)?;
        Ok(Self { dir: worktree.dir.clone(), mounts, _scratch: scratch })
    }
}

/// A small, plain file's text. A child wrote the folder, so a name may be a link or a pipe.
fn plain_text(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|found| found.is_file() && found.len() < 1 << 20)?;
    fs::read_to_string(path).ok()
}

impl Worktree {
    /// On the branch at `head`, with `staged` in its index. It also knows main.
    pub(super) fn make_git_folder(
        &self,
        lent: &Path,
        head: ObjectId,
        staged: ObjectId,
        merging: Option<ObjectId>,
    ) -> Result<Vec<Mount>> {
        let objects = self.repository.own_path("objects")?;
        let mut files = vec![
            ("pointer".into(), "gitdir: /git\n".into()),
            ("info/alternates".into(), "/git-objects\n".into()),
            ("git/config".into(), SETTINGS.to_owned()),
            ("git/HEAD".into(), format!("ref: refs/heads/{}\n", self.branch)),
            (format!("git/refs/heads/{}", self.branch), format!("{head}\n")),
            (format!("git/{}", self.main_ref()), format!("{}\n", self.main()?)),
        ];
        files.extend(merging.map(|main| ("git/MERGE_HEAD".into(), format!("{main}\n"))));
        for name in ["shallow", "info/exclude"] {
            files.extend(
                fs::read_to_string(objects.with_file_name(name))
                    .ok()
                    .map(|text| (format!("git/{name}"), text)),
            );
        }
        for (name, text) in files {
            let path = lent.join(name);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, text)?;
        }
        fs::create_dir_all(lent.join("objects"))?;
        let git = self.repository.clone().with_env("GIT_INDEX_FILE", lent.join("git/index"));
        git.with_config(&[("core.splitIndex", "false"), ("core.sparseCheckout", "false")])
            .call(["read-tree", &staged.to_string()])
            .run()?;
        // What the loop reads afterwards is a mount of its own, which a child cannot swap for a link.
        Ok(vec![
            Mount::writable(lent.join("git"), "/git"),
            Mount::writable(lent.join("objects"), "/git/objects"),
            Mount::read_only(lent.join("info"), "/git/objects/info"),
            Mount::read_only(objects, "/git-objects"),
            Mount::read_only(lent.join("pointer"), Path::new(inside::WORK).join(".git")),
        ])
    }

    /// Copies in what a child committed, and gives its last commit. Git is never run in the child's
    /// folder, whose settings could name programs.
    pub(super) fn import(&self, lent: &Path, start: ObjectId) -> Option<ObjectId> {
        let (git, pointed) = (lent.join("git"), plain_text(&lent.join("git/HEAD"))?);
        let head: ObjectId = match pointed.trim().strip_prefix("ref: ") {
            None => pointed.trim().parse().ok()?,
            Some(name) => {
                let packed = || {
                    plain_text(&git.join("packed-refs"))?.lines().find_map(|line| {
                        line.strip_suffix(name)?.strip_suffix(' ').map(String::from)
                    })
                };
                plain_text(&git.join(name)).or_else(packed)?.trim().parse().ok()?
            }
        };
        if head == start {
            return Some(head);
        }
        let (wanted, lending) = (
            format!("{head}\n^{start}\n^{}\n", self.main_ref()),
            self.repository.clone().borrowing([lent.join("objects")]),
        );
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
