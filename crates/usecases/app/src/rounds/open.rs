//! Opening a round: by its creator now, or by the scheduler at the time they announced.

use hotpod_pods::{CHECKS_DIR, Harness};
use hotpod_primitives::{Digest, ObjectId, RoundRef, Salt, canonical};
use hotpod_rounds::{Draw, Frozen, Round, RoundTurn};
use hotpod_store::{Account, Tx};
use hotpod_wire::person::OpenBody;
use hotpod_wire::plan::Windows;
use hotpod_wire::round::{PublicRound, RevealMode, RoundStatus};

use hotpod_wire::source::Source;

use super::merge::unmerged;
use crate::Json;
use crate::{App, Body, Failure, Kind, Result, random};

/// The head of the default branch, found fit to build on.
#[derive(Debug, Clone, Copy)]
pub struct Base {
    commit: ObjectId,
    harness_digest: Digest,
    /// Whether the site could open the round's pull requests.
    can_publish: bool,
}

/// What a pod's creator must fix before a round can open.
pub(crate) struct Blocked(pub String);

impl App {
    pub async fn open_round(
        &self,
        account: &Account,
        round: RoundRef,
        body: Body<OpenBody>,
    ) -> Result<Json<PublicRound>> {
        self.find_pushed_round(&account.login, &round).await?;
        let login = account.login.clone();
        let to_open = self.play(&round, move |tx, turn| {
            let fields = body.object()?;
            if turn.round().status == RoundStatus::Open {
                return Ok(turn.require_creator(&login).map(|()| None)?);
            }
            turn.round().require_next(&tx.rounds_of(&turn.round().reference().project)?)?;
            turn.require_creator(&login)?;
            let OpenBody { at, windows } = fields?;
            let windows = windows.applied_to(turn.round().terms.windows);
            windows.validate()?;
            let Some(at) = at.filter(|at| *at > turn.now()) else { return Ok(Some(windows)) };
            turn.set_windows(windows)?;
            Ok(turn.announce(at).map(|()| None)?)
        });
        if let Some(windows) = to_open.await?
            && let Err(Blocked(why)) = self.try_to_open(&round, Some(windows)).await?
        {
            return Err(Failure::conflict(format!("{round} cannot open: {why}")));
        }
        self.public_round(&round).await
    }

    /// The scheduler's part. A round that cannot open is blocked, and its creator told.
    pub(crate) async fn open_announced(&self, round: &RoundRef) -> Result<()> {
        self.try_to_open(round, None).await.map(drop)
    }

    /// With `windows` it is the creator's wish; without, only if the announced time has come.
    async fn try_to_open(
        &self,
        round: &RoundRef,
        windows: Option<Windows>,
    ) -> Result<Result<(), Blocked>> {
        self.finish_merges(&round.project).await?;
        let slug = round.project.clone();
        let base =
            self.find_base(round, &self.store.peek(move |tx| tx.rounds_of(&slug)).await?).await?;
        let app = self.clone();
        self.play(round, move |tx, turn| {
            let wanted = windows.is_some() || turn.round().is_past_deadline(turn.now());
            if turn.round().status != RoundStatus::Upcoming || !wanted {
                return Ok(Ok(()));
            }
            windows.into_iter().try_for_each(|windows| turn.set_windows(windows))?;
            match &base {
                Ok(base) => app.open_on(tx, turn, *base)?,
                Err(Blocked(why)) => turn.block(why.clone()),
            }
            Ok(base.map(drop))
        })
        .await
    }

    /// The base for one of a pod's rounds, or what its creator must fix.
    pub(crate) async fn find_base(
        &self,
        round: &RoundRef,
        pod: &[Round],
    ) -> Result<Result<Base, Blocked>> {
        let mut up_to = pod.iter().filter(|one| one.reference().number <= round.number).rev();
        let terms = up_to.next().ok_or_else(|| Failure::no_round(round))?.terms.clone();
        let last_won = up_to.find_map(|one| Some((one.clone(), one.next_base()?.clone())));
        let (slug, round, source) =
            (&round.project, round.clone(), self.source(&round.project).await?);
        let found = self.blocking(move |app| {
            let repo = app.forge.repo(&round.project);
            let head = repo
                .head()?
                .ok_or_else(|| Failure::unusable("the repository has no commit: push one"))?;
            if let Some((won, winner)) = last_won
                && !repo.contains(head.commit, winner.commit)?
            {
                match &source {
                    Some(Source::GitHub { repo, .. }) => {
                        app.require_merged(repo, &won, &winner, head.commit)?
                    }
                    _ => return Err(Failure::unusable(unmerged(won.reference(), &winner))),
                }
            }
            let harness = Harness::from_files(repo.files_under(head.commit, CHECKS_DIR)?);
            let mut problems = harness.problems(round.number);
            problems.extend(crate::pods::script_problem(&harness, round.number));
            if problems.is_empty() {
                Ok(Base {
                    commit: head.commit,
                    harness_digest: harness.digest(),
                    can_publish: terms
                        .entry_pulls
                        .as_ref()
                        .map_or(Ok(true), |repo| app.can_publish(repo))?,
                })
            } else {
                Err(Failure::unusable(problems.join("; ")))
            }
        });
        match async {
            self.catch_up(slug).await?;
            found.await
        }
        .await
        {
            Err(Failure { kind: Kind::Unusable, message, .. }) => Ok(Err(Blocked(message))),
            found => found.map(Ok),
        }
    }

    pub(crate) fn open_on(&self, tx: &mut Tx, turn: &mut RoundTurn, base: Base) -> Result<()> {
        let takes_deposits = self.site.reveal_mode == RevealMode::Platform && base.can_publish;
        let frozen = Frozen {
            brief_hash: canonical::digest(&tx.papers(turn.round().reference())?.brief),
            base: base.commit,
            harness_digest: base.harness_digest,
            beacon: takes_deposits.then(|| self.beacons.chain(self.settings.beacon)),
            label_seed: Salt(random::bytes()?),
            draw: self.settings.judge_draw.then(|| Draw {
                beacon: self.beacons.chain(self.settings.beacon),
                seats: self.settings.judge_seats.get().into(),
            }),
        };
        crate::pods::drop_absent(tx, turn)?;
        Ok(turn.open(frozen)?)
    }
}
