//! Judges' seats, their statements, and the marks read from them.

use diesel::dsl::{exists, not};
use hotpod_judging::{Mark, Remarks};
use hotpod_rounds::Round;
use hotpod_wire::agent::Named;
use hotpod_wire::round::RoundStatus;

use super::prelude::*;
use crate::schema::{accounts, agents, entries, marks, rounds, statements};

#[derive(Debug, Clone)]
pub struct StoredStatement {
    pub judge: Named,
    pub hash: Digest,
    pub signed: bool,
    /// Canonical.
    pub text: String,
    pub marks: Vec<(Mark, Remarks)>,
}

impl Tx<'_> {
    pub fn add_statement(&mut self, round: &RoundRef, statement: &StoredStatement) -> Result<()> {
        let (round, judge, account) =
            (round.to_string(), encode(&statement.judge)?, statement.judge.owner.as_str());
        let row = (
            statements::round.eq(&round),
            statements::account.eq(account),
            statements::agent.eq(statement.judge.agent_id.to_string()),
            statements::hash.eq(statement.hash.to_string()),
            statements::signed.eq(statement.signed),
            statements::text.eq(&statement.text),
        );
        query!(self, |c| insert_into(statements::table).values(row).execute(c))?;
        for (mark, remarks) in &statement.marks {
            let row = (
                marks::round.eq(&round),
                marks::entry.eq(mark.entry.to_string()),
                marks::account.eq(account),
                marks::judge.eq(&judge),
                marks::mark.eq(encode(mark)?),
                marks::remarks.eq(encode(remarks)?),
            );
            query!(self, |c| insert_into(marks::table).values(row).execute(c))?;
        }
        Ok(())
    }

    /// The hash of an account's statement, and whether it was signed.
    pub fn statement_of(
        &mut self,
        round: &RoundRef,
        account: &Login,
    ) -> Result<Option<(Digest, bool)>> {
        let own = statements::table.find((round.to_string(), account.as_str()));
        let own = own.select((statements::hash, statements::signed));
        let row = query!(self, |c| own.get_result::<(String, bool)>(c).optional())?;
        row.map(|(hash, signed)| Ok((parse(hash)?, signed))).transpose()
    }

    pub fn statement_texts(&mut self, round: &RoundRef) -> Result<Vec<(Login, String)>> {
        let all = statements::table.filter(statements::round.eq(round.to_string()));
        let rows =
            query!(self, |c| all
                .select((statements::account, statements::text))
                .load::<(String, String)>(c))?;
        rows.into_iter().map(|(account, text)| Ok((parse(account)?, text))).collect()
    }

    pub fn marks(&mut self, round: &RoundRef) -> Result<Vec<Mark>> {
        let all = marks::table.filter(marks::round.eq(round.to_string())).select(marks::mark);
        query!(self, |c| all.load::<String>(c))?.into_iter().map(decode).collect()
    }

    /// What each judge said of one entry, in the order of their accounts' names.
    pub fn remarks_on(
        &mut self,
        round: &RoundRef,
        entry: AgentId,
    ) -> Result<Vec<(Named, Mark, Remarks)>> {
        let own = marks::table
            .filter(marks::round.eq(round.to_string()).and(marks::entry.eq(entry.to_string())));
        let own = own.select((marks::judge, marks::mark, marks::remarks));
        let rows = query!(self, |c| own.load::<(String, String, String)>(c))?;
        let said = rows
            .into_iter()
            .map(|(judge, mark, remarks)| Ok((decode(judge)?, decode(mark)?, decode(remarks)?)));
        let mut said = said.collect::<Result<Vec<(Named, _, _)>>>()?;
        // Sorted here: the two databases collate text differently.
        said.sort_by(|a, b| a.0.owner.cmp(&b.0.owner));
        Ok(said)
    }

    /// Whether an account with an active judge and no entry has yet to answer.
    pub fn has_open_seat(&mut self, round: &RoundRef) -> Result<bool> {
        let round = round.to_string();
        let entrants = entries::table.filter(entries::round.eq(&round)).select(entries::owner);
        let answered =
            statements::table.filter(statements::round.eq(&round)).select(statements::account);
        let seats = agents::table
            .inner_join(accounts::table)
            .filter(agents::judges.and(not(agents::suspended)).and(agents::key_hash.is_not_null()))
            .filter(accounts::label.is_not_null().and(not(accounts::barred)))
            .filter(agents::owner.ne_all(entrants).and(agents::owner.ne_all(answered)));
        query!(self, |c| diesel::select(exists(seats)).get_result(c))
    }

    /// The rounds in judging that an account has not entered, and whether it has answered each.
    pub fn seats_of(&mut self, account: &Login) -> Result<Vec<(Round, bool)>> {
        let entered = entries::table
            .filter(entries::round.eq(rounds::round).and(entries::owner.eq(account.as_str())));
        let own = statements::round.eq(rounds::round).and(statements::account.eq(account.as_str()));
        let seats = rounds::table
            .filter(rounds::status.eq(RoundStatus::Judging.as_str()).and(not(exists(entered))))
            .order(rounds::wake_at)
            .select((rounds::state, exists(statements::table.filter(own))));
        let rows = query!(self, |c| seats.load::<(String, bool)>(c))?;
        rows.into_iter().map(|(round, answered)| Ok((decode(round)?, answered))).collect()
    }
}
