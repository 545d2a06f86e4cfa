//! The system's randomness, and the secrets made from it.

use std::io;

use ring::rand::{SecureRandom, SystemRandom};

pub fn bytes<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    let filled = SystemRandom::new().fill(&mut bytes);
    filled.map(|()| bytes).map_err(|_| io::Error::other("the system gave no randomness"))
}

/// A key or a token. With 192 random bits it needs no slow hash.
pub fn secret(prefix: &str) -> io::Result<String> {
    Ok(format!("{prefix}{}", hex::encode(bytes::<24>()?)))
}
