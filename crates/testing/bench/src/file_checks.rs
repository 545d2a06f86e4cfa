//! The checks on a unit's files, from its delivery to their results, in each format.

use std::fs;
use std::process::Command;

use hotpod_testkit::cells::Files;
use hotpod_testkit::market::{Admin, Order, TOKENS, merged};
use hotpod_testkit::take::unit_files;
use hotpod_testkit::{Database, Server, eventually, output_of};
use serde_json::json;

use crate::table::{Table, median, median_ms, time_ms};

const RUNS: usize = 5;
/// How many times as long as ffmpeg's bare decoding the checks may take.
const MOST_TIMES_DECODING: f64 = 1.5;

/// Uploads a unit, and times it from its delivery to the results of its checks.
fn checking_ms(order: &Order, format: &str, files: &Files) -> f64 {
    let manifest = merged(order.upload(&order.seed(), files), json!({ "format": format }));
    time_ms(|| {
        order.deliver(&manifest).ok();
        let result = eventually("the checks", || {
            Some(order.view()["results"][0].take()).filter(|it| it["status"] != "pending")
        });
        let mut rows = result["checks"].as_array().unwrap().iter();
        assert!(
            rows.any(|row| row["check_code"] == "decode" && row["level"] == "pass"),
            "{result}"
        );
    })
}

pub fn measure(table: &mut Table) {
    let server = Server::start(Database::Sqlite, &TOKENS);
    let admin = Admin::new(&server.api);
    let cell = admin.provider(&server.person("cell"), 10);
    let buyer = admin.buyer(&server.person("buyer"), 1000);
    let order = || buyer.order(&cell, json!({})).accepted();
    for (what, format, folder) in [
        ("a small LeRobot dataset", "lerobot_v3", "lerobot"),
        ("a small ROS 2 bag", "mcap", "bag-by-message"),
    ] {
        let ms = checking_ms(&order(), format, &unit_files(folder));
        table.row(&format!("The checks on {what}"), &format!("{ms:.0} ms"), "", "", true);
    }

    let dir = tempfile::tempdir().unwrap();
    let ffmpeg = |line: &str| {
        output_of(Command::new("ffmpeg").args(line.split(' ')).current_dir(&dir));
    };
    ffmpeg("-f lavfi -i testsrc2=s=1280x720:r=30:d=20 -c:v libx264 -preset ultrafast top.mp4");
    let decoding = median_ms(RUNS, || ffmpeg("-i top.mp4 -f null -"));
    let orders = [(); RUNS].map(|()| order());
    let check_copy = |order: &Order| {
        // No file is delivered twice, so each copy has a title of its own.
        ffmpeg(&format!("-y -i top.mp4 -c copy -metadata title={} copy.mp4", order.id));
        let copy = fs::read(dir.path().join("copy.mp4")).unwrap();
        checking_ms(order, "other", &[("top.mp4".into(), copy)])
    };
    let checking = median(orders.iter().map(check_copy).collect());
    table.row(
        "The checks on 20 seconds of 720p H.264",
        &format!("{checking:.0} ms, {:.2} × ffmpeg", checking / decoding),
        &format!("ffmpeg only decodes it in {decoding:.0} ms"),
        &format!("{MOST_TIMES_DECODING} ×"),
        checking <= decoding * MOST_TIMES_DECODING,
    );

    let video = format!("/market/orders/{}/units/1/videos/0", orders[0].id);
    let player = buyer.session.with_header("range", "bytes=0-");
    let first_part = median_ms(RUNS, || assert_eq!(player.get(&video).status, 206));
    table.within("The first part of that video, for its player", first_part, 100.0);
}
