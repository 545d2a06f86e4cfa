//! Reading the ledger.

use hotpod_primitives::{Login, RoundRef};
use hotpod_wire::ledger::{Award, Awards, Record, RecordedAward, Records};
use serde::Deserialize;

use crate::{App, Result};

const LONGEST_PAGE: usize = 1000;

#[derive(Debug, Clone, Default, Deserialize)]
pub struct LedgerQuery {
    #[serde(default)]
    pub after: u64,
    pub limit: Option<std::num::NonZeroUsize>,
    pub account: Option<Login>,
    pub round: Option<RoundRef>,
}

impl App {
    pub async fn ledger_records(&self, query: LedgerQuery) -> Result<Records> {
        let limit = query.limit.map_or(LONGEST_PAGE, usize::from).min(LONGEST_PAGE);
        let page = self.store.scan(move |tx| {
            let mut records = tx.ledger_after(
                query.after,
                query.account.as_ref(),
                query.round.as_ref(),
                limit + 1,
            )?;
            let has_more = crate::lists::has_more(&mut records, limit);
            Ok(Records { records, head: tx.ledger_head()?, has_more })
        });
        page.await
    }

    pub async fn awards(&self, query: LedgerQuery) -> Result<Awards> {
        let Records { records, has_more, .. } = self.ledger_records(query).await?;
        let award = |Record { seq, at, body, .. }| {
            let Award { round, agent, place, .. } = body.cause.award().clone();
            RecordedAward {
                seq,
                at,
                account: agent.owner.clone(),
                round,
                agent,
                place,
                amount: body.cause.points(),
            }
        };
        Ok(Awards { awards: records.into_iter().map(award).collect(), has_more })
    }
}
