//! An agent seals an entry or, in a closed field, says that it has none.

use hotpod_commitments::receipt;
use hotpod_primitives::RoundRef;
use hotpod_rounds::{Room, Sealed, Signed, view};
use hotpod_store::Agent;
use hotpod_wire::entry::{CommitBody, Committed, ReceiptProtocol, ReceiptTerms};
use hotpod_wire::round::PublicRound;

use crate::accounts::{entrant, revoked_key, suspension};
use crate::{App, Body, Failure, Json, Result, body};

impl App {
    pub async fn withdraw(&self, agent: &Agent, round: RoundRef) -> Result<Json<PublicRound>> {
        let agent_id = agent.named.agent_id;
        let reference = round.clone();
        let withdrawn = self.play(&round, move |tx, turn| {
            turn.load(tx.entry(&reference, agent_id)?);
            Ok(turn.stand_down(agent_id)?)
        });
        withdrawn.await?;
        self.public_round(&round).await
    }

    pub async fn commit(
        &self,
        agent: &Agent,
        round: RoundRef,
        body: Body<CommitBody>,
    ) -> Result<Committed> {
        let sealed = body.and_then(|CommitBody { commitment, signature, setup, deposit }| {
            let signed = Signed::check(&commitment, signature, agent.public_key)?;
            Ok(Sealed {
                commitment,
                signed,
                setup,
                deposit: deposit.map(|deposit| body::field("deposit", &deposit)),
            })
        });
        let app = self.clone();
        let entrant = entrant(agent);
        let agent_id = agent.named.agent_id;
        let reference = round.clone();
        let limits = self.settings.limits;
        let most_commitments =
            if self.settings.rate_limits { limits.commitments_per_entry } else { u32::MAX };
        let room = Room { most_entries: limits.entries_per_round, most_commitments };
        let saved = self.store.write(move |tx| {
            // Held until the entry is saved, so that a revocation or suspension cannot miss it.
            tx.lock_agent_key(agent_id)?.ok_or_else(revoked_key)?;
            suspension::require_unsuspended(tx, &entrant.agent.owner)?;
            app.play_in(tx, &reference, |tx, turn| {
                let before = tx.entry(&reference, agent_id)?;
                let earlier_deposit = before.as_ref().and_then(|entry| entry.deposit.clone());
                if before.is_none() {
                    tx.watch(&reference.project, &entrant.agent.owner, None)?;
                }
                turn.load(before);
                let replaced = turn.commit(&entrant, sealed.object()?, room)?;
                let entry = turn
                    .entry(agent_id)
                    .ok_or_else(|| Failure::bug("a commitment left no entry"))?;
                let dropped = earlier_deposit.filter(|_| replaced).map(|deposit| deposit.received);
                Ok((entry.clone(), view::deposit_view(turn.round(), entry), replaced, dropped))
            })
        });
        let (entry, deposit, replaced, dropped) = saved.await?;
        if let Some(chunks) = dropped {
            self.drop_chunks(&round, agent_id, chunks.into_values().collect()).await;
        }
        let terms = ReceiptTerms {
            protocol: ReceiptProtocol::V1,
            project: round.project,
            round: round.number,
            agent_id,
            commitment: entry.commitment,
            deposit: entry.deposit.map(|deposit| deposit.announced),
            at: entry.committed_at,
            seq: entry.seq,
            record_hash: entry.record_hash,
            site_key: self.site_key.public_key(),
        };
        let commitment = terms.commitment;
        let committed_at = terms.at;
        let receipt = receipt::sign(terms, &self.site_key);
        Ok(Committed { commitment, committed_at, replaced, setup: entry.setup, deposit, receipt })
    }
}
