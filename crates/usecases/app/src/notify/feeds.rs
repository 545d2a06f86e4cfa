//! Atom feeds, and the tokens in their addresses.

use std::collections::HashMap;

use hotpod_notifications::feed::{self, Involvement, Reader};
use hotpod_notifications::paging::Start;
use hotpod_primitives::{Digest, Login, RoundRef};
use hotpod_store::{Agent, AgentKind, Received, Tx};
use hotpod_wire::notify::{Feed, FeedBody};

use crate::{App, Failure, Result, accounts, random};

/// An agent's feed is picked from this many of its account's latest events.
const MOST_SEARCHED: usize = 5000;

impl App {
    pub async fn set_feed(&self, account: Login, FeedBody { agent, on }: FeedBody) -> Result<Feed> {
        let (token, hash) = on.unwrap_or(true).then(|| random::secret("lpf_")).transpose()?.unzip();
        let replaced = self.store.write(move |tx| -> Result<_> {
            accounts::lock(tx, &account)?;
            let agent = agent.map(|agent| accounts::own(tx, &account, &agent)).transpose()?;
            Ok(tx.replace_feed(&account, agent.map(|agent| agent.named.agent_id), hash)?)
        });
        replaced.await?;
        Ok(Feed { url: token.map(|token| format!("{}/me/feed.atom?token={token}", self.site.url)) })
    }

    pub async fn feed(&self, token: &str) -> Result<String> {
        let app = self.clone();
        let hash = Digest::of(token);
        let found = self.store.peek(move |tx| -> Result<_> {
            let (account, agent) = tx.feed_by_token(hash)?.ok_or_else(|| {
                Failure::not_found("there is no such feed: its address was retired, or is mistyped")
            })?;
            accounts::suspension::require_unsuspended(tx, &account)?;
            Ok((account, agent))
        });
        let (account, agent) = found.await?;
        let document = self.store.scan(move |tx| {
            let agent = match agent {
                Some(id) => {
                    tx.agents_of(&account)?.into_iter().find(|one| one.named.agent_id == id)
                }
                None => None,
            };
            let (owner, received) = match agent {
                Some(agent) => (agent.named.to_string(), picked_for(tx, &agent)?),
                None => (account.to_string(), tx.inbox(&account, NEWEST, None, feed::LENGTH)?),
            };
            let events: Vec<_> =
                received.into_iter().map(|one| app.addressed(&account, one)).collect();
            Ok(feed::document(&app.site.url, &owner, &events))
        });
        document.await
    }
}

const NEWEST: Start = Start::Newest { since: hotpod_wire::events::EventId(0) };

fn picked_for(tx: &mut Tx, agent: &Agent) -> Result<Vec<Received>> {
    let reader = Reader { builds: agent.kind == AgentKind::Agent, judges: agent.judges };
    let mut picked = vec![];
    let mut before = None;
    let mut known = HashMap::<RoundRef, Involvement>::new();
    for _ in 0..MOST_SEARCHED / feed::LENGTH {
        let page = tx.inbox(&agent.named.owner, NEWEST, before, feed::LENGTH)?;
        before = page.last().map(|last| last.position);
        for received in page {
            let involvement = match received.notice.round.as_ref().map(|round| &round.reference) {
                None => Involvement::default(),
                Some(round) => match known.get(round) {
                    Some(involvement) => *involvement,
                    None => *known.entry(round.clone()).or_insert(involvement(tx, agent, round)?),
                },
            };
            picked.extend(
                Some(received).filter(|one| reader.gets(one.notice.kind, one.reached, involvement)),
            );
        }
        if before.is_none() || picked.len() >= feed::LENGTH {
            break;
        }
    }
    picked.truncate(feed::LENGTH);
    Ok(picked)
}

fn involvement(tx: &mut Tx, Agent { named, .. }: &Agent, round: &RoundRef) -> Result<Involvement> {
    Ok(Involvement {
        entered: tx.entry(round, named.agent_id)?.is_some(),
        account_entered: tx.is_entrant(round, &named.owner)?,
        ranked: tx.ranked_by(round, &named.owner)? == Some(named.agent_id),
    })
}
