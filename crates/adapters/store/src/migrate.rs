//! Brings a database's schema up to date.

use diesel::backend::Backend;
use diesel::migration::MigrationSource;
use diesel_migrations::{EmbeddedMigrations, MigrationHarness, embed_migrations};

use crate::{Result, StoreError};

const MIGRATIONS: EmbeddedMigrations = embed_migrations!("../../../migrations");

/// The caller holds the lock that keeps other processes from migrating at the same time.
pub fn run<DB: Backend>(connection: &mut impl MigrationHarness<DB>) -> Result<()> {
    let failed = |error| StoreError::Failed(format!("cannot migrate it: {error}"));
    let known = MigrationSource::<DB>::migrations(&MIGRATIONS).map_err(failed)?;
    let applied = connection.applied_migrations().map_err(failed)?;
    if let Some(newer) =
        applied.iter().find(|version| known.iter().all(|one| one.name().version() != **version))
    {
        let problem =
            format!("a newer Hotpod wrote it (format {newer}): run that version or a later one");
        return Err(StoreError::Failed(problem));
    }
    connection.run_pending_migrations(MIGRATIONS).map(drop).map_err(failed)
}
