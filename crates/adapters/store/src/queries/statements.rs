//! Judges' statements, and the marks read from them.

use diesel::dsl::exists;
use hotpod_judging::{Mark, Remarks};
use hotpod_wire::agent::Named;
use hotpod_wire::round::RoundStatus;

use super::prelude::*;
use crate::schema::{marks, rounds, statements};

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
        let round = round.to_string();
        let judge = encode(&statement.judge)?;
        let account = statement.judge.owner.as_str();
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

    pub fn statement_texts(&mut self, round: &RoundRef) -> Result<Vec<String>> {
        query!(self, |c| statements::table
            .filter(statements::round.eq(round.to_string()))
            .select(statements::text)
            .load(c))
    }

    pub fn marks(&mut self, round: &RoundRef) -> Result<Vec<Mark>> {
        let all = marks::table.filter(marks::round.eq(round.to_string())).select(marks::mark);
        all!(self, all)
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

    /// The agent or judge whose statement counts for an account.
    pub fn ranked_by(&mut self, round: &RoundRef, account: &Login) -> Result<Option<AgentId>> {
        let own =
            statements::table.find((round.to_string(), account.as_str())).select(statements::agent);
        query!(self, |c| own.get_result::<String>(c).optional())?.map(parse).transpose()
    }

    /// Credits a judge's statements to the agent that takes its place. Evidence keeps the judge's name.
    pub fn move_statements(&mut self, from: AgentId, to: AgentId) -> Result<()> {
        let own = statements::table.filter(statements::agent.eq(from.to_string()));
        query!(self, |c| update(own).set(statements::agent.eq(to.to_string())).execute(c)).map(drop)
    }

    /// The rounds in judging that have an account's statement.
    pub fn answered_by(&mut self, account: &Login) -> Result<Vec<RoundRef>> {
        let own = statements::round.eq(rounds::round).and(statements::account.eq(account.as_str()));
        let judging = rounds::table.filter(rounds::status.eq(RoundStatus::Judging.as_str()));
        let answered = judging.filter(exists(statements::table.filter(own))).select(rounds::round);
        query!(self, |c| answered.load::<String>(c))?.into_iter().map(parse).collect()
    }
}
