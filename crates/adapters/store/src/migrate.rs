//! Brings a database's schema up to date. A format is the number of a migration.

use diesel::backend::Backend;
use diesel::connection::SimpleConnection;
use diesel::migration::MigrationSource;
use diesel::prelude::*;
use diesel::sqlite::Sqlite;
use diesel_migrations::{EmbeddedMigrations, MigrationHarness, embed_migrations};

use crate::tx::{parse, query};
use crate::{Result, StoreError, Tx};

const MIGRATIONS: EmbeddedMigrations = embed_migrations!("../../../migrations");

const FILE_MARKS: &str = "0004";

diesel::table! {
    /// Only before [`FILE_MARKS`].
    file_hashes (sha256) {
        sha256 -> Text,
    }
}

fn failed(error: impl std::fmt::Display) -> StoreError {
    StoreError::Failed(format!("cannot migrate it: {error}"))
}

/// The format that this program writes.
pub fn current_format() -> Result<String> {
    let known = MigrationSource::<Sqlite>::migrations(&MIGRATIONS).map_err(failed)?;
    Ok(known.iter().map(|one| one.name().version().to_string()).max().unwrap_or_default())
}

fn run<DB: Backend>(connection: &mut impl MigrationHarness<DB>, format: &str) -> Result<()> {
    let pending = connection.pending_migrations(MIGRATIONS).map_err(failed)?;
    let mut wanted = pending.iter().filter(|one| *one.name().version().to_string() <= *format);
    wanted.try_for_each(|one| connection.run_migration(one).map(drop)).map_err(failed)
}

impl Tx<'_> {
    /// `None` for a new database.
    pub fn format(&mut self) -> Result<Option<String>> {
        let applied = query!(self, |c| c.applied_migrations().map_err(failed))?;
        Ok(applied.iter().map(ToString::to_string).max())
    }

    /// For [`crate::Store::open`]'s `prepare`, which holds the lock against other migrations.
    pub fn migrate_to(&mut self, format: &str) -> Result<()> {
        let found = self.format()?.unwrap_or_default();
        let newest = found.as_str().max(format);
        if *newest > *current_format()? {
            let problem = format!(
                "a newer Hotpod wrote it (format {newest}): run that version or a later one"
            );
            return Err(StoreError::Unusable(problem));
        }
        query!(self, |c| run(c, format))?;
        if found.as_str() < FILE_MARKS && format >= FILE_MARKS {
            self.mark_files()?;
        }
        Ok(())
    }

    /// The part of that migration which SQL cannot do.
    fn mark_files(&mut self) -> Result<()> {
        use self::file_hashes::dsl::{file_hashes, sha256};
        let mut last = String::new();
        loop {
            let next = file_hashes.filter(sha256.gt(&last)).order(sha256).limit(10_000);
            let mut hashes = query!(self, |c| next.select(sha256).load::<String>(c))?;
            hashes.iter().try_for_each(|hash| self.add_file_hash(parse(hash)?))?;
            match hashes.pop() {
                Some(hash) => last = hash,
                None => return query!(self, |c| c.batch_execute("DROP TABLE file_hashes")),
            }
        }
    }
}
