//! The git folder that a child sees in place of the repository's.

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_git::{Git, Kind};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::{Mount, Scratch, inside};

use super::Worktree;
use crate::Result;

const SETTINGS: &str = "[core]\nrepositoryformatversion = 0\nbare = false\n[gc]\nauto = 0\n\
    [maintenance]\nauto = false\n[user]\nname = Workbench agent\nemail = agent@localhost\n";
pub(crate) const LARGEST_CHECKOUT_BYTES: u64 = 16 << 30;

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
        fill_submodules(&worktree.repository, head, &scratch.path("work"))?;
        let mounts = worktree.make_git_folder(&scratch.path("lent"), head, head, None)?;
        Ok(Self { dir: scratch.path("work"), mounts, _scratch: scratch })
    }

    /// The worktree itself.
    pub fn over(worktree: &Worktree, head: ObjectId) -> Result<Self> {
        let scratch = Scratch::new()?;
        fill_submodules(&worktree.repository, head, &worktree.dir)?;
        let mounts = worktree.make_git_folder(&scratch.path("lent"), head, head, None)?;
        Ok(Self { dir: worktree.dir.clone(), mounts, _scratch: scratch })
    }
}

/// A small, plain file's text. A child wrote the folder, so a name may be a link or a pipe.
fn plain_text(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|found| found.is_file() && found.len() < 1 << 20)?;
    fs::read_to_string(path).ok()
}

/// The commit that a child's `HEAD`, or one of its refs, names.
pub(super) fn named_in(lent: &Path, name: &str) -> Option<ObjectId> {
    let git = lent.join("git");
    let read = |name: &str| {
        plain_text(&git.join(name)).or_else(|| {
            let packed = plain_text(&git.join("packed-refs"))?;
            packed.lines().find_map(|line| Some(line.strip_suffix(name)?.strip_suffix(' ')?.into()))
        })
    };
    let text = read(name)?;
    text.trim().strip_prefix("ref: ").map_or(Some(text.clone()), read)?.trim().parse().ok()
}

/// Writes each submodule's files afresh, from the copy of it in `source`'s checkout. Nothing is
/// fetched, and a folder where somebody has checked the submodule out is left alone.
pub(super) fn fill_submodules(source: &Git, commit: ObjectId, dir: &Path) -> Result<()> {
    if !source.dir().join(".gitmodules").exists() {
        return Ok(());
    }
    let dir = dir.canonicalize()?;
    for module in source.entries(commit, "")?.iter().filter(|entry| entry.kind == Kind::Submodule) {
        let (copy, folder) = (Git::at(source.dir().join(&module.path)), dir.join(&module.path));
        // A child may have put a link in its place.
        let is_inside = folder.is_dir() && folder.canonicalize()? == folder;
        if is_inside && copy.dir().join(".git").exists() && !folder.join(".git").exists() {
            fs::remove_dir_all(&folder)?;
            fs::create_dir(&folder)?;
            if copy.commit(&module.id.to_string())?.is_some() {
                copy.export(module.id, &folder, LARGEST_CHECKOUT_BYTES)?;
                fill_submodules(&copy, module.id, &folder)?;
            }
        }
    }
    Ok(())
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
        git.with_config(&[("core.splitIndex", "false")])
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

    /// Copies in what a child committed up to `head`. Git is never run in the child's folder, whose
    /// settings could name programs.
    pub(super) fn import(&self, lent: &Path, head: ObjectId, start: ObjectId) -> Option<ObjectId> {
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
