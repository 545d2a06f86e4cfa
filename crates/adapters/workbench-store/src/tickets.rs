//! Tickets, and whole cases.

use diesel::dsl::max;
use diesel::prelude::*;
use diesel::sql_types::{Bool, Text};
use hotpod_workbench::answers::board::Match;
use hotpod_workbench::{Case, Run, Talk, Ticket};

use crate::schema::tickets;
use crate::{Result, Tx, decode, decode_all, encode};

/// Further words of a search are not looked for.
const MOST_WORDS: usize = 100;

define_sql_function! {
    /// Unlike `LIKE`, it gives `%` and `_` no meaning.
    fn instr(text: Text, part: Text) -> BigInt;
}

impl Tx<'_> {
    pub fn ticket(&mut self, id: i64) -> Result<Option<Ticket>> {
        tickets::table
            .find(id)
            .select(tickets::state)
            .get_result(self.0)
            .optional()?
            .map(decode)
            .transpose()
    }

    /// A key is found whatever its case.
    pub fn ticket_named(&mut self, key: &str) -> Result<Option<Ticket>> {
        let named = tickets::table.filter(tickets::key.eq(key.trim().to_uppercase()));
        named.select(tickets::state).get_result(self.0).optional()?.map(decode).transpose()
    }

    pub fn key_of(&mut self, id: Option<i64>) -> Result<Option<String>> {
        Ok(tickets::table
            .find(id.unwrap_or_default())
            .select(tickets::key)
            .get_result(self.0)
            .optional()?)
    }

    pub fn title_of(&mut self, id: i64) -> Result<String> {
        Ok(tickets::table.find(id).select(tickets::title).get_result(self.0)?)
    }

    pub fn next_ticket_id(&mut self) -> Result<i64> {
        Ok(tickets::table.select(max(tickets::id)).get_result::<Option<i64>>(self.0)?.unwrap_or(0)
            + 1)
    }

    /// By number.
    pub fn open_tickets(&mut self) -> Result<Vec<Ticket>> {
        let open = tickets::table.filter(tickets::is_open.eq(true)).order(tickets::id);
        decode_all(open.select(tickets::state).load(self.0)?)
    }

    /// The oldest draft that waits for the writer.
    pub fn next_draft(&mut self) -> Result<Option<Ticket>> {
        let waits = diesel::dsl::sql::<Bool>("state ->> '$.drafting.state' = 'writing'");
        let drafts = tickets::table.filter(tickets::is_open.eq(true)).filter(waits);
        let oldest = drafts.order(tickets::id).select(tickets::state).first(self.0);
        oldest.optional()?.map(decode).transpose()
    }

    /// A ticket's newest run.
    pub fn last_run(&mut self, ticket: &Ticket) -> Result<Option<Run>> {
        Ok(ticket.last_run.map(|id| self.run(id)).transpose()?.flatten())
    }

    /// The first of those that can be claimed, in the order of claiming.
    pub fn queue(&mut self, limit: i64) -> Result<Vec<Ticket>> {
        let ready =
            tickets::table.filter(tickets::rank.is_not_null()).order((tickets::rank, tickets::id));
        decode_all(ready.limit(limit).select(tickets::state).load(self.0)?)
    }

    /// The tickets that hold every word of `text`, in any order.
    pub fn search(&mut self, text: &str) -> Result<Vec<Match>> {
        let mut holding = tickets::table.order(tickets::id).into_boxed();
        for word in text.to_lowercase().split_whitespace().take(MOST_WORDS) {
            holding = holding.filter(instr(tickets::words, word.to_owned()).gt(0));
        }
        let found =
            holding.select((tickets::key, tickets::title, tickets::is_open)).load(self.0)?;
        Ok(found.into_iter().map(|(ticket, title, open)| Match { ticket, title, open }).collect())
    }

    pub fn save_ticket(&mut self, ticket: &Ticket) -> Result<()> {
        let current = &ticket.current;
        let words = format!(
            "{}\n{}\n{}\n{}",
            ticket.key,
            current.spec.title,
            current.labels.join("\n"),
            current.body
        );
        let changes = (
            tickets::is_open.eq(!ticket.status.is_closed()),
            tickets::rank.eq(ticket.rank()),
            tickets::title.eq(&current.spec.title),
            tickets::words.eq(words.to_lowercase()),
            tickets::state.eq(encode(ticket)?),
        );
        let row = (tickets::id.eq(ticket.id), tickets::key.eq(&ticket.key), changes.clone());
        diesel::insert_into(tickets::table)
            .values(row)
            .on_conflict(tickets::id)
            .do_update()
            .set(changes)
            .execute(self.0)?;
        Ok(())
    }

    pub fn talk(&mut self, ticket: i64) -> Result<Talk> {
        Ok(Talk {
            steers: self.of_ticket(ticket)?,
            send_backs: self.of_ticket(ticket)?,
            asks: self.of_ticket(ticket)?,
            comments: self.of_ticket(ticket)?,
        })
    }

    pub fn case(&mut self, ticket: Ticket, now: i64) -> Result<Case> {
        let run = self.last_run(&ticket)?;
        Ok(Case { run, replaced: None, talk: self.talk(ticket.id)?, log: self.log(now)?, ticket })
    }

    /// Loads a ticket's case, lets `change` work on it, and saves what it did.
    pub fn change<T, E: From<crate::StoreError>>(
        &mut self,
        ticket: Ticket,
        now: i64,
        change: impl FnOnce(&mut Self, &mut Case) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut case = self.case(ticket.clone(), now)?;
        let answer = change(self, &mut case)?;
        if case.ticket != ticket {
            case.ticket.written_ms = now;
            self.save_ticket(&case.ticket)?;
        }
        case.replaced.iter().chain(&case.run).try_for_each(|run| self.save_run(run))?;
        self.save_log(case.log)?;
        Ok(answer)
    }
}
