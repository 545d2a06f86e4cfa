//! The body of a `tlock` stanza: a file key under Boneh-Franklin identity-based encryption, where the
//! identity is a round and its private key is that round's beacon. The body is U ‖ V ‖ W.

use blst::blst_fp12;
use blst::min_sig::{PublicKey, SecretKey, Signature};
use hotpod_primitives::Digest;

use crate::beacon::round_point;

pub const BODY_BYTES: usize = 128;

type Block = [u8; 16];

/// Encrypts a file key to a round. `sigma` must be fresh random bytes.
pub fn wrap(chain_key: &PublicKey, round: u64, file_key: &Block, sigma: &Block) -> Option<Vec<u8>> {
    let r = scalar(sigma, file_key)?;
    let u = r.sk_to_pk().compress();
    let v = mask(sigma, b"IBE-H2", &pairing(&round_point(&r, round), chain_key));
    let w = mask(file_key, b"IBE-H4", sigma);
    Some([&u[..], &v, &w].concat())
}

/// Decrypts a file key. It is `None` unless the body was made for exactly this beacon.
pub fn unwrap(beacon: &Signature, body: &[u8]) -> Option<Block> {
    let (u, rest) = body.split_first_chunk::<96>()?;
    let (v, w) = rest.split_first_chunk()?;
    let u = PublicKey::key_validate(u).ok()?;
    let sigma = mask(v, b"IBE-H2", &pairing(beacon, &u));
    let file_key = mask(w.try_into().ok()?, b"IBE-H4", &sigma);
    (scalar(&sigma, &file_key)?.sk_to_pk() == u).then_some(file_key)
}

/// The first of a series of hashes that is below the group's order.
fn scalar(sigma: &Block, file_key: &Block) -> Option<SecretKey> {
    let seed = Digest::of_parts([b"IBE-H3".as_slice(), sigma, file_key]);
    (1..u16::MAX).find_map(|attempt| {
        let Digest(mut bytes) = Digest::of_parts([attempt.to_le_bytes().as_slice(), &seed.0]);
        // drand shifts here, where one would expect a mask.
        bytes[0] >>= 1;
        SecretKey::from_bytes(&bytes).ok()
    })
}

fn mask(block: &Block, tag: &[u8], input: &[u8]) -> Block {
    let mut masked = *block;
    masked.iter_mut().zip(Digest::of_parts([tag, input]).0).for_each(|(byte, pad)| *byte ^= pad);
    masked
}

/// The pairing's twelve coefficients, highest first, as drand writes them.
fn pairing(g1: &Signature, g2: &PublicKey) -> Vec<u8> {
    const FROM_BLST: [usize; 12] = [11, 10, 7, 6, 3, 2, 9, 8, 5, 4, 1, 0];
    let bytes = blst_fp12::miller_loop(g2.into(), g1.into()).final_exp().to_bendian();
    FROM_BLST.iter().filter_map(|&index| bytes.chunks(48).nth(index)).flatten().copied().collect()
}
