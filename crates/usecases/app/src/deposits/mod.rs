//! Time-locked deposits: taking their chunks, and opening them at the build deadline.

mod beacons;
mod open;
mod upload;

pub(crate) use beacons::Beacons;
use hotpod_blobs::Blobs;
use hotpod_primitives::{AgentId, Digest, RoundRef};
use hotpod_store::{JobKind, Tx};

use crate::{App, Result};

impl App {
    fn chunks_of(&self, round: &RoundRef, agent: AgentId) -> Blobs {
        self.blobs.within(&format!("deposits/{round}/{agent}"))
    }

    /// The chunks joined, unless one is gone or they do not give `sha256`.
    fn assemble(
        &self,
        round: &RoundRef,
        agent: AgentId,
        chunks: &[Digest],
        sha256: Digest,
    ) -> Result<Option<Vec<u8>>> {
        let blobs = self.chunks_of(round, agent);
        let parts = chunks
            .iter()
            .map(|chunk| blobs.get(chunk))
            .collect::<std::io::Result<Option<Vec<_>>>>()?;
        Ok(parts.map(|parts| parts.concat()).filter(|whole| Digest::of(whole) == sha256))
    }

    /// Removes chunks that nothing refers to. One that stays goes when the round settles.
    pub(crate) async fn drop_chunks(&self, round: &RoundRef, agent: AgentId, chunks: Vec<Digest>) {
        if !chunks.is_empty() && self.blobs_held().await == Ok(None) {
            let blobs = self.chunks_of(round, agent);
            drop(
                self.blocking(move |_| {
                    Ok(chunks.iter().try_for_each(|chunk| blobs.remove(chunk))?)
                })
                .await,
            );
        }
    }

    pub(crate) async fn drop_deposits(&self, round: RoundRef) -> Result<()> {
        if let Some(until) = self.blobs_held().await? {
            let later = move |tx: &mut Tx| tx.enqueue(JobKind::Sweep, &round.to_string(), until);
            return Ok(self.store.write(later).await?);
        }
        self.blocking(move |app| Ok(app.blobs.within(&format!("deposits/{round}")).clear()?)).await
    }
}
