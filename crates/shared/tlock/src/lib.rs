//! Time-lock encryption in drand's tlock format: an age file whose key opens with a future beacon.

mod armor;
mod beacon;
mod container;
mod ibe;

pub use beacon::{Beacon, Signer};
pub use container::{Label, label, open, seal};
pub use hotpod_wire::deposit::Chain;

/// Why a deposit or a beacon is refused. Each message continues "the deposit is refused:" or "the
/// beacon is refused:".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TlockError {
    #[error("it is not an ASCII-armored age file with one tlock stanza")]
    NotTlock,
    #[error("it is sealed to another beacon chain")]
    OtherChain,
    #[error("it is sealed to beacon round {sealed}, not {expected}")]
    OtherRound { sealed: u64, expected: u64 },
    #[error("it does not open with the beacon that its label names")]
    Mislabelled,
    #[error("it is damaged or cut off")]
    Damaged,
    #[error("its signature is not the chain's for that round")]
    BadSignature,
    #[error("the chain's key is not a BLS12-381 key")]
    BadKey,
    #[error("it could not be sealed: {0}")]
    Unsealable(String),
}

pub type Result<T> = std::result::Result<T, TlockError>;
