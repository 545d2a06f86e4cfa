//! Files as the person's own git treats them: with their ignore rules, filters and line endings.
//!
//! Each call starts in the person's work tree, so that a filter's command is never an agent's file.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hotpod_primitives::ObjectId;

use crate::call::parse_id;
use crate::history::records;
use crate::{Git, Kind, Result};

const LONGEST_LIST_BYTES: u64 = 1 << 30;
/// Attributes that change a file's content in more than its line endings.
const CONVERSIONS: [&str; 3] = ["filter", "ident", "working-tree-encoding"];

/// What a tree has at a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stored {
    pub kind: Kind,
    pub id: ObjectId,
}

/// For each path that differs, what is there afterwards.
pub type Changes = BTreeMap<PathBuf, Option<Stored>>;

impl Git {
    /// Every file, link and submodule of a commit or tree. It is quicker than [`Git::entries`].
    pub fn listing(&self, tree: ObjectId) -> Result<BTreeMap<PathBuf, Stored>> {
        let call = self.call(["ls-tree", "-r", "-z", "--full-tree", &tree.to_string()]);
        let listed = call.limit(LONGEST_LIST_BYTES).output()?;
        let parse = |record: &[u8]| {
            let mut halves = record.splitn(2, |byte| *byte == b'\t');
            let mut fields = str::from_utf8(halves.next()?).ok()?.split(' ');
            let stored =
                Stored { kind: Kind::of(fields.next()?), id: fields.nth(1)?.parse().ok()? };
            Some((path(halves.next()?), stored))
        };
        Ok(records(&listed).map(parse).collect::<Option<_>>().ok_or_else(unreadable)?)
    }

    pub fn changes(&self, from: ObjectId, to: ObjectId) -> Result<Changes> {
        let call = self.call(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"]);
        let call = call.arg(from.to_string()).arg(to.to_string());
        let listed = call.limit(LONGEST_LIST_BYTES).output()?;
        let listed: Vec<_> = records(&listed).collect();
        let parse = |[fields, name]: &[&[u8]; 2]| {
            let mut fields = str::from_utf8(fields).ok()?.split(' ');
            let mode = fields.nth(1)?;
            let stored = Stored { kind: Kind::of(mode), id: fields.nth(1)?.parse().ok()? };
            Some((path(name), (mode != "000000").then_some(stored)))
        };
        Ok(listed.as_chunks().0.iter().map(parse).collect::<Option<_>>().ok_or_else(unreadable)?)
    }

    /// Writes the tree that `base` becomes with these changes.
    pub fn tree_with(&self, base: ObjectId, changes: &Changes) -> Result<ObjectId> {
        let scratch = tempfile::tempdir()?;
        let git = self.with_index(scratch.path());
        git.call(["read-tree", &base.to_string()]).run()?;
        git.stage(changes.iter().map(|(path, stored)| (path.as_path(), *stored)))?;
        git.call(["write-tree"]).id()
    }

    /// Writes the tree that `base` becomes with a patch applied. A patch that does not fit is
    /// [`crate::GitError::Rejected`].
    pub fn tree_after(&self, base: ObjectId, patch: &[u8]) -> Result<ObjectId> {
        if patch.is_empty() {
            return self.tree_of(base);
        }
        let scratch = tempfile::tempdir()?;
        let git = self.with_index(scratch.path());
        git.call(["read-tree", &base.to_string()]).run()?;
        git.call(["apply", "--cached", "--whitespace=nowarn"]).stdin(patch).run()?;
        git.call(["write-tree"]).id()
    }

    /// Writes these files below `folder`, as a checkout would.
    pub fn check_out<'a>(
        &self,
        files: impl IntoIterator<Item = (&'a Path, Stored)>,
        folder: &Path,
    ) -> Result<()> {
        let files: Vec<_> = files.into_iter().map(|(path, stored)| (path, Some(stored))).collect();
        if files.is_empty() {
            return Ok(());
        }
        let scratch = tempfile::tempdir()?;
        let git = self.with_index(scratch.path());
        git.stage(files)?;
        let mut prefix = OsString::from("--prefix=");
        prefix.push(std::path::absolute(folder)?.join(""));
        git.call(["checkout-index", "--all", "--force"]).arg(prefix).personal().transfer().run()
    }

    /// Stores the files and links at `paths` below `folder`, as adding them at those paths would.
    /// `before` gives what a path held, whose line endings a file keeps.
    pub fn store_files(
        &self,
        folder: &Path,
        paths: &[PathBuf],
        before: impl Fn(&Path) -> Option<Stored>,
    ) -> Result<Changes> {
        let converted = self.converted(paths)?;
        let mut changes = Changes::new();
        let mut plain = Vec::new();
        for path in paths {
            let file = folder.join(path);
            let found = file.symlink_metadata()?;
            let is_executable = found.permissions().mode() & 0o100 != 0;
            let kind = if is_executable { Kind::Executable } else { Kind::File };
            let hash = self.call(["hash-object", "-w"]).personal();
            let stored = if found.is_symlink() {
                let target = file.read_link()?;
                let hash = hash.arg("--stdin").stdin(target.as_os_str().as_bytes());
                Stored { kind: Kind::Symlink, id: hash.id()? }
            } else if converted.contains(path) || self.gains_crlf(&file, before(path))? {
                Stored { kind, id: hash.arg("--path").arg(path).arg("--").arg(&file).id()? }
            } else {
                plain.push((path, kind));
                continue;
            };
            changes.insert(path.clone(), Some(stored));
        }
        if !plain.is_empty() {
            let list: Vec<u8> =
                plain.iter().flat_map(|(path, _)| line(&folder.join(path))).collect();
            let hash = self.call(["hash-object", "-w", "--no-filters", "--stdin-paths"]);
            let ids = hash.stdin(list.as_slice()).output()?;
            for ((path, kind), id) in plain.into_iter().zip(ids.split(|byte| *byte == b'\n')) {
                changes.insert(path.clone(), Some(Stored { kind, id: parse_id(id)? }));
            }
        }
        Ok(changes)
    }

    /// The patch between two commits as the person's `git diff` shows it, with encrypted files as text.
    pub fn readable_patch(&self, from: ObjectId, to: ObjectId) -> Result<Vec<u8>> {
        let call = self.call(["diff-tree", "--patch", "--find-renames", "--textconv"]).personal();
        call.arg(from.to_string()).arg(to.to_string()).limit(LONGEST_LIST_BYTES).output()
    }

    /// The outermost files and folders of the work tree that git ignores.
    pub fn ignored(&self) -> Result<Vec<PathBuf>> {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listed = self.call(list).personal().limit(LONGEST_LIST_BYTES).output()?;
        Ok(records(&listed).map(|record| path(record).components().collect()).collect())
    }

    /// Those of `paths` that git would ignore if the work tree were `folder`.
    pub fn ignored_among(&self, folder: &Path, paths: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
        // Git refuses to answer for a path that leads through a link.
        let is_direct =
            |path: &&PathBuf| !path.ancestors().skip(1).any(|up| folder.join(up).is_symlink());
        let dotted = paths.iter().filter(is_direct).map(|path| Path::new(".").join(path));
        let list = nul_separated(dotted);
        if list.is_empty() {
            return Ok(BTreeSet::new());
        }
        let git = Self { dir: folder.into(), ..self.clone() }
            .with_env("GIT_DIR", self.call(["rev-parse", "--absolute-git-dir"]).line()?)
            .with_env("GIT_WORK_TREE", std::path::absolute(folder)?)
            .with_env("GIT_LITERAL_PATHSPECS", "0");
        let call = git.call(["check-ignore", "--no-index", "-z", "--stdin"]).personal();
        let listed = call.stdin(list.as_slice()).answer()?.unwrap_or_default();
        Ok(records(&listed).map(|record| path(record).components().skip(1).collect()).collect())
    }

    fn converted(&self, paths: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
        let list = nul_separated(paths.iter());
        if list.is_empty() {
            return Ok(BTreeSet::new());
        }
        let call = self.call(["check-attr", "-z", "--stdin"].into_iter().chain(CONVERSIONS));
        let listed = call.personal().stdin(list.as_slice()).output()?;
        let fields: Vec<_> = listed.split(|byte| *byte == 0).collect();
        let is_set = |[.., value]: &&[&[u8]; 3]| !matches!(*value, b"unspecified" | b"unset");
        Ok(fields.as_chunks().0.iter().filter(is_set).map(|[name, ..]| path(name)).collect())
    }

    /// Whether a text file has line endings that git may change. It leaves those that were stored.
    fn gains_crlf(&self, file: &Path, before: Option<Stored>) -> Result<bool> {
        const LARGEST_TEXT_BYTES: u64 = 32 << 20;
        let has_crlf =
            |text: &[u8]| !text.contains(&0) && text.windows(2).any(|two| two == b"\r\n");
        if file.metadata()?.len() > LARGEST_TEXT_BYTES || !has_crlf(&fs::read(file)?) {
            return Ok(false);
        }
        let Some(before) = before.filter(|before| before.kind != Kind::Submodule) else {
            return Ok(true);
        };
        let stored = self.call(["cat-file", "blob", &before.id.to_string()]);
        Ok(!has_crlf(&stored.limit(LONGEST_LIST_BYTES).output()?))
    }

    fn with_index(&self, folder: &Path) -> Self {
        let whole = ["core.splitIndex", "core.sparseCheckout", "index.sparse"];
        let git = self.clone().with_env("GIT_INDEX_FILE", folder.join("index"));
        git.with_config(&whole.map(|setting| (setting, "false")))
    }

    fn stage<'a>(&self, files: impl IntoIterator<Item = (&'a Path, Option<Stored>)>) -> Result<()> {
        let record = |(path, stored): (&Path, Option<Stored>)| {
            let what = match stored {
                Some(Stored { kind, id }) => format!("{} {id}\t", kind.mode()),
                None => format!("0 {:040}\t", 0),
            };
            [what.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
        };
        let list: Vec<u8> = files.into_iter().flat_map(record).collect();
        self.call(["update-index", "-z", "--index-info"]).stdin(list.as_slice()).run()
    }
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn nul_separated(paths: impl Iterator<Item = impl AsRef<Path>>) -> Vec<u8> {
    paths.flat_map(|path| [path.as_ref().as_os_str().as_bytes(), b"\0"].concat()).collect()
}

/// Writes a path on a line of its own, in git's quotes.
pub(crate) fn line(path: &Path) -> Vec<u8> {
    let mut line = vec![b'"'];
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'"' | b'\\' => line.extend([b'\\', byte]),
            b'\n' => line.extend(b"\\n"),
            _ => line.push(byte),
        }
    }
    line.extend(b"\"\n");
    line
}

fn unreadable() -> io::Error {
    io::Error::other("git listed a file in a form that cannot be read")
}
