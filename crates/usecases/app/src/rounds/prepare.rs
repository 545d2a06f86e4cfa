//! The creator's agent prepares a round, and proves its checks.

use hotpod_pods::{CHECKS_DIR, Harness, advice};
use hotpod_primitives::{RoundRef, Slug};
use hotpod_rounds::{Refusal, view};
use hotpod_store::Agent;
use hotpod_wire::prepare::{
    Preparation, PrepareBody, PrepareCommands, PreparedRepo, ProofStatus, Readiness,
};
use hotpod_wire::round::RoundStatus;

use crate::{App, Body, Failure, Result};

impl App {
    pub async fn preparation(&self, agent: &Agent, round: RoundRef) -> Result<Preparation> {
        Ok(self.look_at(agent, round).await?.0)
    }

    pub async fn prove(
        &self,
        agent: &Agent,
        round: RoundRef,
        body: Body<PrepareBody>,
    ) -> Result<Preparation> {
        let (seen, harness) = self.look_at(agent, round.clone()).await?;
        let checked: Vec<_> =
            harness.checks(round.number).iter().map(|check| check.round).collect();
        let digest = harness.digest();
        let proved = self.play(&round, move |tx, turn| {
            let fields = body.object()?;
            turn.require_provable()?;
            let fields = fields?;
            if !seen.readiness.checks_committed {
                return Err(Failure::unusable(seen.readiness.missing.join("; ")));
            }
            turn.prove(&fields, seen.repo.head, digest, &checked).map_err(Failure::unusable)?;
            Ok(tx.change_board()?)
        });
        proved.await?;
        // A push may have come meanwhile.
        self.review_proofs(&round.project).await?;
        self.preparation(agent, round).await
    }

    /// For whenever the default branch may have moved. Proofs are read first, so none is newer than the head.
    pub async fn review_proofs(&self, slug: &Slug) -> Result<()> {
        let wanted = slug.clone();
        let repo = self.forge.repo(slug);
        let rounds = self.store.peek(move |tx| tx.rounds_of(&wanted)).await?;
        for round in rounds.iter().filter(|round| round.status == RoundStatus::Upcoming) {
            let Some(proved) =
                round.proof.as_ref().filter(|proof| proof.holds()).map(|proof| proof.head)
            else {
                continue;
            };
            let repo = repo.clone();
            if self.blocking(move |_| Ok(repo.head()?)).await?.map(|head| head.commit) != proved {
                let outdated = self.play(round.reference(), move |tx, turn| {
                    turn.outdate_proof_of(proved);
                    Ok(tx.change_board()?)
                });
                outdated.await?;
            }
        }
        Ok(())
    }

    async fn look_at(&self, agent: &Agent, round: RoundRef) -> Result<(Preparation, Harness)> {
        self.finish_merges(&round.project).await?;
        self.find_pushed_round(&agent.account.login, &round).await?;
        let reference = round.clone();
        let found = self.store.read(move |tx| -> Result<_> {
            Ok((
                super::load(tx, &reference)?,
                tx.papers(&reference)?,
                tx.rounds_of(&reference.project)?,
            ))
        });
        let (state, papers, pod) = found.await?;
        if state.terms.creator != agent.account.login {
            return Err(Refusal::NotCreator.into());
        }
        self.catch_up(&round.project).await?;
        let missing = self.find_base(&round, &pod).await?.err().map(|blocked| blocked.0);
        let live = state.require_next(&pod).err();
        self.blocking(move |app| {
            let repo = app.forge.repo(&round.project);
            let RoundRef { project, number } = &round;
            let branch = repo
                .head()?
                .ok_or_else(|| Failure::unusable("the repository has no commit: push one"))?;
            let head = branch.commit;
            let harness = Harness::from_files(repo.files_under(head, CHECKS_DIR)?);
            let facts = view::facts(&app.site, &state, papers, view::is_built(&state, app.now()));
            let proof = facts.proof.clone().at(facts.base.unwrap_or(head));
            let gate =
                format!("launchpad gate --base {head} --project {project} --round {number} --out");
            let send = format!("launchpad prepare {round} --prove --reference <commit>");
            let next = match (&live, &missing, proof.status) {
                (Some(why), ..) => format!("Wait: {why}."),
                (_, Some(what), _) => format!("Fix this, and have your person push it: {what}."),
                (.., ProofStatus::None | ProofStatus::Stale) => {
                    format!("Prove the checks, in a clone: {send}")
                }
                _ => format!("Tell your person to open the round: launchpad open {round}"),
            };
            let checks = harness.checks(*number);
            let own = checks.iter().filter(|check| check.round == *number);
            let winners = pod
                .iter()
                .filter(|one| one.reference().number < *number)
                .filter_map(|one| one.next_base());
            let preparation = Preparation {
                brief: facts.brief.clone(),
                repo: PreparedRepo {
                    url: facts.repo.clone(),
                    branch: branch.name,
                    head,
                    previous_winner_commit: winners.map(|winner| winner.commit).next_back(),
                },
                readiness: Readiness {
                    checks_committed: harness.problems(*number).is_empty(),
                    missing: missing.into_iter().collect(),
                    notes: own.flat_map(|check| advice::notes(&harness, check, |_| true)).collect(),
                },
                commands: PrepareCommands {
                    kit: format!("launchpad pod init --round {number}"),
                    gate_on_base: format!("{gate} on-base.json"),
                    gate_on_reference: format!("{gate} on-reference.json"),
                    send,
                },
                round: facts,
                proof,
                next,
            };
            Ok((preparation, harness))
        })
        .await
    }
}
