//! Keeps a statement prepared between uses.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::internal::derives::multiconnection::AstPassHelper;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::query_dsl::RunQueryDslSupport;

/// Diesel prepares updates, upserts and raw SQL anew each time, since their text can vary, and
/// that costs more than running them. This caches them by their text. Use it only where a call
/// site has few texts.
#[derive(Debug, Clone, Copy)]
pub struct Prepared<Q, Name = ()>(Q, PhantomData<Name>);

pub trait Prepare: Sized {
    fn prepared(self) -> Prepared<Self> {
        Prepared(self, PhantomData)
    }

    /// Cached by a type in place of its text, which is then not written out for each use. Every
    /// statement with this `Name` must have the same text.
    fn prepared_as<Name: 'static>(self) -> Prepared<Self, Named<Name>> {
        Prepared(self, PhantomData)
    }
}

impl<Q: QueryId> Prepare for Q {}

pub struct Named<Name>(PhantomData<Name>);

impl<Q> QueryId for Prepared<Q> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<Q, Name: 'static> QueryId for Prepared<Q, Named<Name>> {
    type QueryId = Name;
}

impl<Q: Query, Name> Query for Prepared<Q, Name> {
    type SqlType = Q::SqlType;
}

impl<Q, Name> RunQueryDslSupport for Prepared<Q, Name> {}

thread_local! {
    /// How many values each named statement has. Diesel asks at every use.
    static COUNTS: RefCell<BTreeMap<TypeId, usize>> = RefCell::default();
}

impl<Q: QueryFragment<DB>, Name: 'static, DB: Backend> QueryFragment<DB> for Prepared<Q, Name> {
    /// A statement says that it is not to be cached during a walk of its own, and `execute` asks in
    /// no other way. So it is walked only for its text and its values.
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        let name = TypeId::of::<Name>();
        if let Some((count, backend)) = pass.count_binds().filter(|_| name != TypeId::of::<()>()) {
            let known = COUNTS.with_borrow(|counts| counts.get(&name).copied());
            let own = known.map_or_else(|| self.0.count_binds(backend), Ok)?;
            COUNTS.with_borrow_mut(|counts| counts.insert(name, own));
            *count += own;
            return Ok(());
        }
        // Only the walk for the text keeps this flag.
        pass.skip_from(true);
        let for_text = pass.should_skip_from();
        pass.skip_from(false);
        let for_values = pass.bind_collector().is_some()
            || pass.count_binds().is_some()
            || pass.debug_binds().is_some();
        if for_text || for_values { self.0.walk_ast(pass) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use diesel::connection::InstrumentationEvent;
    use diesel::sql_types::BigInt;
    use diesel::{Connection, RunQueryDsl, SqliteConnection, sql_query};

    use super::Prepare;

    #[test]
    fn a_statement_is_prepared_once() {
        let mut connection = SqliteConnection::establish(":memory:").unwrap();
        sql_query("CREATE TABLE numbers (n BIGINT UNIQUE)").execute(&mut connection).unwrap();
        let (cached, count) = mpsc::channel();
        connection.set_instrumentation(move |event: InstrumentationEvent<'_>| {
            if matches!(event, InstrumentationEvent::CacheQuery { .. }) {
                cached.send(()).unwrap();
            }
        });
        for number in 0..3_i64 {
            let insert = sql_query("INSERT INTO numbers VALUES (?)").bind::<BigInt, _>(number);
            assert_eq!(insert.prepared().execute(&mut connection), Ok(1));
        }
        assert_eq!(count.try_iter().count(), 1);
    }
}
