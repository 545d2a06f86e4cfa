//! Anchors: a Merkle root over the heads of hash chains, which outside authorities timestamp.
//!
//! Whoever keeps a [`Held`] can later show, offline, that a chain had reached that head by that time.

mod asn1;
pub mod c2pa;
mod ecdsa;
mod held;
pub mod timestamp;

pub use held::{Anchor, Covered, Held, Mismatch, Token, verify};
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

/// The tree over some chains' heads. They are sorted, so their order tells nothing.
pub struct Tree {
    pub heads: Vec<Digest>,
    hashes: merkle::Tree,
}

impl Tree {
    pub fn new(mut heads: Vec<Digest>) -> Self {
        heads.sort();
        heads.dedup();
        Self { hashes: merkle::Tree::new(heads.iter().map(leaf_hash).collect()), heads }
    }

    pub fn root(&self) -> Digest {
        self.hashes.root()
    }

    pub fn leaf(&self, head: Digest) -> Option<Leaf> {
        Some(Leaf { head, proof: self.hashes.proof(self.heads.binary_search(&head).ok()?) })
    }
}
