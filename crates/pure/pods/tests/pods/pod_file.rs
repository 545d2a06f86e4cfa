//! The pod file.
#![cfg(test)]

use hotpod_pods::parse;
use hotpod_primitives::Span;
use hotpod_wire::plan::{PickRule, Plan, Settings};
use proptest::prelude::*;

const POD: &str = "---
title: Colours: named, mixed
payout: top2-70-30
pick: judge
build_hours: 24
reveal_hours: 0.5
opens_at: 2027-03-01T09:00:00Z
memory: 4g
timeout: 900
---

# Pitch

A colour tool.

# Round 1: Name a colour

prize: 1000000
weights: 3, 1
criteria:
- Correctness: every name
- Readability

Write it.

## How to run it

````md
```
# Round 7: Only text
```
````

# Round trips

Still the first brief.

# Round 2: Mix two

prize: 500
criteria:
- Speed (counts double): quick
- Care (Counts Triple)
- Docs

Mix them.
";

fn plan(text: &str) -> Plan {
    parse(text.as_bytes()).unwrap().plan
}

fn edited(from: &str, to: &str) -> String {
    assert!(POD.contains(from), "{from}");
    POD.replacen(from, to, 1)
}

#[test]
fn a_whole_file_reads() {
    let parsed = parse(POD.as_bytes()).unwrap();
    assert_eq!(parsed.notes, [""; 0]);
    let Plan { title, pitch, settings, rounds } = parsed.plan;
    assert_eq!([title, pitch], ["Colours: named, mixed", "A colour tool."]);
    assert_eq!(settings.payout.shares(), [7000, 3000]);
    assert_eq!(settings.pick_rule, PickRule::Judge);
    let windows = settings.windows;
    assert_eq!([windows.build, windows.reveal, windows.rank], [1440, 30, 720].map(Span::minutes));
    assert_eq!(settings.opens_at.unwrap().to_string(), "2027-03-01T09:00:00.000Z");
    assert_eq!((settings.memory.as_deref(), settings.timeout_seconds), (Some("4g"), Some(900)));
    let [first, second] = &rounds[..] else { panic!("{rounds:?}") };
    assert_eq!((first.title.as_str(), first.prize), ("Name a colour", 1_000_000));
    assert_eq!(first.criteria, ["Correctness: every name", "Readability"]);
    assert_eq!([&first.weights[..], &second.weights[..]], [&[3, 1][..], &[2, 3, 1][..]]);
    assert!(first.text.starts_with("Write it.") && first.text.ends_with("Still the first brief."));
    assert!(first.text.contains("# Round 7: Only text"));
}

#[test]
fn only_a_title_and_one_round_are_needed() {
    let plan = plan("---\ntitle: T\n---\n# Round 1: R\nprize: 1\ncriteria:\n- C");
    assert_eq!((plan.settings, plan.pitch), (Settings::default(), String::new()));
}

#[test]
fn other_spellings_read_alike() {
    let spellings = [
        ("---\n", "\u{feff}\n--- \n# settings\n"),
        ("title: Colours: named, mixed", "Title :  \"Colours: named, mixed\""),
        ("pick: judge", "PICK: 'Judge' # no creator"),
        ("build_hours: 24", "Build-Hours: 1d\nrank_hours:"),
        ("2027-03-01T09:00:00Z", "2027-03-01 17:00 +08:00"),
        ("2027-03-01T09:00:00Z", "2027-03-01 09:00:00 UTC"),
        ("memory: 4g\ntimeout: 900", "memory: 4 GiB\ntimeout: 15m"),
        ("# Round 1: Name", "#  ROUND 1 – Name"),
        ("prize: 1000000", "Prize: 1,000,000\n"),
        ("prize: 1000000", "prize: \"1 000 000 points\""),
        ("weights: 3, 1", "weights: [3,1]"),
        ("- Correctness: every name\n-", "\n  * Correctness:\n    every name\n  *"),
        ("- Correctness: every name\n-", "1. Correctness: every name\n2."),
        (
            "weights: 3, 1\ncriteria:\n- Correctness: every name\n- Readability\n",
            "criteria:\n- Correctness: every name\n- Readability\n\nweights: 3, 1\n",
        ),
    ];
    for (from, to) in spellings {
        assert_eq!(plan(&edited(from, to)), plan(POD), "{to}");
    }
    assert_eq!(plan(&POD.replace('\n', "\r\n")), plan(POD));
    let utf16: Vec<u8> =
        format!("\u{feff}{POD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(parse(&utf16).unwrap().plan, plan(POD));
    assert_eq!(plan(&edited("Colours: named, mixed", "\"a\" or \"b\"")).title, "\"a\" or \"b\"");
}

#[test]
fn a_refusal_names_the_line_and_the_fix() {
    let faults = [
        ("---\n", "", "must start with its front matter"),
        ("title: Colours: named, mixed\n", "", "needs a line `title: …`"),
        ("pick: judge", "mode: Orchestrated", "line 4: `mode: orchestrated` is not supported"),
        ("pick: judge", "title: Other", "already set on line 2"),
        ("70-30", "70-20", "line 3: `payout` is `top2-70-20`, but must be"),
        ("0.5", "0,5", "line 6: `reveal_hours` is `0,5`, but must be a number of hours"),
        ("0.5", "0", "a window lasts from 5s"),
        (":00Z", ":00", "must be a time with its offset"),
        ("prize: 1000000", "prize: 1.000", "must be whole points"),
        ("prize: 1000000", "prize: 10,00", "must be whole points"),
        ("prize: 1000000", "prize: 35,000,000", "35,000,000 at most"),
        ("prize: 1000000", "price: 5", "did you mean `prize`?"),
        ("3, 1", "3, 1, 1", "for each of the 2 criteria"),
        ("Readability\n\n", "Readability\n", "put a blank line above it"),
        ("# Round 2", "# Round 3", "round 2 comes next"),
        ("# Round 2", "## Round 2", "heading has one `#`"),
        ("```\n````\n", "", "never closed"),
    ];
    for (from, to, expected) in faults {
        let message = parse(edited(from, to).as_bytes()).unwrap_err().to_string();
        assert!(message.contains(expected), "{to}: {message}");
    }
    assert!(
        parse(b"---\ntitle: caf\xe9\n---").unwrap_err().to_string().contains("save it as UTF-8")
    );
}

#[test]
fn what_is_ignored_gets_a_note() {
    let text = edited("build_hours: 24", "biuld_hours: 24\nlicence: MIT")
        .replace("Mix them.", "- Mix them.");
    let parsed = parse(text.as_bytes()).unwrap();
    assert_eq!(parsed.plan.rounds[1].criteria.len(), 3);
    let [near, unknown, list] = &parsed.notes[..] else { panic!("{:?}", parsed.notes) };
    assert!(
        near.ends_with("line 5: `biuld_hours` is not a known key; did you mean `build_hours`?")
    );
    assert!(unknown.ends_with("`licence` is not a known key"));
    assert!(list.contains("part of the brief"));
}

const AWKWARD_LINES: &[&str] = &[
    "Text.",
    "",
    "- item",
    "---",
    "# Pitch",
    "# Round 2",
    "## Round 9",
    "prize: 5",
    "criteria:",
    "```",
];

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_plan_is_written_as_a_file_that_reads_the_same(
        name in "[\"'a-z][-#: a-z]{0,6}[\"'a-z]",
        lines in prop::collection::vec(prop::sample::select(AWKWARD_LINES), 1..5),
    ) {
        let mut plan = parse(POD.as_bytes()).unwrap().plan;
        let text = lines.join("\n").trim().to_owned();
        plan.title = name.clone();
        plan.pitch = text.clone();
        plan.rounds[0].title = name.clone();
        plan.rounds[0].criteria[0] = name;
        plan.rounds[0].text = text.clone();
        let mut read = parse(hotpod_pods::write(&plan).as_bytes()).unwrap().plan;
        // Only a text that would pass for the file's own structure is quoted.
        if text.contains("Round") || text.contains("```") || text.contains("prize") {
            for text in [&mut read.pitch, &mut read.rounds[0].text] {
                *text = text.replace("> ", "");
            }
        }
        prop_assert_eq!(read, plan);
    }

    #[test]
    fn any_edit_gives_a_valid_plan_or_a_refusal(
        edits in prop::collection::vec((0..POD.len(), 0..12_usize, "[-#:`~\"' \n\ré0-9a-z😀]{0,6}"), 1..5),
    ) {
        let mut bytes = POD.as_bytes().to_vec();
        for (at, length, text) in edits {
            bytes.splice(at.min(bytes.len())..(at + length).min(bytes.len()), text.bytes());
        }
        match parse(&bytes) {
            Ok(parsed) => prop_assert_eq!(parsed.plan.validate(), Ok(())),
            Err(error) => prop_assert!(error.to_string().starts_with(".launchpad/project.md")),
        }
    }
}

#[test]
fn a_round_numbered_in_words_is_refused() {
    let round = |number| format!("# Round {number}: Title\nprize: 10\ncriteria: Right\n\nDo it.\n");
    let file = format!("---\ntitle: Pod\n---\n{}{}", round("1"), round("two"));
    let said = hotpod_pods::parse(file.as_bytes()).unwrap_err().to_string();
    assert!(said.contains("in digits: `# Round 2"), "{said}");
}
