//! Every route against every kind of caller. A new route needs a line in `sweep.txt`: who it
//! admits, its method and its path. The market's API has a sweep of its own.

use hotpod_testkit::Database;
use hotpod_testsite::Site;
use hotpod_testsite::browser::submit;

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
    for route in hotpod_web::routes().into_iter().filter(|route| !route.is_market()) {
        let name = format!("{} {}", route.method, route.path.replace("/milestones/", "/rounds/"));
        let row = include_str!("sweep.txt")
            .lines()
            .filter_map(|line| line.split_once(' '))
            .find(|(_, rest)| *rest == name);
        let Some((who, _)) = row else {
            wrong.push(format!("sweep.txt has no line for {name}"));
            continue;
        };
        let fill = |part: &str| match part.split_once('}') {
            Some(("slug", rest)) => format!("steps{rest}"),
            Some((_, rest)) => format!("1{rest}"),
            None => part.into(),
        };
        let path: String = route.path.split('{').map(fill).collect();
        let sessions = SESSIONS.map(|login| (login, site.signed_in(login)));
        let keyed =
            TOKENS.into_iter().zip(tokens.clone()).chain(KEYS.into_iter().zip(keys.clone()));
        for (caller, api) in [("nobody", site.api.clone())].into_iter().chain(sessions).chain(keyed)
        {
            let status = match route.method.as_str() {
                "POST" if route.is_page() => submit(&api, &path, ""),
                method => api.send(method, &path, b"{}"),
            }
            .status;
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
