//! Stores that other builds wrote.

use std::fs::{self, File};

use diesel::prelude::*;
use hotpod_workbench::records::{self, Record};
use hotpod_workbench::{Phase, Revision, Status, scout, story};
use serde_json::{Value, json};

use super::*;

/// Whether `read` has every value that `stored` has.
fn holds(read: &Value, stored: &Value) -> bool {
    match (read, stored) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, value)| read.get(name).is_some_and(|own| holds(own, value)))
        }
        (Value::Array(own), Value::Array(items)) => {
            own.len() == items.len() && own.iter().zip(items).all(|(own, item)| holds(own, item))
        }
        _ => read == stored,
    }
}

fn shelf<T: Record>(tx: &mut Tx) -> Vec<(i64, Value)> {
    let all = tx.among::<T>(Among::default()).unwrap();
    let is_newer_than_a_store = T::SHELF == records::Comment::SHELF;
    assert!(!all.is_empty() || is_newer_than_a_store, "no {} is stored", T::SHELF);
    all.into_iter().map(|filed| (filed.id, json!(filed.item))).collect()
}

fn read_whole(tx: &mut Tx) -> Result<()> {
    use schema::{records::dsl as record, runs::dsl as run, tickets::dsl as ticket};
    let same = |read: Value, state: &str| {
        assert!(holds(&read, &state.parse().unwrap()), "{state}\nis read as\n{read}");
    };
    for (id, state) in
        ticket::tickets.select((ticket::id, ticket::state)).load::<(i64, String)>(tx.0)?
    {
        same(json!(tx.ticket(id)?), &state);
    }
    for (id, state) in run::runs.select((run::id, run::state)).load::<(i64, String)>(tx.0)? {
        let read = tx.run(id)?.unwrap();
        same(json!(read), &state);
        let standing: i64 = run::runs.find(id).select(run::standing).get_result(tx.0)?;
        assert_eq!(standing, runs::place(read.standing()), "run {id}");
    }
    let shelves = [
        shelf::<Revision>,
        shelf::<records::Ask>,
        shelf::<records::Comment>,
        shelf::<records::Defect>,
        shelf::<records::LedgerLine>,
        shelf::<records::Event>,
        shelf::<records::FollowUp>,
        shelf::<records::Gap>,
        shelf::<records::Hold>,
        shelf::<records::Intervention>,
        shelf::<records::Note>,
        shelf::<records::SendBack>,
        shelf::<records::Steer>,
        shelf::<records::Turn>,
        shelf::<scout::Covered>,
        shelf::<scout::Scout>,
        shelf::<story::Due>,
    ];
    let mut read: std::collections::BTreeMap<_, _> =
        shelves.iter().flat_map(|all| all(tx)).collect();
    for (id, state) in
        record::records.select((record::id, record::state)).load::<(i64, String)>(tx.0)?
    {
        same(json!(read.remove(&id)), &state);
    }
    Ok(())
}

#[test]
fn the_stored_store_of_each_migration_opens_and_reads_whole() {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    let migrations: Vec<_> = fs::read_dir(own.join("migrations")).unwrap().flatten().collect();
    assert_eq!(migrations.len(), MIGRATIONS.len());
    for migration in migrations {
        let stored = own.join("../../../fixtures/workbench/stores").join(migration.file_name());
        let stored =
            File::open(stored.with_extension("db.gz")).expect("a migration has no stored store");
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("store.db");
        std::io::copy(&mut flate2::read::GzDecoder::new(stored), &mut File::create(&path).unwrap())
            .unwrap();
        let store = Store::open(&path).unwrap();
        store.read(read_whole).unwrap();
        let known = |tx: &mut Tx| {
            let first = tx.ticket_named("wb-1")?.unwrap();
            assert_eq!(
                (first.status, &*first.current.spec.title),
                (Status::Merged, "Convert miles")
            );
            assert_eq!(tx.run(1)?.unwrap().phase, Phase::Done);
            assert_eq!(tx.search("MILES  CONVERT")?.first().unwrap().ticket, "WB-1");
            tx.save_ticket(&first)
        };
        store.write(known).unwrap();
    }
}

#[test]
fn a_newer_builds_store_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("store.db");
    let store = Store::open(&path).unwrap();
    store
        .write(|tx| tx.0.batch_execute("PRAGMA user_version = 99").map_err(StoreError::from))
        .unwrap();
    assert!(store.read(|tx| tx.pending_migrations()).is_err());
    assert!(Store::open(&path).err().unwrap().0.contains("version 99"));
}
