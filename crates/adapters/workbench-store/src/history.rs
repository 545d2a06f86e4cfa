//! The history's page and its counts. Both read an index alone, and only the page's rows are loaded.

use diesel::prelude::*;
use diesel::query_builder::{BoxedSqlQuery, SqlQuery};
use diesel::sql_types::{BigInt, Nullable, Text};
use diesel::sqlite::Sqlite;
use hotpod_workbench::Standing;
use hotpod_workbench::asked::{HistoryQuery, Sort};
use serde_json::json;

use crate::runs::place;
use crate::schema::runs;
use crate::{Result, Tx, small};

/// The runs in the window that hold the search. A run that is open counts whenever it started.
const WINDOW: &str = "WITH recent AS (
        SELECT id, ticket, started_ms, ended_ms, standing, failure, implementer, rounds
        FROM runs INDEXED BY runs_started
        WHERE started_ms >= ?1 AND started_ms < coalesce(?2, 9e18) AND (?2 IS NULL OR ended_ms IS NOT NULL)
        UNION ALL
        SELECT id, ticket, started_ms, ended_ms, standing, failure, implementer, rounds
        FROM runs INDEXED BY runs_ended WHERE ended_ms IS NULL AND +started_ms < ?1 AND ?2 IS NULL
    ), found AS (
        SELECT * FROM recent WHERE ?3 IS NULL OR EXISTS (
            SELECT 1 FROM tickets INDEXED BY tickets_names
            WHERE tickets.id = ticket AND (instr(lower(key), ?3) OR instr(lower(title), ?3)))
    )";

/// A found run, and its ticket's runs before it.
const CHAIN: &str = "FROM runs WHERE runs.ticket = found.ticket AND runs.id <= found.id";

const FILTERS: &str = "(?4 = '[]' OR standing IN (SELECT value FROM json_each(?4)))
    AND (?5 = '[]' OR failure IN (SELECT value FROM json_each(?5)))
    AND (?6 = '[]' OR implementer IN (SELECT value FROM json_each(?6)))";

/// How many runs in the window are alike in all that a filter can ask about.
pub struct Tally {
    pub standing: Option<Standing>,
    pub failure: Option<String>,
    pub implementer: Option<String>,
    pub count: u32,
}

fn in_window(query: &HistoryQuery, select: &str) -> BoxedSqlQuery<'static, Sqlite, SqlQuery> {
    diesel::sql_query(format!("{WINDOW} {select}"))
        .into_boxed()
        .bind::<BigInt, _>(query.since)
        .bind::<Nullable<BigInt>, _>(query.until)
        .bind::<Nullable<Text>, _>(query.q.as_ref().map(|q| q.to_ascii_lowercase()))
}

impl Tx<'_> {
    pub fn history_ids(&mut self, query: &HistoryQuery, now: i64) -> Result<Vec<i64>> {
        #[derive(QueryableByName)]
        struct Found {
            #[diesel(sql_type = BigInt)]
            id: i64,
        }
        let key = match query.sort {
            Sort::Started => "started_ms".into(),
            Sort::Ended => "coalesce(ended_ms, 9e18)".into(),
            Sort::Duration => format!("coalesce(ended_ms, {now}) - started_ms"),
            Sort::Rounds => "rounds".into(),
            Sort::TotalRounds => format!("(SELECT sum(rounds) {CHAIN})"),
            Sort::TotalDuration => {
                format!("coalesce(ended_ms, {now}) - (SELECT min(started_ms) {CHAIN})")
            }
            Sort::State => "standing".to_owned(),
        };
        let HistoryQuery { order, limit, offset, .. } = query;
        let ties = if query.sort == Sort::Started { "id DESC" } else { "started_ms DESC, id DESC" };
        let select = format!(
            "SELECT id, started_ms FROM found WHERE {FILTERS} ORDER BY {key} {order}, {ties} LIMIT {limit} OFFSET {offset}"
        );
        let places: Vec<_> = query.states.iter().map(|state| place(*state)).collect();
        let page = in_window(query, &select)
            .bind::<Text, _>(json!(places).to_string())
            .bind::<Text, _>(json!(query.failures).to_string())
            .bind::<Text, _>(json!(query.implementers).to_string());
        Ok(page.load::<Found>(self.0)?.into_iter().map(|found| found.id).collect())
    }

    pub fn history_tallies(&mut self, query: &HistoryQuery) -> Result<Vec<Tally>> {
        #[derive(QueryableByName)]
        #[diesel(table_name = runs)]
        struct Group {
            standing: i64,
            failure: Option<String>,
            implementer: Option<String>,
            #[diesel(sql_type = BigInt)]
            count: i64,
        }
        let select =
            "SELECT standing, failure, implementer, count(*) AS count FROM found GROUP BY 1, 2, 3";
        let tally = |Group { standing, failure, implementer, count }| Tally {
            standing: Standing::ALL.iter().copied().find(|one| place(*one) == standing),
            failure,
            implementer,
            count: small(count),
        };
        Ok(in_window(query, select).load::<Group>(self.0)?.into_iter().map(tally).collect())
    }

    /// Every label that has implemented a run, in order.
    pub fn implementers(&mut self) -> Result<Vec<String>> {
        let labels = runs::table.select(runs::implementer).distinct().order(runs::implementer);
        Ok(labels.load::<Option<String>>(self.0)?.into_iter().flatten().collect())
    }
}
