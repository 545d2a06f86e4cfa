//! Every table's rows as JSON, spelt alike by both databases and whatever the format.

use diesel::connection::DefaultLoadingMode;
use diesel::pg::PgRowByRowLoadingMode;
use diesel::sql_types::Text;
use diesel::{QueryableByName, RunQueryDsl, sql_query};
use serde_json::Value;

use crate::tx::{Connection, decode, encode, query};
use crate::{Result, StoreError, Tx};

/// Both list the tables in the order of their making, which puts each after those it refers to.
const SQLITE_COLUMNS: &str = "SELECT json_array(t.name, c.name, upper(c.type)) AS line
    FROM sqlite_schema t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.rowid, c.cid";
const POSTGRES_COLUMNS: &str = "SELECT json_build_array(t.relname, c.attname, upper(format_type(c.atttypid, NULL)))::text AS line
    FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid
    WHERE t.relkind = 'r' AND t.relnamespace = current_schema()::regnamespace AND c.attnum > 0 AND NOT c.attisdropped
    ORDER BY t.oid, c.attnum";

pub struct Table {
    pub name: String,
    /// Names and types.
    columns: Vec<(String, String)>,
}

#[derive(QueryableByName)]
struct Line {
    #[diesel(sql_type = Text)]
    line: String,
}

impl Table {
    fn list(&self, spell: impl Fn(usize, &str, &str) -> String) -> String {
        let columns = self.columns.iter().enumerate();
        Vec::from_iter(columns.map(|(place, (name, kind))| spell(place, name, kind))).join(", ")
    }
}

impl Tx<'_> {
    pub(crate) fn either<T>(&self, sqlite: T, postgres: T) -> T {
        if matches!(self.connection, Connection::Sqlite(_)) { sqlite } else { postgres }
    }

    pub fn tables(&mut self) -> Result<Vec<Table>> {
        let mut tables = Vec::<Table>::new();
        let sql = self.either(SQLITE_COLUMNS, POSTGRES_COLUMNS);
        for Line { line } in query!(self, |c| sql_query(sql).load(c))? {
            let (name, column, kind): (String, String, String) = decode(line)?;
            match tables.last_mut().filter(|table| table.name == name) {
                Some(table) => table.columns.push((column, kind)),
                None => tables.push(Table { name, columns: vec![(column, kind)] }),
            }
        }
        tables.retain(|table| !table.name.starts_with("__diesel"));
        Ok(tables)
    }

    /// Gives each row as one line, a JSON array, in no set order. It holds one row at a time.
    pub fn each_row<E: From<StoreError>>(
        &mut self,
        table: &Table,
        mut take: impl FnMut(String) -> Result<(), E>,
    ) -> Result<(), E> {
        let columns = table.list(|_, name, kind| match kind {
            "BOOLEAN" => format!("CAST(\"{name}\" AS INTEGER)"),
            _ => format!("\"{name}\""),
        });
        let array = self.either("json_array", "json_build_array");
        let select = sql_query(format!(
            "SELECT CAST({array}({columns}) AS TEXT) AS line FROM \"{}\"",
            table.name
        ));
        let each = |row: diesel::QueryResult<Line>| {
            take(encode(&decode::<Value>(row.map_err(StoreError::from)?.line)?)?)
        };
        match &mut self.connection {
            Connection::Sqlite(c) => select
                .load_iter::<_, DefaultLoadingMode>(*c)
                .map_err(StoreError::from)?
                .try_for_each(each),
            Connection::Postgres(c) => select
                .load_iter::<_, PgRowByRowLoadingMode>(*c)
                .map_err(StoreError::from)?
                .try_for_each(each),
        }
    }

    /// Inserts rows that [`Self::each_row`] gave, a line each.
    pub fn add_rows(&mut self, table: &Table, lines: &str) -> Result<()> {
        let values = table.list(|place, _, kind| format!("CAST(value ->> {place} AS {kind})"));
        let source = self.either("json_each(?)", "json_array_elements($1::json)");
        let insert = format!("INSERT INTO \"{}\" SELECT {values} FROM {source}", table.name);
        let rows = format!("[{}]", lines.trim_end().replace('\n', ","));
        query!(self, |c| sql_query(insert).bind::<Text, _>(rows).execute(c)).map(drop)
    }
}
