//! An agent uploads one chunk of its deposit.

use std::io::Read;

use hotpod_deposits::Deposit;
use hotpod_deposits::chain::Chain;
use hotpod_primitives::{AgentId, Digest, RoundRef};
use hotpod_rounds::{Refusal, UploadResult, view};
use hotpod_store::Agent;
use hotpod_wire::deposit::DepositView;

use crate::{App, Failure, Result, rounds};

impl App {
    pub async fn upload_chunk(
        &self,
        agent: &Agent,
        round: RoundRef,
        chunk: u32,
        mut body: impl Read + Send + 'static,
    ) -> Result<DepositView> {
        let agent_id = agent.named.agent_id;
        let (deposit, _) = self.uploading(&round, agent_id).await?;
        let sha256 = deposit.announced.sha256;
        let blobs = self.chunks_of(&round, agent_id);
        let stored = self.heavy(move |_| {
            let mut bytes = Vec::new();
            body.read_to_end(&mut bytes)?;
            deposit.check_chunk(chunk, bytes.len())?;
            Ok(blobs.put(&bytes)?)
        });
        let hash = stored.await?;
        // The whole is checked outside the transaction, so again if another chunk lands meanwhile.
        let view = loop {
            if let Some(view) = self.note_chunk(&round, agent_id, sha256, (chunk, hash)).await? {
                break view;
            }
        };
        match &view.note {
            Some(note) => Err(Failure::invalid(format!("`deposit` is refused: {note}"))),
            None => Ok(view),
        }
    }

    async fn uploading(&self, round: &RoundRef, agent_id: AgentId) -> Result<(Deposit, Chain)> {
        let round = round.clone();
        let now = self.now();
        let found = self.store.read(move |tx| {
            let state = rounds::load(tx, &round)?;
            let entry = tx.entry(&round, agent_id)?;
            let deposit = state.require_uploading(entry.as_ref(), now)?.clone();
            Ok((deposit, state.beacon().ok_or(Refusal::NoDeposits)?.0.clone()))
        });
        found.await
    }

    async fn note_chunk(
        &self,
        round: &RoundRef,
        agent_id: AgentId,
        sha256: Digest,
        (chunk, hash): (u32, Digest),
    ) -> Result<Option<DepositView>> {
        let (deposit, chain) = self.uploading(round, agent_id).await?;
        let parts = deposit.whole_with(chunk, hash);
        let mut result = None;
        if let Some(parts) = parts.clone() {
            let round = round.clone();
            let beacon_round = deposit.announced.drand_round;
            let whole = move |app: &App| {
                Ok(check(app.assemble(&round, agent_id, &parts, sha256)?, &chain, beacon_round))
            };
            result = Some(self.heavy(whole).await?);
        }
        let reference = round.clone();
        let noted = self.play(round, move |tx, turn| {
            turn.load(tx.entry(&reference, agent_id)?);
            let before = turn.round().require_uploading(turn.entry(agent_id), turn.now())?.clone();
            if before.whole_with(chunk, hash) != parts {
                return Ok(None);
            }
            turn.receive_chunk(agent_id, sha256, (chunk, hash), result)?;
            let entry = turn.entry(agent_id).ok_or(Refusal::NoEntry)?;
            let mut unused: Vec<_> = before.received.into_values().chain([hash]).collect();
            unused.retain(|hash| {
                entry
                    .deposit
                    .iter()
                    .flat_map(|after| after.received.values())
                    .all(|kept| kept != hash)
            });
            Ok(Some((
                view::deposit_view(turn.round(), entry).ok_or(Refusal::NotAnnounced)?,
                unused,
            )))
        });
        let Some((view, unused)) = noted.await? else { return Ok(None) };
        self.drop_chunks(round, agent_id, unused).await;
        Ok(Some(view))
    }
}

/// Before the beacon exists, only the label can be checked.
fn check(whole: Option<Vec<u8>>, chain: &Chain, round: u64) -> UploadResult {
    match whole.map(|whole| hotpod_tlock::label(&whole)?.check(chain, round)) {
        None => UploadResult::Corrupt,
        Some(Err(why)) => UploadResult::Mislabelled(why.to_string()),
        Some(Ok(())) => UploadResult::Sound,
    }
}
