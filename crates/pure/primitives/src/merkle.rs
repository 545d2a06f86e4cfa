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

/// The root over the leaves, and each leaf's proof.
pub fn build(leaves: &[Digest]) -> (Digest, Vec<Vec<Step>>) {
    match leaves {
        [] => (Digest::of([]), vec![]),
        [only] => (*only, vec![vec![]]),
        _ => {
            let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
            let ((left, mut proofs), (right, mut others)) = (build(left), build(right));
            proofs.iter_mut().for_each(|proof| proof.push(Step::Right(right)));
            others.iter_mut().for_each(|proof| proof.push(Step::Left(left)));
            proofs.append(&mut others);
            (node(&left, &right), proofs)
        }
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
            let (root, proofs) = build(&leaves);
            assert_eq!(proofs.len(), leaves.len());
            for (own, proof) in leaves.iter().zip(&proofs) {
                assert_eq!(root_of(*own, proof), root);
                assert_ne!(root_of(leaf(b"stranger"), proof), root);
            }
        }
    }
}
