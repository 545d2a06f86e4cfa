//! Ed25519 keys and signatures, in base64 as the market writes them.

use base64::prelude::{BASE64_STANDARD, Engine};
use hotpod_primitives::{Digest, Malformed, PublicKey, SigningKey, text_form};

/// The y coordinates of the points of small order, for which anyone can make a signature.
const WEAK: [&str; 7] = [
    "0000000000000000000000000000000000000000000000000000000000000000",
    "0100000000000000000000000000000000000000000000000000000000000000",
    "26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05",
    "c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a",
    "ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
    "edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
    "eeffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key([u8; 32]);

impl Key {
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let key: [u8; 32] = bytes.try_into().ok()?;
        let mut y = Digest(key);
        y.0[31] &= 0x7f;
        (!WEAK.contains(&y.to_string().as_str())).then_some(Self(key))
    }

    /// `signature` is in base64.
    pub fn signed(&self, message: &str, signature: &str) -> bool {
        let signature = BASE64_STANDARD.decode(signature.trim());
        signature.is_ok_and(|signature| PublicKey(self.0).verifies_text(message, &signature))
    }

    /// The SHA-256 of its 32 bytes.
    pub fn fingerprint(&self) -> Digest {
        Digest::of(self.0)
    }
}

impl std::str::FromStr for Key {
    type Err = Malformed;
    fn from_str(text: &str) -> Result<Self, Malformed> {
        let key = BASE64_STANDARD.decode(text.trim()).ok().and_then(|it| Self::from_bytes(&it));
        key.ok_or(Malformed("must be an Ed25519 public key as 32 bytes in base64"))
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&BASE64_STANDARD.encode(self.0))
    }
}

text_form!(Key);

pub struct Signer(SigningKey);

impl Signer {
    pub fn from_seed(seed: &[u8; 32]) -> Result<Self, Malformed> {
        SigningKey::from_seed(seed).map(Self)
    }

    pub fn key(&self) -> Key {
        Key(self.0.public_key().0)
    }

    /// In base64.
    pub fn sign(&self, message: &str) -> String {
        BASE64_STANDARD.encode(self.0.sign_text(message).0)
    }
}
