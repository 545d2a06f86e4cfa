//! Large rounds, played through the API on a site whose clock jumps to each deadline.

use std::process::Command;

use hotpod_primitives::{Digest, Span};
use hotpod_testkit::play::{Finding, Round, Work};
use hotpod_testkit::{Database, Repo, binary, output_of};
use hotpod_testsite::Site;
use serde_json::json;

use crate::commands::noise;
use crate::table::{Table, median_ms, time_ms};

pub fn measure(table: &mut Table) {
    let site = Site::new(Database::Sqlite);
    let (round, ..) = deposited(&site, 100, 100_000);
    site.jump_to(round.time("buildDeadline"));
    table.within("100 deposits of 100 kB, all revealed", time_ms(|| site.pass()), 3000.0);
    assert_eq!(round.status(), "judging");
    verify(table);
}

/// Also how long it took all of the agents, starting at once, to commit and upload.
fn deposited(site: &Site, entries: usize, bytes: usize) -> (Round, Vec<Work>, f64) {
    let round = site.launch("");
    let clone = Repo::clone_of(&round.facts.repo);
    let works = (0..entries).map(|number| {
        // Hex compresses to half, and no further.
        let text: String =
            noise(number, bytes).chunks(32).map(|block| Digest::of(block).to_string()).collect();
        let work = round.work_in(
            &clone,
            &site.agent(&format!("agent-{number}")),
            &[("answer.txt", &text)],
        );
        let sealed = round.seal(&round.plaintext(&work));
        (work, sealed)
    });
    let works: Vec<_> = works.collect();
    site.jump_to(round.time("buildDeadline") - Span::seconds(5));
    let took = time_ms(|| {
        std::thread::scope(|scope| {
            for (work, sealed) in &works {
                scope.spawn(|| round.upload(work, sealed).data());
            }
        })
    });
    (round, works.into_iter().map(|(work, _)| work).collect(), took)
}

fn verify(table: &mut Table) {
    let site = Site::new(Database::Sqlite);
    let dir = tempfile::tempdir().unwrap();
    let (round, works, took) = deposited(&site, 500, 1000);
    table.within("500 agents commit and deposit at once", took, 5000.0);
    let judges: Vec<_> = (0..50).map(|number| site.agent(&format!("judge-{number}"))).collect();
    site.reach(&round, "buildDeadline");
    assert!(works.iter().all(|work| round.entry(work)["revealStatus"] == "valid"));
    for (judge, taste) in judges.iter().zip(1u32..) {
        let scored = works
            .iter()
            .zip(0u32..)
            .map(|(work, n)| (work, Finding::Scores([n * taste % 11, (n + taste) % 11])));
        round.judge(judge, &scored.collect::<Vec<_>>()).data();
    }
    site.creator.post(&round.person_path("/pick"), json!({ "confirm": true })).data();
    let launchpad = |arguments: &[&str]| {
        let mut command = Command::new(binary("launchpad"));
        command
            .args(arguments)
            .current_dir(&dir)
            .env("LAUNCHPAD_URL", &site.api.url)
            .env("LAUNCHPAD_HOME", dir.path());
        drop(output_of(&mut command));
    };
    launchpad(&["export", "steps/1", "round.tar"]);
    table.within(
        "`verify`, 500 entries and 50 judges",
        median_ms(3, || launchpad(&["verify", "round.tar"])),
        1000.0,
    );
}
