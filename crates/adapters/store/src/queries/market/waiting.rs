//! The orders that can wait for an account.

use hotpod_market::next_step::WAITING;
use hotpod_market::order::Deal;

use super::schema::orders;
use crate::queries::prelude::*;

impl Tx<'_> {
    /// An account's orders on either side that are under way, the oldest first.
    pub fn deals_under_way(&mut self, account: &Login, limit: usize) -> Result<Vec<Deal>> {
        // The status has no column. People's text cannot match, as JSON escapes its quotes.
        let [requested, accepted, in_progress, delivered] =
            WAITING.map(|status| orders::state.like(format!("%\"status\":\"{status}\"%")));
        let own = orders::buyer.eq(account.as_str()).or(orders::provider.eq(account.as_str()));
        let found = orders::table
            .filter(own)
            .filter(requested.or(accepted).or(in_progress).or(delivered))
            .order((orders::requested_at, orders::number));
        all!(self, found.limit(big(limit)).select(orders::state))
    }
}
