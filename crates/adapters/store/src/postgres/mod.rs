//! PostgreSQL: a pool, one transaction for each request, and a listener for other servers' signals.

mod group;

use std::sync::{Arc, Weak};
use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::r2d2::{self, ConnectionManager, ManageConnection, Pool, PooledConnection};
use diesel::{Connection, PgConnection};
use hotpod_sqlite::group::Writer;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::job::Fault;
use crate::{Result, StoreError, Tx};

const CONNECTIONS: u16 = 16;
const LISTEN_EVERY: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Database {
    pool: Pool<Manager>,
    turns: Arc<Semaphore>,
    group: Arc<Writer<group::Group>>,
}

/// Diesel's manager, with a test for a dead connection that costs no round trip.
struct Manager(ConnectionManager<PgConnection>);

impl ManageConnection for Manager {
    type Connection = PgConnection;
    type Error = r2d2::Error;

    fn connect(&self) -> Result<PgConnection, r2d2::Error> {
        self.0.connect()
    }

    fn is_valid(&self, connection: &mut PgConnection) -> Result<(), r2d2::Error> {
        is_open(connection).map_err(r2d2::Error::QueryError)
    }

    fn has_broken(&self, connection: &mut PgConnection) -> bool {
        self.0.has_broken(connection)
    }
}

/// A server that stops says why and hangs up, so the second look at the socket finds its end.
fn is_open(connection: &mut PgConnection) -> diesel::QueryResult<()> {
    (0..2).try_for_each(|_| connection.notifications_iter().try_for_each(|heard| heard.map(drop)))
}

/// Without these, libpq waits for ever to connect, and for hours on a server that has gone silent.
fn with_timeouts(url: &str) -> String {
    let defaults = [
        ("connect_timeout", 5),
        ("keepalives_idle", 20),
        ("keepalives_interval", 5),
        ("tcp_user_timeout", 30_000),
    ];
    let unset = defaults.into_iter().filter(|(name, _)| !url.contains(&format!("{name}=")));
    unset.fold(url.trim_end_matches(['?', '&']).into(), |url: String, (name, value)| {
        let has_query = url.split_once('?').is_some_and(|(_, query)| query.contains('='));
        format!("{url}{}{name}={value}", if has_query { '&' } else { '?' })
    })
}

/// Why a connection could not be opened, in libpq's words with the password taken out.
struct ConnectError(String);

fn connect(url: &str) -> Result<PgConnection, ConnectError> {
    // libpq quotes whatever part of an address it cannot read.
    let password = url
        .rsplit_once('@')
        .and_then(|(before, _)| before.splitn(3, ':').nth(2))
        .unwrap_or_default();
    let parts = password.split(['@', '/', ':', '?']).filter(|part| !part.is_empty());
    PgConnection::establish(url).map_err(|error| {
        let said = error.to_string().trim().to_owned();
        ConnectError(parts.fold(said, |said, part| said.replace(part, "…")))
    })
}

impl Database {
    pub fn open(
        url: &str,
        migrate: impl FnOnce(&mut Tx) -> Result<(), Fault>,
        signal: impl Fn() + Send + 'static,
    ) -> Result<Self, Fault> {
        let url = &with_timeouts(url);
        let mut first = connect(url).map_err(|ConnectError(why)| StoreError::Unavailable(why))?;
        first.transaction(|connection| {
            connection.batch_execute(
                "SET LOCAL client_min_messages = warning; SELECT pg_advisory_xact_lock(hashtext('hotpod:migrations')); LISTEN hotpod",
            )?;
            migrate(&mut Tx::postgres(connection))
        })?;
        let pool = Pool::builder()
            .max_size(CONNECTIONS.into())
            .min_idle(Some(1))
            .connection_timeout(Duration::from_secs(5))
            .build_unchecked(Manager(ConnectionManager::new(url)));
        let turns = Arc::new(Semaphore::new(CONNECTIONS.into()));
        let group = group::start(url.clone())?.into();
        let url = url.to_owned();
        let alive = Arc::downgrade(&turns);
        let listener = std::thread::Builder::new().name("postgres-listener".into());
        listener
            .spawn(move || listen(first, &url, &alive, signal))
            .map_err(|e| StoreError::Failed(e.to_string()))?;
        Ok(Self { pool, turns, group })
    }

    pub async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        self.turns.clone().acquire_owned().await.ok()
    }

    fn connection(&self) -> Result<PooledConnection<Manager>> {
        self.pool.get().map_err(|error| StoreError::Unavailable(error.to_string()))
    }

    pub fn read<T>(
        &self,
        snapshot: bool,
        query: impl FnOnce(&mut Tx) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut connection = self.connection()?;
        let query = |connection: &mut PgConnection| query(&mut Tx::postgres(connection));
        if !snapshot {
            return query(&mut connection);
        }
        connection.build_transaction().repeatable_read().read_only().run(query)
    }

    pub fn write<T>(&self, job: impl FnOnce(&mut Tx) -> Result<T, Fault>) -> Result<T, Fault> {
        PgConnection::transaction(&mut *self.connection()?, |connection| {
            let mut tx = Tx::postgres(connection);
            let value = job(&mut tx)?;
            if tx.signalled {
                connection.batch_execute("NOTIFY hotpod")?;
            }
            Ok(value)
        })
    }

    pub async fn write_alone<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Tx) -> Result<T, Fault> + Send + 'static,
        committed: impl FnOnce(&T) + Send + 'static,
    ) -> Result<T, Fault> {
        self.group.submit(|group| group.run(job), committed).await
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

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_server_that_says_nothing_is_given_up_on() {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("postgres://hotpod@{}/site", silent.local_addr().unwrap());
        let Err(Fault::Store(StoreError::Unavailable(why))) =
            Database::open(&url, |_| Ok(()), || ())
        else {
            panic!("it was not unavailable");
        };
        assert!(why.contains("timeout expired"), "{why}");
    }

    #[test]
    fn a_timeout_in_the_url_is_kept() {
        assert_eq!(
            with_timeouts("postgres://db/site?connect_timeout=60&"),
            "postgres://db/site?connect_timeout=60&keepalives_idle=20&keepalives_interval=5&tcp_user_timeout=30000"
        );
    }
}
