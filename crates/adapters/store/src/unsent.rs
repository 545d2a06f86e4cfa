//! Writes to PostgreSQL that nobody waits for. They are sent together, since a round trip costs more
//! than most of them do.

use std::collections::HashMap;

use diesel::pg::{Pg, PgQueryBuilder};
use diesel::query_builder::bind_collector::RawBytesBindCollector;
use diesel::query_builder::{CollectedQuery, QueryBuilder, QueryFragment};
use diesel::{Connection, PgConnection, QueryResult};

/// Each list of writes is a prepared statement, so long lists would make too many of those.
const MOST_TOGETHER: usize = 16;

/// Writes that see none of each other's changes, as the parts of one `WITH`.
#[derive(Default)]
struct Statement {
    text: PgQueryBuilder,
    values: RawBytesBindCollector<Pg>,
    writes: usize,
}

/// A statement that was sent, and can be sent again.
pub struct Sent(CollectedQuery<RawBytesBindCollector<Pg>>);

impl Sent {
    pub fn send(&self, connection: &mut PgConnection) -> QueryResult<()> {
        connection.execute_returning_count(&self.0).map(drop)
    }
}

#[derive(Default)]
pub struct Unsent {
    /// All that the transaction has changed. None if nobody asked, or once it has done anything
    /// but read and send these writes.
    pub sent: Option<Vec<Sent>>,
    statements: Vec<Statement>,
    /// For all that a write touches, the first statement that sees its change.
    seen_from: HashMap<String, usize>,
}

impl Unsent {
    pub fn noting() -> Self {
        Self { sent: Some(vec![]), ..Self::default() }
    }

    /// A write may read and change only what it `touches`.
    pub fn add(
        &mut self,
        touches: String,
        write: &dyn QueryFragment<Pg>,
        connection: &mut PgConnection,
    ) -> QueryResult<()> {
        let seen_from = self.seen_from.entry(touches).or_default();
        let full = self.statements.iter().skip(*seen_from);
        let place = *seen_from + full.take_while(|one| one.writes == MOST_TOGETHER).count();
        *seen_from = place + 1;
        self.statements.resize_with(self.statements.len().max(place + 1), Statement::default);
        self.statements.get_mut(place).into_iter().try_for_each(
            |Statement { text, values, writes }| {
                text.push_sql(&format!(
                    "{} w{writes} AS (",
                    if *writes == 0 { "WITH" } else { "," }
                ));
                write.to_sql(text, &Pg)?;
                text.push_sql(")");
                *writes += 1;
                write.collect_binds(values, connection, &Pg)
            },
        )
    }

    pub fn send(&mut self, connection: &mut PgConnection) -> QueryResult<()> {
        let Self { mut sent, statements, .. } = std::mem::take(self);
        for Statement { text, values, .. } in statements {
            let statement = Sent(CollectedQuery::new(text.finish() + " SELECT", true, values));
            statement.send(connection)?;
            if let Some(sent) = &mut sent {
                sent.push(statement);
            }
        }
        self.sent = sent;
        Ok(())
    }
}
