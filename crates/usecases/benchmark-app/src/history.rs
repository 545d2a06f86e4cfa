//! Reads a repository's first-parent line for commits that change both tests and other code.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hotpod_benchmark::{MOST_CHANGED_FILES, Touch, may_hold_inline_tests};
use hotpod_git::{Git, Kind, Stored, TreeEntry, id_lines};
use hotpod_primitives::{ObjectId, Timestamp};

use crate::error::Result;

/// How many commits are read at once. The rest are read only if they are needed.
const PAGE: usize = 1000;
/// How many commits' Rust files are held in memory at once.
const RUST_BATCH: usize = 100;
const CONTENTS_LIMIT_BYTES: u64 = 1 << 30;

#[derive(Debug, Clone)]
pub struct Commit {
    pub id: ObjectId,
    pub parent: ObjectId,
    pub is_merge: bool,
    pub at: Timestamp,
    pub subject: String,
    /// Its changes against the first parent.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone)]
pub struct Change {
    pub path: PathBuf,
    pub before: Option<Stored>,
    pub after: Option<Stored>,
}

/// A walk from `HEAD` back in time.
pub struct History<'a> {
    repo: &'a Git,
    /// The folder below which changes make a candidate.
    folder: &'a Path,
    since: Option<Timestamp>,
    next: Option<ObjectId>,
    unsorted: Vec<Commit>,
    /// How many commits have been looked at.
    pub read: usize,
}

impl<'a> History<'a> {
    pub fn new(repo: &'a Git, folder: &'a Path, since: Option<Timestamp>) -> Result<Self> {
        Ok(Self { repo, folder, since, next: repo.head()?, unsorted: Vec::new(), read: 0 })
    }

    /// Some more candidates, newest first. `None` at the history's end.
    pub fn more(&mut self) -> Result<Option<Vec<Commit>>> {
        if self.unsorted.is_empty() {
            let Some(newest) = self.next else { return Ok(None) };
            self.unsorted = self.page(newest)?;
            let oldest = self.unsorted.last().filter(|_| self.unsorted.len() == PAGE);
            self.next = oldest.map(|commit| commit.parent);
        }
        let mut commits: Vec<_> =
            self.unsorted.drain(..RUST_BATCH.min(self.unsorted.len())).collect();
        self.read += commits.len();
        let mut unclear = Vec::new();
        for commit in &commits {
            if !self.touch(commit, &HashMap::new()).is_both()
                && commit.changes.len() <= MOST_CHANGED_FILES
            {
                let rust = self.inside(commit).filter(|change| may_hold_inline_tests(&change.path));
                unclear.extend(rust.flat_map(Change::versions));
            }
        }
        let contents = contents(self.repo, unclear)?;
        commits.retain(|commit| self.touch(commit, &contents).is_both());
        Ok(Some(commits))
    }

    fn inside<'c>(&self, commit: &'c Commit) -> impl Iterator<Item = &'c Change> {
        commit.changes.iter().filter(|change| change.path.starts_with(self.folder))
    }

    /// What a commit touches. A Rust file that `contents` lacks counts as code alone.
    fn touch(&self, commit: &Commit, contents: &HashMap<ObjectId, Vec<u8>>) -> Touch {
        let mut touch = Touch::default();
        for change in self.inside(commit) {
            let text = |version: Option<Stored>| str::from_utf8(contents.get(&version?.id)?).ok();
            touch |= match (text(change.before), text(change.after)) {
                (Some(before), Some(after)) => Touch::of_rust(before, after),
                _ => Touch::of_path(&change.path.to_string_lossy()),
            };
        }
        touch
    }

    fn page(&self, newest: ObjectId) -> Result<Vec<Commit>> {
        let mut call = self
            .repo
            .call(["log", "--first-parent", "--diff-merges=first-parent", "--min-parents=1"])
            .arg("--format=%H %ct %P%x09%s")
            .arg(format!("--max-count={PAGE}"));
        for flag in
            ["--raw", "-z", "--no-abbrev", "--no-renames", "--no-show-signature", "--no-color"]
        {
            call = call.arg(flag);
        }
        if let Some(since) = self.since {
            call = call.arg(format!("--max-age={}", since.millis() / 1000));
        }
        let output = call.arg(newest.to_string()).arg("--").limit(CONTENTS_LIMIT_BYTES).output()?;
        let mut commits: Vec<Commit> = Vec::new();
        let mut records = output.split(|byte| *byte == 0);
        while let Some(record) = records.next() {
            let record = String::from_utf8_lossy(record.trim_ascii_start());
            match (record.strip_prefix(':'), commits.last_mut()) {
                (Some(modes), Some(commit)) => {
                    commit.changes.push(Change::parse(modes, records.next().unwrap_or_default()));
                }
                _ => commits.extend(Commit::parse(&record)),
            }
        }
        Ok(commits)
    }
}

impl Commit {
    fn parse(record: &str) -> Option<Self> {
        let (fields, subject) = record.split_once('\t')?;
        let mut fields = fields.split(' ');
        Some(Self {
            id: fields.next()?.parse().ok()?,
            at: Timestamp::from_millis(
                fields.next()?.parse::<i64>().unwrap_or(0).saturating_mul(1000),
            ),
            parent: fields.next()?.parse().ok()?,
            is_merge: fields.next().is_some(),
            subject: subject.into(),
            changes: Vec::new(),
        })
    }
}

impl Change {
    /// Reads one change of git's raw diff. `fields` are both modes, then both ids.
    fn parse(fields: &str, path: &[u8]) -> Self {
        let version = |side: usize| {
            let mut fields = fields.split(' ').skip(side).step_by(2);
            let kind = Kind::of(fields.next().filter(|mode| *mode != "000000")?);
            Some(Stored { kind, id: fields.next()?.parse().ok()? })
        };
        Self { path: OsStr::from_bytes(path).into(), before: version(0), after: version(1) }
    }

    pub fn versions(&self) -> impl Iterator<Item = Stored> {
        self.before.into_iter().chain(self.after)
    }
}

/// The content of each version that has one.
pub fn contents(
    repo: &Git,
    versions: impl IntoIterator<Item = Stored>,
) -> Result<HashMap<ObjectId, Vec<u8>>> {
    let files = versions.into_iter().filter(|version| version.kind != Kind::Submodule);
    let ids = Vec::from_iter(files.map(|version| version.id).collect::<BTreeSet<_>>());
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let list = id_lines(&ids);
    let sizes = repo.call(["cat-file", "--batch-check=%(objectsize)", "--buffer"]);
    let sizes = sizes.stdin(list.as_bytes()).line()?;
    let entry = |(id, size): (&ObjectId, &str)| TreeEntry {
        path: PathBuf::new(),
        kind: Kind::File,
        id: *id,
        size: size.parse().unwrap_or(0),
    };
    let entries: Vec<_> = ids.iter().zip(sizes.lines()).map(entry).collect();
    let contents = repo.contents(&entries, CONTENTS_LIMIT_BYTES)?;
    Ok(ids.into_iter().zip(contents.into_iter().map(|(_, content)| content)).collect())
}
