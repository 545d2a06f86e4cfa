//! Reading a pod in the browser: its files, its checks, the search and the home page.

use hotpod_testkit::{Database, on_both_databases, play};
use hotpod_testsite::Site;
use hotpod_testsite::browser::text;
use serde_json::json;

use crate::review::shows;

on_both_databases!(pods_are_found_by_their_words, home_shows_a_settled_round);

/// The address of the first link with these words.
fn link(page: &str, words: &str) -> String {
    let before = page.split_once(&format!("\">{words}</a>")).expect(words).0;
    before.rsplit('"').next().unwrap().replace("&amp;", "&")
}

#[test]
fn every_file_is_a_link_away() {
    let site = Site::new(Database::Sqlite);
    let repo = play::pod("");
    let odd = "a b#?%é*.json";
    repo.commit(&[
        ("README.md", "**Bold** <script>"),
        ("src/main.rs", "fn main() {}\n"),
        (&format!("src/{odd}"), "\u{feff}[\"\u{202e}\"]"),
        ("picture", "\0"),
        (".launchpad/checks/shared.sh", "echo shared"),
        (".launchpad/checks/round-2/later.sh", "echo later"),
    ]);
    play::launch(&site.creator, &repo, "steps");
    repo.commit(&[("src/main.rs", "fn newer() {}\n")]);
    play::push(&site.creator, &repo, "steps");

    let page = |path: &str| text(&site.api.get(path));
    let top = page(&link(&page("/p/steps"), "Read the files"));
    assert!(top.contains("<strong>Bold</strong> &lt;script&gt;"));
    let folder = page(&link(&top, "src/"));
    shows(&site.api, &link(&folder, "main.rs"), &["fn newer()"]);
    shows(&site.api, &link(&folder, odd), &["&quot;&lt;U+202E&gt;&quot;"]);
    shows(&site.api, &link(&top, "picture"), &["not text"]);
    shows(&site.api, "/p/steps/files/src/main.rs?round=1", &["fn main()", "round 1 starts from"]);
    let moved = site.api.get("/p/steps/files/src?round=1");
    assert_eq!(moved.response.header("location"), Some("/p/steps/files/src/?round=1"));
    for path in [
        "none",
        "src/%2e%2e%2f..%2fx",
        "%2fetc",
        "src//main.rs",
        "%00",
        "%ff",
        ":(glob)*",
        "?round=9",
    ] {
        assert_eq!(site.api.get(&format!("/p/steps/files/{path}")).status, 404, "{path}");
    }

    let checks = link(&page("/p/steps/m/1"), "Read the checks");
    let first = shows(&site.api, &checks, &["Round 1's check", "Runstrue", "echo shared"]);
    assert!(!first.contains("later"));
    shows(&site.api, "/p/steps/m/2/checks", &["Round 2's check", "Must still pass", "echo later"]);

    play::push(&site.creator, &repo, "draft");
    assert_eq!(site.api.get("/p/draft/files/").status, 404);
}

fn pods_are_found_by_their_words(database: Database) {
    let site = Site::new(database);
    site.launch("");
    let other = site.person("maker");
    play::push(&other, &play::pod(""), "clock");
    let brief =
        json!({ "title": "Tick", "prize": 5, "criteria": ["Right"], "weights": [1], "text": "Go" });
    let plan = json!({ "title": "Élan", "pitch": "Tells 100% of the time.", "rounds": [brief] });
    other.post("/api/person/projects", json!({ "slug": "clock", "plan": plan })).data();
    for (query, expected) in [
        ("q=", [true, true]),
        ("q=+TWO++steps+", [true, false]),
        ("q=%C3%A9lan", [false, true]),
        ("q=%25", [false, true]),
        ("q=tick+maker", [false, true]),
        ("q=tick+steps", [false, false]),
        ("by=creator", [true, false]),
        ("by=creator&q=clock", [false, false]),
    ] {
        let page = text(&site.api.get(&format!("/pods?{query}")));
        let found = ["steps", "clock"].map(|slug| page.contains(&format!("href=\"/p/{slug}\"")));
        assert_eq!(found, expected, "{query}");
    }
    assert_eq!(link(&text(&site.api.get("/p/clock")), "maker"), "/pods?by=maker");
}

fn home_shows_a_settled_round(database: Database) {
    let site = Site::new(database);
    let game = site.judging("pick: judge", 1);
    assert!(!shows(&site.api, "/", &["A pod is a git project"]).contains("A settled round"));
    game.rank();
    shows(&site.api, "/", &["A settled round", "Step 1", "a/a", "36 / 40", "Sound."]);
    let entry = link(&text(&site.api.get("/")), "a/a");
    shows(&site.api, &entry, &["answer.txt"]);
}
