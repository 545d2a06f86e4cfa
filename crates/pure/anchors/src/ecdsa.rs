//! ECDSA over SHA-512, with which public timestamp authorities sign, and which `ring` does not check.

use p256::ecdsa::signature::hazmat::PrehashVerifier;
use ring::digest::{SHA512, digest};
use rustls_pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};

pub const P256_SHA512: &dyn SignatureVerificationAlgorithm = &Curve::P256;
pub const P384_SHA512: &dyn SignatureVerificationAlgorithm = &Curve::P384;

#[derive(Debug)]
enum Curve {
    P256,
    P384,
}

impl SignatureVerificationAlgorithm for Curve {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let hash = digest(&SHA512, message);
        let verified = match self {
            Self::P256 => p256::ecdsa::VerifyingKey::from_sec1_bytes(key).and_then(|key| {
                key.verify_prehash(hash.as_ref(), &p256::ecdsa::Signature::from_der(signature)?)
            }),
            Self::P384 => p384::ecdsa::VerifyingKey::from_sec1_bytes(key).and_then(|key| {
                key.verify_prehash(hash.as_ref(), &p384::ecdsa::Signature::from_der(signature)?)
            }),
        };
        verified.or(Err(InvalidSignature))
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        match self {
            Self::P256 => alg_id::ECDSA_P256,
            Self::P384 => alg_id::ECDSA_P384,
        }
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_SHA512
    }
}
