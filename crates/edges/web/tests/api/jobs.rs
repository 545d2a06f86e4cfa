//! The scheduler's jobs when they hang, and how the store's faults are told apart.

use std::sync::{Mutex, mpsc};

use hotpod_loopback::{Reply, Server};
use hotpod_primitives::Span;
use hotpod_store::StoreError;
use hotpod_testkit::{Database, eventually, on_both_databases};
use hotpod_testsite::Site;

use crate::deposits::on_quicknet;

on_both_databases!(a_hanging_job_keeps_its_claim_and_its_result, wrong_sql_is_no_outage);

fn a_hanging_job_keeps_its_claim_and_its_result(database: Database) {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let relay = Server::start(move |_, _| {
        _ = released.lock().unwrap().recv();
        Reply::HangUp
    });
    let relay = relay.unwrap();
    let (site, round, _) = on_quicknet(database, &relay);
    site.jump_to(round.time("buildDeadline"));
    let app = site.app.clone();
    let hanging = site.runtime.spawn(async move { app.pass().await });
    eventually("the job to start", || relay.seen().pop());

    site.jump_to(site.now() + Span::minutes(1));
    let failing =
        || site.runtime.block_on(site.app.store.peek(|tx| tx.failing_jobs())).unwrap().pop();
    let claim = eventually("the job to be shown", failing);
    assert!(claim.run_at > site.now(), "{claim:?}");
    assert_eq!(site.runtime.block_on(site.second_app().pass()).unwrap().jobs, 0);

    drop(release);
    site.runtime.block_on(hanging).unwrap().unwrap();
    let failed = failing().unwrap();
    assert_eq!((failed.attempts, failed.run_at), (1, site.now() + Span::seconds(1)));
    assert!(failed.last_error.unwrap().contains("no relay"));
}

fn wrong_sql_is_no_outage(database: Database) {
    let site = Site::new(database);
    let written = site.app.store.write(|tx| {
        let mut table = tx.tables()?.remove(0);
        table.name = "no_such_table".into();
        tx.add_rows(&table, "[]")
    });
    let written = site.runtime.block_on(written);
    assert!(matches!(written, Err(StoreError::Failed(_))), "{written:?}");
}
