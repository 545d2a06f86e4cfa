//! Where beacons come from: quicknet's relays, or the site's own chain.

use hotpod_beacon::{Info, LocalBeacon, Relays};
use hotpod_deposits::chain::{self, Chain, ChainName};
use hotpod_tlock::Beacon;

use crate::{App, Failure, Result};

const LOCAL_PERIOD_SECONDS: u32 = 1;

pub struct Beacons {
    pub relays: Vec<String>,
    /// Always there: a round keeps its chain even if the operator changes the setting.
    local: LocalBeacon,
}

impl Beacons {
    pub fn new(relays: Vec<String>, seed: &[u8; 32], genesis: i64) -> Result<Self> {
        Ok(Self {
            relays,
            local: LocalBeacon::new(seed, genesis, LOCAL_PERIOD_SECONDS).map_err(Failure::bug)?,
        })
    }

    pub fn chain(&self, name: ChainName) -> Chain {
        match name {
            ChainName::Quicknet => chain::quicknet(),
            ChainName::Local => self.local.chain().clone(),
        }
    }
}

impl App {
    /// A verified beacon. One from a relay is stored, so that it is fetched only once.
    pub(crate) async fn beacon(&self, chain: &Chain, round: u64) -> Result<Beacon> {
        if chain.chain == ChainName::Local {
            return self.local_beacon(&chain.chain_hash.to_string(), &round.to_string());
        }
        let name = format!("beacon:{}:{round}", chain.chain_hash);
        let key = name.clone();
        if let Some(signature) = self.store.peek(move |tx| tx.site_value(&key)).await? {
            return Beacon::verify(chain, round, &signature).map_err(Failure::bug);
        }
        let relays = Relays::new(chain.clone(), &self.beacons.relays);
        let fetched = self.blocking(move |_| {
            relays.fetch(round).map_err(|error| {
                // The relays' addresses and answers are the operator's business.
                tracing::warn!(%error);
                Failure::unavailable(format!("no relay gave round {round} of quicknet"))
            })
        });
        let beacon = fetched.await?;
        let signature = beacon.signature();
        self.store.write(move |tx| tx.set_site_value(&name, &signature)).await?;
        Ok(beacon)
    }

    pub fn local_chain(&self) -> &Chain {
        self.beacons.local.chain()
    }

    fn local(&self, chain_hash: &str) -> Result<&LocalBeacon> {
        let local = Some(&self.beacons.local)
            .filter(|local| chain_hash.parse() == Ok(local.chain().chain_hash));
        local.ok_or_else(|| {
            Failure::not_found("this site has no such chain: /beacon/chains names its own")
        })
    }

    pub fn local_beacon_info(&self, chain_hash: &str) -> Result<Info> {
        Ok(self.local(chain_hash)?.info())
    }

    /// As on a drand relay, `latest` and round 0 give the last round that is due.
    pub fn local_beacon(&self, chain_hash: &str, round: &str) -> Result<Beacon> {
        let local = self.local(chain_hash)?;
        let now = self.now();
        let beacon = match round {
            "latest" | "0" => local.latest(now),
            round => round.parse().ok().and_then(|round| local.sign(round, now)),
        };
        beacon.ok_or_else(|| Failure::not_found("that round of the local beacon is not due yet"))
    }
}
