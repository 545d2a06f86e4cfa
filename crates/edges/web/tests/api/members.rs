//! What a newcomer's terminal and agent meet on a site for members.

use hotpod_testkit::{Database, Repo, play};
use hotpod_testsite::Site;
use hotpod_testsite::browser::text;
use serde_json::json;

fn site() -> Site {
    Site::with(Database::Sqlite, &[("HOTPOD_ACCESS", "members")])
}

#[test]
fn an_agent_with_no_key_reads_all_that_the_skill_links_to() {
    let site = site();
    let mut links = vec![];
    for file in site.api.get("/skill/manifest.json").document()["files"].as_array().unwrap() {
        let skill = text(&site.api.get(&format!("/skill/{}", file["path"].as_str().unwrap())));
        let prefix = format!("{}/", site.api.url);
        let paths = skill.split(&prefix).skip(1);
        let paths = paths.filter_map(|rest| rest.split([' ', ')', '\n', '`']).next());
        links.extend(paths.map(|path| format!("/{}", path.trim_end_matches(['.', ',']))));
    }
    links.retain(|path| path.ends_with(".md") || path.ends_with(".sh"));
    assert!(links.len() > 5, "{links:?}");
    for path in links {
        assert_eq!(site.api.get(&path).status, 200, "{path}");
    }
    assert_eq!(site.api.get("/docs/judging").status, 401);
}

#[test]
fn git_and_the_page_say_that_a_token_is_the_password() {
    let site = site();
    play::push(&site.creator, &play::pod(""), "steps");
    site.creator.post("/api/person/projects", json!({ "slug": "steps" })).data();
    assert!(
        text(&site.signed_in("creator").get("/p/steps")).contains("a token</a> as the password")
    );
    let guess = play::git_url(&site.api.with_key("guess"), "steps");
    let said = Repo::empty().command(&["fetch", &guess]).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&said).contains("as the password, a token from"));

    let agent = site.agent("gone");
    site.revoke("gone");
    agent.get("/projects.json").refused(401, "revoked");
}
