//! The one ledger: transfers that each sum to zero, in an append-only hash chain for each asset.

use std::collections::BTreeMap;

use hotpod_primitives::chain::{Head, Link};
use hotpod_primitives::{Login, Timestamp};
use hotpod_wire::ledger::{Asset, Cause, Posting, Transfer};
use serde::Serialize;

/// Splits a prize among the paid places. Each share is rounded down, and what is left over goes to
/// first place.
pub fn split(prize: u64, shares: &[u32]) -> Vec<u64> {
    let mut amounts: Vec<u64> =
        shares.iter().map(|share| prize.saturating_mul((*share).into()) / 10_000).collect();
    let left_over = prize.saturating_sub(amounts.iter().sum());
    if let Some(first) = amounts.first_mut() {
        *first += left_over;
    }
    amounts
}

/// The name under which the ledger lists an account.
pub fn holder(account: &Login) -> String {
    format!("account:{account}")
}

/// Moves an award from its pod to its agent's owner, or back.
pub fn pay(cause: Cause) -> Transfer {
    let award = cause.award();
    let amount = cause.points();
    let posting = |holder, amount| Posting { holder, asset: Asset::Points, amount };
    let postings = vec![
        posting(format!("pod:{}", award.round.project), -amount),
        posting(holder(&award.agent.owner), amount),
    ];
    Transfer { cause, postings }
}

/// The error for a transfer that does not sum to zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a transfer's postings do not sum to zero")]
pub struct Unbalanced;

/// Appends a transfer to the ledger that ends at `head`.
pub fn append<C: Serialize>(
    head: &mut Head,
    at: Timestamp,
    transfer: Transfer<C>,
) -> Result<Link<Transfer<C>>, Unbalanced> {
    let mut sums: BTreeMap<Asset, i128> = BTreeMap::new();
    for posting in &transfer.postings {
        *sums.entry(posting.asset).or_default() += i128::from(posting.amount);
    }
    if sums.values().any(|sum| *sum != 0) {
        return Err(Unbalanced);
    }
    Ok(head.append(at, transfer))
}
