//! What a cell's keys sign, and how each signature is checked.
//!
//! Whether a challenge or a nonce was used before is for the caller, who keeps them.

mod ed25519;
pub mod proof;
pub mod webauthn;

pub use ed25519::{Key, Signer};
use hotpod_primitives::Digest;

/// What a new key signs to show that it is held.
pub fn registration_message(provider_id: &str, challenge: &str) -> String {
    format!("latent-cell-key-register/1\n{provider_id}\n{challenge}\n")
}

/// What a key signs to approve a manifest.
pub fn manifest_message(manifest_sha256: &Digest) -> String {
    format!("latent-manifest-sig/1\n{manifest_sha256}\n")
}
