//! How a scout's titles and reasons are cut, and how a lead's result is read.

use hotpod_workbench::scout::{Offer, Said, reason_in, title_of_ask, title_of_question};
use serde_json::{Value, json};

#[test]
fn titles_and_reasons_are_cut_at_their_marks() {
    let long = "word ".repeat(30);
    let word = "é".repeat(71);
    for (ask, title) in [
        ("Why does it spin? It never backs off.", "Why does it spin?"),
        ("Look  at app.py. Then more", "Look at app.py"),
        ("Now!\tPlease", "Now!"),
        ("One line\r\nAnother", "One line"),
        ("It ends.", "It ends"),
        (&long, &format!("{}…", "word ".repeat(14).trim())),
        (&word, &format!("{}…", "é".repeat(69))),
        (&"é".repeat(70), &"é".repeat(70)),
    ] {
        assert_eq!(title_of_ask(ask), title);
    }
    for (question, title) in [
        ("Where does it sleep? And why", "Where does it sleep?"),
        ("Read it: all of it?", "Read it"),
        ("Check this (twice)", "Check this"),
        ("1 2 3 4 5 6 7 8", "1 2 3 4 5 6 7 8"),
        ("1 2 3 4 5 6 7 8 9?", "1 2 3 4 5 6 7 8…"),
        (&"abcdefghi ".repeat(7), &format!("{}…", "abcdefghi ".repeat(6).trim())),
    ] {
        assert_eq!(title_of_question(question), title);
    }
    for (excerpt, reason) in [
        ("x could not launch: no such file\nlater", "could not start: no such file"),
        (
            "could not launch: implementer credential variable KEY is not set",
            "could not start: implementer credential not set",
        ),
        ("first\nlast\n \n", "last"),
        (" ", "no output"),
        (&long, &format!("{}…", "word ".repeat(20).trim())),
    ] {
        assert_eq!(reason_in(excerpt), reason);
    }
}

fn read(report: Value) -> Option<(Value, usize)> {
    match Said::read(&format!("```json\n{}\n```", json!({ "report": report })), &Offer::default())
        .ok()?
    {
        Said::Report { report, faults, .. } => Some((json!(report), faults.len())),
        Said::Tasks(_) => None,
    }
}

#[test]
fn a_report_keeps_only_what_is_defined() {
    let table = "shown=confirmed likely=partial unconfirmed=unconfirmed confirmed=confirmed partial=partial unverified=unconfirmed sure=unconfirmed";
    for (stored, served) in table.split(' ').filter_map(|pair| pair.split_once('=')) {
        let (report, _) = read(json!({ "summary": "s", "findings": [{ "title": "t", "status": stored, "evidence": "I saw it", "more": 1 }] })).unwrap();
        assert_eq!(
            report["findings"],
            json!([{ "title": "t", "status": served, "evidence": [{ "text": "I saw it" }] }])
        );
    }
    let (report, faults) = read(json!({ "summary": "s", "bullets": ["one"], "actions": [{ "title": "t", "kind": "ponder", "layer": "static" }, {}] })).unwrap();
    assert_eq!(
        report["actions"],
        json!([{ "title": "t", "why": "", "kind": "investigate", "body": "", "layer": null, "covers": null }])
    );
    assert_eq!(
        (&report["bullets"], faults, read(json!({ "headline": "h" }))),
        (&Value::Null, 2, None)
    );
}
