//! Records of every kind, by run, ticket, time and tag.

use diesel::dsl::{count_star, max};
use diesel::prelude::*;
use hotpod_workbench::records::{Filed, Log, Record, Row};

use crate::schema::records::dsl::*;
use crate::{Result, Tx, decode, small};

type Stored = (i64, i64, Option<i64>, Option<i64>, String);
const STORED: (id, at, ticket, run, state) = (id, at, ticket, run, state);

/// Which records of a kind to list.
#[derive(Debug, Clone, Copy, Default)]
pub struct Among<'a> {
    pub since: i64,
    pub ticket: Option<i64>,
    pub tag: Option<&'a str>,
    pub but_not_tag: Option<&'a str>,
    pub limit: Option<u32>,
}

fn filed<T: Record>(rows: Vec<Stored>) -> Result<Vec<Filed<T>>> {
    let one = |row: Stored| {
        Ok(Filed { id: row.0, at: row.1, ticket: row.2, run: row.3, item: decode(row.4)? })
    };
    rows.into_iter().map(one).collect()
}

impl Tx<'_> {
    /// Save it before taking another, since both would give out the same ids.
    pub fn log(&mut self, now: i64) -> Result<Log> {
        let last: Option<i64> = records.select(max(id)).get_result(self.0)?;
        Ok(Log { now, next_id: last.unwrap_or(0) + 1, rows: vec![] })
    }

    pub fn save_log(&mut self, log: Log) -> Result<()> {
        for Row { shelf: kind, tag: word, filed } in log.rows {
            let place =
                (id.eq(filed.id), at.eq(filed.at), ticket.eq(filed.ticket), run.eq(filed.run));
            let row = (place, shelf.eq(kind), tag.eq(word), state.eq(filed.item));
            diesel::replace_into(records).values(row).execute(self.0)?;
        }
        Ok(())
    }

    pub fn record<T: Record>(&mut self, wanted: i64) -> Result<Option<Filed<T>>> {
        Ok(filed(records.find(wanted).filter(shelf.eq(T::SHELF)).select(STORED).load(self.0)?)?
            .pop())
    }

    /// Oldest first.
    pub fn of_run<T: Record>(&mut self, wanted: i64) -> Result<Vec<Filed<T>>> {
        filed(
            records
                .filter(run.eq(wanted).and(shelf.eq(T::SHELF)))
                .order(id)
                .select(STORED)
                .load(self.0)?,
        )
    }

    /// Oldest first.
    pub fn of_ticket<T: Record>(&mut self, wanted: i64) -> Result<Vec<Filed<T>>> {
        filed(
            records
                .filter(ticket.eq(wanted).and(shelf.eq(T::SHELF)))
                .order((at, id))
                .select(STORED)
                .load(self.0)?,
        )
    }

    /// Newest first.
    pub fn among<T: Record>(&mut self, among: Among) -> Result<Vec<Filed<T>>> {
        let mut found = records.filter(shelf.eq(T::SHELF).and(at.ge(among.since))).into_boxed();
        if let Some(wanted) = among.ticket {
            found = found.filter(ticket.eq(wanted));
        }
        if let Some(wanted) = among.tag {
            // With a ticket, `||` keeps SQLite from choosing the tag's far longer index.
            found = match among.ticket {
                Some(_) => found.filter(tag.concat("").eq(wanted)),
                None => found.filter(tag.eq(wanted)),
            };
        }
        if let Some(unwanted) = among.but_not_tag {
            found = found.filter(tag.ne(unwanted));
        }
        let newest = found.order((at.desc(), id.desc())).limit(among.limit.map_or(-1, i64::from));
        filed(newest.select(STORED).load(self.0)?)
    }

    pub fn newest<T: Record>(&mut self) -> Result<Option<T>> {
        let found = self.among(Among { limit: Some(1), ..Among::default() })?;
        Ok(found.into_iter().next().map(|filed| filed.item))
    }

    /// How many there are of each tag at or after `since`.
    pub fn tally<T: Record>(&mut self, since: i64) -> Result<Vec<(String, u32)>> {
        let recent = records.filter(shelf.eq(T::SHELF).and(at.ge(since)));
        let counts: Vec<(String, i64)> =
            recent.group_by(tag).select((tag, count_star())).load(self.0)?;
        Ok(counts.into_iter().map(|(word, count)| (word, small(count))).collect())
    }
}
