//! PostgreSQL: a pool, one transaction for each request, and a listener for other servers' signals.

use std::sync::{Arc, Weak};
use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::r2d2::{self, ConnectionManager, ManageConnection, Pool, PooledConnection};
use diesel::{Connection, PgConnection};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Lifted, Result, StoreError, Tx};

const CONNECTIONS: u16 = 16;
const LISTEN_EVERY: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Database {
    pool: Pool<Manager>,
    turns: Arc<Semaphore>,
}

/// Diesel's manager, with a test for a dead connection that costs no round trip.
struct Manager(ConnectionManager<PgConnection>);

impl ManageConnection for Manager {
    type Connection = PgConnection;
    type Error = r2d2::Error;

    fn connect(&self) -> Result<PgConnection, r2d2::Error> {
        self.0.connect()
    }

    /// A server that stops says why and hangs up, so the second look at the socket finds its end.
    fn is_valid(&self, connection: &mut PgConnection) -> Result<(), r2d2::Error> {
        let look = |_| connection.notifications_iter().try_for_each(|heard| heard.map(drop));
        (0..2).try_for_each(look).map_err(r2d2::Error::QueryError)
    }

    fn has_broken(&self, connection: &mut PgConnection) -> bool {
        self.0.has_broken(connection)
    }
}

fn connect(url: &str) -> Result<PgConnection> {
    // libpq quotes whatever part of an address it cannot read.
    let password = url
        .rsplit_once('@')
        .and_then(|(before, _)| before.splitn(3, ':').nth(2))
        .unwrap_or_default();
    let parts = password.split(['@', '/', ':', '?']).filter(|part| !part.is_empty());
    PgConnection::establish(url).map_err(|error| {
        StoreError::Unavailable(
            parts.fold(error.to_string().trim().to_owned(), |said, part| said.replace(part, "…")),
        )
    })
}

impl Database {
    pub fn open<E: From<StoreError>>(
        url: &str,
        migrate: impl FnOnce(&mut Tx) -> Result<(), E>,
        signal: impl Fn() + Send + 'static,
    ) -> Result<Self, E> {
        let mut first = connect(url)?;
        let migrated = first.transaction(|connection| {
            connection.batch_execute(
                "SET LOCAL client_min_messages = warning; SELECT pg_advisory_xact_lock(hashtext('hotpod:migrations')); LISTEN hotpod",
            )?;
            migrate(&mut Tx::postgres(connection)).map_err(Lifted)
        });
        migrated.map_err(|Lifted(error)| error)?;
        let pool = Pool::builder()
            .max_size(CONNECTIONS.into())
            .min_idle(Some(1))
            .connection_timeout(Duration::from_secs(5))
            .build_unchecked(Manager(ConnectionManager::new(url)));
        let turns = Arc::new(Semaphore::new(CONNECTIONS.into()));
        let (url, alive) = (url.to_owned(), Arc::downgrade(&turns));
        let listener = std::thread::Builder::new().name("postgres-listener".into());
        listener
            .spawn(move || listen(first, &url, &alive, signal))
            .map_err(|e| StoreError::Failed(e.to_string()))?;
        Ok(Self { pool, turns })
    }

    pub async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        self.turns.clone().acquire_owned().await.ok()
    }

    fn connection(&self) -> Result<PooledConnection<Manager>> {
        self.pool.get().map_err(|error| StoreError::Unavailable(error.to_string()))
    }

    pub fn read<T, E: From<StoreError>>(
        &self,
        snapshot: bool,
        query: impl FnOnce(&mut Tx) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut connection = self.connection()?;
        let query = |connection: &mut PgConnection| query(&mut Tx::postgres(connection));
        if !snapshot {
            return query(&mut connection);
        }
        let mut transaction = connection.build_transaction().repeatable_read().read_only();
        transaction
            .run(|connection| query(connection).map_err(Lifted))
            .map_err(|Lifted(error)| error)
    }

    pub fn write<T, E: From<StoreError>>(
        &self,
        job: impl FnOnce(&mut Tx) -> Result<T, E>,
    ) -> Result<T, E> {
        let done = PgConnection::transaction(&mut *self.connection()?, |connection| {
            let mut tx = Tx::postgres(connection);
            let value = job(&mut tx).map_err(Lifted)?;
            if tx.signalled {
                connection.batch_execute("NOTIFY hotpod")?;
            }
            Ok(value)
        });
        done.map_err(|Lifted(error)| error)
    }
}

impl<E: From<StoreError>> From<diesel::result::Error> for Lifted<E> {
    fn from(error: diesel::result::Error) -> Self {
        Self(StoreError::from(error).into())
    }
}

/// Diesel does not expose the socket to wait on, so this looks at it often; a look is no query.
fn listen(mut connection: PgConnection, url: &str, alive: &Weak<Semaphore>, signal: impl Fn()) {
    while alive.strong_count() > 0 {
        std::thread::sleep(LISTEN_EVERY);
        let heard = connection.notifications_iter().try_fold(false, |_, heard| heard.map(|_| true));
        match heard {
            Ok(false) => {}
            Ok(true) => signal(),
            Err(error) => {
                tracing::warn!(%error, "lost the database's notifications; connecting again");
                std::thread::sleep(Duration::from_millis(500));
                if let Ok(mut fresh) = connect(url)
                    && fresh.batch_execute("LISTEN hotpod").is_ok()
                {
                    connection = fresh;
                    signal();
                }
            }
        }
    }
}
