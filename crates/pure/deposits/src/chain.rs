//! Beacon chains: quicknet's pinned constants, and the arithmetic between rounds and times.

use hotpod_primitives::{Digest, Span, Timestamp};
pub use hotpod_wire::deposit::{Chain, ChainName};

pub const QUICKNET_RELAYS: [&str; 4] = [
    "https://api.drand.sh",
    "https://api2.drand.sh",
    "https://api3.drand.sh",
    "https://drand.cloudflare.com",
];

pub fn quicknet() -> Chain {
    Chain {
        chain: ChainName::Quicknet,
        chain_hash: Digest([
            0x52, 0xdb, 0x9b, 0xa7, 0x0e, 0x0c, 0xc0, 0xf6, 0xea, 0xf7, 0x80, 0x3d, 0xd0, 0x74,
            0x47, 0xa1, 0xf5, 0x47, 0x77, 0x35, 0xfd, 0x3f, 0x66, 0x17, 0x92, 0xba, 0x94, 0x60,
            0x0c, 0x84, 0xe9, 0x71,
        ]),
        public_key: "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c\
                     8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb\
                     5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a"
            .into(),
        genesis: 1_692_803_367,
        period: 3,
    }
}

/// Whether a chain takes quicknet's name without its constants.
pub fn is_impostor(chain: &Chain) -> bool {
    chain.chain == ChainName::Quicknet && *chain != quicknet()
}

/// Why an entrant should not seal to the beacon round that a site names. The site is not believed
/// about when a deposit opens.
pub fn distrust(
    chain: &Chain,
    round: u64,
    build_deadline: Option<Timestamp>,
) -> Option<&'static str> {
    if is_impostor(chain) {
        Some("the beacon that this site calls quicknet is not drand's")
    } else if build_deadline.map(|deadline| round_for(chain, deadline)) != Some(round) {
        Some("the beacon round that this site names is not the one of the build deadline")
    } else {
        None
    }
}

/// The first round published at or after `deadline`. drand's own `roundAt` gives the one before,
/// which would unlock a deposit early.
pub fn round_for(chain: &Chain, deadline: Timestamp) -> u64 {
    let elapsed_ms = u64::try_from((deadline - published_at(chain, 1)).millis()).unwrap_or(0);
    elapsed_ms.div_ceil(u64::from(chain.period.max(1)) * 1000) + 1
}

pub fn published_at(chain: &Chain, round: u64) -> Timestamp {
    let periods = i64::try_from(round.saturating_sub(1)).unwrap_or(i64::MAX);
    Timestamp::default()
        + Span::seconds(chain.genesis)
        + Span::seconds(chain.period.into()) * periods
}
