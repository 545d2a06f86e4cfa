//! Randomness, and the secrets made from it.

use hotpod_primitives::Digest;
use ring::rand::{SecureRandom, SystemRandom};

use crate::{Failure, Result};

pub fn bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| Failure::bug("the system gave no randomness"))?;
    Ok(bytes)
}

/// A key to show once, and the hash to store. With 192 random bits it needs no slow hash.
pub fn secret(prefix: &str) -> Result<(String, Digest)> {
    let secret = format!("{prefix}{}", hex::encode(bytes::<24>()?));
    let hash = Digest::of(&secret);
    Ok((secret, hash))
}
