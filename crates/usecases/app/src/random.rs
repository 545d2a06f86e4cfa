//! Randomness, and the secrets made from it.

use hotpod_primitives::Digest;
pub use hotpod_random::bytes;

use crate::Result;

/// A key to show once, and the hash to store.
pub fn secret(prefix: &str) -> Result<(String, Digest)> {
    let secret = hotpod_random::secret(prefix)?;
    let hash = Digest::of(&secret);
    Ok((secret, hash))
}
