//! The writer's promises, on a real file.
#![cfg(test)]

use std::sync::{Arc, mpsc};

use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::sql_types::BigInt;
use diesel::{RunQueryDsl, SqliteConnection};
use hotpod_sqlite::{Database, Error};

fn open(dir: &tempfile::TempDir, on_foreign_write: impl Fn() + Send + 'static) -> Database {
    let create = |c: &mut SqliteConnection| {
        Ok::<_, Error>(c.batch_execute("CREATE TABLE IF NOT EXISTS t (n BIGINT)")?)
    };
    Database::open(&dir.path().join("db"), create, on_foreign_write).unwrap()
}

#[tokio::test]
async fn a_job_that_fails_or_panics_undoes_only_itself() {
    let dir = tempfile::tempdir().unwrap();
    let database = Arc::new(open(&dir, || {}));
    let mut writes = tokio::task::JoinSet::new();
    for n in 0..90 {
        let job = move |c: &mut SqliteConnection| {
            c.batch_execute(&format!("INSERT INTO t VALUES ({n})"))?;
            match n % 3 {
                0 => Ok(()),
                1 => Err(Error::from(diesel::result::Error::NotFound)),
                _ => std::panic::resume_unwind(Box::new(())),
            }
        };
        let database = database.clone();
        writes.spawn(
            async move { assert_eq!(database.write(job, |()| {}).await.is_ok(), n % 3 == 0) },
        );
    }
    writes.join_all().await;
    let kept = database.read(true, |c| {
        Ok::<_, Error>(sql::<BigInt>("SELECT n FROM t ORDER BY n").load::<i64>(c)?)
    });
    assert_eq!(kept.unwrap(), (0..90).step_by(3).collect::<Vec<_>>());
}

#[tokio::test]
async fn another_writer_is_noticed() {
    let dir = tempfile::tempdir().unwrap();
    let (tell, told) = mpsc::channel();
    let first = open(&dir, move || tell.send(()).unwrap_or_default());
    first.write(|_| Ok::<_, Error>(()), |()| {}).await.unwrap();
    let insert =
        |c: &mut SqliteConnection| Ok::<_, Error>(c.batch_execute("INSERT INTO t VALUES (1)")?);
    open(&dir, || {}).write(insert, |()| {}).await.unwrap();
    told.recv_timeout(std::time::Duration::from_secs(30)).unwrap();
}

#[tokio::test]
async fn the_log_stays_short_under_steady_writes() {
    let dir = tempfile::tempdir().unwrap();
    let database = open(&dir, || {});
    let add = |c: &mut SqliteConnection| {
        Ok::<_, Error>(c.batch_execute("INSERT INTO t VALUES (zeroblob(1000000))")?)
    };
    for _ in 0..200 {
        database.write(add, |()| {}).await.unwrap();
    }
    assert!(dir.path().join("db-wal").metadata().unwrap().len() < 150_000_000);
    let kept = database.read(true, |c| {
        Ok::<_, Error>(sql::<BigInt>("SELECT SUM(LENGTH(n)) FROM t").get_result::<i64>(c)?)
    });
    assert_eq!(kept.unwrap(), 200_000_000);
}
