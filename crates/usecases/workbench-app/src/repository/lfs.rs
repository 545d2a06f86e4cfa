//! Git LFS files, through the person's own `git-lfs` and the objects that they have. Nothing is fetched.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use hotpod_agents::Secrets;
use hotpod_durable::if_present;
use hotpod_git::Git;
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Mount;

use super::Worktree;
use super::checkout::{filtered_paths, write_through_filter};
use super::lent::{files_in, plain_text};
use crate::Result;

static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| which::which("git-lfs").ok());

/// These outrank a `.lfsconfig`, in which a child could name a server.
const SETTINGS: [(&str, &str); 7] = [
    ("filter.lfs.process", "git-lfs filter-process"),
    ("filter.lfs.required", "true"),
    ("lfs.url", "file:///dev/null"),
    ("lfs.skipDownloadErrors", "true"),
    ("lfs.fetchInclude", ""),
    ("lfs.fetchExclude", ""),
    // Otherwise it installs hooks.
    ("core.hooksPath", "/dev/null"),
];
const POINTER_START: &str = "version https://git-lfs.github.com/spec/";

/// The same repository, turning pointers into files and back.
pub(super) fn filtering(git: Git) -> Git {
    // With a `.lfsconfig` that it cannot parse, git-lfs heeds only variables.
    git.with_config(&SETTINGS).with_env("GIT_LFS_SKIP_DOWNLOAD_ERRORS", "1")
}

/// Where git-lfs keeps the contents that go with a folder of git's objects.
fn store_beside(objects: &Path) -> PathBuf {
    objects.with_file_name("lfs/objects")
}

/// The place in that store of the contents whose hash `text` starts with.
fn place(text: &str) -> Option<String> {
    let hash = text.get(..64).filter(|hash| hash.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
    Some(format!("{}/{}/{hash}", hash.get(..2)?, hash.get(2..4)?))
}

/// Whatever its attributes say, a repository in which git-lfs never ran keeps its files whole.
pub(super) fn is_used_with(objects: &Path) -> bool {
    PROGRAM.is_some() && store_beside(objects).is_dir()
}

/// Replaces the pointers in `dir`, a fresh export of `commit`.
pub(super) fn fill(source: &Git, commit: ObjectId, dir: &Path) -> Result<()> {
    if !is_used_with(&source.own_path("objects")?) {
        return Ok(());
    }
    write_through_filter(source, filtering(Git::at(dir)), commit, "lfs")
}

/// Puts the contents of `commit`'s files where a borrower of `objects` finds them.
pub(super) fn copy_objects(source: &Git, commit: ObjectId, objects: &Path) -> Result<()> {
    let own = source.own_path("objects")?;
    if !is_used_with(&own) {
        return Ok(());
    }
    let from = store_beside(&own);
    let to = store_beside(objects);
    let listed = source.call(["lfs", "ls-files", "--long", &commit.to_string()]).line()?;
    for name in listed.lines().filter_map(place) {
        let from = from.join(&name);
        let to = to.join(&name);
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        if from.is_file() && !to.exists() {
            fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop))?;
        }
    }
    Ok(())
}

/// The settings and mounts with which a child that borrows `objects` does the same.
pub(super) fn for_child(objects: &Path) -> Option<(String, [Mount; 2])> {
    let store = store_beside(objects);
    let program = PROGRAM.as_ref().filter(|_| store.is_dir())?;
    let all = SETTINGS.into_iter().chain([("filter.lfs.process", "/git-lfs filter-process")]);
    let lines = all.filter_map(|(key, value)| {
        key.rsplit_once('.').map(|(section, name)| format!("[{section}]\n{name} = {value}\n"))
    });
    let mounts = [Mount::read_only(program, "/git-lfs"), Mount::read_only(store, "/lfs/objects")];
    Some((lines.collect(), mounts))
}

impl Worktree {
    /// Copies in the contents that a child's commits point at. Git-lfs names each by its own hash.
    pub(super) fn import_lfs(&self, lent: &Path) -> Result<()> {
        if !self.uses_lfs {
            return Ok(());
        }
        let objects = self.repository.own_path("objects")?;
        for name in files_in(lent, "lfs").filter(|name| name.starts_with("lfs/objects")) {
            if !objects.with_file_name(&name).exists() {
                let content = File::open(lent.join("git").join(name))?;
                self.repository.call(["lfs", "clean"]).stdin(content).run()?;
            }
        }
        Ok(())
    }

    /// The name of a credential in the contents that a pointer's `line` stands for.
    pub(super) fn leak_behind(&self, line: &str, credentials: &Secrets) -> Result<Option<String>> {
        let named = line.split_once("oid sha256:").and_then(|(_, hash)| place(hash));
        let Some(name) = named.filter(|_| self.uses_lfs) else { return Ok(None) };
        let path = store_beside(&self.repository.own_path("objects")?).join(name);
        let Some(file) = if_present(File::open(path))? else { return Ok(None) };
        Ok(credentials.found_in_file(file)?)
    }

    /// What to tell the person, if any file in the worktree is still only a pointer.
    pub fn missing_lfs_files(&self) -> Result<Option<String>> {
        let listed = filtered_paths(&self.git(), "lfs")?;
        let listed = String::from_utf8_lossy(&listed);
        let mut pointers = listed.split_terminator('\0').filter(|path| {
            plain_text(&self.dir.join(path)).is_some_and(|text| text.starts_with(POINTER_START))
        });
        let Some(first) = pointers.next() else { return Ok(None) };
        let fix = match *PROGRAM {
            Some(_) => "run `git lfs fetch` in the repository",
            None => "put git-lfs on the workbench's PATH, and restart it",
        };
        Ok(Some(format!(
            "Agents and checks see only pointers for {} of the Git LFS files, such as {first}. For later tickets, {fix}.",
            pointers.count() + 1
        )))
    }
}
