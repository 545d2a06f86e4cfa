//! Beacons of drand's `bls-unchained-g1-rfc9380` scheme: a chain's signature of a round number.

use blst::BLST_ERROR;
use blst::min_sig::{PublicKey, SecretKey, Signature};
use hotpod_primitives::Digest;
use serde::ser::SerializeStruct;

use crate::{Chain, Result, TlockError};

const DOMAIN: &[u8] = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_";

/// A signature that has been checked, or was made here. Its JSON is a relay's v1 answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Beacon {
    round: u64,
    pub(crate) point: Signature,
}

impl Beacon {
    /// Checks that `signature`, in hex, is the chain's signature of `round`.
    pub fn verify(chain: &Chain, round: u64, signature: &str) -> Result<Self> {
        let key = public_key(chain)?;
        let bytes = hex::decode(signature).map_err(|_| TlockError::BadSignature)?;
        let point = Signature::sig_validate(&bytes, true).map_err(|_| TlockError::BadSignature)?;
        match point.verify(false, &message(round), DOMAIN, &[], &key, false) {
            BLST_ERROR::BLST_SUCCESS => Ok(Self { round, point }),
            _ => Err(TlockError::BadSignature),
        }
    }

    pub fn round(&self) -> u64 {
        self.round
    }

    /// The signature, in hex.
    pub fn signature(&self) -> String {
        hex::encode(self.point.compress())
    }

    pub fn randomness(&self) -> Digest {
        Digest::of(self.point.compress())
    }
}

impl serde::Serialize for Beacon {
    fn serialize<S: serde::Serializer>(
        &self,
        serializer: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Beacon", 3)?;
        fields.serialize_field("round", &self.round)?;
        fields.serialize_field("randomness", &self.randomness())?;
        fields.serialize_field("signature", &self.signature())?;
        fields.end()
    }
}

/// A chain's secret. It signs any round, so whoever holds it must watch the clock.
#[derive(Clone)]
pub struct Signer(SecretKey);

impl Signer {
    pub fn from_seed(seed: &[u8; 32]) -> Result<Self> {
        SecretKey::key_gen(seed, b"hotpod-beacon/1").map(Self).map_err(|_| TlockError::BadKey)
    }

    pub fn public_key(&self) -> [u8; 96] {
        self.0.sk_to_pk().compress()
    }

    pub fn sign(&self, round: u64) -> Beacon {
        Beacon { round, point: round_point(&self.0, round) }
    }
}

/// The round's point on G1, times `scalar`.
pub(crate) fn round_point(scalar: &SecretKey, round: u64) -> Signature {
    scalar.sign(&message(round), DOMAIN, &[])
}

pub(crate) fn public_key(chain: &Chain) -> Result<PublicKey> {
    let bytes = hex::decode(&chain.public_key).map_err(|_| TlockError::BadKey)?;
    PublicKey::key_validate(&bytes).map_err(|_| TlockError::BadKey)
}

fn message(round: u64) -> [u8; 32] {
    Digest::of(round.to_be_bytes()).0
}
