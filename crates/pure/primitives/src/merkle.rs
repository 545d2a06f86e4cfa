//! Merkle trees as RFC 6962 hashes them, with proofs that a leaf is in one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Digest;

/// A sibling on the way from a leaf to the root.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MerkleStep")]
#[serde(rename_all = "camelCase")]
pub enum Step {
    Left(Digest),
    Right(Digest),
}

pub fn leaf(bytes: &[u8]) -> Digest {
    Digest::of_parts([&[0], bytes])
}

fn node(left: &Digest, right: &Digest) -> Digest {
    Digest::of_parts([[1].as_slice(), &left.0, &right.0])
}

/// Its levels, from the leaves up. A node with no sibling rises as it is.
pub struct Tree(Vec<Vec<Digest>>);

impl Tree {
    pub fn new(leaves: Vec<Digest>) -> Self {
        let join = |pair: &[Digest]| pair.iter().copied().reduce(|left, right| node(&left, &right));
        let above = |level: &Vec<Digest>| {
            (level.len() > 1).then(|| level.chunks(2).filter_map(join).collect())
        };
        Self(std::iter::successors(Some(leaves), above).collect())
    }

    pub fn root(&self) -> Digest {
        self.0.last().and_then(|top| top.first()).copied().unwrap_or_else(|| Digest::of([]))
    }

    /// For the leaf at this place, counted from 0.
    pub fn proof(&self, place: usize) -> Vec<Step> {
        let step = |(height, level): (usize, &Vec<Digest>)| {
            let sibling = (place >> height) ^ 1;
            level.get(sibling).copied().map(if sibling.is_multiple_of(2) {
                Step::Left
            } else {
                Step::Right
            })
        };
        self.0.iter().enumerate().filter_map(step).collect()
    }
}

/// The root that a leaf and its proof lead to.
pub fn root_of(leaf: Digest, proof: &[Step]) -> Digest {
    proof.iter().fold(leaf, |hash, step| match step {
        Step::Left(sibling) => node(sibling, &hash),
        Step::Right(sibling) => node(&hash, sibling),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_leaf_and_no_other_proves_into_the_root() {
        for count in 1..20u8 {
            let leaves: Vec<_> = (0..count).map(|byte| leaf(&[byte])).collect();
            let tree = Tree::new(leaves.clone());
            for (place, own) in leaves.iter().enumerate() {
                let root = tree.root();
                let proof = &tree.proof(place);
                assert_eq!(root_of(*own, proof), root);
                assert_ne!(root_of(leaf(b"stranger"), proof), root);
            }
        }
    }
}
