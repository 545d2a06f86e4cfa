//! The commands that go through a whole site. Each is run once.

use hotpod_testkit::{Server, output_of};

use crate::steps::Step::{Untimed, Whole};
use crate::steps::{Play, Script};

pub const SERVING: &Script = &[
    (0..1, Whole("`hotpod-server admin doctor`", |play| play.admin("doctor"))),
    (0..1, Whole("`hotpod-server admin backup`", |play| play.admin("backup site.tar"))),
    (0..1, Untimed(|play| play.set("empty", play.database.create_durable().unwrap_or_default()))),
    (0..1, Whole("`hotpod-server admin restore`", restore)),
];

/// For a site on SQLite, whose server has stopped.
pub const STOPPED: &Script = &[
    (0..1, Untimed(choose_postgres)),
    (
        0..1,
        Whole("`hotpod-server admin migrate` to PostgreSQL", |play| play.admin("migrate --to .")),
    ),
];

fn restore(play: &mut Play) {
    let variables = [("HOTPOD_DATABASE", &*play.fill("{empty}"))];
    let new = Server::unstarted(hotpod_testkit::Database::Sqlite, &variables);
    let mut command = new.command("hotpod-server");
    output_of(command.args(["admin", "restore", "site.tar"]).current_dir(play.folder("operator")));
}

fn choose_postgres(play: &mut Play) {
    let url = hotpod_testkit::Database::Postgres.create_durable().unwrap();
    std::fs::write(play.folder("operator").join("hotpod.toml"), format!("database = {url:?}"))
        .unwrap();
}
