//! The workbench's reads with 100,000 runs in its store, and what its loop costs for one ticket.

use std::path::Path;
use std::time::SystemTime;

use hotpod_primitives::{ObjectId, Timestamp};
use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use hotpod_workbench::config::Config;
use hotpod_workbench::review::{Reply, Review};
use hotpod_workbench::{
    Actor, Built, By, Case, Column, DAY_MS, Done, Draft, FailureKind, Size, Step, Talk, Ticket,
};
use hotpod_workbench_store::{Store, StoreError, Tx};

use crate::table::{Table, median, time_ms};

/// One ticket in four fails once, which makes 100,000 runs.
const MERGED: i64 = 80_000;
const OPEN: i64 = 50;
/// Fifty runs a day.
const TICKET_EVERY_MS: i64 = DAY_MS / 40;
const SLOWEST_READ_MS: f64 = 100.0;

const PASS: &str = "```json\n{\"verdict\": \"pass\", \"criteria\": [{\"id\": \"C1\", \"status\": \"met\", \"note\": \"tests/it.sh\"}],\n\
    \"findings\": [{\"path\": \"src/lease.rs\", \"line\": 12, \"severity\": \"nit\", \"message\": \"The name could be plainer.\"}]}\n```";

/// Plays a ticket through the real rules.
fn seed_ticket(
    tx: &mut Tx,
    id: i64,
    draft: &Draft,
    now: i64,
    run: &mut i64,
) -> Result<(), StoreError> {
    let column = if id > MERGED { Column::Backlog } else { Column::Ready };
    let ticket = Ticket::new(id, format!("WB-{id}"), draft.clone(), column, "console", now);
    let log = tx.log(now)?;
    let mut case = Case { ticket, run: None, replaced: None, talk: Talk::default(), log };
    case.log.add(Some(id), None, case.ticket.current.clone());
    let config = Config::parse("[merge]\napprove = 'auto'").unwrap();
    let head = format!("{id:040x}").parse::<ObjectId>().unwrap();
    let size = Size { additions: 40, deletions: 10, changed_files: 3 };
    while case.claim(*run + 1, &config, Some(format!("agent {}", id % 3))).is_ok() {
        *run += 1;
        let mut active_run = case.active_run().unwrap();
        while let Some(orders) = active_run.run.is_live().then(|| active_run.begin()).flatten() {
            active_run.log.now += 10_000 + id % 1000;
            active_run.finish(match orders.run.step {
                Step::Prepare => Done::Prepared { head, size },
                Step::Implement => Done::Built(Built {
                    head,
                    size,
                    reply: Reply::default(),
                    trouble: None,
                    undone: None,
                }),
                Step::Verify if id % 4 == 0 && orders.run.attempt == 1 => {
                    Done::Failed(FailureKind::Verify, "verify failed: make test".into())
                }
                Step::Verify | Step::Reverify => Done::Verified {
                    failure: None,
                    precheck: None,
                    test_notes: Vec::new(),
                    is_doubtful: false,
                },
                Step::Review => Done::Reviewed {
                    review: Review::read(PASS, &orders.run.spec.criteria),
                    model: Some("reviewer".into()),
                },
                Step::Integrate => Done::Integrated { head, main: head, size },
                Step::Commit => Done::Committed(head),
                _ => Done::Landed,
            });
        }
        drop(case.requeue(None, false, &By { actor: Actor::Operator, author: "operator".into() }));
    }
    tx.save_ticket(&case.ticket)?;
    case.replaced.iter().chain(&case.run).try_for_each(|run| tx.save_run(run))?;
    tx.save_log(case.log)
}

fn seed(store: &Path, now: i64) {
    let draft = Draft::read(&ticket("Expire a lease that has gone silent", BUILT, "none"), &[]);
    let runs = Store::open(store).unwrap().write(move |tx| {
        let mut run = 0;
        for id in 1..=MERGED + OPEN {
            seed_ticket(
                tx,
                id,
                &draft,
                now - (MERGED + 1 - id).max(1) * TICKET_EVERY_MS,
                &mut run,
            )?;
        }
        Ok::<_, StoreError>(run)
    });
    assert_eq!(runs.unwrap(), MERGED * 5 / 4);
}

pub fn measure(table: &mut Table) {
    let mut bench = Workbench::unstarted();
    let now = Timestamp::from(SystemTime::now()).millis();
    seed(&bench.path("home/projects/demo/store.db"), now);
    bench.configure(BUILDS, "pass", "[merge]\napprove = 'auto'");
    bench.restart();

    let day = now - DAY_MS;
    let reads = [
        ("status", "/status".into()),
        ("what needs you", "/attention".into()),
        ("board", "/board".into()),
        ("open pull requests", "/pulls".into()),
        ("a run", format!("/runs/{}", MERGED / 2)),
        ("a ticket", format!("/tickets/WB-{}", MERGED / 2)),
        ("shipped", "/shipped".into()),
        ("a day's history", format!("/history?since={day}")),
        ("a page of all history, sorted", "/history?since=0&sort=rounds&limit=50".into()),
        ("a day's ledger", format!("/ledger?since={day}")),
        ("a day's findings", format!("/findings?since={day}")),
        ("a week's report", "/report".into()),
        ("search", "/tickets?q=WB-7777".into()),
    ];
    for (what, path) in reads {
        let each_ms = (0..15).map(|_| time_ms(|| drop(bench.get(&path))));
        let name = format!("Workbench, 100,000 runs: {what}");
        table.within(&name, median(each_ms.collect()), SLOWEST_READ_MS);
    }

    let each_ms = (1..=7).map(|n| {
        let run = u32::try_from(MERGED * 5 / 4).unwrap() + n;
        time_ms(|| {
            bench.file(&ticket("Instant", BUILT, "none"));
            assert_eq!(bench.reaches(run, "done")["run"]["outcome"], "merged");
        })
    });
    table.within(
        "The workbench's own cost for a ticket, from filing to merge",
        median(each_ms.collect()),
        1000.0,
    );
}
