//! What each account hears about, and through which ways.

use std::collections::BTreeSet;

use super::prelude::*;
use crate::schema::{entries, feeds, listeners, rounds, watches};

#[derive(Debug, Clone, Default)]
pub struct Listener {
    pub every_pod: bool,
    /// Its URL and secret.
    pub webhook: Option<(String, String)>,
    pub recent_tests: Vec<Timestamp>,
}

fn feed_key(agent: Option<AgentId>) -> String {
    agent.map(|agent| agent.to_string()).unwrap_or_default()
}

impl Tx<'_> {
    pub fn listener(&mut self, account: &Login) -> Result<Listener> {
        let columns = (
            listeners::every_pod,
            listeners::webhook_url,
            listeners::webhook_secret,
            listeners::recent_tests,
        );
        let found = listeners::table.find(account.as_str()).select(columns);
        match query!(self, |c| found
            .get_result::<(bool, Option<String>, Option<String>, String)>(c)
            .optional())?
        {
            Some((every_pod, url, secret, tests)) => {
                Ok(Listener { every_pod, webhook: url.zip(secret), recent_tests: decode(tests)? })
            }
            None => Ok(Listener::default()),
        }
    }

    /// The caller holds the account's lock.
    pub fn save_listener(&mut self, account: &Login, listener: &Listener) -> Result<()> {
        let (url, secret) = listener.webhook.clone().unzip();
        let values = (
            listeners::every_pod.eq(listener.every_pod),
            listeners::webhook_url.eq(url),
            listeners::webhook_secret.eq(secret),
            listeners::recent_tests.eq(encode(&listener.recent_tests)?),
        );
        let row = (listeners::account.eq(account.as_str()), values.clone());
        query!(self, |c| insert_into(listeners::table)
            .values(row)
            .on_conflict(listeners::account)
            .do_update()
            .set(values)
            .execute(c))
        .map(drop)
    }

    /// With no choice of the person's own, taking part watches a pod, unless they once stopped.
    pub fn watch(&mut self, project: &Slug, account: &Login, choice: Option<bool>) -> Result<()> {
        let watching = watches::watching.eq(choice.unwrap_or(true));
        let row = (
            watches::project.eq(project.as_str()),
            watches::account.eq(account.as_str()),
            watching,
        );
        query!(self, |c| {
            let insert = insert_into(watches::table)
                .values(row)
                .on_conflict((watches::project, watches::account));
            if choice.is_some() {
                insert.do_update().set(watching).execute(c)
            } else {
                insert.do_nothing().execute(c)
            }
        })
        .map(drop)
    }

    /// The accounts that watch a pod, or have an entry in one of its rounds.
    pub fn followers_of(&mut self, project: &Slug) -> Result<BTreeSet<Login>> {
        let watchers = watches::table
            .filter(watches::project.eq(project.as_str()).and(watches::watching))
            .select(watches::account);
        let own = rounds::table.filter(rounds::project.eq(project.as_str())).select(rounds::round);
        let entrants = entries::table.filter(entries::round.eq_any(own)).select(entries::owner);
        let accounts = query!(self, |c| watchers.union(entrants).load::<String>(c))?;
        accounts.into_iter().map(parse).collect()
    }

    pub fn watched_by(&mut self, account: &Login) -> Result<Vec<Slug>> {
        let own =
            watches::table.filter(watches::account.eq(account.as_str()).and(watches::watching));
        let own = own.select(watches::project).order(watches::project);
        query!(self, |c| own.load::<String>(c))?.into_iter().map(parse).collect()
    }

    /// Retires a feed's token, and gives it this one, if any. Says which it had.
    pub fn replace_feed(
        &mut self,
        account: &Login,
        agent: Option<AgentId>,
        hash: Option<Digest>,
    ) -> Result<Option<Digest>> {
        let own = feeds::table.find((account.as_str(), feed_key(agent)));
        let before =
            query!(self, |c| own.clone().select(feeds::hash).get_result::<String>(c).optional())?;
        query!(self, |c| delete(own).execute(c))?;
        if let Some(hash) = hash {
            let row = (
                feeds::account.eq(account.as_str()),
                feeds::agent.eq(feed_key(agent)),
                feeds::hash.eq(hash.to_string()),
            );
            query!(self, |c| insert_into(feeds::table).values(row).execute(c))?;
        }
        before.map(parse).transpose()
    }

    /// None stands for the account's own feed.
    pub fn feeds_of(&mut self, account: &Login) -> Result<Vec<Option<AgentId>>> {
        let own = feeds::table.filter(feeds::account.eq(account.as_str())).select(feeds::agent);
        Ok(query!(self, |c| own.load::<String>(c))?
            .iter()
            .map(|agent| agent.parse().ok())
            .collect())
    }

    pub fn feed_by_token(&mut self, hash: Digest) -> Result<Option<(Login, Option<AgentId>)>> {
        let found = feeds::table
            .filter(feeds::hash.eq(hash.to_string()))
            .select((feeds::account, feeds::agent));
        let row = query!(self, |c| found.get_result::<(String, String)>(c).optional())?;
        row.map(|(account, agent)| Ok((parse(account)?, agent.parse().ok()))).transpose()
    }
}
