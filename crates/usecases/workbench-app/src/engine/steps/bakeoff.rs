//! Does a bake-off's steps: entrants build side by side, the loop verifies, and judges score blind.

use hotpod_agents::{JudgedEntry, Judging, Secrets};
use hotpod_primitives::Salt;
use hotpod_process::together;
use hotpod_sandbox::Scratch;
use hotpod_workbench::bakeoff::{Bakeoff, ContestEntry, Sheet, criteria, weights};
use hotpod_workbench::config::{Seat, label};
use hotpod_workbench::review::Reply;
use hotpod_workbench::{Built, Contest, Done, Role, prompt};

use super::{Turned, Worker, leaked};
use crate::repository::export;
use crate::{Failure, Result, now};

/// What entrants may use of the agent time that is left. The judges and the review need the rest.
const ENTRANTS_SHARE: f64 = 2.0 / 3.0;

impl Worker<'_> {
    fn bakeoff(&self) -> Result<&Bakeoff> {
        self.orders
            .run
            .work
            .bakeoff
            .as_ref()
            .ok_or(Failure::Broken("the run has no bake-off".into()))
    }

    /// One entrant's turn, with what it said and why it is no entry. `None` if it was interrupted.
    fn enter(
        &self,
        profile: &str,
        time_ms: i64,
        given: &mut Secrets,
    ) -> Result<Option<(Reply, Option<String>)>> {
        let tree = self.worktree;
        match self.set_up(tree.open()?)? {
            Ok(()) => {}
            Err(Done::Failed(_, why)) => return Ok(Some((Reply::default(), Some(why)))),
            Err(_) => return Ok(None),
        }
        let seat = self.workspace.seat(Role::Implement, Some(profile));
        let prompt = prompt::of(self.orders, &self.claimed_body()?, "");
        if seat.name == "implementer" && profile != seat.name {
            return Ok(Some((
                Reply::default(),
                Some("its profile is no longer configured".into()),
            )));
        }
        Ok(
            match self.turn_in(
                &seat,
                Role::Implement,
                &prompt,
                (&tree.dir, tree.lend(false)?),
                time_ms,
                given,
            )? {
                Turned::Over(Done::Interrupted) => None,
                Turned::Spoke(spoken, _) => Some((Reply::read(&spoken.answer), spoken.trouble())),
                Turned::Over(_) => Some((Reply::default(), Some("it ran out of time".into()))),
                Turned::Vacant(why) => Some((Reply::default(), Some(why))),
            },
        )
    }

    pub(super) fn compete(&self) -> Result<Done> {
        let run = &self.orders.run;
        let start = self.candidate()?;
        let sealed = self.worktree.sealed(start)?;
        let entrants: Vec<_> = (1..)
            .zip(&run.spec.bakeoff)
            .map(|(n, profile)| (n, profile, sealed.entry(run, n)))
            .collect();
        entrants.iter().try_for_each(|(_, _, tree)| tree.open_at(start))?;
        let time_ms = hotpod_workbench::scaled(run.agent_time_left(now()), ENTRANTS_SHARE);
        let mut given: Vec<_> = entrants.iter().map(|_| Secrets::default()).collect();
        let turns =
            together(entrants.iter().zip(&mut given).map(|((_, profile, worktree), given)| {
                move || Worker { worktree, ..*self }.enter(profile, time_ms, given)
            }));
        let commits =
            entrants.iter().map(|(_, _, tree)| tree.take_back()).collect::<Result<Vec<_>>>()?;
        for (((_, _, tree), (commit, _)), given) in entrants.iter().zip(&commits).zip(&given) {
            self.note_aside(tree)?;
            if let Some(failed) = leaked(tree, *commit, given)? {
                return Ok(failed);
            }
        }
        let Some(turns) = turns?.into_iter().collect::<Option<Vec<_>>>() else {
            return Ok(Done::Interrupted);
        };
        let mut entries = Vec::new();
        for (((n, profile, tree), (commit, undone)), (reply, trouble)) in
            entrants.into_iter().zip(commits).zip(turns)
        {
            let size = tree.size(commit)?;
            let asked = reply.question.as_ref().map(|question| format!("it asked: {question}"));
            let failure = asked
                .or(reply
                    .contradiction
                    .as_ref()
                    .map(|said| format!("it found a contradiction: {}", said.reason)))
                .or(undone)
                .or((size.changed_files == 0)
                    .then(|| trouble.unwrap_or("it changed nothing".into())));
            let profile = profile.clone();
            let branch = tree.branch().into();
            entries.push(ContestEntry {
                n,
                profile,
                branch,
                commit,
                size,
                reply,
                failure,
                verdict: None,
                rank: None,
                points: None,
            });
        }
        Ok(Done::Contested(Contest::Entered(entries)))
    }

    /// One at a time, so that no entry's commands trip over another's.
    pub(super) fn screen(&self) -> Result<Done> {
        let mut entries = self.bakeoff()?.entries.clone();
        let seconds = self.workspace.config.r#loop.verify_timeout_sec;
        let sealed = self.worktree.sealed(self.candidate()?)?;
        for entry in entries.iter_mut().filter(|entry| entry.failure.is_none()) {
            let worktree = &sealed.entry(&self.orders.run, entry.n);
            (entry.commit, entry.size) =
                worktree.open().and_then(|head| Ok((head, worktree.size(head)?)))?;
            worktree.begin_checks()?;
            let failed = |why| Done::Verified {
                failure: Some(why),
                precheck: None,
                test_notes: Vec::new(),
                is_doubtful: false,
            };
            let checked = Worker { worktree, ..*self }.run_each(
                "verify",
                &self.orders.run.spec.commands,
                entry.commit,
                seconds,
                failed,
            );
            worktree.tidy()?;
            match checked? {
                Ok(()) => {}
                Err(Done::Verified { failure, .. }) => entry.failure = failure,
                Err(done) => return Ok(done),
            }
        }
        Ok(Done::Contested(Contest::Screened(entries)))
    }

    /// A judge gets each entry's files and diff under a label, and no commit, branch or profile.
    fn sheet(&self, seat: &Seat, dealt: &[(String, &ContestEntry)]) -> Result<Option<Sheet>> {
        let run = &self.orders.run;
        let scratch = Scratch::new()?;
        let folder = scratch.path("work");
        let mut entries = Vec::new();
        for (label, entry) in dealt {
            let files = folder.join("entries").join(label);
            std::fs::create_dir_all(folder.join("entries"))?;
            export(&self.workspace.repository, entry.commit, &files)?;
            self.worktree.disarm(entry.commit, &files)?;
            entries.push(JudgedEntry {
                label: label.clone(),
                diff: self.worktree.diff(entry.commit)?,
            });
        }
        let judging = Judging {
            brief: &prompt::judged_task(self.orders, &self.claimed_body()?),
            criteria: &criteria(&run.spec),
            weights: &weights(&run.spec),
            entries: &entries,
            readable: &[],
            is_checked: true,
        };
        let mut error: Option<String> = None;
        for _ in 0..2 {
            let prompt = judging.prepare(&folder, error.as_deref())?;
            let read = match self.turn_in(
                seat,
                Role::Review,
                &prompt,
                (&folder, vec![]),
                run.agent_time_left(now()),
                &mut Secrets::default(),
            )? {
                Turned::Over(Done::Interrupted) => return Ok(None),
                Turned::Over(_) => {
                    return Ok(Some(Sheet {
                        judge: seat.name.clone(),
                        scores: vec![],
                        error: Some("it ran out of time".into()),
                    }));
                }
                Turned::Spoke(spoken, _) => match spoken.trouble() {
                    Some(trouble) => Err(trouble),
                    None => judging
                        .read(&folder, &spoken.answer, &spoken.credentials)?
                        .map(|scores| Sheet::scores(scores, dealt, judging.weights))
                        .map_err(|why| why.to_string()),
                },
                Turned::Vacant(why) => Err(why),
            };
            match read {
                Ok(scores) => {
                    return Ok(Some(Sheet { judge: seat.name.clone(), scores, error: None }));
                }
                Err(why) => error = Some(why),
            }
        }
        Ok(Some(Sheet { judge: seat.name.clone(), scores: vec![], error }))
    }

    pub(super) fn judge(&self) -> Result<Done> {
        let seed = &Salt(hotpod_random::bytes()?);
        let bakeoff = self.bakeoff()?;
        let judges = self.workspace.config.judges(&self.workspace.project.shared.client);
        let sheets = together(
            judges
                .iter()
                .enumerate()
                .map(|(place, seat)| move || self.sheet(seat, &bakeoff.dealt(seed, place))),
        )?;
        Ok(sheets
            .into_iter()
            .collect::<Option<_>>()
            .map_or(Done::Interrupted, |sheets| Done::Contested(Contest::Judged(sheets))))
    }

    pub(super) fn crown(&self) -> Result<Done> {
        let winner = self
            .bakeoff()?
            .winning()
            .ok_or(Failure::Broken("the bake-off has no winner".into()))?;
        let head = self.worktree.adopt(winner.commit)?;
        self.bakeoff()?
            .entries
            .iter()
            .try_for_each(|entry| self.worktree.entry(&self.orders.run, entry.n).put_away())?;
        let implementer =
            label(&self.workspace.seat(Role::Implement, Some(&winner.profile)).primary);
        self.workspace.change_run(self.orders.run.id, move |active_run| {
            active_run.run.implementer = implementer;
            Ok(())
        })?;
        Ok(Done::Built(Built {
            head,
            size: self.worktree.size(head)?,
            reply: winner.reply.clone(),
            trouble: None,
            undone: None,
        }))
    }
}
