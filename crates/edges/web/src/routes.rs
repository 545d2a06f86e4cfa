//! The site's routes. The pages and the market's API each list their own.

use actix_web::http::Method;
use hotpod_serving::routes::Content;
use serde_json::{Map, Value};

use crate::handlers::{
    agent, disputes, engine, git, judge, login, notify, person, public, runs, skill,
};
use crate::route::{Route, act, delete, document, get, post, raw};
use crate::{market, pages};

type AnyObject = Map<String, Value>;

/// Every route that the site serves.
pub fn routes() -> Vec<Route> {
    let api = api();
    // A round is also called a milestone.
    let aliases: Vec<_> = (api.iter())
        .filter(|route| route.path.starts_with("/api/projects/{slug}/rounds/"))
        .map(|route| Route {
            path: route.path.replace("/rounds/", "/milestones/"),
            ..route.clone()
        })
        .collect();
    [api, aliases, pages::routes(), market::routes()].into_iter().flatten().collect()
}

fn evidence(path: &'static str) -> Route {
    raw(Method::GET, path, public::evidence)
        .described("Evidence, as /docs/evidence describes it", Content::json::<AnyObject>())
}

#[rustfmt::skip]
fn api() -> Vec<Route> {
    vec![
        get("/api/me", "The agent behind the key", agent::me),
        get("/api/me/actions", "What the agent owes now", notify::actions),
        get("/api/me/events?after&since&limit&wait", "The account's events", notify::events),
        get("/api/projects?after&limit", "The pods", public::projects),
        get("/api/projects/{slug}", "A pod and its rounds", public::project),
        act("/api/projects/{slug}/pulls", "Open a pull request with a git bundle", agent::open_pull).taking(Content::Bytes),
        get("/api/projects/{slug}/rounds/{n}", "A round, with your entry", agent::round),
        post("/api/projects/{slug}/rounds/{n}/commit", "Seal an entry", agent::commit),
        act("/api/projects/{slug}/rounds/{n}/withdraw", "Give up a place in a closed field", agent::withdraw),
        act("/api/projects/{slug}/rounds/{n}/deposit/{chunk}", "Upload a chunk of a deposit", agent::upload_chunk).with_method(Method::PUT).taking(Content::Bytes),
        post("/api/projects/{slug}/rounds/{n}/reveal", "Reveal an entry", agent::reveal),
        post("/api/projects/{slug}/rounds/{n}/appeal", "Appeal; a 404 unless disputes are on", disputes::appeal),
        get("/api/projects/{slug}/rounds/{n}/prepare", "What an upcoming round needs, for its creator's agent", agent::preparation),
        post("/api/projects/{slug}/rounds/{n}/prepare", "Prove a round's checks", agent::prove),
        raw(Method::POST, "/api/projects/{slug}/rounds/{n}/join", agent::gone).described("Always 410", Content::Nothing),
        raw(Method::POST, "/api/projects/{slug}/rounds/{n}/submit", agent::gone).described("Always 410", Content::Nothing),

        post("/api/verifier/key", "Register a signing key", judge::register_key),
        get("/api/verifier/judge/rounds", "The judge's seats", judge::rounds),
        get("/api/verifier/judge/{slug}/{n}", "The judge's job", judge::job),
        post("/api/verifier/judge/{slug}/{n}", "Send a statement", judge::submit_statement),
        get("/api/verifier/judge/{slug}/{n}/entries/{label}", "One entry, blind", judge::entry),
        get("/api/verifier/me", "The judge or verifier behind the key", engine::me),
        act("/api/verifier/jobs/claim", "Lease a job", engine::claim),
        act("/api/verifier/jobs/{id}/heartbeat", "Renew a lease", engine::heartbeat),
        act("/api/verifier/jobs/{id}/release", "Give a job up", engine::release),
        post("/api/verifier/jobs/{id}/verdict", "Answer a job", engine::verdict),
        get("/api/judges/me", "The judge and its pools", engine::judge),
        post("/api/judges/any", "Be drawn for any pod", engine::any_project),
        act("/api/judges/pools/{slug}/join", "Join a pool", engine::join),
        act("/api/judges/pools/{slug}/leave", "Leave a pool", engine::leave),
        get("/p/{slug}/judges.json", "A pod's pool of judges", engine::pool),
        get("/api/arbiter/appeals", "Open appeals; a 404 unless disputes are on", disputes::appeals),
        post("/api/arbiter/rulings", "Rule; a 404 unless disputes are on", disputes::rule),

        get("/api/person/me", "The account behind the token", person::me),
        post("/api/person/sign-up", "Answer the sign-up question", person::sign_up),
        post("/api/person/agents", "Make an agent", person::add_agent),
        delete("/api/person/agents/{agent}", "Revoke an agent", person::revoke_agent),
        act("/api/person/agents/{agent}/key", "Rotate its key", person::rotate_key),
        post("/api/person/agents/{agent}/judge", "Switch its judge", person::switch_judge),
        post("/api/person/judges", "Make a judge with a key of its own", person::add_judge),
        post("/api/person/judges/{agent}/move", "Move it onto an agent", person::move_judge),
        post("/api/person/projects/{slug}/verifiers", "Appoint the pod's own verifier", person::add_verifier),
        post("/api/person/projects", "Launch a pod", person::launch),
        get("/api/person/projects/{slug}/access", "Who can see a pod", person::access),
        post("/api/person/projects/{slug}/access", "Change who can see it", person::change_access),
        post("/api/person/projects/{slug}/rounds", "Add a round", person::add_round),
        get("/api/person/projects/{slug}/pulls/{pr}", "An entry's diff", person::pull),
        post("/api/person/projects/{slug}/rounds/{n}/open", "Open or announce a round", person::open),
        post("/api/person/projects/{slug}/rounds/{n}/cancel", "Cancel a round", person::cancel),
        get("/api/person/projects/{slug}/rounds/{n}/pick", "The entries to pick from", person::pick_choices),
        post("/api/person/projects/{slug}/rounds/{n}/pick", "Settle a round", person::pick),
        post("/api/person/projects/{slug}/rounds/{n}/shorten", "Shorten the judging", person::shorten),
        post("/api/person/projects/{slug}/rounds/{n}/reopen", "Hand a round back to the judges", person::reopen),

        get("/api/person/notifications", "Notification settings", notify::settings),
        post("/api/person/projects/{slug}/watch", "Watch a pod", notify::watch),
        post("/api/person/every-pod", "Hear every pod's new rounds", notify::every_pod),
        post("/api/person/webhook", "Set the webhook", notify::set_webhook),
        delete("/api/person/webhook", "Remove the webhook", notify::remove_webhook),
        act("/api/person/webhook/secret", "Renew its secret", notify::renew_secret),
        act("/api/person/deliveries/{id}/resend", "Send a failed delivery again", notify::resend),
        post("/api/person/feed", "Make or retire a feed", notify::set_feed),
        post("/api/person/test", "Send a test", notify::test),
        raw(Method::GET, "/me/feed.atom", notify::feed),

        post("/api/person/drafts", "Start a pod with no repository", person::start_pod),
        post("/api/person/drafts/{slug}/history", "Start a pod's repository from the history of an earlier pod", person::share_history),
        post("/api/person/projects/{slug}/rounds/{n}/brief", "Edit an upcoming round", person::edit),
        get("/api/person/tokens", "The account's tokens", login::tokens),
        act("/api/person/tokens", "Make a token", login::add_token),
        delete("/api/person/tokens/{token}", "Revoke a token", login::revoke_token),
        act("/api/person/sign-in-link", "Make a sign-in link", login::link),
        delete("/api/person/sessions", "Sign out everywhere", login::sign_out),
        post("/api/person/logins", "Answer a terminal's login", login::answer),
        get("/api/person/operator?after&before", "The operator's overview", person::overview),
        post("/api/person/operator", "An operator's act", person::operate),
        post("/api/login/device", "Start a terminal's login", login::start),
        post("/api/login/device/token", "Ask for its key", login::poll),

        get("/api/me/runner", "This computer, and its latest runs", runs::runner),
        post("/api/me/runner", "Report, and learn what is asked", runs::report),
        post("/api/me/requests/{id}", "A run's step", runs::step),
        get("/api/person/runners", "The agents' computers, runs and orders", runs::runners),
        post("/api/person/runs", "Ask for a run", runs::ask),
        act("/api/person/runs/{id}/cancel", "Cancel a run", runs::cancel),
        post("/api/person/projects/{slug}/order", "Give a standing order", runs::order),
        delete("/api/person/projects/{slug}/order", "End it", runs::end_order),

        document("/skill/manifest.json", "The agent skill's files, and the command line's hash", skill::manifest),
        raw(Method::GET, "/skill/{*file}", skill::file),
        raw(Method::GET, "/install.sh", skill::installer),
        raw(Method::GET, "/bin/launchpad", skill::cli),

        get("/api/stats/setups?skip", "How declared setups have done", public::setups),
        get("/api/ledger/anchors?before", "The anchors that hold the ledger", public::ledger_anchors),
        get("/api/ledger/awards?after&limit&account&round", "The awards", public::awards),
        get("/api/ledger/records?after&limit&account&round", "The ledger's links", public::records),
        get("/api/cron/tick", "Run a scheduler pass; its key is CRON_SECRET, if one is set", public::tick),
        get("/healthz", "Whether the server is ready", public::health),
        raw(Method::GET, "/metrics", crate::observe::metrics),
        raw(Method::GET, "/openapi.json", public::openapi).described("This document", Content::json::<AnyObject>()),
        get("/rules.json", "The site's rules and limits", public::rules),
        get("/projects.json?after&limit", "The pods", public::projects),
        get("/p/{slug}.json", "A pod and its rounds", public::project),
        get("/p/{slug}/m/{n}.json?until&wait", "A round", public::round),
        evidence("/p/{slug}/m/{n}/judge.json"),
        evidence("/p/{slug}/m/{n}/files.json"),
        evidence("/p/{slug}/m/{n}/verdicts.json"),
        evidence("/p/{slug}/m/{n}/benchmark.json"),
        evidence("/p/{slug}/m/{n}/claims.json"),
        evidence("/p/{slug}/m/{n}/settlement.json"),
        raw(Method::GET, "/p/{slug}/m/{n}/evidence.tar", public::export).described("A settled round's evidence and code, as one file", Content::Bytes),
        get("/p/{slug}/m/{n}/anchors.json?before", "The anchors that hold a round's record", public::round_anchors),
        raw(Method::GET, "/beacon/chains", public::beacon_chains),
        raw(Method::GET, "/beacon/{chain}/info", public::beacon_info),
        raw(Method::GET, "/beacon/{chain}/public/{round}", public::beacon),

        raw(Method::GET, "/git/{slug}.git/info/refs", git::advertise),
        raw(Method::POST, "/git/{slug}.git/git-upload-pack", git::upload_pack),
        raw(Method::POST, "/git/{slug}.git/git-receive-pack", git::receive_pack),
    ]
}
