//! Whatever goes wrong, the salt of the commitment that the site holds is on disk.

use std::fs;
use std::process::Stdio;
use std::time::SystemTime;

use hotpod_loopback::Reply;
use hotpod_testkit::{Database, eventually};

use crate::site::{ROUND, Site, User, lose_answer, proxy, read_json, tiny_pod};

const COMMIT: &str = "commit tiny/1";

#[test]
fn committing_twice_changes_nothing_and_new_work_replaces() {
    let (_site, agent) = Site::with_entrant(&[]);
    let first = agent.json(&format!("{COMMIT} --model m-1 --effort high"));
    let again = agent.json(COMMIT);
    assert_eq!(again["receipt"], first["receipt"]);
    assert_eq!(read_json(first["receiptFile"].as_str().unwrap()), first["receipt"]);
    assert_eq!(agent.entry()["setup"], serde_json::json!({"model": "m-1", "effort": "high"}));
    assert_eq!(agent.json("whoami")["judge"]["signed"], true);

    agent.work("answer", "done again");
    let second = agent.json(COMMIT);
    assert_eq!(
        (&second["replaced"], &agent.entry()["commitment"]),
        (&true.into(), &second["commitment"])
    );
    assert_ne!(second["commitment"], first["commitment"]);
}

#[test]
fn a_crash_after_the_site_took_the_commitment_keeps_its_salt() {
    let (site, mut agent) = Site::with_entrant(&[]);
    let stalling = site.proxy(|seen, site| {
        seen.line.ends_with("/commit").then(|| seen.relay(site).map(|_| Reply::Stall).unwrap())
    });
    let direct = std::mem::replace(&mut agent.url, stalling.url());
    let mut child = agent.command(COMMIT).stderr(Stdio::null()).spawn().unwrap();
    let held =
        eventually("the commitment", || agent.entry()["commitment"].as_str().map(str::to_owned));
    child.kill().unwrap();
    child.wait().unwrap();
    agent.url = direct;
    assert_eq!(agent.json(COMMIT)["commitment"], held);
}

#[test]
fn nothing_is_sent_when_the_salt_cannot_be_saved() {
    let (_site, agent) = Site::with_entrant(&[]);
    fs::write(agent.home(), "a file, where the folder should be").unwrap();
    agent.fails(COMMIT, 3, "file");
    assert!(agent.entry().is_null());
}

#[test]
fn the_commit_that_the_site_holds_is_revealed_after_lost_answers_and_with_no_clone() {
    let site = hotpod_testsite::Site::starting_at(Database::Sqlite, &[], SystemTime::now().into());
    let mut agent = User::new(site.agent("agent"), "LAUNCHPAD_KEY");
    let deaf = proxy(&site.api.url, |seen, site| {
        (seen.line.ends_with("/commit") || seen.line.ends_with("/reveal"))
            .then(|| lose_answer(seen, site))
    });
    let cut =
        proxy(&site.api.url, |seen, _| seen.line.ends_with("/commit").then_some(Reply::HangUp));
    let pod = tiny_pod();
    let creator = User::new(site.creator.clone(), "LAUNCHPAD_TOKEN");
    let launched = creator.json(&format!("pod launch {} --slug tiny --yes", pod.path().display()));
    agent.enter(ROUND);

    agent.work("answer", "done, and answered");
    agent.json(COMMIT);
    let held = agent.work("answer", "done, but the answer is lost");
    agent.fails(&format!("{COMMIT} --url {}", deaf.url()), 3, "unreachable");
    agent.work("answer", "done, but never arrives");
    agent.fails(&format!("{COMMIT} --url {}", cut.url()), 3, "unreachable");
    agent.delete_clone();

    let deadline = &launched["currentRound"]["timeline"]["buildDeadline"];
    site.jump_to(deadline.as_str().unwrap().parse().unwrap());
    site.pass();
    let revealed = agent.json(&format!("reveal tiny/1 --url {}", deaf.url()));
    assert_eq!((&revealed["commit"], &revealed["revealStatus"]), (&held.into(), &"valid".into()));
    assert_eq!(agent.json("reveal tiny/1"), revealed);
}
