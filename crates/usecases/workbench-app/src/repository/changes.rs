//! What a branch changes.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use hotpod_agents::{Secrets, inert};
use hotpod_durable::if_present;
use hotpod_git::{Git, GitError, TreeEntry};
use hotpod_primitives::ObjectId;
use hotpod_verdicts::{Decision, Protection};
use hotpod_workbench::answers::pull::Commit;
use hotpod_workbench::answers::run::FileChange;
use hotpod_workbench::spec::{Criterion, test_files};
use hotpod_workbench::{Precheck, Run, Size, Witnessed, count, cut};

use super::Worktree;
use crate::{Failure, Result};

const LONGEST_DIFF: usize = 200_000;
const DIFF_TIME: Duration = Duration::from_secs(30);
const LONGEST_PATCH_BYTES: u64 = 1 << 20;

/// Reads the difference between two trees.
pub(crate) type Reader<T> = fn(&Git, &[&str]) -> Result<T>;

/// The files that differ, by path. `range` is what `git diff-tree` takes.
pub(crate) fn changes(git: &Git, range: &[&str]) -> Result<(Vec<FileChange>, Size)> {
    let diff = ["diff-tree", "-r", "-z", "--find-renames", "--raw", "--numstat"];
    let listed = git.call(diff.iter().chain(range)).timeout(DIFF_TIME).line()?;
    let mut parts = listed.split('\0').peekable();
    let mut files = Vec::new();
    while let Some(raw) = parts.next_if(|part| part.starts_with(':')) {
        let status = raw
            .rsplit(' ')
            .next()
            .and_then(|status| status.chars().next())
            .filter(|status| "ADR".contains(*status));
        let path = parts.nth(usize::from(status == Some('R'))).unwrap_or_default();
        files.push(FileChange {
            path: path.into(),
            status: status.unwrap_or('M'),
            added: 0,
            deleted: 0,
        });
    }
    let mut size = Size { changed_files: count(files.len()), ..Size::default() };
    for file in &mut files {
        // A binary file's counts are dashes.
        let mut counts =
            parts.next().unwrap_or_default().split('\t').map(|number| number.parse().unwrap_or(0));
        file.added = counts.next().unwrap_or(0);
        file.deleted = counts.next().unwrap_or(0);
        size.additions = size.additions.saturating_add(file.added);
        size.deletions = size.deletions.saturating_add(file.deleted);
        if file.status == 'R' {
            parts.nth(1);
        }
    }
    files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok((files, size))
}

/// The start of the patch, in whole lines, and whether there is more.
pub(crate) fn patch(git: &Git, range: &[&str]) -> Result<(String, bool)> {
    let diff = ["diff-tree", "--patch", "--find-renames"];
    let mut bytes = Vec::new();
    let call = git.call(diff.iter().chain(range)).config("core.quotePath", "false");
    let is_cut = match call.timeout(DIFF_TIME).limit(LONGEST_PATCH_BYTES).stream(&mut bytes) {
        Err(GitError::TooLarge(_)) => true,
        ended => ended.map(|()| false)?,
    };
    bytes.truncate(LONGEST_PATCH_BYTES.try_into().unwrap_or(usize::MAX));
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
    Ok((String::from_utf8_lossy(&bytes).into(), is_cut))
}

impl Worktree {
    pub fn size(&self, head: ObjectId) -> Result<Size> {
        Ok(changes(&self.repository, &["--merge-base", &self.main_ref(), &head.to_string()])?.1)
    }

    pub(super) fn against_main(&self, head: ObjectId, options: &[&str]) -> Result<String> {
        let call = self.repository.call(["diff-tree", "-r", "--merge-base"].iter().chain(options));
        Ok(call.arg(self.main_ref()).arg(head.to_string()).limit(1 << 30).line()?)
    }

    /// For a prompt.
    pub fn diff(&self, head: ObjectId) -> Result<String> {
        let whole = self.against_main(head, &["--stat", "--patch", "--find-renames"])?;
        let shown = cut(&whole, LONGEST_DIFF);
        Ok(if shown.len() < whole.len() {
            shown + "\n[The diff is cut here. Read the rest in the files.]"
        } else {
            shown
        })
    }

    /// In a copy of `head`, renames what the change has written for agents to obey.
    pub fn disarm(&self, head: ObjectId, copy: &Path) -> Result<()> {
        let options = ["-z", "--name-only", "--no-renames", "--diff-filter=d"];
        for path in self.against_main(head, &options)?.split_terminator('\0') {
            let outermost = Path::new(path).ancestors().filter(|part| inert(part) != *part).last();
            if let Some(loaded) = outermost {
                if_present(std::fs::rename(copy.join(loaded), copy.join(inert(loaded))))?;
            }
        }
        Ok(())
    }

    /// The name of a credential that any of the branch's commits adds, or has in its message.
    pub fn leak(&self, head: ObjectId, credentials: &Secrets) -> Result<Option<String>> {
        let behind = |line: &str, secrets: &Secrets| self.leak_behind(line, secrets);
        let main = self.main_ref();
        credentials.leaked_by_or_behind(&self.repository, &main, &head.to_string(), behind)
    }

    /// The name that a file had before the change.
    pub fn earlier_name(&self, head: ObjectId, path: &str) -> Result<String> {
        let options = ["-z", "--name-status", "--find-renames", "--diff-filter=R"];
        let listed = self.against_main(head, &options)?;
        let fields: Vec<_> = listed.split('\0').collect();
        let renamed = fields.as_chunks().0.iter().find(|[_, _, new]| *new == path);
        Ok(renamed.map_or(path, |[_, old, _]| old).into())
    }

    /// A run's own commits, oldest first.
    pub fn commits(&self, run: &Run) -> Result<Vec<Commit>> {
        let Some(head) = run.work.candidate else { return Ok(Vec::new()) };
        let base = match (run.team_range(), run.merge_sha()) {
            (Some((base, _)), _) => base.to_string(),
            (None, Some(merge)) => format!("{merge}^1"),
            (None, None) => self.main_ref(),
        };
        let log = [
            "log",
            "--no-merges",
            "--reverse",
            "--max-count=250",
            "--format=%H%x00%ct%x00%an%x00%s",
        ];
        let listed = self.repository.call(log).arg(format!("{base}..{head}")).line()?;
        let commit = |line: &str| {
            let mut fields = line.split('\0');
            Some(Commit {
                sha: fields.next()?.into(),
                at: fields.next()?.parse::<i64>().ok()?.saturating_mul(1000),
                author: cut(fields.next()?, 100),
                subject: cut(fields.next()?, 300),
            })
        };
        Ok(listed.lines().filter_map(commit).collect())
    }

    /// The last commit of main that `head` has.
    pub fn fork_point(&self, head: ObjectId) -> Result<ObjectId> {
        Ok(self.repository.call(["merge-base", &self.main_ref(), &head.to_string()]).id()?)
    }

    /// The paths at which `head` changes the tests that `command` runs on `main`, or their settings.
    pub fn protected_changes(
        &self,
        main: ObjectId,
        head: ObjectId,
        command: &str,
    ) -> Result<Vec<String>> {
        let git = &self.repository;
        let listed = self.against_main(head, &["-z", "--name-only", "--no-renames"])?;
        let changed: BTreeSet<_> = listed.split_terminator('\0').map(Path::new).collect();
        let changed_in = |files: &[TreeEntry]| {
            let files = files.iter().filter(|file| changed.contains(file.path.as_path()));
            git.read_files(&files.cloned().collect::<Vec<_>>())
        };
        let on_main = git.entries(main, "")?;
        let originals = changed_in(&on_main)?;
        let versions = changed_in(&git.entries(head, "")?)?;

        let paths: Vec<_> = on_main.iter().map(|file| file.path.as_path()).collect();
        let read = |path: &Path| git.file(main, path.to_str()?, LONGEST_PATCH_BYTES).ok()?;
        let protection = Protection::usual(command, Path::new(""), &paths, &read);
        let is_protected = |path: &&&Path| {
            let [original, version] =
                [&originals, &versions].map(|all| all.get(**path).map(Vec::as_slice));
            protection.decide(path, original, version) != Decision::Keep
        };
        Ok(changed.iter().filter(is_protected).map(|path| path.display().to_string()).collect())
    }

    /// Whether the test files that the criteria name exist.
    pub fn precheck(&self, head: ObjectId, criteria: &[Criterion]) -> Result<Precheck> {
        let names: Vec<_> = criteria
            .iter()
            .flat_map(|one| test_files(&one.text))
            .map(|path| format!("{head}:{path}"))
            .collect();
        // Git refuses a path that leads out of the repository, and then none counts as found.
        let found = if names.is_empty() {
            vec![]
        } else {
            self.repository.resolve(&names).unwrap_or_default()
        };
        let mut found = found.into_iter();
        let check = |(n, one): (u32, &Criterion)| {
            let named = test_files(&one.text);
            let gaps: Vec<_> = named
                .iter()
                .filter(|_| found.next().flatten().is_none())
                .map(|path| format!("{path} does not exist"))
                .collect();
            let note = if named.is_empty() { "names no test file".into() } else { gaps.join("; ") };
            Witnessed { id: one.id.clone(), n, witnessed: note.is_empty(), note }
        };
        Ok(Precheck { sha: head.to_string(), criteria: (1..).zip(criteria).map(check).collect() })
    }

    /// The base, the head, and what the branch and its worktree add. Nothing is written to the repository.
    pub(crate) fn touched<T>(&self, read: Reader<T>) -> Result<(ObjectId, ObjectId, T)> {
        let head = self.branch_tip()?.ok_or_else(|| {
            Failure::Refused(format!("the branch {} is no longer in the repository", self.branch))
        })?;
        let mains = self
            .repository
            .resolve(&[self.main_ref(), format!("refs/remotes/origin/{}", self.main)])?;
        let commits =
            [head].into_iter().chain(mains.into_iter().flatten()).map(|commit| commit.to_string());
        let base = self.repository.call(["merge-base".into()].into_iter().chain(commits)).id();
        let base = base.map_err(|_| {
            Failure::Refused(format!(
                "the branch {} shares no history with {}",
                self.branch, self.main
            ))
        })?;
        let scratch = tempfile::tempdir()?;
        let lfs = scratch.path().join("lfs");
        let git =
            self.writing_to(scratch.path())?.with_setting("lfs.storage", lfs.to_string_lossy());
        // The worktree may change, or go, while it is read.
        let tries = if self.exists() && !self.is_clean() { 3 } else { 0 };
        let edited =
            (0..tries).filter(|_| self.exists()).find_map(|_| self.tree_now(&git, head).ok());
        Ok((base, head, read(&git, &[&base.to_string(), &edited.unwrap_or(head).to_string()])?))
    }
}
