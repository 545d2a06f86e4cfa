//! How soon people hear.

use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::SystemTime;

use futures_util::future::try_join_all;
use hotpod_loopback::{Reply, Server as Receiver};
use hotpod_primitives::Timestamp;
use hotpod_testkit::{Database, Server, binary, output_of, play};
use hotpod_testsite::Site;
use serde_json::json;

use crate::table::{Table, median_ms, time_ms};

pub fn measure(table: &mut Table) {
    from_a_deadline(table);
    [Database::Sqlite, Database::Postgres]
        .into_iter()
        .for_each(|database| to_many_watchers(table, database));
}

fn from_a_deadline(table: &mut Table) {
    let (heard, hearing) = mpsc::channel();
    let note_arrival = move |seen: &hotpod_loopback::Seen, _| {
        if seen.header("x-launchpad-event") == Some("round.reveal") {
            heard.send(SystemTime::now()).unwrap();
        }
        Reply::new(204, &[], "")
    };
    let receiver = Receiver::start(note_arrival).unwrap();
    let server = Server::start(
        Database::Sqlite,
        &[("HOTPOD_WEBHOOKS__ALLOW", &receiver.address.to_string())],
    );
    let creator = server.person("creator");
    let agent = server.agent("agent-1");
    creator.post("/api/person/webhook", json!({ "url": receiver.url() })).data();
    let round = play::launch(&creator, &play::pod("build_hours: 0.00139"), "steps");
    round.enter(&agent);
    let launchpad = |arguments: &str| {
        let mut command = Command::new(binary("launchpad"));
        command
            .args(arguments.split(' '))
            .env("LAUNCHPAD_URL", server.url())
            .env("LAUNCHPAD_KEY", agent.key());
        command.env("LAUNCHPAD_HOME", server.data().join("home"));
        drop(output_of(command.stdin(Stdio::null())));
    };
    let deadline = round.time("buildDeadline");
    let since_ms =
        |time: SystemTime| (Timestamp::from(time) - deadline).to_duration().as_secs_f64() * 1000.0;
    launchpad("wait steps/1 --until reveal");
    table.within("From a deadline to `wait` returning", since_ms(SystemTime::now()), 100.0);
    table.within("From a deadline to its webhook", since_ms(hearing.recv().unwrap()), 100.0);

    let ours = median_ms(51, || launchpad("actions"));
    let node = median_ms(21, || drop(output_of(Command::new("node").args(["-e", "0"]))));
    let baseline = format!("{:.2}× `node -e 0`'s {node:.0} ms", ours / node);
    table.row(
        "`launchpad actions`",
        &format!("{ours:.1} ms"),
        &baseline,
        "0.33×",
        ours * 3.0 <= node,
    );
}

fn to_many_watchers(table: &mut Table, database: Database) {
    let site = Site::new(database);
    let round = site.launch("opens_at: 2027-04-01T00:00:00Z");
    let app = &site.app;
    let slug = &round.reference.project;
    let watchers = (0..10_000).map(async |number| {
        let login =
            app.add_account(format!("watcher-{number}").parse().unwrap(), None).await?.login;
        app.watch(login, slug.clone(), true).await
    });
    site.runtime.block_on(try_join_all(watchers)).unwrap();
    // Their inboxes are not empty: 100,000 events are in them already.
    let earlier = app.store.write(|tx| {
        let mut notice = hotpod_notifications::Notice::test(Timestamp::default());
        notice.round = serde_json::from_value(json!({
            "project": "steps", "projectTitle": "", "round": 1, "ref": "steps/1", "title": "", "status": "open", "path": "", "timeline": {},
        }))
        .unwrap();
        (0..10).try_for_each(|_| tx.publish(&notice, &[hotpod_notifications::Audience::Watchers], false).map(drop))
    });
    site.runtime.block_on(earlier).unwrap();
    let opened = time_ms(|| drop(site.creator.post(&round.person_path("/open"), json!({})).data()));
    let on = if database == Database::Postgres { ", on PostgreSQL" } else { "" };
    table.within(&format!("A round opening for 10,000 watchers{on}"), opened, 300.0);
}
