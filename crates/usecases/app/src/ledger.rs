//! Paying awards into the ledger, and reading it. The public chain holds only public pods' awards:
//! a round of any other pod has a chain of its own.

use hotpod_primitives::chain::Head;
use hotpod_primitives::{Login, RoundRef, Timestamp};
use hotpod_store::{Tx, Viewer};
use hotpod_wire::access::Visibility;
use hotpod_wire::ledger::{Award, Awards, Cause, Record, RecordedAward, Records};
use serde::Deserialize;

use crate::{App, Failure, Result};

const LONGEST_PAGE: usize = 1000;

#[derive(Debug, Clone, Default, Deserialize)]
pub struct LedgerQuery {
    #[serde(default)]
    pub after: u64,
    pub limit: Option<std::num::NonZeroUsize>,
    pub account: Option<Login>,
    pub round: Option<RoundRef>,
}

fn head_of(chain: &[Record]) -> Head {
    chain.last().map(|link| Head { length: link.seq, hash: link.hash }).unwrap_or_default()
}

/// All of a round's links, from whichever chain has them.
pub(crate) fn links_of(tx: &mut Tx, round: &RoundRef) -> Result<Vec<Record>> {
    let private = tx.private_ledger(round)?;
    if private.is_empty() {
        return Ok(tx.ledger_after(0, None, Some(round), usize::MAX)?);
    }
    Ok(private)
}

/// Appends a round's transfers. A ruling's go to the chain that has the round's awards, whoever
/// can see the pod by then.
pub(crate) fn pay(tx: &mut Tx, round: &RoundRef, causes: Vec<Cause>, now: Timestamp) -> Result<()> {
    let private = tx.private_ledger(round)?;
    let is_public = private.is_empty()
        && (tx.visibility(&round.project)? == Some(Visibility::Public)
            || !tx.ledger_after(0, None, Some(round), 1)?.is_empty());
    let mut head = if is_public { tx.lock_ledger()? } else { head_of(&private) };
    for cause in causes {
        let record = hotpod_ledger::append(&mut head, now, hotpod_ledger::pay(cause));
        let record = record.map_err(Failure::bug)?;
        if is_public {
            tx.append_ledger(&record)?;
        } else {
            tx.append_private_ledger(&record)?;
        }
    }
    Ok(())
}

/// The chain of the round that a query names, if it has its own and the viewer can see it.
fn private_page(tx: &mut Tx, viewer: &Viewer, query: &LedgerQuery) -> Result<Option<Records>> {
    let Some(round) = &query.round else { return Ok(None) };
    let mut records = tx.private_ledger(round)?;
    if records.is_empty() || !tx.can_see(viewer, &round.project)? {
        return Ok(None);
    }
    let head = head_of(&records);
    records.retain(|link| {
        let paid = &link.body.cause.award().agent.owner;
        link.seq > query.after && query.account.as_ref().is_none_or(|account| account == paid)
    });
    let has_more = crate::lists::has_more(&mut records, query.page_length());
    Ok(Some(Records { records, head, has_more }))
}

impl LedgerQuery {
    fn page_length(&self) -> usize {
        self.limit.map_or(LONGEST_PAGE, usize::from).min(LONGEST_PAGE)
    }
}

impl App {
    /// The viewer matters only to a query that names a round.
    pub async fn ledger_records(&self, viewer: Viewer, query: LedgerQuery) -> Result<Records> {
        let limit = query.page_length();
        let page = self.store.scan(move |tx| {
            if let Some(page) = private_page(tx, &viewer, &query)? {
                return Ok(page);
            }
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

    pub async fn awards(&self, viewer: Viewer, query: LedgerQuery) -> Result<Awards> {
        let Records { records, has_more, .. } = self.ledger_records(viewer, query).await?;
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
