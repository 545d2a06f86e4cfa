//! Events and inboxes. An event reaches its whole audience in one statement.

use std::collections::BTreeSet;

use diesel::sql_query;
use diesel::sql_types::{BigInt, Text};
use hotpod_notifications::feed::Reached;
use hotpod_notifications::paging::Start;
use hotpod_notifications::{Audience, Notice, webhook};
use hotpod_primitives::AgentName;
use hotpod_wire::events::{EventId, Position};

use super::prelude::*;
use crate::schema::{events, inbox, listeners};

#[derive(Debug, Clone)]
pub struct Received {
    pub position: Position,
    pub id: EventId,
    pub notice: Notice,
    pub reached: Reached,
    pub judge: Option<AgentName>,
}

/// Rows of `account`, `follows` and `judge`, over the one row of `given`.
/// `seats` is a table whose each `value` is an account and its judge, as a JSON array.
fn members(audience: &Audience, seats: &str) -> String {
    let follower = |account: &str, from: &str| {
        format!("SELECT {account} AS account, 1 AS follows, NULL AS judge FROM {from}")
    };
    let in_round = |table: &str| format!("{table} WHERE round = (SELECT round FROM given)");
    match audience {
        Audience::Account(_) => follower("account", "given"),
        Audience::Watchers => {
            follower("account", "watches WHERE project = (SELECT project FROM given) AND watching")
        }
        Audience::EveryPod => follower("account", "listeners WHERE every_pod"),
        Audience::Entrants => follower("owner", &in_round("entries")),
        Audience::Seated(_) | Audience::Unanswered(_) => {
            format!(
                "SELECT value ->> 0 AS account, 0 AS follows, value ->> 1 AS judge FROM {seats}"
            )
        }
        Audience::Ranked => {
            format!("SELECT account, 0 AS follows, NULL AS judge FROM {}", in_round("statements"))
        }
    }
    .replace("NULL AS", "CAST(NULL AS TEXT) AS")
}

const TO_INBOXES: &str = "INSERT INTO inbox (account, place, event, as_follower, judge)
    SELECT account, COALESCE((SELECT MAX(place) FROM inbox WHERE inbox.account = told.account), 0) + 1,
        (SELECT event FROM given), follows = 1, judge
    FROM told";

const TO_WEBHOOKS: &str =
    "INSERT INTO deliveries (id, account, event, judge, version, due_at, state)
    SELECT COALESCE((SELECT MAX(id) FROM deliveries), 0) + ROW_NUMBER() OVER (), told.account,
        (SELECT event FROM given), judge, 0, (SELECT now FROM given), (SELECT state FROM given)
    FROM told JOIN listeners ON listeners.account = told.account WHERE webhook_url IS NOT NULL";

impl Tx<'_> {
    /// Ids, and so inbox positions, are given out under a lock that is held until the commit. No
    /// reader can therefore pass a position that is committed later.
    pub fn add_event(&mut self, notice: &Notice) -> Result<EventId> {
        let newest = events::table.select(diesel::dsl::max(events::id));
        self.lock_log()?;
        let id = query!(self, |c| newest.get_result::<Option<i64>>(c))?.unwrap_or(0) + 1;
        let row = (events::id.eq(id), events::notice.eq(encode(notice)?));
        execute!(self, insert_into(events::table).values(row))?;
        self.signal();
        Ok(EventId(id.unsigned_abs()))
    }

    /// Gives an event to those of its audiences who can see its pod.
    pub fn publish(
        &mut self,
        notice: &Notice,
        audiences: &[Audience],
        to_webhooks: bool,
    ) -> Result<EventId> {
        let id = self.add_event(notice)?;
        let (round, project) = notice
            .round
            .as_ref()
            .map(|round| (round.reference.to_string(), round.project.as_str()))
            .unwrap_or_default();
        let account = audiences.iter().find_map(|audience| match audience {
            Audience::Account(login) => Some(login.as_str()),
            _ => None,
        });
        let seats = encode(&self.seats_told(notice, audiences)?)?;
        let seats_table = self.either(
            "json_each((SELECT seats FROM given))",
            "json_array_elements((SELECT seats FROM given)::json)",
        );
        let members = Vec::from_iter(audiences.iter().map(|one| members(one, seats_table)));
        let with = format!(
            "WITH given AS (SELECT $1 AS round, $2 AS project, $3 AS account, $4 AS event, $5 AS now, $6 AS state, $7 AS seats),
            told AS (SELECT account, MAX(follows) AS follows, MIN(judge) AS judge FROM ({}) members WHERE {} GROUP BY account)",
            members.join(" UNION ALL "),
            super::access::sees_given_project("members.account")
        );
        let state = encode(&webhook::fresh(notice.at))?;
        for insert in [TO_INBOXES].into_iter().chain(to_webhooks.then_some(TO_WEBHOOKS)) {
            let statement = sql_query(format!("{with} {insert}"))
                .bind::<Text, _>(&round)
                .bind::<Text, _>(project)
                .bind::<Text, _>(account.unwrap_or_default())
                .bind::<BigInt, _>(big(id.0))
                .bind::<BigInt, _>(notice.at.millis())
                .bind::<Text, _>(&state)
                .bind::<Text, _>(&seats);
            query!(self, |c| statement.execute(c))?;
        }
        Ok(id)
    }

    /// The seats that are among an event's audiences, each with its judge.
    fn seats_told(
        &mut self,
        notice: &Notice,
        audiences: &[Audience],
    ) -> Result<Vec<(Login, AgentName)>> {
        let Some(about) = &notice.round else { return Ok(Vec::new()) };
        for audience in audiences {
            let (drawn, left_out) = match audience {
                Audience::Seated(drawn) => (drawn, BTreeSet::new()),
                Audience::Unanswered(drawn) => (drawn, self.answered_accounts(&about.reference)?),
                _ => continue,
            };
            let Some(round) = self.round(&about.reference)? else { break };
            let is_told = |(account, _): &(Login, AgentName)| {
                drawn.as_ref().is_none_or(|drawn| drawn.contains(account))
                    && !left_out.contains(account)
            };
            return Ok(self.seats(&round)?.into_iter().filter(is_told).collect());
        }
        Ok(Vec::new())
    }

    /// [`Self::publish`] for a few named accounts, at a fraction of its cost.
    pub fn tell(&mut self, notice: &Notice, accounts: &[&Login]) -> Result<()> {
        let id = self.add_event(notice)?;
        for &account in accounts {
            let own = inbox::table.filter(inbox::account.eq(account.as_str()));
            let last = own.select(diesel::dsl::max(inbox::place));
            let place = query!(self, |c| last.get_result::<Option<i64>>(c))?.unwrap_or(0) + 1;
            let row = (
                inbox::account.eq(account.as_str()),
                inbox::place.eq(place),
                inbox::event.eq(big(id.0)),
                inbox::as_follower.eq(true),
            );
            execute!(self, insert_into(inbox::table).values(row))?;
            let webhook = listeners::table
                .find(account.as_str())
                .filter(listeners::webhook_url.is_not_null());
            if query!(self, |c| diesel::select(diesel::dsl::exists(webhook)).get_result(c))? {
                self.add_delivery(account, id, &webhook::fresh(notice.at))?;
            }
        }
        Ok(())
    }

    /// `before` bounds a page of the newest.
    pub fn inbox(
        &mut self,
        account: &Login,
        start: Start,
        before: Option<Position>,
        limit: usize,
    ) -> Result<Vec<Received>> {
        let own = inbox::table
            .inner_join(events::table.on(events::id.eq(inbox::event)))
            .filter(inbox::account.eq(account.as_str()))
            .select((inbox::place, inbox::event, events::notice, inbox::as_follower, inbox::judge))
            .limit(big(limit));
        let before = before.map_or(i64::MAX, |position| big(position.0));
        let rows: Vec<(i64, i64, String, bool, Option<String>)> = query!(self, |c| match start {
            Start::Newest { .. } =>
                own.filter(inbox::place.lt(before)).order(inbox::place.desc()).load(c),
            Start::AfterPosition(after) =>
                own.filter(inbox::place.gt(big(after.0))).order(inbox::place).load(c),
            Start::AfterEvent(after) =>
                own.filter(inbox::event.gt(big(after.0))).order(inbox::place).load(c),
        })?;
        let received =
            |(place, id, notice, as_follower, judge): (i64, i64, String, bool, Option<String>)| {
                Ok(Received {
                    position: Position(place.unsigned_abs()),
                    id: EventId(id.unsigned_abs()),
                    notice: decode(notice)?,
                    reached: Reached { as_follower, as_seat: judge.is_some() },
                    judge: judge.map(parse).transpose()?,
                })
            };
        rows.into_iter().map(received).collect()
    }
}
