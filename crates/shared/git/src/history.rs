//! Questions about commits, branches and the working tree.

use std::collections::BTreeSet;

use hotpod_primitives::ObjectId;

use crate::call::parse_id;
use crate::{Git, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branch {
    pub name: String,
    pub commit: ObjectId,
}

impl Git {
    /// The commit that `revision` names, if this repository has it.
    pub fn commit(&self, revision: &str) -> Result<Option<ObjectId>> {
        let call = self.call(["rev-parse", "--quiet", "--verify", "--end-of-options"]);
        call.arg(format!("{revision}^{{commit}}")).answer()?.as_deref().map(parse_id).transpose()
    }

    /// The commit at `HEAD`, or `None` before the first commit.
    pub fn head(&self) -> Result<Option<ObjectId>> {
        self.commit("HEAD")
    }

    /// The branch that `HEAD` is on: `None` when it is detached or has no commit.
    pub fn branch(&self) -> Result<Option<Branch>> {
        let format = "--format=%(objectname) %(refname:lstrip=2)";
        let Some(name) = self.call(["symbolic-ref", "--quiet", "HEAD"]).answer()? else {
            return Ok(None);
        };
        let name = String::from_utf8_lossy(name.trim_ascii());
        let line = self.call(["for-each-ref", "--count=1", format, &name]).line()?;
        let Some((commit, name)) = line.split_once(' ') else { return Ok(None) };
        Ok(Some(Branch { name: name.to_owned(), commit: parse_id(commit.as_bytes())? }))
    }

    /// The object that each name stands for, if any, from one git process.
    pub fn resolve(&self, names: &[String]) -> Result<Vec<Option<ObjectId>>> {
        let input: String = names.iter().map(|name| format!("{name}\n")).collect();
        let call = self.call(["cat-file", "--batch-check=%(objectname)", "--buffer"]);
        let output = call.stdin(input.as_bytes()).line()?;
        let mut lines = output.lines();
        Ok(names.iter().map(|_| lines.next()?.parse().ok()).collect())
    }

    /// `base`, and every commit from it to any of `tips` that descends from it.
    pub fn descendants(&self, base: ObjectId, tips: &[ObjectId]) -> Result<BTreeSet<ObjectId>> {
        let input = format!("{}^{base}\n", id_lines(tips));
        let output =
            self.call(["rev-list", "--ancestry-path", "--stdin"]).stdin(input.as_bytes()).line()?;
        output.lines().map(|line| parse_id(line.as_bytes())).chain([Ok(base)]).collect()
    }

    pub fn tree_of(&self, commit: ObjectId) -> Result<ObjectId> {
        self.call(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).id()
    }

    /// Whether `commit` is `ancestor` or descends from it. Both must be in the repository.
    pub fn descends_from(&self, commit: ObjectId, ancestor: ObjectId) -> Result<bool> {
        let ids = [ancestor.to_string(), commit.to_string()];
        Ok(self.call(["merge-base", "--is-ancestor", &ids[0], &ids[1]]).answer()?.is_some())
    }

    /// The paths that differ in content or mode, from the repository's root. `under` may be empty.
    pub fn changed_paths(&self, from: ObjectId, to: ObjectId, under: &str) -> Result<Vec<String>> {
        let call = self.call(["diff-tree", "-r", "-z", "--name-only", "--no-renames"]);
        let call = call.arg("--ignore-submodules=none").arg(from.to_string()).arg(to.to_string());
        let output = if under.is_empty() { call } else { call.arg("--").arg(under) }.output()?;
        Ok(records(&output).map(|path| String::from_utf8_lossy(path).into_owned()).collect())
    }

    /// The changed and untracked paths, as the person's own `git status` lists them.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let call = self.call(["status", "--porcelain", "-z", "--no-renames", "-unormal"]);
        let output = call.personal().env("GIT_OPTIONAL_LOCKS", "0").output()?;
        let paths = records(&output).filter_map(|record| record.get(3..));
        Ok(paths.map(|path| String::from_utf8_lossy(path).into_owned()).collect())
    }

    /// Whether part of the history is missing, as after `git clone --depth`.
    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.call(["rev-parse", "--is-shallow-repository"]).line()? == "true")
    }

    /// Commits everything in the working tree. Needs [`Git::with_author`].
    pub fn commit_all(&self, message: &str) -> Result<ObjectId> {
        self.call(["add", "--all"]).run()?;
        self.call(["commit", "--quiet", "--allow-empty", "--message", message]).run()?;
        self.call(["rev-parse", "HEAD"]).id()
    }
}

/// Splits `-z` output into its records.
pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// Writes ids one to a line, as git reads them from its input.
pub fn id_lines(ids: &[ObjectId]) -> String {
    ids.iter().map(|id| format!("{id}\n")).collect()
}
