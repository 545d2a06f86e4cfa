//! The files of a commit, exactly as stored: no attribute, filter or line-ending rule applies.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Take};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::thread;

use hotpod_primitives::ObjectId;

use crate::history::records;
use crate::{Git, GitError, Result};

/// The longest target that a symbolic link can have.
const LINK_LIMIT_BYTES: u64 = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Executable,
    Symlink,
    Submodule,
    Folder,
}

impl Kind {
    /// The kind that git writes as `mode`.
    pub fn of(mode: &str) -> Self {
        let kinds = [Self::Folder, Self::Executable, Self::Symlink, Self::Submodule];
        kinds.into_iter().find(|kind| kind.mode() == mode).unwrap_or(Self::File)
    }

    pub(crate) fn mode(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Submodule => "160000",
            Self::Folder => "040000",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TreeEntry {
    /// From the repository's root.
    pub path: PathBuf,
    pub kind: Kind,
    pub id: ObjectId,
    pub size: u64,
}

impl TreeEntry {
    pub(crate) fn parse(record: &[u8]) -> Option<Self> {
        let mut halves = record.splitn(2, |byte| *byte == b'\t');
        let mut fields = str::from_utf8(halves.next()?).ok()?.split_ascii_whitespace();
        let kind = Kind::of(fields.next()?);
        let id = fields.nth(1)?.parse().ok()?;
        let size = match fields.next().unwrap_or("-") {
            "-" => 0,
            digits => digits.parse().ok()?,
        };
        Some(Self { path: OsStr::from_bytes(halves.next()?).into(), kind, id, size })
    }

    fn has_content(&self) -> bool {
        !matches!(self.kind, Kind::Submodule | Kind::Folder)
    }

    fn is_safe(&self) -> bool {
        let mut names = self.path.as_os_str().as_bytes().split(|byte| *byte == b'/');
        names.all(|name| !matches!(name, b"" | b"." | b"..") && !name.eq_ignore_ascii_case(b".git"))
    }
}

impl Git {
    /// Everything but folders at or under `path` (empty for all) in a commit or tree.
    pub fn entries(&self, commit: ObjectId, path: &str) -> Result<Vec<TreeEntry>> {
        // Folders are listed so that they count towards the output's limit: a few small objects can
        // describe billions of them.
        let call =
            self.call(["ls-tree", "-r", "-t", "-l", "-z", "--full-tree", &commit.to_string()]);
        let output = if path.is_empty() { call } else { call.arg("--").arg(path) }.output()?;
        let entries = records(&output).map(|record| {
            TreeEntry::parse(record)
                .ok_or_else(|| io::Error::other("the repository lacks a file").into())
        });
        entries.filter(|entry| !matches!(entry, Ok(TreeEntry { kind: Kind::Folder, .. }))).collect()
    }

    /// The file or folder at `path` in a commit. Any text may be asked for.
    pub fn entry_at(&self, commit: ObjectId, path: &str) -> Result<Option<TreeEntry>> {
        if path.contains('\0') || path.split('/').any(|name| matches!(name, "" | "." | "..")) {
            return Ok(None);
        }
        let call =
            self.call(["ls-tree", "-l", "-z", "--full-tree", &commit.to_string(), "--", path]);
        Ok(records(&call.output()?).find_map(TreeEntry::parse))
    }

    /// What is directly in a tree, or in a commit's top folder. Each path is just a name.
    pub fn children(&self, tree: ObjectId) -> Result<Vec<TreeEntry>> {
        let output =
            self.call(["ls-tree", "-l", "-z", "--full-tree", &tree.to_string()]).output()?;
        let children: Option<_> = records(&output).map(TreeEntry::parse).collect();
        Ok(children.ok_or_else(|| io::Error::other("the repository lacks a file"))?)
    }

    /// One file's content. A larger one than `limit_bytes` is [`GitError::TooLarge`].
    pub fn file(&self, commit: ObjectId, path: &str, limit_bytes: u64) -> Result<Option<Vec<u8>>> {
        let mut entries = self.entries(commit, path)?;
        entries.retain(|entry| entry.path == Path::new(path));
        Ok(self.contents(&entries, limit_bytes)?.pop().map(|(_, content)| content))
    }

    /// Each file under `dir`, with its path from the root. A link's content is its target.
    pub fn files_under(
        &self,
        commit: ObjectId,
        dir: &str,
        limit_bytes: u64,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        self.contents(&self.entries(commit, dir)?, limit_bytes)
    }

    /// The path and content of each entry that has content.
    pub fn contents(
        &self,
        entries: &[TreeEntry],
        limit_bytes: u64,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        check_size(entries, limit_bytes)?;
        let mut files = Vec::new();
        self.each_blob(entries, |entry, blob| {
            let mut content = Vec::new();
            blob.read_to_end(&mut content)?;
            files.push((entry.path.to_string_lossy().into_owned(), content));
            Ok(())
        })?;
        Ok(files)
    }

    /// The content of each entry that has content, by its path.
    pub fn read_files(&self, entries: &[TreeEntry]) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
        let mut files = BTreeMap::new();
        self.each_blob(entries, |entry, blob| {
            blob.read_to_end(files.entry(entry.path.clone()).or_default())?;
            Ok(())
        })?;
        Ok(files)
    }

    /// Writes a commit's or tree's files into `dir`, which must be empty or absent.
    pub fn export(&self, commit: ObjectId, dir: &Path, limit_bytes: u64) -> Result<()> {
        self.write_entries(&self.entries(commit, "")?, dir, limit_bytes)
    }

    /// Writes chosen entries into `dir`, which must be empty or absent. A submodule is an empty folder.
    pub fn write_entries(&self, entries: &[TreeEntry], dir: &Path, limit_bytes: u64) -> Result<()> {
        check_size(entries, limit_bytes)?;
        let unsafe_path =
            |entry: &TreeEntry| GitError::UnsafePath(entry.path.display().to_string());
        let blame = |entry: &TreeEntry, error: io::Error| match error.kind() {
            io::ErrorKind::AlreadyExists | io::ErrorKind::InvalidFilename => unsafe_path(entry),
            io::ErrorKind::InvalidInput | io::ErrorKind::NotFound => unsafe_path(entry),
            _ => error.into(),
        };
        fs::create_dir_all(dir)?;
        // Every folder exists before any link does, so that no path can lead through a link.
        let mut made = None;
        for entry in entries {
            if !entry.is_safe() {
                return Err(unsafe_path(entry));
            }
            let folder = if entry.has_content() { entry.path.parent() } else { Some(&*entry.path) };
            if let Some(folder) = folder.filter(|_| made != folder) {
                fs::create_dir_all(dir.join(folder)).map_err(|error| blame(entry, error))?;
                made = Some(folder);
            }
        }
        self.each_blob(entries, |entry, blob| {
            write_file(&dir.join(&entry.path), entry.kind, blob)
                .map_err(|error| blame(entry, error))
        })
    }

    /// Hands each entry's content to `visit` as a stream, from one git process.
    fn each_blob(
        &self,
        entries: &[TreeEntry],
        mut visit: impl FnMut(&TreeEntry, &mut Take<&mut dyn BufRead>) -> Result<()>,
    ) -> Result<()> {
        let blobs = || entries.iter().filter(|entry| entry.has_content());
        let ids: String = blobs().map(|entry| format!("{}\n", entry.id)).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let (reader, mut writer) = io::pipe()?;
        let call = self.call(["cat-file", "--batch", "--buffer"]).stdin(ids.as_bytes());
        thread::scope(|scope| {
            let git = scope.spawn(move || call.stream(&mut writer));
            let mut reader = BufReader::with_capacity(64 << 10, reader);
            let visited = blobs().try_for_each(|entry| {
                let reader: &mut dyn BufRead = &mut reader;
                let mut header = String::new();
                reader.read_line(&mut header)?;
                if header != format!("{} blob {}\n", entry.id, entry.size) {
                    return Err(io::Error::other(format!("git could not read {}", entry.id)).into());
                }
                visit(entry, &mut Read::take(reader, entry.size))?;
                Ok(reader.read_exact(&mut [0])?)
            });
            drop(reader);
            let ran = git.join().map_err(|_| io::Error::other("git's thread stopped"))?;
            visited.and(ran)
        })
    }
}

fn write_file(path: &Path, kind: Kind, content: &mut impl Read) -> io::Result<()> {
    if kind == Kind::Symlink {
        let mut target = Vec::new();
        content.take(LINK_LIMIT_BYTES).read_to_end(&mut target)?;
        return symlink(OsStr::from_bytes(&target), path);
    }
    let mode = if kind == Kind::Executable { 0o755 } else { 0o644 };
    io::copy(content, &mut File::options().write(true).create_new(true).mode(mode).open(path)?)?;
    Ok(())
}

fn check_size(entries: &[TreeEntry], limit_bytes: u64) -> Result<()> {
    let total = entries.iter().fold(0_u64, |total, entry| total.saturating_add(entry.size));
    if total > limit_bytes {
        let message = format!("the files hold {total} bytes, and the limit is {limit_bytes}");
        return Err(GitError::TooLarge(message));
    }
    Ok(())
}
