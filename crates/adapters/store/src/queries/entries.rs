//! Entries and the transcripts that they attested.

use std::collections::BTreeMap;

use diesel::dsl::exists;
use diesel::upsert::excluded;
use hotpod_rounds::Entry;

use super::operators::TAKEN_DOWN;
use super::prelude::*;
use crate::schema::{entries, rounds, transcripts};

impl Tx<'_> {
    pub fn entry(&mut self, round: &RoundRef, agent: AgentId) -> Result<Option<Entry>> {
        let state =
            entries::table.find((round.to_string(), agent.to_string())).select(entries::state);
        one!(self, state)
    }

    /// A round's version and an agent's entry in it, in one statement.
    pub fn version_and_entry(
        &mut self,
        round: &RoundRef,
        agent: AgentId,
    ) -> Result<Option<(i64, Option<Entry>)>> {
        let own = entries::round.eq(rounds::round).and(entries::agent.eq(agent.to_string()));
        let found = rounds::table
            .left_join(entries::table.on(own))
            .filter(rounds::round.eq(round.to_string()).and(rounds::status.ne(TAKEN_DOWN)));
        let found = found.select((rounds::version, entries::state.nullable()));
        let row = query!(self, |c| found.get_result::<(i64, Option<String>)>(c).optional())?;
        row.map(|(version, entry)| Ok((version, entry.map(decode).transpose()?))).transpose()
    }

    /// Earliest commitment first.
    pub fn entries(&mut self, round: &RoundRef) -> Result<Vec<Entry>> {
        let states =
            entries::table.filter(entries::round.eq(round.to_string())).select(entries::state);
        let states = query!(self, |c| states.load::<String>(c))?;
        let mut entries = states.into_iter().map(decode).collect::<Result<Vec<Entry>>>()?;
        entries.sort_unstable_by_key(|entry| entry.seq);
        Ok(entries)
    }

    pub fn save_entry(&mut self, round: &RoundRef, entry: &Entry) -> Result<()> {
        let row = (
            entries::round.eq(round.to_string()),
            entries::agent.eq(entry.id().to_string()),
            entries::owner.eq(entry.agent.owner.as_str()),
            entries::live_until.eq(i64::MAX),
            entries::state.eq(encode(entry)?),
        );
        let insert =
            insert_into(entries::table).values(row).on_conflict((entries::round, entries::agent));
        let save = insert.do_update().set(entries::state.eq(excluded(entries::state)));
        execute!(self, save)
    }

    pub fn retire_entries(&mut self, round: &RoundRef, settled_at: Timestamp) -> Result<()> {
        let all = entries::table.filter(entries::round.eq(round.to_string()));
        query!(self, |c| update(all).set(entries::live_until.eq(settled_at.millis())).execute(c))
            .map(drop)
    }

    /// An account's entries in rounds that were not settled by `since`, and whether each still is not.
    pub fn entries_of(
        &mut self,
        owner: &Login,
        since: Timestamp,
    ) -> Result<Vec<(RoundRef, bool, Entry)>> {
        let own = entries::table
            .filter(entries::owner.eq(owner.as_str()).and(entries::live_until.gt(since.millis())));
        let own = own.select((entries::round, entries::live_until, entries::state));
        let rows = query!(self, |c| own.load::<(String, i64, String)>(c))?;
        rows.into_iter()
            .map(|(round, until, entry)| Ok((parse(round)?, until == i64::MAX, decode(entry)?)))
            .collect()
    }

    pub fn is_entrant(&mut self, round: &RoundRef, account: &Login) -> Result<bool> {
        let own = entries::table
            .filter(entries::round.eq(round.to_string()).and(entries::owner.eq(account.as_str())));
        query!(self, |c| diesel::select(exists(own)).get_result(c))
    }

    pub fn add_transcript(&mut self, round: &RoundRef, agent: AgentId, text: &str) -> Result<()> {
        let row = (
            transcripts::round.eq(round.to_string()),
            transcripts::agent.eq(agent.to_string()),
            transcripts::text.eq(text),
        );
        query!(self, |c| insert_into(transcripts::table).values(row).execute(c)).map(drop)
    }

    pub fn transcripts(&mut self, round: &RoundRef) -> Result<BTreeMap<AgentId, String>> {
        let all = transcripts::table.filter(transcripts::round.eq(round.to_string()));
        let rows =
            query!(self, |c| all
                .select((transcripts::agent, transcripts::text))
                .load::<(String, String)>(c))?;
        rows.into_iter().map(|(agent, text)| Ok((parse(agent)?, text))).collect()
    }
}
