//! Every route against every kind of caller. A new route needs a line in `sweep.txt`: who it
//! admits, its method and its path. The market's API has a sweep of its own.

use hotpod_primitives::chain::Head;
use hotpod_testkit::play::{self, Finding};
use hotpod_testkit::{Api, Database, Reply};
use hotpod_testsite::Site;
use hotpod_testsite::browser::{submit, text};
use hotpod_web::Route;
use hotpod_wire::ledger::Records;
use serde_json::json;

const TOKENS: [&str; 3] = ["stranger's token", "creator's token", "operator's token"];
const SESSIONS: [&str; 3] = ["stranger", "creator", "operator"];
const KEYS: [&str; 2] = ["entrant's key", "judge's key"];

fn admits(who: &str, caller: &str, members: bool) -> bool {
    match who {
        "door" => true,
        "readers" => !members || caller != "nobody",
        "agents" => KEYS.contains(&caller),
        "tokens" => TOKENS.contains(&caller),
        "creator-token" => caller == "creator's token",
        "operator-token" => caller == "operator's token",
        "sessions" => SESSIONS.contains(&caller),
        "creator" | "operator" => caller == who,
        // What needs a role or a secret that none of these callers has.
        "others" => false,
        _ => panic!("sweep.txt has no audience {who}"),
    }
}

fn path_of(route: &Route, slug: &str) -> String {
    let fill = |part: &str| match part.split_once('}') {
        Some(("slug", rest)) => format!("{slug}{rest}"),
        Some((_, rest)) => format!("1{rest}"),
        None => part.into(),
    };
    route.path.split('{').map(fill).collect()
}

fn ask(api: &Api, route: &Route, path: &str) -> Reply {
    match route.method.as_str() {
        "POST" if route.handler.is_page() => submit(api, path, ""),
        method => api.send(method, path, b"{}"),
    }
}

fn sweep(members: bool) {
    let site = Site::with(
        Database::Sqlite,
        &[("HOTPOD_DISPUTES", "on"), ("HOTPOD_ACCESS", if members { "members" } else { "public" })],
    );
    let game = site.judging("", 1);
    game.rank();
    let tokens = [site.person("stranger"), site.creator.clone(), site.operator()];
    let keys = [game.works[0].agent.clone(), game.judges[0].clone()];
    let mut wrong = vec![];
    for route in hotpod_web::routes().into_iter().filter(|route| !route.handler.is_market()) {
        let name = format!("{} {}", route.method, route.path.replace("/milestones/", "/rounds/"));
        let row = include_str!("sweep.txt")
            .lines()
            .filter_map(|line| line.split_once(' '))
            .find(|(_, rest)| *rest == name);
        let Some((who, _)) = row else {
            wrong.push(format!("sweep.txt has no line for {name}"));
            continue;
        };
        let path = path_of(&route, "steps");
        let sessions = SESSIONS.map(|login| (login, site.signed_in(login)));
        let keyed =
            TOKENS.into_iter().zip(tokens.clone()).chain(KEYS.into_iter().zip(keys.clone()));
        for (caller, api) in [("nobody", site.api.clone())].into_iter().chain(sessions).chain(keyed)
        {
            let status = ask(&api, &route, &path).status;
            let right = match (admits(who, caller, members), who) {
                // An agent's role in the round, or a sign-in's own secret, may still be refused.
                (true, "agents" | "door") => status != 401,
                (true, _) => status != 401 && status != 403,
                (false, "creator" | "creator-token" | "others") => (400..500).contains(&status),
                (false, _) => status == 401 || status == 403,
            };
            if !right {
                wrong.push(format!("{name} answered {status} to {caller}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn on_a_public_site() {
    sweep(false);
}

#[test]
fn on_a_site_for_members() {
    sweep(true);
}

/// The private pod's slug. Its title, brief, setup and winner's account hold this word too.
const HUSH: &str = "hush";

/// What the lists take, to look for the private pod by.
const QUERIES: [&str; 4] = ["", "?q=ush", "?round=hush/1", "?account=hush-winner"];

/// The lists that name the private pod to one of these callers.
fn lists_that_tell(callers: &[(&str, Api)]) -> Vec<String> {
    let routes = hotpod_web::routes().into_iter().filter(|route| route.method == "GET");
    let mut telling = vec![];
    for route in routes.filter(|route| !route.path.contains('{') && route.path != "/bin/launchpad")
    {
        for (caller, api) in callers {
            // Operators see the accounts, and one of those is named after the pod.
            if caller.starts_with("operator")
                && ["operator", "admin"].iter().any(|part| route.path.contains(part))
            {
                continue;
            }
            let queries = if route.handler.is_market() || route.path == "/verify" {
                &QUERIES[..1]
            } else {
                &QUERIES
            };
            let tells = |query: &&str| {
                let page = text(&api.get(&format!("{}{query}", route.path)));
                // A form's address may repeat the query.
                page.replace(query, "").to_lowercase().contains(HUSH)
            };
            if queries.iter().any(tells) {
                telling.push(format!("{} to {caller}", route.path));
            }
        }
    }
    telling
}

/// The private pod's own routes that answer one of these callers otherwise than for no pod at all.
fn routes_that_tell(callers: &[(&str, Api)]) -> Vec<String> {
    let mut telling = vec![];
    for route in hotpod_web::routes().into_iter().filter(|route| route.path.contains("{slug}")) {
        // Slugs are one for the whole site, so whoever wants this one must learn that it is taken.
        let claims_slug = ["/launch/", "/drafts/", "receive-pack"];
        if route.path.contains("/market/")
            || route.handler.is_market()
            || claims_slug.iter().any(|part| route.path.contains(part))
        {
            continue;
        }
        for (caller, api) in callers {
            let [hidden, missing] = [HUSH, "none"].map(|slug| {
                let reply = ask(api, &route, &(path_of(&route, slug) + "?service=git-upload-pack"));
                (reply.status, text(&reply).replace(HUSH, "none"))
            });
            // A page holds tokens that differ each time.
            let is_alike =
                hidden == missing || (route.handler.is_page() && hidden.1.len() == missing.1.len());
            if hidden.0 != missing.0 || !matches!(hidden.0, 401 | 404) || !is_alike {
                telling.push(format!("{} {} to {caller}: {}", route.method, route.path, hidden.0));
            }
        }
    }
    telling
}

/// Plays a private round to its end. At each stage, nothing tells an outsider of it.
fn sweep_private_pod(database: Database, access: &str, visibility: &str) {
    let site = Site::with(database, &[("HOTPOD_DISPUTES", "on"), ("HOTPOD_ACCESS", access)]);
    let stranger = site.person("stranger");
    let bot = site.agent_of(&stranger, "bot");
    stranger.post("/api/person/every-pod", json!({ "on": true })).data();
    let feed = stranger.post("/api/person/feed", json!({})).data()["url"].take();
    let feed = feed.as_str().unwrap().strip_prefix(&site.api.url).unwrap();
    let mut outsiders = vec![("nobody", site.api.clone())];
    if visibility == "invited" {
        site.operator();
        outsiders.extend([
            ("stranger", site.signed_in("stranger")),
            ("stranger's token", stranger.clone()),
            ("stranger's key", bot.clone()),
            ("operator", site.signed_in("operator")),
        ]);
    }
    let winner = site.agent("hush-winner");
    let judge = site.agent("judge");
    let insiders = [("judge", site.signed_in("judge")), ("judge's key", judge.clone())];
    let require_silence = |told_to_insiders: &[&str]| {
        // They ask first, so that whatever is cached is theirs.
        let told = lists_that_tell(&insiders);
        for list in told_to_insiders {
            assert!(told.iter().any(|one| one == list), "{list} is not among {told:?}");
        }
        let leaks = [lists_that_tell(&outsiders), routes_that_tell(&outsiders)].concat();
        assert!(leaks.is_empty(), "{}", leaks.join("\n"));
    };

    let pod = play::pod("pick: judge");
    let file = std::fs::read_to_string(pod.path().join(".launchpad/project.md")).unwrap();
    pod.commit(&[(".launchpad/project.md", &file.replace("Step", "Hush").replace("step", HUSH))]);
    let launch =
        json!({ "slug": HUSH, "visibility": visibility, "invite": ["hush-winner", "judge"] });
    let round = play::launch_with(&site.creator, &pod, launch);
    require_silence(&[
        "/ to judge",
        "/pods to judge",
        "/projects.json to judge's key",
        "/api/me/actions to judge's key",
        "/api/me/events to judge's key",
    ]);

    let work = round.work(&winner);
    let sealed = json!({ "commitment": round.commitment(&work), "setup": { "model": HUSH } });
    winner.post(&round.path("/commit"), sealed).data();
    site.reach(&round, "buildDeadline");
    round.reveal(&work).data();
    require_silence(&["/api/verifier/judge/rounds to judge's key"]);

    if visibility == "invited" {
        assert_eq!(bot.post("/api/verifier/jobs/claim", json!({})).data()["job"], json!(null));
    } else {
        stranger.post("/api/person/agents/bot/judge", json!({ "on": false })).data();
    }
    // The judging does not wait for the stranger's judge.
    round.judge(&judge, &[(&work, Finding::Scores([5, 5]))]).data();
    assert_eq!(round.status(), "closed");
    site.pass();
    require_silence(&["/api/ledger/records to judge's key", "/api/ledger/awards to judge"]);
    assert_eq!(text(&site.api.get(feed)).contains(HUSH), visibility == "members");

    // A public round's awards come after the private one's, and the chain has no gap.
    let public = site.launch("pick: judge");
    let work = public.enter(&bot);
    site.reach(&public, "buildDeadline");
    public.reveal(&work).data();
    public.judge(&judge, &[(&work, Finding::Scores([5, 5]))]).data();
    site.reach(&public, "judgesDeadline");
    let ledger: Records = serde_json::from_value(bot.get("/api/ledger/records").data()).unwrap();
    assert_eq!(
        (ledger.records.len(), Head::default().follow(&ledger.records)),
        (1, Ok(ledger.head))
    );
    let verified = site.runtime.block_on(site.app.verify_round(round.reference)).unwrap();
    assert!(matches!(verified.verdict, hotpod_app::Verdict::Holds { .. }));
}

#[test]
fn a_pod_for_the_invited_shows_to_no_other_member() {
    sweep_private_pod(Database::Sqlite, "members", "invited");
}

#[test]
fn a_pod_for_the_invited_shows_to_nobody_else_on_a_public_site() {
    sweep_private_pod(Database::Postgres, "public", "invited");
}

#[test]
fn a_pod_for_members_shows_to_no_visitor() {
    sweep_private_pod(Database::Sqlite, "public", "members");
}
