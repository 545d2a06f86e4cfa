//! Signing in, forms, hostile text, the operator's acts, and the manual's links.

use hotpod_primitives::{Digest, Span};
use hotpod_testkit::{Database, on_both_databases};
use hotpod_testsite::Site;
use hotpod_testsite::browser::{follow, submit, text, with_cookie};
use serde_json::json;

on_both_databases!(
    a_link_works_once_and_forms_need_their_token,
    a_terminal_logs_in,
    github_signs_in,
    hostile_text_stays_text,
    a_pod_is_taken_down_everywhere
);

fn a_link_works_once_and_forms_need_their_token(database: Database) {
    let site = Site::new(database);
    let link = site.creator.post("/api/person/sign-in-link", json!({})).data()["url"]
        .as_str()
        .unwrap()
        .replace(&site.api.url, "");
    let elsewhere = site.api.with_header("origin", "https://elsewhere.example");
    let statuses = [
        site.api.get(&link),
        site.api.get(&link),
        elsewhere.send("POST", &link, b""),
        site.api.send("POST", &link, b""),
        site.api.send("POST", &link, b""),
    ];
    assert_eq!(statuses.map(|reply| reply.status), [200, 200, 403, 303, 404]);
    let browser = site.signed_in("creator");
    assert_eq!(browser.send("POST", "/me", b"act=add-token").status, 403);
    assert!(
        text(&with_cookie(&browser, &submit(&browser, "/me", "act=add-token")).get("/me"))
            .contains("lpu_")
    );
    assert_eq!(site.creator.get("/api/person/tokens").data().as_array().unwrap().len(), 2);
    site.jump_to(site.now() + Span::days(30));
    assert_eq!(browser.get("/me").status, 401);
}

fn a_terminal_logs_in(database: Database) {
    let site = Site::new(database);
    let start = || site.api.post("/api/login/device", json!({ "port": 4000 }));
    let [typed, clicked, denied, late] = [(); 4].map(|()| start().data());
    let poll = |login: &serde_json::Value, code: Option<&str>| {
        site.api.post(
            "/api/login/device/token",
            json!({ "deviceCode": login["deviceCode"], "code": code }),
        )
    };
    assert_eq!(poll(&typed, None).data()["status"], "pending");
    poll(&typed, None).refused(429, "try again in 5 s");
    let browser = site.signed_in("creator");
    let page = |login: &serde_json::Value| {
        format!("/login/browser/{}", login["browserId"].as_str().unwrap())
    };
    site.creator
        .post(
            "/api/person/logins",
            json!({ "userCode": typed["userCode"], "answer": "new-agent", "name": "one" }),
        )
        .data();
    let sent = submit(&browser, &page(&clicked), "act=approve&name=two");
    let code = sent
        .response
        .header("location")
        .unwrap()
        .strip_prefix("http://127.0.0.1:4000/callback?code=")
        .unwrap();
    submit(&browser, &page(&denied), "act=deny");
    poll(&denied, None).refused(403, "denied");
    assert_eq!(text(&browser.get(&page(&denied))), text(&browser.get("/login/browser/unknown")));
    assert_eq!(poll(&clicked, None).data()["status"], "approved-in-browser");
    poll(&clicked, Some("lpc_other")).refused(403, "code");
    (0..6).for_each(|_| drop(start().data()));
    start().refused(429, "10 logins");

    site.jump_to(site.now() + Span::seconds(659));
    start().data();
    poll(&late, None).refused(410, "expired");
    assert_eq!(
        site.api.with_key(poll(&typed, None).data()["key"].as_str().unwrap()).get("/api/me").data()
            ["agent"],
        "one"
    );
    poll(&typed, None).refused(410, "taken");
    assert_eq!(poll(&clicked, Some(code)).data()["agent"], "two");
}

fn github_signs_in(database: Database) {
    // The code is `<id>-<login>`, and so is the token.
    let github = hotpod_loopback::Server::start(|seen, _| {
        let answer = match seen.header("authorization").and_then(|token| token[7..].split_once('-')) {
            Some((id, login)) => json!({ "id": id.parse::<u32>().unwrap(), "login": login }),
            None if seen.body.windows(10).any(|part| part == b"unverified") => json!({ "error": "unverified_user_email", "error_description": "The user must have a verified primary email." }),
            None => json!({ "access_token": url::form_urlencoded::parse(&seen.body).find(|(name, _)| name == "code").unwrap().1 }),
        };
        hotpod_loopback::Reply::new(200, &[], answer.to_string())
    })
    .unwrap();
    let url = github.url();
    let site = Site::with(
        database,
        &[
            ("HOTPOD_GITHUB__CLIENT_ID", "id"),
            ("HOTPOD_GITHUB__URL", &url),
            ("HOTPOD_GITHUB__API_URL", &url),
            ("HOTPOD_ALLOW_LOGINS", "allowed,creator"),
        ],
    );
    let sign_in = |code: &str| {
        let sent = site.api.get("/login/github");
        let path = format!(
            "/login/github/callback?code={code}&state={}",
            sent.response.header("location").unwrap().split_once("state=").unwrap().1
        );
        assert_eq!(site.api.get(&path).status, 403);
        with_cookie(&site.api, &sent).get(&path)
    };
    assert!(text(&sign_in("unverified")).contains("a verified primary email"));
    assert_eq!(
        ["1-Allowed", "1-renamed", "2-allowed", "3-uninvited", "4-creator"]
            .map(|code| sign_in(code).status),
        [303, 303, 409, 403, 409]
    );

    let creator = site.signed_in("creator");
    let connect = |code: &str| {
        let sent = creator.get("/login/github");
        let state = sent.response.header("location").unwrap().split_once("state=").unwrap().1;
        let back = with_cookie(&creator, &sent)
            .get(&format!("/login/github/callback?code={code}&state={state}"));
        text(&with_cookie(&creator, &back).get("/me"))
    };
    assert!(connect("1-renamed").contains("signs in here as allowed"));
    assert!(connect("5-first").contains("<strong>first</strong>"));
    let kept = connect("6-second");
    assert!(kept.contains("disconnect that first") && kept.contains("<strong>first</strong>"));
    assert!(outcome(&creator, "/login/disconnect", "act=github").contains("Connect GitHub"));
    assert!(connect("6-second").contains("<strong>second</strong>"));
    assert_eq!(["5-first", "6-second"].map(|code| sign_in(code).status), [403, 303]);
}

fn hostile_text_stays_text(database: Database) {
    let site = Site::new(database);
    let hostile = "\"><script>alert(1)</script><img src=x onerror=alert(1)>";
    hotpod_testkit::play::push(&site.creator, &hotpod_testkit::play::pod(""), "steps");
    let brief = |markdown: &str| json!({ "title": hostile, "prize": 5, "criteria": [hostile], "weights": [1], "text": format!("{hostile}\n\n[a](javascript:alert(1)) ![b](https://x.example/b)\n\n{markdown}") });
    site.creator.post("/api/person/projects", json!({ "slug": "steps", "plan": { "title": hostile, "pitch": hostile, "rounds": [brief(""), brief("")] } })).data();
    let browser = site.signed_in("creator");
    browser.get("/p/steps/m/2");
    let edit = "/api/person/projects/steps/rounds/2/brief";
    site.person("stranger").post(edit, brief("")).refused(403, "creator");
    site.creator.post(edit, brief(&format!("**edited**\n\n{}deep", ">".repeat(90_000)))).data();
    assert!(text(&browser.get("/p/steps/m/2")).contains("<strong>edited</strong>"));
    let check = |path: &str| {
        let page = text(&browser.get(path));
        let main = page.split_once("<main").unwrap().1;
        assert!(main.contains("&lt;script&gt;") && page.matches("<script").count() == 1, "{path}");
        assert!(!main.contains("<img") && !main.contains("href=\"javascript"), "{path}");
    };
    ["/", "/pods", "/p/steps", "/p/steps/m/1", "/p/steps/m/2", "/p/steps/m/2/edit"]
        .into_iter()
        .for_each(check);
    submit(&browser, "/p/steps/m/1", "act=cancel&reason=%3Cscript%3E");
    assert!(text(&browser.get("/p/steps/m/1")).contains("Their reason"));
    check("/p/steps/m/1");
}

fn a_pod_is_taken_down_everywhere(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 1);
    let operator = site.operator();
    let entrant = &game.works[0].agent;
    let judge = &game.judges[0];
    let own = [
        "/p/steps",
        "/p/steps.json",
        "/p/steps/m/1",
        "/p/steps/m/1.json",
        "/p/steps/m/1/judge.json",
        "/api/projects/steps/rounds/1",
        "/api/verifier/judge/steps/1",
        "/git/steps.git/info/refs?service=git-upload-pack",
    ];
    let lists = [
        (judge, "/"),
        (judge, "/pods"),
        (judge, "/projects.json"),
        (judge, "/api/me/actions"),
        (entrant, "/api/me/actions"),
        (judge, "/api/verifier/judge/rounds"),
    ];
    let seen = || {
        (
            own.map(|path| judge.get(path).status),
            lists.map(|(who, path)| text(&who.get(path)).contains("steps")),
        )
    };
    assert_eq!(seen(), ([200; 8], [true; 6]));
    operator
        .post(
            "/api/person/operator",
            json!({ "act": "take-down", "slug": "steps", "reason": "spam" }),
        )
        .data();
    assert_eq!(seen(), ([404; 8], [false; 6]));
    site.creator
        .post("/api/person/projects", json!({ "slug": "steps" }))
        .refused(404, "no project");
    assert_eq!(
        operator.get("/api/person/operator").data()["audit"][0]["says"],
        "took steps down: spam"
    );
}

#[test]
fn each_login_gets_an_agent_of_its_own() {
    let site = Site::new(Database::Sqlite);
    let browser = site.signed_in("creator");
    let start = || site.api.post("/api/login/device", json!({ "port": 4000 })).data();
    for name in ["agent", "agent-2"] {
        let login = start();
        let code = login["userCode"].as_str().unwrap();
        submit(&browser, "/login/device", &format!("act=approve&code={code}"));
        let body = json!({ "deviceCode": login["deviceCode"] });
        assert_eq!(site.api.post("/api/login/device/token", body).data()["agent"], name);
    }
    let page = browser.get(&format!("/login/browser/{}", start()["browserId"].as_str().unwrap()));
    assert!(text(&page).contains("value=\"agent-3\""));
}

#[test]
fn setups_count_once_settled() {
    let site = Site::new(Database::Sqlite);
    let round = site.launch("");
    let agent = site.agent("a");
    let work = round.work(&agent);
    agent
        .post(
            &round.path("/commit"),
            json!({ "commitment": round.commitment(&work), "setup": { "model": "m" } }),
        )
        .data();
    site.reach(&round, "buildDeadline");
    round.reveal(&work).data();
    site.reach(&round, "judgesDeadline");
    assert_eq!(site.api.get("/api/stats/setups").data()["entries"], 0);
    submit(
        &site.signed_in("creator"),
        "/p/steps/m/1/pick",
        &format!("ask.answer=yes&reason=alone&place.{}=1", work.agent_id),
    );
    assert_eq!(
        site.api.get("/api/stats/setups").data()["byModel"],
        json!([{ "model": "m", "entries": 1, "wins": 1, "top3": 1 }])
    );
    let [first, rest] =
        [0, 1].map(|skip| site.api.get(&format!("/api/stats/setups?skip={skip}")).data());
    assert_eq!(
        json!([first["list"][0]["place"], rest["list"], rest["entries"]]),
        json!([1, [], 1])
    );
}

#[test]
fn the_skill_and_the_manual_are_served_under_a_path() {
    let site = Site::with(Database::Sqlite, &[("HOTPOD_PUBLIC_URL", "https://example.org/pods")]);
    for file in site.api.get("/pods/skill/manifest.json").document()["files"].as_array().unwrap() {
        let served =
            site.api.get(&format!("/pods/skill/{}", file["path"].as_str().unwrap())).response.body;
        assert_eq!(file["sha256"], Digest::of(served).to_string());
    }
    for link in text(&site.api.get("/pods/docs"))
        .split("href=\"")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
    {
        assert!(link == "#main" || site.api.get(link).status == 200, "{link}");
    }
    assert!(text(&site.api.get("/pods/docs/judging")).contains("id=\"re-run-the-checks\""));
}

/// Posts a form, and gives the page that it leads to.
fn outcome(browser: &hotpod_testkit::Api, path: &str, fields: &str) -> String {
    follow(browser, &submit(browser, path, fields))
}

#[test]
fn each_form_says_what_it_did() {
    let site = Site::new(Database::Sqlite);
    let game = site.judging("", 1);
    site.operator();
    let creator = site.signed_in("creator");
    let operator = site.signed_in("operator");
    let holds = |browser, path, fields: &str, words| {
        assert!(outcome(browser, path, fields).contains(words), "{fields}")
    };
    let first = "/p/steps/m/1";
    let second = "/p/steps/m/2";
    let settings = "/me/notifications";
    assert_eq!(submit(&operator, first, "act=shorten&when=1h").status, 403);
    holds(&creator, first, "act=shorten&when=2027-03-04+09:00", "with its zone");
    holds(&creator, first, "act=shorten&when=1h", "have been told");
    assert_eq!(game.round.time("judgesDeadline"), site.now() + Span::hours(1));
    site.reach(&game.round, "judgesDeadline");
    holds(&creator, first, "act=reopen&when=", "It waits for the judges");
    let mut statement = game.round.statement(
        &game.judges[0],
        &game.works.each_ref().map(|work| (work, hotpod_testkit::play::Finding::Scores([5, 5]))),
    );
    statement["scores"]["A"]["fix"] = "<b>bold</b>".into();
    game.judges[0].post(&game.round.job_path(), statement).data();
    let [a, b, c] = game.works.each_ref().map(|work| work.agent_id);
    let diff = format!("{first}/entries/{a}");
    assert_eq!([&site.api, &operator, &creator].map(|who| who.get(&diff).status), [409, 403, 200]);
    assert!(
        text(&submit(
            &creator,
            "/p/steps/m/1/pick",
            &format!("reason=kept&place.{b}=1&place.{c}=1")
        ))
        .contains("Two entries are 1st")
    );
    holds(
        &creator,
        "/p/steps/m/1/pick",
        &format!("ask.answer=yes&reason=clearer&place.{a}=2&place.{b}=1"),
        "b/b won",
    );
    assert!(
        text(&site.api.get(first)).contains("&lt;b&gt;bold") && site.api.get(&diff).status == 200
    );
    holds(
        &creator,
        "/p/steps/m/2/edit",
        "title.2=Next&prize.2=2,500&criteria.2=One%0D%0ATwo&text.2=Go",
        "2,500",
    );
    holds(&creator, second, "act=open&when=2020-01-01T00:00:00Z", "is past");
    holds(&creator, second, "act=open&when=2h", "It opens at");
    holds(&creator, second, "act=open", "Agents can seal entries");

    holds(&operator, "/p/steps", "act=watch", "Stop watching");
    holds(&operator, settings, "act=every-on", "Turn off");
    holds(&operator, settings, "act=feed&agent=", "token=lpf_");
    assert!(!text(&operator.get(settings)).contains("lpf_"));
    holds(&operator, settings, "act=test-feed", "A test is in your feed");
    holds(&operator, settings, "act=webhook&url=nonsense", "notice bad");
    holds(&operator, "/operator", "act=house&login=a&on=true", "You marked a as never paid");
    assert!(text(&site.api.get("/house")).contains(">a</td>"));
    holds(
        &operator,
        "/operator",
        "act=suspend&login=judge-1&agent=judge-1&on=true",
        "Let it judge again",
    );
    let own = text(&site.signed_in("judge-1").get("/me"));
    assert!(own.contains("stopped from judging") && !own.contains(">judges<"), "{own}");
    let invited = outcome(&operator, "/operator", "act=invite");
    let link = &invited[invited.find("/login/link/").unwrap()..][..64];
    let join = |name: &str| site.api.send("POST", link, format!("login={name}").as_bytes()).status;
    assert_eq!(["creator", "newcomer", "second"].map(join), [409, 303, 404]);
    assert!(text(&operator.get("/operator/audit")).contains("made an invitation"));
}

#[test]
fn every_page_that_the_contracts_link_to_is_served() {
    let site = Site::new(Database::Sqlite);
    let links = "api enter-a-round judging#re-run-the-checks judging#pools verifier notifications launch-with-your-agent set-and-forget#launchpad-setup";
    for link in links.split(' ') {
        let (page, anchor) = link.split_once('#').unwrap_or((link, "main"));
        let reply = site.api.get(&format!("/docs/{page}"));
        assert!(
            reply.status == 200 && text(&reply).contains(&format!("id=\"{anchor}\"")),
            "{link}"
        );
    }
}

#[test]
fn a_repository_with_no_pod_file_gets_one_in_the_browser() {
    let site = Site::new(Database::Sqlite);
    let repo = hotpod_testkit::Repo::empty();
    let first = repo.commit(&[("README.md", "Kept.")]);
    hotpod_testkit::play::push(&site.creator, &repo, "steps");
    let creator = site.signed_in("creator");
    assert!(text(&creator.get("/launch/steps")).contains("Add a pod file"));
    assert_eq!(submit(&creator, "/launch", "slug=steps").status, 303);
    assert!(text(&creator.get("/launch/steps")).contains("Time to build"));
    assert_eq!(submit(&creator, "/launch", "slug=steps").status, 409);
    site.creator.post("/api/person/projects", json!({ "slug": "steps" })).data();
    repo.git(&["pull", "--ff-only", &hotpod_testkit::play::git_url(&site.creator, "steps")]);
    assert_eq!(repo.git(&["rev-parse", "HEAD^"]), first.to_string());
    assert_eq!(repo.git(&["show", "HEAD:README.md"]), "Kept.");
}
