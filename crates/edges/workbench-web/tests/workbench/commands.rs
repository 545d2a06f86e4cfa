//! `launchpad workbench`, from a ticket's file to its merge.

use std::fs;

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use serde_json::Value;

#[test]
fn every_command_reaches_its_route() {
    let mut bench = Workbench::start(BUILDS, "pass", "[serve]\nconfig_edit = true");
    let file = bench.path("ticket.md").display().to_string();
    let says = |bench: &Workbench, line: &str, code: i32, words: &str| {
        let line = format!("workbench {}", line.replace("FILE", &file));
        let ran = bench.launchpad(&line.split(' ').collect::<Vec<_>>()).output().unwrap();
        let text = String::from_utf8(if code == 0 { ran.stdout } else { ran.stderr }).unwrap();
        assert!(
            ran.status.code() == Some(code) && text.contains(words) && !text.contains('\u{1b}'),
            "{line}: {:?}\n{text}",
            ran.status
        );
        text
    };
    let all = |bench: &Workbench, cases: &[(&str, i32, &str)]| {
        cases.iter().for_each(|(line, code, words)| drop(says(bench, line, *code, words)))
    };
    fs::write(&file, says(&bench, "template", 0, "## Summary")).unwrap();
    says(&bench, "file FILE", 1, "still the template's");
    fs::write(&file, ticket("Pasted", "make\u{a0}test", "none")).unwrap();
    says(&bench, "file FILE", 1, "no-break space");
    fs::write(&file, ticket("Typed", "make test", "none")).unwrap();
    says(&bench, "check FILE", 0, "It can be filed.");
    fs::write(&file, "# Thin").unwrap();
    all(
        &bench,
        &[
            ("check FILE", 1, "- the section `## Summary` is missing"),
            ("file FILE", 1, "refused"),
            ("file FILE --backlog", 0, "Filed WB-1"),
        ],
    );
    fs::write(
        &file,
        format!("\u{feff}{}", ticket("Red \u{1b}[31m", BUILT, "none").replace('\n', "\r\n")),
    )
    .unwrap();
    all(
        &bench,
        &[
            ("edit WB-1 FILE --revision 7", 1, "read it again"),
            ("edit WB-1 FILE --priority 1 --label ui", 0, "revision 2"),
            ("hold wait", 0, "held"),
            ("move WB-1 ready", 0, "Moved WB-1"),
            ("steer WB-1 briefly --hint", 0, "steered"),
            ("board", 0, "ready  WB-1"),
            ("search red", 0, "WB-1"),
            ("release-hold go", 0, "lifted"),
        ],
    );
    bench.reaches(1, "awaiting_merge_approval");
    all(
        &bench,
        &[
            ("attention", 0, "demo     pull request"),
            ("run 1 --view merge", 0, "ready: true"),
            ("run 1 --view files", 0, "WB-1"),
            ("mark-ready 1", 1, "not a draft"),
            ("requeue WB-1", 1, "no failed run"),
            ("resume WB-1 go", 1, "not paused"),
            ("pause 1 wait", 1, "not live"),
            ("steer-withdraw WB-1 1", 1, "no standing amendment"),
            ("merge 1", 0, "approved"),
        ],
    );
    bench.reaches(2, "done");
    let turns: Value =
        serde_json::from_str(&says(&bench, "run 1 --view turns --json", 0, "implement")).unwrap();
    all(
        &bench,
        &[
            (&format!("transcript 1 {}", turns["turns"][0]["id"]), 0, "briefly"),
            ("run 2", 0, "result: merged"),
            ("run 9", 1, "no such run"),
            ("ticket WB-1", 0, "status: merged"),
            ("status", 0, "admission: enabled"),
            ("status --all", 0, "demo"),
            ("status --project other", 1, "no project is named other"),
            ("runs", 0, "merged"),
            ("shipped", 0, "WB-1"),
            ("history --state merged --since 1h", 0, "total: 1"),
            ("history --state gone", 2, "gone"),
            ("ledger --kind merge", 0, "MERGED"),
            ("findings", 0, "Nothing."),
            ("report", 0, "merged: 1"),
            ("holds", 0, "hold lifted"),
            ("peers", 0, "127.0.0.1"),
            ("abort 2 late", 1, "has ended"),
            ("send-back 2 more", 1, "not waiting"),
            ("ask 2 why", 1, "not waiting"),
            ("cancel WB-1 late", 1, "closed"),
            ("config loop.workers=2 merge.approve=auto", 0, "approve = \"auto\""),
            ("prefs day_log=null", 0, "updated"),
            ("launch-loop", 0, "agents"),
            ("run-sweep", 0, "demo: ok"),
            ("project list", 0, "demo"),
            ("project add --name=site", 2, "reserved"),
            ("token --json", 0, bench.api.key()),
        ],
    );
    bench.file(&ticket("Doomed", "false", "none"));
    bench.reaches(3, "failed");
    all(
        &bench,
        &[
            ("attention", 0, "verify failed"),
            ("cancel WB-2 never", 0, "Cancelled"),
            ("attention", 0, "Nothing."),
        ],
    );
    let port = bench.root.url.rsplit(':').next().unwrap();
    let second = bench.launchpad(&["autopilot", "--serve", port, "--", "false"]).output().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("already serving at"));
    bench.kill();
    says(&bench, "board", 3, "workbench start");
}
