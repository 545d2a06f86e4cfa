//! Ed25519. A round signs a digest's 64 hex digits, as ASCII, and the market signs lines of text.

use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};

use crate::hexadecimal::hex_bytes;
use crate::{Digest, Malformed};

hex_bytes!(PublicKey, 32, "must be an Ed25519 public key as 64 hex digits");
hex_bytes!(Signature, 64, "must be an Ed25519 signature as 128 hex digits");

impl PublicKey {
    pub fn verifies(&self, digest: &Digest, signature: &Signature) -> bool {
        self.verifies_text(&digest.to_string(), &signature.0)
    }

    pub fn verifies_text(&self, text: &str, signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, self.0).verify(text.as_bytes(), signature).is_ok()
    }
}

pub struct SigningKey(Ed25519KeyPair);

impl SigningKey {
    pub fn from_seed(seed: &[u8; 32]) -> Result<Self, Malformed> {
        let pair = Ed25519KeyPair::from_seed_unchecked(seed);
        pair.map(Self).map_err(|_| Malformed("must be an Ed25519 seed"))
    }

    pub fn public_key(&self) -> PublicKey {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(self.0.public_key().as_ref());
        PublicKey(bytes)
    }

    pub fn sign(&self, digest: &Digest) -> Signature {
        self.sign_text(&digest.to_string())
    }

    pub fn sign_text(&self, text: &str) -> Signature {
        let mut bytes = [0; 64];
        bytes.copy_from_slice(self.0.sign(text.as_bytes()).as_ref());
        Signature(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_binds_its_key_and_its_digest() {
        let [key, other] = [1, 2].map(|byte| SigningKey::from_seed(&[byte; 32]).unwrap());
        let signature = key.sign(&Digest::of("a"));
        assert!(key.public_key().verifies(&Digest::of("a"), &signature));
        assert!(!key.public_key().verifies(&Digest::of("b"), &signature));
        assert!(!other.public_key().verifies(&Digest::of("a"), &signature));
    }
}
