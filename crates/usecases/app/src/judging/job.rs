//! The judge's job, and its entries, blind.

use base64::prelude::{BASE64_STANDARD, Engine};
use hotpod_judging::draw::SeatState;
use hotpod_primitives::RoundRef;
use hotpod_store::Agent;
use hotpod_wire::judge::{BlindEntry, Job, Labelled, Rerun};

use super::Bench;
use super::seats::seat_in;
use crate::{App, Failure, Result};

impl App {
    pub async fn job(&self, judge: &Agent, round: RoundRef) -> Result<Job> {
        super::require_judge(judge)?;
        self.hand_out(judge, round).await
    }

    /// A drawn judge claims its seat by this.
    pub(super) async fn hand_out(&self, judge: &Agent, round: RoundRef) -> Result<Job> {
        let (job, offered) = self.read_job(judge, round.clone()).await?;
        if offered {
            let account = judge.named.owner.clone();
            self.play(&round, move |_, turn| Ok(turn.claim(&account)?)).await?;
        }
        Ok(job)
    }

    /// The job, and whether its seat has still to be claimed.
    async fn read_job(&self, judge: &Agent, round: RoundRef) -> Result<(Job, bool)> {
        let app = self.clone();
        let judge = judge.clone();
        let job = self.store.scan(move |tx| {
            let bench = Bench::load(tx, &round)?;
            let (frozen, candidates) = bench.seat(&judge, app.now())?;
            let terms = &bench.round.terms;
            let labelled = terms.assessor(frozen, candidates).labelled(&judge.named.owner);
            let brief = tx.papers(&round)?.brief;
            let seat =
                bench.round.panel.as_ref().and_then(|panel| panel.state_of(&judge.named.owner));
            let offered = seat == Some(SeatState::Offered) && judge.kind.authority().is_none();
            let job = Job {
                seat: seat_in(
                    &bench.round,
                    super::statement::earlier(tx, &round, &judge)?.is_some(),
                ),
                brief: brief.text,
                criteria: brief.criteria,
                out_of: hotpod_judging::out_of(&brief.weights),
                weights: brief.weights,
                repo: app.site.repo(&round.project),
                base: frozen.base,
                harness_digest: frozen.harness_digest,
                runner: terms.runner.clone(),
                rerun: Rerun { required: true },
                entries: labelled
                    .into_iter()
                    .map(|(label, entry)| Labelled { label, tree: entry.tree })
                    .collect(),
            };
            Ok((job, offered))
        });
        job.await
    }

    pub async fn blind_entry(
        &self,
        judge: &Agent,
        round: RoundRef,
        label: &str,
    ) -> Result<BlindEntry> {
        let Job { entries, base, .. } = self.hand_out(judge, round.clone()).await?;
        let found = entries.into_iter().find(|entry| entry.label.eq_ignore_ascii_case(label));
        let Labelled { label, tree } =
            found.ok_or_else(|| Failure::not_found("your job has no entry with that label"))?;
        self.heavy(move |app| {
            let stand_in = app.forge.repo(&round.project).stand_in(tree, base)?;
            let bundle = BASE64_STANDARD.encode(stand_in.bundle);
            Ok(BlindEntry { label, commit: stand_in.commit, tree, bundle, diff: stand_in.diff })
        })
        .await
    }
}
