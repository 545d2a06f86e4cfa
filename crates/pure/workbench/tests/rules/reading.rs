//! Tickets, results and configuration, as people and agents really write them.

use hotpod_workbench::answers::history::commit_pages;
use hotpod_workbench::config::{Config, HostConfig};
use hotpod_workbench::review::{Reply, Review};
use hotpod_workbench::spec::Spec;
use hotpod_workbench::transcript::{Said, Speaker};
use hotpod_workbench::{Draft, Verdict};
use proptest::prelude::*;

use crate::BODY;

#[test]
fn a_ticket_reads_the_same_however_it_was_typed() {
    let (clean, problems) = Spec::read(BODY, &[]);
    assert_eq!((problems.len(), clean.criteria.len(), clean.estimate_min), (0, 2, Some(20)));
    assert_eq!([clean.commands.join("|"), clean.depends_on.join("|")], ["make test", "WB-1|WB-2"]);
    assert_eq!(clean.advisories(), ["criterion C2 names no test file"]);
    for (from, to) in [
        ("# Expire", "\u{feff}# Expire"),
        ("\n", "\r\n"),
        ("\n", "  \n"),
        ("Acceptance criteria", "ACCEPTANCE  Criteria:"),
        ("Verify command(s)", "Verify commands"),
        (" & ", " and "),
        (": ", ":\u{a0}"),
        ("- [ ] It is", "2. It\n   is"),
        ("- [ ]", "* [x]"),
        ("WB-1, WB-2", "WB-1; WB-2 · Related: WB-3"),
        ("WB-1, WB-2", "\n- WB-1\n- `WB-2`\n\nSee WB-3 too."),
        ("```\nmake test\n```", "~~~sh\n# All of them\n$ make test\n~~~"),
        ("```\nmake test\n```", "- `make test`"),
        (
            "Estimate: 20 min · Depends on: WB-1, WB-2",
            "**Estimate:** 20 minutes\nDepends On: wb-1 and wb-2.",
        ),
        ("They never do.", "```md\n## Summary\nImplementer: nobody\n```\n## Open questions\nNone."),
    ] {
        assert_eq!(Spec::read(&BODY.replace(from, to), &[]), (clean.clone(), vec![]), "{to:?}");
    }
}

#[test]
fn each_problem_is_named() {
    for (from, to, problem) in [
        ("# Expire leases", "", "title is missing"),
        ("They never do.", "", "`## Summary` is empty"),
        ("They never do.", "a\n## Summary\nb", "is repeated"),
        ("## Verify command(s)", "## Other", "`## Verify command(s)` is missing"),
        ("- [ ] ", "", "no criterion"),
        ("make test", "# soon", "no verify command"),
        ("20 min", "481 min", "from 1 to 480"),
        ("20 min", "1.5 h", "from 1 to 480"),
        ("Depends on:", "Dependencies:", "write the dependencies as"),
        ("They never do.", "a\n## Open questions\nWhich?", "must read `None`"),
        ("They never do.", "Implementer: nobody", "`nobody` is not in"),
    ] {
        let problems = Spec::read(&BODY.replace(from, to), &[]).1;
        assert!(problems.len() == 1 && problems[0].contains(problem), "{problem}: {problems:?}");
    }
    assert_eq!(
        Draft::read(&format!("{BODY}-----BEGIN OPENSSH PRIVATE KEY-----"), &[]).blockers.len(),
        1
    );
}

#[test]
fn a_pass_stands_only_with_every_criterion_met_and_nothing_blocking() {
    let criteria = Spec::read(BODY, &[]).0.criteria;
    let verdict = |second: &str, severity: &str| {
        let block = format!(
            r#"{{"verdict": "pass", "criteria": [{{"id": "C1", "status": "met"}}{second}], "findings": [{{"severity": "{severity}", "message": "m"}}]}}"#
        );
        Review::read(
            &format!("```json\n{{}}\n```\nSo:\r\n```JSON\r\n{block}\r\n```\r\n"),
            &criteria,
        )
        .map(|review| review.verdict)
    };
    let met = r#", {"id": "C2", "status": "met"}"#;
    assert_eq!(verdict(met, "p2"), Ok(Verdict::Pass));
    assert_eq!(verdict(met, "p1"), Ok(Verdict::ChangesRequested));
    assert_eq!(verdict("", "nit"), Ok(Verdict::ChangesRequested));
    assert_eq!(
        verdict(&format!(r#"{met}, {{"id": "C2", "status": "not_met"}}"#), "nit"),
        Ok(Verdict::ChangesRequested)
    );
    assert!(verdict(met, "grave").unwrap_err().to_string().contains("findings[0].severity"));
}

#[test]
fn a_quoted_pass_does_not_stand_in_for_an_unclosed_block() {
    let answer =
        "```json\n{\"verdict\": \"pass\"}\n```\n```json\n{\"verdict\": \"changes_requested\"}";
    for end in ["", "```"] {
        let review = Review::read(&format!("{answer}{end}"), &[]).unwrap();
        assert_eq!(review.verdict, Verdict::ChangesRequested);
    }
}

#[test]
fn configuration_errors_name_their_keys() {
    for (text, key) in [
        ("[loop]\nworker = 2", "loop.worker"),
        ("[loop]\nreview_rounds = 0", "loop.review_rounds"),
        ("[board]\nprefix = 'SITE'", "board.prefix"),
        ("[agents]\nreviewer = []", "agents.reviewer"),
        ("[agents]\nbudget_scale = nan", "agents.budget_scale"),
        ("[agents]\npass_env = ['LAUNCHPAD_KEY']", "agents.pass_env"),
        ("[merge]\nbranch = '--all'", "merge.branch"),
    ] {
        assert!(Config::parse(text).unwrap_err().to_string().starts_with(key), "{text}");
    }
    assert_eq!(Config::parse("\u{feff}[supervisor]\r\nrun_cap = 3\r\n"), Ok(Config::default()));
    let variables = [
        ("WORKBENCH_SERVE__ACTIONS", "true"),
        ("WORKBENCH_SERVE__HOSTS", "a, b"),
        ("WORKBENCH_HOME", "/x"),
    ];
    let host = HostConfig::parse(
        "[serve]\nactions = false",
        &variables.map(|(name, value)| (name.into(), value.into())),
    )
    .unwrap();
    assert!(host.serve.actions && host.serve.hosts == ["a", "b"]);
    assert!(HostConfig::parse("[serve]\norigins = ['*']", &[]).is_err());
}

#[test]
fn only_a_plain_origin_gives_links() {
    for origin in
        ["https://example.org/o/r", "https://example.org/o/r.git", "git@example.org:o/r.git"]
    {
        assert_eq!(commit_pages(origin).unwrap(), "https://example.org/o/r/commit/");
    }
    for origin in [
        "https://user:word@example.org/o/r",
        "https://example.org/o/r?token=x",
        "https://example.org/o/r#x",
        "/srv/r.git",
    ] {
        assert_eq!(commit_pages(origin), None);
    }
}

#[test]
fn a_secret_that_straddles_the_cut_does_not_show() {
    let said = Said::new(Speaker::Tool, "é".repeat(19_997) + "hunter2hunter2")
        .fit_to_show(|text| text.replace("hunter2hunter2", "[gone]"));
    assert!(said.cut && said.text.ends_with("é[go"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_text_upsets_a_reader(at in 0..BODY.len(), noise in "([#`~\\-\\[\\]:·{}\"\n\r ]|```json\n|Estimate: [0-9]{0,12}h|\\PC){0,40}") {
        let (before, after) = BODY.split_at(BODY.floor_char_boundary(at));
        let text = [before, &noise, after].concat();
        let (spec, problems) = Spec::read(&text, &[]);
        prop_assert!(!problems.is_empty() || (!spec.criteria.is_empty() && !spec.commands.is_empty() && spec.estimate_min.is_some()));
        prop_assert!(Review::read(&text, &spec.criteria).is_err());
        prop_assert_eq!(Reply::read(&text), Reply::default());
    }
}
