//! Every route, in one table.

use actix_web::http::Method;
use futures_util::future::LocalBoxFuture;

use crate::answer::Answer;
use crate::handlers::{agent, disputes, engine, git, judge, notify, person, public};
use crate::request::Request;

pub struct Route {
    pub method: Method,
    pub path: String,
    pub(crate) handler: for<'a> fn(Request<'a>) -> LocalBoxFuture<'a, Answer>,
}

macro_rules! table {
    ($($method:ident $path:literal => $handler:path,)+) => {
        vec![$(Route { method: Method::$method, path: $path.into(), handler: |request| Box::pin($handler(request)) }),+]
    };
}

pub fn routes() -> Vec<Route> {
    let mut routes = table! {
        GET "/api/me" => agent::me,
        GET "/api/me/actions" => notify::actions,
        GET "/api/me/events" => notify::events,
        GET "/api/projects" => public::projects,
        GET "/api/projects/{slug}" => public::project,
        POST "/api/projects/{slug}/pulls" => agent::open_pull,
        GET "/api/projects/{slug}/rounds/{n}" => agent::round,
        POST "/api/projects/{slug}/rounds/{n}/commit" => agent::commit,
        PUT "/api/projects/{slug}/rounds/{n}/deposit/{chunk}" => agent::upload_chunk,
        POST "/api/projects/{slug}/rounds/{n}/reveal" => agent::reveal,
        POST "/api/projects/{slug}/rounds/{n}/appeal" => disputes::appeal,
        POST "/api/projects/{slug}/rounds/{n}/join" => agent::gone,
        POST "/api/projects/{slug}/rounds/{n}/submit" => agent::gone,

        POST "/api/verifier/key" => judge::register_key,
        GET "/api/verifier/judge/rounds" => judge::rounds,
        GET "/api/verifier/judge/{slug}/{n}" => judge::job,
        POST "/api/verifier/judge/{slug}/{n}" => judge::state,
        GET "/api/verifier/judge/{slug}/{n}/entries/{label}" => judge::entry,
        GET "/api/verifier/me" => engine::me,
        POST "/api/verifier/jobs/claim" => engine::claim,
        POST "/api/verifier/jobs/{id}/heartbeat" => engine::heartbeat,
        POST "/api/verifier/jobs/{id}/release" => engine::release,
        POST "/api/verifier/jobs/{id}/verdict" => engine::verdict,
        GET "/api/judges/me" => engine::judge,
        POST "/api/judges/any" => engine::any_project,
        POST "/api/judges/pools/{slug}/join" => engine::join,
        POST "/api/judges/pools/{slug}/leave" => engine::leave,
        GET "/p/{slug}/judges.json" => engine::pool,

        GET "/api/person/me" => person::me,
        POST "/api/person/sign-up" => person::sign_up,
        POST "/api/person/agents" => person::add_agent,
        DELETE "/api/person/agents/{agent}" => person::revoke_agent,
        POST "/api/person/agents/{agent}/key" => person::rotate_key,
        POST "/api/person/agents/{agent}/judge" => person::switch_judge,
        POST "/api/person/judges" => person::add_judge,
        POST "/api/person/judges/{agent}/move" => person::move_judge,
        POST "/api/person/projects/{slug}/verifiers" => person::add_verifier,
        POST "/api/person/projects" => person::launch,
        GET "/api/person/projects/{slug}/pulls/{pr}" => person::pull,
        POST "/api/person/projects/{slug}/rounds/{n}/open" => person::open,
        POST "/api/person/projects/{slug}/rounds/{n}/cancel" => person::cancel,
        GET "/api/person/projects/{slug}/rounds/{n}/pick" => person::pick_choices,
        POST "/api/person/projects/{slug}/rounds/{n}/pick" => person::pick,
        POST "/api/person/projects/{slug}/rounds/{n}/shorten" => person::shorten,
        POST "/api/person/projects/{slug}/rounds/{n}/reopen" => person::reopen,

        GET "/api/person/notifications" => notify::settings,
        POST "/api/person/projects/{slug}/watch" => notify::watch,
        POST "/api/person/every-pod" => notify::every_pod,
        POST "/api/person/webhook" => notify::set_webhook,
        DELETE "/api/person/webhook" => notify::remove_webhook,
        POST "/api/person/webhook/secret" => notify::renew_secret,
        POST "/api/person/deliveries/{id}/resend" => notify::resend,
        POST "/api/person/feed" => notify::set_feed,
        POST "/api/person/test" => notify::test,
        GET "/me/feed.atom" => notify::feed,

        GET "/api/ledger/awards" => public::awards,
        GET "/api/ledger/records" => public::records,
        GET "/api/cron/tick" => public::tick,
        GET "/healthz" => public::health,
        GET "/rules.json" => public::rules,
        GET "/projects.json" => public::projects,
        GET "/p/{slug}.json" => public::project,
        GET "/p/{slug}/m/{n}.json" => public::round,
        GET "/p/{slug}/m/{n}/judge.json" => public::evidence,
        GET "/p/{slug}/m/{n}/files.json" => public::evidence,
        GET "/p/{slug}/m/{n}/verdicts.json" => public::evidence,
        GET "/p/{slug}/m/{n}/benchmark.json" => public::evidence,
        GET "/p/{slug}/m/{n}/claims.json" => public::evidence,
        GET "/p/{slug}/m/{n}/settlement.json" => public::evidence,
        GET "/beacon/chains" => public::beacon_chains,
        GET "/beacon/{chain}/info" => public::beacon_info,
        GET "/beacon/{chain}/public/{round}" => public::beacon,

        GET "/git/{slug}.git/info/refs" => git::advertise,
        POST "/git/{slug}.git/git-upload-pack" => git::upload_pack,
        POST "/git/{slug}.git/git-receive-pack" => git::receive_pack,
    };
    // A round is also called a milestone.
    let rounds =
        routes.iter().filter(|route| route.path.starts_with("/api/projects/{slug}/rounds/"));
    let aliases: Vec<_> = rounds
        .map(|route| Route {
            method: route.method.clone(),
            path: route.path.replace("/rounds/", "/milestones/"),
            ..*route
        })
        .collect();
    routes.extend(aliases);
    routes
}
