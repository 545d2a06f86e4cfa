//! One run, and its files, turns, asks and readiness.

use hotpod_workbench::answers::merge::Readiness;
use hotpod_workbench::answers::run::{
    AskView, Asks, Diff, FileChange, Files, MOST_FILES, RunView, TurnView, Turns,
};
use hotpod_workbench::records::{Ask, Turn};
use hotpod_workbench::transcript::Transcript;
use hotpod_workbench::{Run, Size, Step};
use hotpod_workbench_store::Tx;
use serde_json::{Value, json};

use crate::repository::{Reader, Worktree, changes, patch};
use crate::{Failure, Result, Workspace};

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

impl Workspace {
    pub fn run(&self, id: &str) -> Result<RunView> {
        self.read(|tx| {
            let run = numbered(tx, id)?;
            let chain = tx.chain(run.ticket, run.id)?;
            let title = tx.title_of(run.ticket)?;
            let events = tx.of_run(run.id)?;
            let talk = tx.talk(run.ticket)?;
            let link = self.links([&run]).to(&run);
            let view = RunView::of(&chain, &title, &events, &talk, link, self.viewpoint());
            view.ok_or_else(|| Failure::Missing(json!({ "run": run.id })))
        })
    }

    pub fn files(&self, id: &str) -> Result<Files> {
        let run = self.read(|tx| numbered(tx, id))?;
        Ok(self.changed(&run, |git, range| Ok((changes(git, range)?, ())))?.0)
    }

    pub fn diff(&self, id: &str) -> Result<Diff> {
        let run = self.read(|tx| numbered(tx, id))?;
        let (files, (patch, cut)) =
            self.changed(&run, |git, range| Ok((changes(git, range)?, patch(git, range)?)))?;
        Ok(Diff { files, patch: self.secrets().redact(&patch), cut })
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
                    let (base, head) = match run.team_range() {
                        Some(range) => range,
                        None => (
                            self.repository.commit(&format!("{merge}^1"))?.ok_or_else(gone)?,
                            merge,
                        ),
                    };
                    (base, head, read(&self.repository, &[&base.to_string(), &head.to_string()])?)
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
        let base = base.to_string();
        let head = head.to_string();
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
            Ok(Asks { run: run.id, pr_url: self.viewpoint().pr_url(&run), ticket: run.key, asks })
        })
    }

    pub fn readiness(&self, id: &str) -> Result<Readiness> {
        let run = self.read(|tx| numbered(tx, id))?;
        let ticket = self.read(|tx| crate::workspace::ticket_of_run(tx, run.id))?;
        Ok(self.readiness_of(&ticket, &run))
    }
}
