//! Anchors, their leaves and tokens, and the chains that have grown since they were last anchored.

use std::fmt;

use diesel::sql_query;
use diesel::sql_types::{BigInt, Nullable, Text};
use hotpod_anchors::{Anchor, Held, Leaf, Token};
use hotpod_market::{Id, Time};
use hotpod_primitives::chain::Head;
use serde::Deserialize;

use super::prelude::*;
use crate::schema::{anchor_leaves as leaves, anchors};

/// A hash chain that is anchored.
#[derive(Debug, Clone)]
pub enum Chain {
    Order(Id),
    Round(RoundRef),
    Points,
    Credits,
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Order(id) => f.write_str(&super::market::key(*id)),
            Self::Round(round) => round.fmt(f),
            Self::Points => f.write_str("points"),
            Self::Credits => f.write_str("credits"),
        }
    }
}

/// So many chains are looked at in one statement.
const CHAINS_AT_ONCE: usize = 1000;

/// The next chains in a table of links, each with its last link unless an anchor holds that.
fn unanchored(owners: &str, key: &str, links: &str, [chain, place, link]: [&str; 3]) -> String {
    format!(
        "SELECT t.chain, t.length, (SELECT {link} FROM {links} l WHERE l.{chain} = t.chain AND l.{place} = t.length
            AND NOT EXISTS (SELECT 1 FROM anchor_leaves a WHERE a.chain = t.chain AND a.length = t.length)) AS link
        FROM (SELECT o.{key} AS chain, COALESCE((SELECT MAX({place}) FROM {links} WHERE {chain} = o.{key}), 0) AS length
            FROM {owners} o WHERE o.{key} > $1 ORDER BY o.{key} LIMIT {CHAINS_AT_ONCE}) t ORDER BY t.chain"
    )
}

#[derive(QueryableByName)]
struct Last {
    #[diesel(sql_type = Text)]
    chain: String,
    #[diesel(sql_type = BigInt)]
    length: i64,
    #[diesel(sql_type = Nullable<Text>)]
    link: Option<String>,
}

#[derive(Deserialize)]
struct Hashed {
    hash: Digest,
}

fn with_tokens((anchor, tokens): (String, String)) -> Result<(Anchor, Vec<Token>)> {
    Ok((decode(anchor)?, decode(tokens)?))
}

impl Tx<'_> {
    /// Each chain's name and head, where no anchor holds that head.
    pub fn unanchored_heads(&mut self) -> Result<Vec<(String, Head)>> {
        let mut heads = Vec::new();
        for sql in [
            unanchored("orders", "id", "order_events", ["order_id", "place", "state"]),
            unanchored("rounds", "round", "records", ["round", "seq", "link"]),
        ] {
            let mut after = Some(String::new());
            while let Some(last) = after {
                let page: Vec<Last> =
                    query!(self, |c| sql_query(&sql).bind::<Text, _>(&last).load(c))?;
                after = page.get(CHAINS_AT_ONCE - 1).map(|last| last.chain.clone());
                for Last { chain, length, link } in page {
                    if let Some(Hashed { hash }) = link.map(decode).transpose()? {
                        heads.push((chain, Head { length: length.unsigned_abs(), hash }));
                    }
                }
            }
        }
        for (chain, head) in
            [(Chain::Points, self.ledger_head()?), (Chain::Credits, self.credit_head()?)]
        {
            let held = leaves::table.find((chain.to_string(), big(head.length))).count();
            if head.length > 0 && query!(self, |c| held.get_result::<i64>(c))? == 0 {
                heads.push((chain.to_string(), head));
            }
        }
        Ok(heads)
    }

    pub fn lock_anchors(&mut self) -> Result<()> {
        self.lock("anchors")
    }

    pub fn add_anchor(&mut self, anchor: &Anchor, stamp_at: Option<Time>) -> Result<()> {
        let row = (
            anchors::id.eq(big(anchor.anchor_id)),
            anchors::stamp_at.eq(stamp_at),
            anchors::state.eq(encode(anchor)?),
            anchors::tokens.eq("[]"),
        );
        query!(self, |c| insert_into(anchors::table).values(row).execute(c)).map(drop)
    }

    pub fn add_leaf(&mut self, anchor: u64, chain: &str, length: u64, leaf: &Leaf) -> Result<()> {
        let row = (
            leaves::chain.eq(chain),
            leaves::length.eq(big(length)),
            leaves::anchor.eq(big(anchor)),
            leaves::head.eq(leaf.head.to_string()),
            leaves::proof.eq(encode(&leaf.proof)?),
        );
        query!(self, |c| insert_into(leaves::table).values(row).execute(c)).map(drop)
    }

    /// Newest first.
    pub fn anchors_before(
        &mut self,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Vec<(Anchor, Vec<Token>)>> {
        let older = anchors::table.filter(anchors::id.lt(before.map_or(i64::MAX, big)));
        let page = older
            .order(anchors::id.desc())
            .limit(big(limit))
            .select((anchors::state, anchors::tokens));
        query!(self, |c| page.load(c))?.into_iter().map(with_tokens).collect()
    }

    pub fn anchor(&mut self, id: u64) -> Result<Option<(Anchor, Vec<Token>)>> {
        let row = anchors::table.find(big(id)).select((anchors::state, anchors::tokens));
        query!(self, |c| row.get_result(c).optional())?.map(with_tokens).transpose()
    }

    /// The one that has waited longest for a token, if it is to be asked for by `now`.
    pub fn anchor_to_stamp(&mut self, now: Time) -> Result<Option<(Anchor, Vec<Token>)>> {
        let due = anchors::table.filter(anchors::stamp_at.le(now)).order(anchors::stamp_at);
        let due = due.select((anchors::state, anchors::tokens));
        query!(self, |c| due.first(c).optional())?.map(with_tokens).transpose()
    }

    pub fn set_tokens(
        &mut self,
        anchor: u64,
        tokens: &[Token],
        stamp_at: Option<Time>,
    ) -> Result<()> {
        let changes = (anchors::tokens.eq(encode(&tokens)?), anchors::stamp_at.eq(stamp_at));
        query!(self, |c| update(anchors::table.find(big(anchor))).set(changes).execute(c)).map(drop)
    }

    /// In no set order.
    pub fn anchored_heads(&mut self, anchor: u64) -> Result<Vec<Digest>> {
        let own = leaves::table.filter(leaves::anchor.eq(big(anchor))).select(leaves::head);
        query!(self, |c| own.load::<String>(c))?.into_iter().map(parse).collect()
    }

    /// The anchors that hold a chain at a length below `before`, newest first.
    pub fn anchors_of(
        &mut self,
        chain: &Chain,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Vec<Held>> {
        let own = leaves::chain
            .eq(chain.to_string())
            .and(leaves::length.lt(before.map_or(i64::MAX, big)));
        let rows = leaves::table
            .inner_join(anchors::table.on(anchors::id.eq(leaves::anchor)))
            .filter(own)
            .order(leaves::length.desc())
            .limit(big(limit))
            .select((
                leaves::length,
                leaves::head,
                leaves::proof,
                (anchors::state, anchors::tokens),
            ));
        let held = |(length, head, proof, anchor): (i64, String, String, _)| {
            let leaf = Leaf { head: parse(head)?, proof: decode(proof)? };
            let (anchor, tokens) = with_tokens(anchor)?;
            Ok(Held::new(anchor, length.unsigned_abs(), leaf, tokens))
        };
        query!(self, |c| rows.load(c))?.into_iter().map(held).collect()
    }
}
