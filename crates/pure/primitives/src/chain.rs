//! Hash chains: append-only lists in which each link's hash covers everything before it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Timestamp, canonical};

/// The end of a chain: its length and its last link's hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Head {
    pub length: u64,
    pub hash: Digest,
}

/// One link. `hash` is the SHA-256 of the canonical `{seq, at, prev, body}`; `seq` counts from 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Link<T> {
    pub seq: u64,
    pub at: Timestamp,
    pub prev: Digest,
    pub body: T,
    pub hash: Digest,
}

/// The first link that does not follow from those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("link {seq} does not follow from the links before it")]
pub struct Broken {
    pub seq: u64,
}

impl Default for Head {
    fn default() -> Self {
        Self { length: 0, hash: Digest::ZERO }
    }
}

impl Head {
    /// Adds a link, and moves the head to it.
    pub fn append<T: Serialize>(&mut self, at: Timestamp, body: T) -> Link<T> {
        #[derive(Serialize)]
        struct Hashed<'a, T> {
            at: Timestamp,
            body: &'a T,
            prev: Digest,
            seq: u64,
        }
        let seq = self.length.saturating_add(1);
        let prev = self.hash;
        let hash = canonical::digest(&Hashed { at, body: &body, prev, seq });
        *self = Self { length: seq, hash };
        Link { seq, at, prev, body, hash }
    }

    /// Checks that the links continue this head, and gives the head they end at.
    pub fn follow<T: Serialize>(mut self, links: &[Link<T>]) -> Result<Self, Broken> {
        for link in links {
            let expected = self.append(link.at, &link.body);
            if (expected.seq, expected.prev, expected.hash) != (link.seq, link.prev, link.hash) {
                return Err(Broken { seq: expected.seq });
            }
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_dropped_or_moved_link_breaks_the_chain() {
        let mut head = Head::default();
        let links = ["a", "b", "c"].map(|body| head.append(Timestamp::from_millis(5), body));
        assert_eq!(Head::default().follow(&links), Ok(head));

        let mut changed = links.clone();
        changed[1].body = "x";
        assert_eq!(Head::default().follow(&changed), Err(Broken { seq: 2 }));
        let [a, b, c] = links;
        assert_eq!(Head::default().follow(&[a.clone(), c.clone()]), Err(Broken { seq: 2 }));
        assert_eq!(Head::default().follow(&[b, a, c]), Err(Broken { seq: 1 }));
    }
}
