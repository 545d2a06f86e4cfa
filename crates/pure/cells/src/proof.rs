//! `Latent-Cell-Proof`: a robot's signature over one request, without which its credential is useless.

use hotpod_primitives::Digest;

use crate::{Key, Signer};

pub const HEADER: &str = "Latent-Cell-Proof";
/// How far a proof's time may be from the server's.
pub const SKEW_SECONDS: i64 = 300;

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub method: &'a str,
    /// With its query, as sent.
    pub path: &'a str,
    pub body: &'a [u8],
    /// Empty while pairing.
    pub credential_id: &'a str,
}

/// A proof that holds, unless this key used its nonce before.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proven {
    pub nonce: String,
    /// The last unix second at which the proof could be replayed.
    pub remember_until: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error(
        "it must be `<time>.<nonce>.<base64 signature>`, the nonce 16 to 64 letters, digits, `-` or `_`"
    )]
    Malformed,
    #[error("its time is more than 300 seconds from the server's; see `Latent-Server-Time`")]
    Stale,
    #[error("its signature is not this key's over this request")]
    Signature,
}

impl Request<'_> {
    fn message(&self, time: &str, nonce: &str) -> String {
        let Self { method, path, credential_id, .. } = self;
        let body = Digest::of(self.body);
        format!("latent-cell-proof/1\n{method}\n{path}\n{time}\n{nonce}\n{body}\n{credential_id}\n")
    }

    /// The header's value. `time` is in unix seconds.
    pub fn prove(&self, signer: &Signer, time: i64, nonce: &str) -> String {
        format!("{time}.{nonce}.{}", signer.sign(&self.message(&time.to_string(), nonce)))
    }

    pub fn verify(&self, header: &str, key: &Key, now: i64) -> Result<Proven, Invalid> {
        let (time, rest) = header.trim().split_once('.').ok_or(Invalid::Malformed)?;
        let (nonce, signature) = rest.split_once('.').ok_or(Invalid::Malformed)?;
        let seconds: i64 = time.parse().map_err(|_| Invalid::Malformed)?;
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if !(16..=64).contains(&nonce.len()) || !nonce.bytes().all(plain) {
            Err(Invalid::Malformed)
        } else if seconds.abs_diff(now) > SKEW_SECONDS.unsigned_abs() {
            Err(Invalid::Stale)
        } else if !key.signed(&self.message(time, nonce), signature) {
            Err(Invalid::Signature)
        } else {
            Ok(Proven { nonce: nonce.into(), remember_until: seconds.saturating_add(SKEW_SECONDS) })
        }
    }
}
