//! A beacon of the site's own. It hides entries from rivals, but not from whoever holds its seed.

use hotpod_deposits::chain::{Chain, ChainName, published_at, round_for};
use hotpod_primitives::{Digest, Span, Timestamp};
use hotpod_tlock::{Beacon, Signer, TlockError};
use serde::Serialize;

const SCHEME: &str = "bls-unchained-g1-rfc9380";
const BEACON_ID: &str = "local";

/// A beacon chain that the site signs itself.
#[derive(Clone)]
pub struct LocalBeacon {
    signer: Signer,
    chain: Chain,
}

/// A relay's v1 answer to `/<chain hash>/info`.
#[derive(Debug, Clone, Serialize)]
pub struct Info {
    public_key: String,
    period: u32,
    genesis_time: i64,
    hash: Digest,
    #[serde(rename = "groupHash")]
    group_hash: Digest,
    #[serde(rename = "schemeID")]
    scheme: &'static str,
    metadata: Metadata,
}

#[derive(Debug, Clone, Serialize)]
struct Metadata {
    #[serde(rename = "beaconID")]
    beacon_id: &'static str,
}

impl LocalBeacon {
    /// Makes the chain from its seed, start and period. All three must be kept for good: with any
    /// of them changed, it is another chain.
    pub fn new(
        seed: &[u8; 32],
        genesis_seconds: i64,
        period_seconds: u32,
    ) -> Result<Self, TlockError> {
        let genesis = genesis_seconds;
        let period = period_seconds.max(1);
        // The key depends on the timing too. Otherwise the same seed with an earlier genesis would
        // sign the rounds that the first chain still holds back.
        let timed_seed =
            Digest::of_parts([&seed[..], &genesis.to_be_bytes(), &period.to_be_bytes()]);
        let signer = Signer::from_seed(&timed_seed.0)?;
        let key = signer.public_key();
        let public_key = hex::encode(key);
        let chain_hash = chain_hash(period, genesis, &key, group_hash(&public_key), BEACON_ID);
        Ok(Self {
            signer,
            chain: Chain { chain: ChainName::Local, chain_hash, public_key, genesis, period },
        })
    }

    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    pub fn info(&self) -> Info {
        Info {
            public_key: self.chain.public_key.clone(),
            period: self.chain.period,
            genesis_time: self.chain.genesis,
            hash: self.chain.chain_hash,
            group_hash: group_hash(&self.chain.public_key),
            scheme: SCHEME,
            metadata: Metadata { beacon_id: BEACON_ID },
        }
    }

    /// Signs a round, or gives `None` until it is due. This comparison with the time is all that
    /// keeps deposits locked.
    pub fn sign(&self, round: u64, now: Timestamp) -> Option<Beacon> {
        (round > 0 && published_at(&self.chain, round) <= now).then(|| self.signer.sign(round))
    }

    /// The last round that is due.
    pub fn latest(&self, now: Timestamp) -> Option<Beacon> {
        self.sign(round_for(&self.chain, now + Span::from_millis(1)) - 1, now)
    }
}

/// The chain's group hash. In drand it names the group of signers. Here the group is one key.
fn group_hash(public_key: &str) -> Digest {
    Digest::of(public_key)
}

/// The chain's hash, computed as drand's clients recompute it.
fn chain_hash(period: u32, genesis: i64, key: &[u8], group: Digest, id: &str) -> Digest {
    Digest::of_parts([
        &period.to_be_bytes()[..],
        &genesis.to_be_bytes(),
        key,
        &group.0,
        id.as_bytes(),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_formula_gives_quicknets_hash() {
        let chain = hotpod_deposits::chain::quicknet();
        let group =
            "f477d5c89f21a17c863a7f937c6a6d15859414d2be09cd448d4279af331c5d3e".parse().unwrap();
        let key = hex::decode(&chain.public_key).unwrap();
        assert_eq!(
            chain_hash(chain.period, chain.genesis, &key, group, "quicknet"),
            chain.chain_hash
        );
    }
}
