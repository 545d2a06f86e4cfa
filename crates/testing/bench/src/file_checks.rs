//! The checks on a unit's files, from its delivery to their results, in each format.

use std::fs;
use std::path::Path;
use std::process::Command;

use hotpod_testkit::market::{Admin, TOKENS, merged};
use hotpod_testkit::{Database, Server, eventually, output_of, workspace};
use serde_json::json;

use crate::table::{Table, time_ms};

/// Each file below `dir`, by its path from `root`.
fn files(root: &Path, dir: &Path) -> Vec<(String, Vec<u8>)> {
    match dir.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files(root, &entry.unwrap().path())).collect(),
        Err(_) => {
            vec![(dir.strip_prefix(root).unwrap().display().to_string(), fs::read(dir).unwrap())]
        }
    }
}

pub fn measure(table: &mut Table) {
    let (server, dir) = (Server::start(Database::Sqlite, &TOKENS), tempfile::tempdir().unwrap());
    let ffmpeg = |line: &str| {
        let mut command = Command::new("ffmpeg");
        time_ms(|| drop(output_of(command.args(line.split(' ')).current_dir(&dir))))
    };
    ffmpeg("-f lavfi -i testsrc2=s=1280x720:r=30:d=20 -c:v libx264 -preset ultrafast top.mp4");
    let decoding = format!("ffmpeg only decodes it in {:.0} ms", ffmpeg("-i top.mp4 -f null -"));

    let admin = Admin::new(&server.api);
    let cell = admin.provider(&server.person("cell"), 10);
    let buyer = admin.buyer(&server.person("buyer"), 100);
    let (units, lerobot) = (workspace().join("fixtures/units"), "lerobot");
    let cases = [
        (
            "a small LeRobot dataset",
            "lerobot_v3",
            files(&units.join(lerobot), &units.join(lerobot)),
            "",
        ),
        ("a small MCAP file", "mcap", files(&units, &units.join("ros2.mcap")), ""),
        ("20 seconds of 720p H.264", "other", files(dir.path(), dir.path()), &decoding),
    ];
    for (what, format, files, baseline) in cases {
        let order = buyer.order(&cell, json!({})).accepted();
        let manifest = merged(order.upload(&order.seed(), &files), json!({ "format": format }));
        let ms = time_ms(|| {
            order.deliver(&manifest).ok();
            let result = eventually("the checks", || {
                Some(order.view()["results"][0].take()).filter(|it| it["status"] != "pending")
            });
            let mut rows = result["checks"].as_array().unwrap().iter();
            assert!(
                rows.any(|row| row["check_code"] == "decode" && row["level"] == "pass"),
                "{result}"
            );
        });
        table.row(&format!("The checks on {what}"), &format!("{ms:.0} ms"), baseline, "", true);
    }
}
