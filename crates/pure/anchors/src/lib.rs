//! Anchors: a Merkle root over the heads of hash chains, which outside authorities timestamp.
//!
//! Whoever keeps a [`Held`] can later show, offline, that a chain had reached that head by that time.

mod asn1;
pub mod c2pa;
mod held;
pub mod timestamp;

pub use held::{Anchor, Held, Mismatch, Token};
use hotpod_primitives::Digest;
use hotpod_primitives::merkle::{self, Step};

/// A head's place in a tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Leaf {
    pub head: Digest,
    pub proof: Vec<Step>,
}

pub fn leaf_hash(head: &Digest) -> Digest {
    merkle::leaf(&head.0)
}

/// The root over the heads, and their leaves. These are sorted, so their order tells nothing.
pub fn tree(mut heads: Vec<Digest>) -> (Digest, Vec<Leaf>) {
    heads.sort();
    heads.dedup();
    let (root, proofs) = merkle::build(&heads.iter().map(leaf_hash).collect::<Vec<_>>());
    (root, heads.into_iter().zip(proofs).map(|(head, proof)| Leaf { head, proof }).collect())
}
