//! Turns a folder's files into a tree, and two trees into a patch, with no checkout.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hotpod_primitives::ObjectId;

use crate::history::records;
use crate::{Call, Git, Kind, Result};

/// Ignore patterns for what tools leave behind. They apply even where no `.gitignore` names them.
const LITTER: &str = "node_modules/\n__pycache__/\n.pytest_cache/\n.venv/\n/target/\n";
const EMPTY_FILE: &[u8] = b"100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391\t";

impl Git {
    /// Where the repository keeps `name`, as an absolute path.
    pub fn own_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.call(["rev-parse", "--path-format=absolute", "--git-path", name]).line()?.into())
    }

    /// The patterns that the person's git ignores in every repository.
    pub fn global_ignores(&self) -> Result<Vec<u8>> {
        let ask = ["config", "--path", "--default", "", "--get", "core.excludesFile"];
        let named = self.call(ask).personal().line()?;
        let settings = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
        let settings =
            settings.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")));
        let file = if named.is_empty() {
            settings.map(|folder| folder.join("git/ignore"))
        } else {
            Some(self.dir.join(named))
        };
        // Like git, go on without a file that cannot be read, and skip its byte order mark.
        let patterns = file.and_then(|file| fs::read(file).ok()).unwrap_or_default();
        Ok([patterns.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&patterns), b"\n"].concat())
    }

    /// Commits what an agent left in `folder`, unless that is just what `parent` holds. It moves no
    /// ref, and needs [`Git::with_author`].
    pub fn snapshot(
        &self,
        folder: &Path,
        parent: ObjectId,
        message: &str,
    ) -> Result<Option<ObjectId>> {
        let tree = self.tree_in(folder, parent, &[])?;
        let changed = tree != self.tree_of(parent)?;
        changed.then(|| self.commit_tree(tree, Some(parent), message)).transpose()
    }

    /// The tree of `folder`, which started as `start`, without `left_out`. Only this repository's
    /// settings count: those in any `.git` under `folder` could name programs to run.
    pub fn tree_in(
        &self,
        folder: &Path,
        start: ObjectId,
        left_out: &[PathBuf],
    ) -> Result<ObjectId> {
        let scratch = tempfile::tempdir()?;
        let litter = scratch.path().join("exclude");
        fs::write(&litter, [LITTER.as_bytes(), &self.global_ignores()?].concat())?;
        let git = Self { dir: folder.into(), ..self.clone() }
            .with_env("GIT_DIR", self.call(["rev-parse", "--absolute-git-dir"]).line()?)
            .with_env("GIT_WORK_TREE", std::path::absolute(folder)?)
            .with_env("GIT_INDEX_FILE", scratch.path().join("index"))
            .with_setting("core.excludesFile", litter.to_string_lossy());
        git.call(["read-tree", &start.to_string()]).run()?;
        // Git would ask each submodule for its status, under that submodule's settings.
        let entries = self.entries(start, "")?;
        let modules = entries.iter().filter(|entry| entry.kind == Kind::Submodule);
        git.update_index("--assume-unchanged", modules.map(|entry| entry.path.as_path()))?;
        let new = git.untracked(|call| call, |_| true)?;
        git.call(["add", "--update"]).run()?;
        git.update_index("--add", new.iter().map(PathBuf::as_path))?;
        git.write_tree(left_out)
    }

    /// The person's working tree as their own `git add --all` would stage it. Their index stays as it is.
    pub fn working_tree(&self, left_out: &[PathBuf]) -> Result<ObjectId> {
        let scratch = tempfile::tempdir()?;
        let own = self.own_path("index")?;
        let index = scratch.path().join("index");
        if own.exists() {
            fs::copy(&own, &index)?;
            // By this time git knows which files it must read again.
            File::open(&index)?.set_modified(own.metadata()?.modified()?)?;
        }
        let git = self
            .clone()
            .with_env("GIT_INDEX_FILE", index)
            .with_config(&[("core.splitIndex", "false")]);
        // Git refuses to add a repository that has no commit.
        git.untracked(
            |call| call.personal(),
            |path| !matches!(Self { dir: self.dir.join(path), ..self.clone() }.head(), Ok(Some(_))),
        )?;
        git.call(["add", "--all"]).personal().run()?;
        git.write_tree(left_out)
    }

    /// The untracked paths, with the files of each nested repository that `opens` chooses.
    ///
    /// Git looks into such a folder once the index has a path in it. The next `add` drops that path.
    fn untracked(
        &self,
        how: impl Fn(Call) -> Call,
        opens: impl Fn(&Path) -> bool,
    ) -> Result<Vec<PathBuf>> {
        let mut opened = BTreeSet::new();
        loop {
            let listed =
                how(self.call(["ls-files", "-z", "--others", "--exclude-standard"])).output()?;
            let path = |record: &[u8]| PathBuf::from(OsStr::from_bytes(record));
            let marks: Vec<u8> = records(&listed)
                .filter(|record| {
                    record.ends_with(b"/") && opened.insert(path(record)) && opens(&path(record))
                })
                .flat_map(|folder| [EMPTY_FILE, folder, b".hotpod-absent\0"].concat())
                .collect();
            if marks.is_empty() {
                return Ok(records(&listed)
                    .filter(|record| !record.ends_with(b"/"))
                    .map(path)
                    .collect());
            }
            self.call(["update-index", "--replace", "-z", "--index-info"])
                .stdin(marks.as_slice())
                .run()?;
        }
    }

    fn update_index<'a>(&self, how: &str, paths: impl Iterator<Item = &'a Path>) -> Result<()> {
        let list: Vec<u8> =
            paths.flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect();
        if list.is_empty() {
            return Ok(());
        }
        self.call(["update-index", "--replace", how, "-z", "--stdin"]).stdin(list.as_slice()).run()
    }

    fn write_tree(&self, left_out: &[PathBuf]) -> Result<ObjectId> {
        for path in left_out {
            self.call(["rm", "-rfq", "--cached", "--ignore-unmatch", "--"]).arg(path).run()?;
        }
        self.call(["write-tree"]).id()
    }

    /// Makes a commit of a tree. Needs [`Git::with_author`].
    pub fn commit_tree(
        &self,
        tree: ObjectId,
        parent: Option<ObjectId>,
        message: &str,
    ) -> Result<ObjectId> {
        let mut call = self.call(["commit-tree", &tree.to_string()]);
        if let Some(parent) = parent {
            call = call.arg("-p").arg(parent.to_string());
        }
        call.stdin(format!("{}\n", message.trim_end()).as_bytes()).id()
    }

    /// Copies `tree`, taking its top-level `name` from `donor`, or dropping it if `donor` has none.
    pub fn graft(&self, tree: ObjectId, name: &str, donor: ObjectId) -> Result<ObjectId> {
        let mut list = Vec::new();
        for (source, named) in [(tree, false), (donor, true)] {
            let listed = self.call(["ls-tree", "-z", &source.to_string()]).output()?;
            for record in records(&listed) {
                let path = record.splitn(2, |byte| *byte == b'\t').nth(1);
                if (path == Some(name.as_bytes())) == named {
                    list.write_all(&[record, b"\0"].concat())?;
                }
            }
        }
        self.call(["mktree", "-z"]).stdin(list.as_slice()).id()
    }

    /// The patch between two commits. With `binary`, it holds all that applying it needs.
    pub fn patch(&self, from: ObjectId, to: ObjectId, binary: bool) -> Result<Vec<u8>> {
        let kind = if binary { "--binary" } else { "--find-renames" };
        self.call(["diff-tree", "--patch", kind, &from.to_string(), &to.to_string()])
            .limit(1 << 30)
            .output()
    }
}
