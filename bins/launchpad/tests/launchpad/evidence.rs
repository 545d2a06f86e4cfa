//! `export` and `verify`, on a round that has settled.

use std::fs;
use std::io::Read;
use std::process::Command;

use hotpod_loopback::Reply;
use hotpod_testkit::output_of;
use serde_json::Value;

use crate::site::{Site, User};

fn checks(report: &Value) -> Vec<&str> {
    report["held"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["check"].as_str().unwrap())
        .collect()
}

#[track_caller]
fn refusal(user: &User, line: &str) -> String {
    user.fails(line, 1, "not_verified")["message"].as_str().unwrap().into()
}

fn members(tar: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut archive = tar::Archive::new(tar);
    let members = archive.entries().unwrap().map(Result::unwrap).map(|mut member| {
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes).unwrap();
        (member.path().unwrap().display().to_string(), bytes)
    });
    members.collect()
}

fn packed(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len().try_into().unwrap());
        tar.append_data(&mut header, name, bytes.as_slice()).unwrap();
    }
    tar.into_inner().unwrap()
}

/// For a `durations/1` with two judged entries, one of them `entrant`'s.
pub fn a_settled_round_verifies_and_no_tampered_export_does(site: &Site, entrant: &User) {
    let mut stranger = site.visitor();
    assert!(
        checks(&stranger.json("verify durations/1"))
            .ends_with(&["ledger", "anchors", "harness", "code"])
    );
    assert!(checks(&entrant.json("verify durations/1")).contains(&"receipt"));
    for (path, lie, words) in [
        (
            "/api/ledger/records?round=durations/1",
            "/api/ledger/records?round=durations/2",
            "not in the site's ledger",
        ),
        ("/m/1/judge.json", "/p/durations/m/1/files.json", "judge.json is not the file"),
    ] {
        let lie = site.server.api.get(lie).response.body;
        let lying = site
            .proxy(move |seen, _| seen.line.ends_with(path).then(|| Reply::new(200, &[], &lie)));
        assert!(
            refusal(&stranger, &format!("verify durations/1 --url {}", lying.url()))
                .contains(words)
        );
    }

    for name in ["round.tar", "round.tar", "again.tar"] {
        stranger.json(&format!("export durations/1 {name}"));
    }
    let export = fs::read(stranger.cwd.join("round.tar")).unwrap();
    assert!(export == fs::read(stranger.cwd.join("again.tar")).unwrap());
    fs::write(stranger.cwd.join("notes"), "mine").unwrap();
    stranger.fails("export durations/1 notes", 1, "file_exists");
    stranger.fails("export durations/2 early.tar", 1, "wrong_state");

    stranger.url.clear();
    let report = stranger.json("verify round.tar --rerun");
    assert_eq!((checks(&report).pop(), &report["siteKeyKnown"]), (Some("rerun"), &false.into()));
    assert!(
        refusal(&stranger, &format!("verify round.tar --site-key {}", "1".repeat(64)))
            .contains("not the site's key")
    );
    let script = "mkdir out && tar -xf round.tar -C out && tar -cf repacked.tar -C out . && git clone -q out/entries.bundle clone";
    output_of(Command::new("sh").args(["-c", script]).current_dir(&stranger.cwd));
    assert!(stranger.cwd.join("clone/duration.mjs").exists());
    stranger.json("verify repacked.tar");

    let refuse = |bytes: &[u8]| {
        fs::write(stranger.cwd.join("bad.tar"), bytes).unwrap();
        refusal(&stranger, "verify bad.tar")
    };
    for at in
        (0..export.len()).step_by(export.len() / 60).chain([export.len() - 512, export.len() - 1])
    {
        let mut changed = export.clone();
        changed[at] ^= 0x41;
        refuse(&changed);
        refuse(&export[..at]);
    }
    let members = members(&export);
    let (bundle, files) = members.split_last().unwrap();
    let with = |last: &[(&str, &[u8])]| {
        let last: Vec<_> =
            last.iter().map(|(name, bytes)| ((*name).to_owned(), bytes.to_vec())).collect();
        refuse(&packed(&[files, &last].concat()))
    };
    let whole = ("entries.bundle", bundle.1.as_slice());
    assert!(with(&[]).contains("entries.bundle is missing"));
    assert!(with(&[whole, ("judge.json", &files[0].1)]).contains("twice"));
    assert!(with(&[whole, ("README", b"")]).contains("README"));
    assert!(with(&[(whole.0, &[whole.1, b"junk"].concat())]).contains("damaged"));

    // A sound pack of the base alone, under the same header.
    let header = &bundle.1[..bundle.1.windows(4).position(|word| word == b"PACK").unwrap()];
    let clone = hotpod_git::Git::at(stranger.cwd.join("clone"));
    let mut pack = header.to_vec();
    clone.write_pack(&[clone.head().unwrap().unwrap()], &mut pack).unwrap();
    assert!(with(&[(whole.0, &pack)]).contains("is missing"));
}

#[test]
fn a_receipt_proves_that_a_site_dropped_an_entry() {
    let (mut site, agent) = Site::with_entrant(&[]);
    // The operator keeps a copy from before the commitment, and later goes back to it.
    let data = site.server.data();
    let copy = agent.dir.path().join("copy");
    site.server.kill();
    output_of(Command::new("cp").arg("-a").args([&data, &copy]));
    site.server.restart();
    let committed = agent.json("commit tiny/1");
    site.server.kill();
    fs::remove_dir_all(&data).unwrap();
    fs::rename(&copy, &data).unwrap();
    site.server.restart();
    site.creator.json("cancel tiny/1 --reason Quiet");

    let stranger = site.visitor();
    stranger.json("export tiny/1 round.tar");
    stranger.json("verify round.tar");
    fs::write(stranger.cwd.join("answer.json"), format!("\u{feff}{committed:#}")).unwrap();
    assert!(
        refusal(&stranger, "verify round.tar --receipt answer.json").contains("dropped an entry")
    );
    assert!(refusal(&agent, "verify tiny/1").contains("dropped an entry"));
}
