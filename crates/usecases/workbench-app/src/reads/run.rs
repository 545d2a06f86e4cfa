//! One run, and its files, turns, asks and readiness.

use std::any::Any;

use hotpod_workbench::answers::Frozen;
use hotpod_workbench::answers::merge::{Branch, Readiness};
use hotpod_workbench::answers::run::{
    AskView, Asks, Diff, FileChange, Files, MOST_FILES, RunView, TurnView, Turns,
};
use hotpod_workbench::records::{Ask, Turn};
use hotpod_workbench::transcript::Transcript;
use hotpod_workbench::{Approve, Run, Size, Step};
use hotpod_workbench_store::Tx;
use serde_json::{Value, json};

use crate::repository::{Merged, Reader, Worktree, changes, patch};
use crate::{Desk, Failure, Result};

/// `typed` is the id as it was given, which may be one that no run can have.
pub(super) fn numbered(tx: &mut Tx, typed: &str) -> Result<Run> {
    let digits = typed.strip_prefix('-').unwrap_or(typed);
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(Failure::Invalid(format!(
            "run must be an integer, got `{}`",
            hotpod_workbench::cut(typed, 100)
        )));
    }
    let id = typed.parse::<i64>().ok().filter(|_| digits == typed);
    let missing = || {
        Failure::Missing(
            json!({ "error": "no such run", "run": id.map_or(Value::from(typed), Value::from) }),
        )
    };
    id.map(|id| tx.run(id)).transpose()?.flatten().ok_or_else(missing)
}

impl Desk {
    pub fn run(&self, id: &str) -> Result<Frozen<RunView>> {
        self.kept_single(format!("run {id} {}", self.origin_stamp()?), |tx| {
            let run = numbered(tx, id)?;
            let (id, ticket, has_ended) = (run.id, run.ticket, run.ended_ms.is_some());
            let link = self.links([&run])?.to(&run);
            let mut chain = if run.attempt > 1 { tx.chain(ticket, id - 1)? } else { vec![] };
            chain.push(run);
            let (title, events, talk) = (tx.title_of(ticket)?, tx.of_run(id)?, tx.talk(ticket)?);
            let view = RunView::of(&chain, &title, &events, &talk, link, self.sight());
            Ok((view.ok_or_else(|| Failure::Missing(json!({ "run": id })))?, has_ended))
        })
    }

    pub fn files(&self, id: &str) -> Result<Files> {
        self.once_merged("files", id, |run| {
            Ok(self.changed(run, |git, range| Ok((changes(git, range)?, ())))?.0)
        })
    }

    pub fn diff(&self, id: &str) -> Result<Diff> {
        self.once_merged("diff", id, |run| {
            let (files, (patch, cut)) =
                self.changed(run, |git, range| Ok((changes(git, range)?, patch(git, range)?)))?;
            Ok(Diff { files, patch: self.secrets().redact(&patch), cut })
        })
    }

    /// What git says of a merge commit is kept, for as long as nothing can have pruned that commit.
    fn once_merged<T: Any + Clone + Send + Sync>(
        &self,
        what: &str,
        id: &str,
        ask_git: impl FnOnce(&Run) -> Result<T>,
    ) -> Result<T> {
        let run = self.read(|tx| numbered(tx, id))?;
        let Some(merge) = run.merge_text() else { return ask_git(&run) };
        let stamp = self.git_stamp(&["objects/pack", &format!("objects/{merge:.2}")])?;
        Ok(T::clone(&*self.kept(format!("{what} {} {stamp}", run.id), |_| ask_git(&run))?))
    }

    /// A run's files, and whatever else `read` finds in the same range.
    fn changed<T>(
        &self,
        run: &Run,
        read: Reader<((Vec<FileChange>, Size), T)>,
    ) -> Result<(Files, T)> {
        let landing = run.work.merge_commit.filter(|_| run.is_live() && run.step == Step::Land);
        let (base, head, ((mut files, size), more)) =
            match (run.merge_sha().or(landing), &run.branch) {
                (Some(merge), _) => {
                    let gone = || {
                        Failure::Refused(format!(
                            "the merge commit {merge} is no longer in the repository"
                        ))
                    };
                    let base = self.repository.commit(&format!("{merge}^1"))?.ok_or_else(gone)?;
                    (base, merge, read(&self.repository, &[&base.to_string(), &merge.to_string()])?)
                }
                (None, Some(_)) => Worktree::of(self, run).touched(read)?,
                (None, None) => {
                    return Err(Failure::Refused(format!(
                        "run {} has neither a branch nor a merge commit",
                        run.id
                    )));
                }
            };
        let truncated = files.len() > MOST_FILES;
        files.truncate(MOST_FILES);
        let (base, head) = (base.to_string(), head.to_string());
        let files = Files {
            run: run.id,
            base,
            head,
            files,
            total_added: size.additions,
            total_deleted: size.deletions,
            truncated,
        };
        Ok((files, more))
    }

    pub fn turns(&self, id: &str) -> Result<Turns> {
        let (turns, run) = self.read(|tx| {
            let run = numbered(tx, id)?;
            Ok((tx.of_run::<Turn>(run.id)?, run))
        })?;
        Ok(Turns {
            live: self.live_turns(run.ticket, run.id),
            turns: turns
                .into_iter()
                .map(|turn| TurnView { id: turn.id, ended_ms: turn.at, turn: turn.item })
                .collect(),
        })
    }

    /// Redacted again, since a secret may have become known after the turn.
    pub fn transcript(&self, id: &str, turn: &str) -> Result<Transcript> {
        let turn = self.turns(id)?.turns.into_iter().find(|one| turn.parse() == Ok(one.id));
        let bytes = turn.and_then(|turn| {
            std::fs::read(self.project.dir.join(format!("turns/{}.json", turn.id))).ok()
        });
        let kept = bytes.and_then(|bytes| serde_json::from_slice::<Transcript>(&bytes).ok());
        let kept = kept.ok_or_else(|| {
            let detail = "the run has no transcript with that id: its turns give the ids";
            Failure::Missing(json!({ "error": "transcript unavailable", "detail": detail }))
        })?;
        let secrets = self.secrets();
        Ok(Transcript {
            entries: kept
                .entries
                .into_iter()
                .map(|said| said.fit_to_show(|text| secrets.redact(text)))
                .collect(),
        })
    }

    pub fn asks(&self, id: &str) -> Result<Asks> {
        self.read(|tx| {
            let run = numbered(tx, id)?;
            let asks =
                tx.of_ticket::<Ask>(run.ticket)?.into_iter().filter(|_| run.work.pull.is_some());
            let asks = asks
                .map(|ask| AskView { id: ask.id, asked_ms: ask.at, url: None, ask: ask.item })
                .collect();
            Ok(Asks { run: run.id, pr_url: self.sight().pr_url(&run), ticket: run.key, asks })
        })
    }

    /// Git is asked again only once the branch or main has moved.
    pub fn readiness(&self, id: &str) -> Result<Readiness> {
        let run = self.read(|tx| numbered(tx, id))?;
        let [own, main] = [&run.branch_name(), &self.config.merge.branch]
            .map(|name| format!("refs/heads/{name}"));
        let stamp = self.git_stamp(&[&own, &main, "packed-refs", "reftable"])?;
        let key = format!("branch {} {stamp}", run.id);
        Ok(self.readiness_by(&run, || Ok(*self.kept(key, |_| self.branch_of(&run))?)))
    }

    /// Asks git now.
    pub(crate) fn readiness_of(&self, run: &Run) -> Readiness {
        self.readiness_by(run, || self.branch_of(run))
    }

    fn branch_of(&self, run: &Run) -> Result<Branch> {
        let worktree = Worktree::of(self, run);
        let (head, main) = (worktree.branch_tip()?, worktree.main()?);
        let merged =
            head.or(run.work.candidate).map(|head| worktree.try_merge(head, main)).transpose()?;
        Ok(Branch { head, merges_cleanly: matches!(merged, Some(Merged::Clean(_))) })
    }

    fn readiness_by(&self, run: &Run, branch: impl FnOnce() -> Result<Branch>) -> Readiness {
        let is_human = self.config.merge.approve == Approve::Human;
        Readiness::of(run, is_human, || branch().map_err(|why| why.to_string()), self.sight())
    }
}
