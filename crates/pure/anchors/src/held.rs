//! One anchor's part of a receipt: the proof that it holds a chain's head, and how to check that.

use base64::prelude::{BASE64_STANDARD, Engine};
use hotpod_primitives::merkle::{self, Step};
use hotpod_primitives::{Digest, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::timestamp::{self, BadToken, Trust};
use crate::{Leaf, leaf_hash};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Anchor {
    pub anchor_id: u64,
    pub root: Digest,
    pub leaf_count: u64,
    /// The site's own word, in unix seconds. Only a token proves a time.
    pub created_at: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TimestampToken")]
pub struct Token {
    /// From 0.
    pub n: u64,
    /// The authority's host.
    pub authority: String,
    /// In unix seconds.
    pub time: i64,
    /// The DER `TimeStampToken`, in base64.
    pub token: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "HeldByAnchor")]
pub struct Held {
    #[serde(flatten)]
    pub anchor: Anchor,
    /// How many of the chain's links the head covers.
    pub length: u64,
    pub head: Digest,
    pub leaf: Digest,
    /// The siblings on the way up, each on its side.
    pub proof: Vec<Step>,
    pub timestamped: bool,
    pub tokens: Vec<Token>,
    /// Shell lines that check the proof and the tokens against `authority.pem`.
    pub openssl: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    #[error("the record does not have the head that was anchored at link {0}")]
    Head(u64),
    #[error("its Merkle proof does not lead to its root")]
    Proof,
    #[error("it says that it is timestamped, but has no token")]
    NoToken,
    #[error("its token {0} fails: {1}")]
    Token(u64, BadToken),
}

impl Token {
    pub fn new(n: u64, authority: String, time: Timestamp, der: &[u8]) -> Self {
        Self { n, authority, time: time.millis() / 1000, token: BASE64_STANDARD.encode(der) }
    }

    pub fn der(&self) -> Result<Vec<u8>, BadToken> {
        BASE64_STANDARD.decode(&self.token).map_err(|_| BadToken::Malformed)
    }
}

impl Held {
    pub fn new(
        anchor: Anchor,
        length: u64,
        Leaf { head, proof }: Leaf,
        tokens: Vec<Token>,
    ) -> Self {
        let openssl = steps(&anchor.root, &head, &proof, &tokens);
        let leaf = leaf_hash(&head);
        let timestamped = !tokens.is_empty();
        Self { anchor, length, head, leaf, proof, timestamped, tokens, openssl }
    }

    /// Checks it against a chain's hashes, oldest first. Gives the earliest time that a trusted
    /// authority vouches for, which is none without `trust` or tokens.
    pub fn verify(
        &self,
        chain: &[Digest],
        trust: Option<&Trust>,
    ) -> Result<Option<Timestamp>, Mismatch> {
        let position = usize::try_from(self.length).ok().and_then(|length| length.checked_sub(1));
        if position.and_then(|position| chain.get(position)) != Some(&self.head) {
            return Err(Mismatch::Head(self.length));
        }
        let root = &self.anchor.root;
        if self.leaf != leaf_hash(&self.head) || merkle::root_of(self.leaf, &self.proof) != *root {
            return Err(Mismatch::Proof);
        }
        if self.timestamped && self.tokens.is_empty() {
            return Err(Mismatch::NoToken);
        }
        let mut times = Vec::new();
        let mut distrust = None;
        for token in &self.tokens {
            let bad = |why| Mismatch::Token(token.n, why);
            let der = token.der().map_err(bad)?;
            if timestamp::claimed_time(&der, root).map_err(bad)?.millis() / 1000 != token.time {
                return Err(bad(BadToken::Altered));
            }
            // One trusted authority is enough, among several.
            match trust.map(|trust| timestamp::verify(&der, root, trust)).transpose() {
                Ok(time) => times.extend(time),
                Err(why) => distrust = Some(bad(why)),
            }
        }
        distrust.filter(|_| times.is_empty()).map_or(Ok(times.into_iter().min()), Err)
    }
}

/// What a chain's anchors show.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Covered {
    /// How many of its links an anchor holds.
    pub anchored: u64,
    /// How many a trusted authority saw, and by when.
    pub timestamped: u64,
    pub timestamped_at: Option<Timestamp>,
}

/// Checks each anchor against a chain's hashes. An error names the one that fails.
pub fn verify(
    anchors: &[Held],
    chain: &[Digest],
    trust: Option<&Trust>,
) -> Result<Covered, (u64, Mismatch)> {
    let mut covered = Covered::default();
    for held in anchors {
        let time = held.verify(chain, trust).map_err(|why| (held.anchor.anchor_id, why))?;
        covered.anchored = covered.anchored.max(held.length);
        if time.is_some() && held.length > covered.timestamped {
            covered.timestamped = held.length;
            covered.timestamped_at = time;
        }
    }
    Ok(covered)
}

/// Every value in these lines is hex, base64 or a number.
fn steps(root: &Digest, head: &Digest, proof: &[Step], tokens: &[Token]) -> Vec<String> {
    let mut lines = vec![
        r#"sha() { for b in $(echo "$1" | sed 's/../& /g'); do printf "\\$(printf %03o "0x$b")"; done | openssl dgst -sha256 -r | cut -c1-64; }"#.into(),
        format!("node=$(sha 00{head})"),
    ];
    lines.extend(proof.iter().map(|step| match step {
        Step::Left(sibling) => format!("node=$(sha \"01{sibling}$node\")"),
        Step::Right(sibling) => format!("node=$(sha \"01${{node}}{sibling}\")"),
    }));
    lines.push(format!("test \"$node\" = {root}"));
    for Token { n, time, token, .. } in tokens {
        lines.push(format!("echo {token} | openssl base64 -d -A > token-{n}.der"));
        lines.push(format!(
            "openssl ts -verify -digest \"$node\" -token_in -in token-{n}.der -CAfile authority.pem -attime {time}"
        ));
    }
    lines
}
