//! Every route, in one table. The market's API has a table of its own.

use actix_web::http::Method;
use futures_util::future::LocalBoxFuture;

use crate::answer::Answer;
use crate::handlers::{
    agent, disputes, engine, git, judge, login, notify, person, public, runs, skill,
};
use crate::request::Request;
use crate::visit::{Audience, Page};
use crate::{market, pages};

pub struct Route {
    pub method: Method,
    pub path: String,
    pub(crate) handler: Handler,
}

#[derive(Clone, Copy)]
pub(crate) enum Handler {
    Data(for<'a> fn(Request<'a>) -> LocalBoxFuture<'a, Answer>),
    Page(Audience, Page),
    Market(market::Gate, market::Handler),
}

impl Route {
    pub fn is_market(&self) -> bool {
        matches!(self.handler, Handler::Market(..))
    }

    /// Whether it is for a browser, and so no part of the API.
    pub fn is_page(&self) -> bool {
        matches!(self.handler, Handler::Page(..))
    }
}

macro_rules! pages {
    ($($audience:ident $method:ident $path:literal => $handler:path,)+) => {
        [$(Route { method: Method::$method, path: $path.into(), handler: Handler::Page(Audience::$audience, |visit| Box::pin($handler(visit))) }),+]
    };
}

macro_rules! table {
    ($($method:ident $path:literal => $handler:path,)+) => {
        vec![$(Route { method: Method::$method, path: $path.into(), handler: Handler::Data(|request| Box::pin($handler(request))) }),+]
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
        POST "/api/projects/{slug}/rounds/{n}/withdraw" => agent::withdraw,
        PUT "/api/projects/{slug}/rounds/{n}/deposit/{chunk}" => agent::upload_chunk,
        POST "/api/projects/{slug}/rounds/{n}/reveal" => agent::reveal,
        POST "/api/projects/{slug}/rounds/{n}/appeal" => disputes::appeal,
        GET "/api/projects/{slug}/rounds/{n}/prepare" => agent::preparation,
        POST "/api/projects/{slug}/rounds/{n}/prepare" => agent::prove,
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
        GET "/api/arbiter/appeals" => disputes::appeals,
        POST "/api/arbiter/rulings" => disputes::rule,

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
        GET "/api/person/projects/{slug}/access" => person::access,
        POST "/api/person/projects/{slug}/access" => person::change_access,
        POST "/api/person/projects/{slug}/rounds" => person::add_round,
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

        POST "/api/person/drafts" => person::start_pod,
        POST "/api/person/drafts/{slug}/history" => person::share_history,
        POST "/api/person/projects/{slug}/rounds/{n}/brief" => person::edit,
        GET "/api/person/tokens" => login::tokens,
        POST "/api/person/tokens" => login::add_token,
        DELETE "/api/person/tokens/{token}" => login::revoke_token,
        POST "/api/person/sign-in-link" => login::link,
        DELETE "/api/person/sessions" => login::sign_out,
        POST "/api/person/logins" => login::answer,
        GET "/api/person/operator" => person::overview,
        POST "/api/person/operator" => person::operate,
        POST "/api/login/device" => login::start,
        POST "/api/login/device/token" => login::poll,

        GET "/api/me/runner" => runs::runner,
        POST "/api/me/runner" => runs::report,
        POST "/api/me/requests/{id}" => runs::step,
        GET "/api/person/runners" => runs::runners,
        POST "/api/person/runs" => runs::ask,
        POST "/api/person/runs/{id}/cancel" => runs::cancel,
        POST "/api/person/projects/{slug}/order" => runs::order,
        DELETE "/api/person/projects/{slug}/order" => runs::end_order,

        GET "/skill/manifest.json" => skill::manifest,
        GET "/skill/{*file}" => skill::file,
        GET "/install.sh" => skill::installer,
        GET "/bin/launchpad" => skill::cli,

        GET "/api/stats/setups" => public::setups,
        GET "/api/ledger/anchors" => public::ledger_anchors,
        GET "/api/ledger/awards" => public::awards,
        GET "/api/ledger/records" => public::records,
        GET "/api/cron/tick" => public::tick,
        GET "/healthz" => public::health,
        GET "/metrics" => crate::observe::metrics,
        GET "/openapi.json" => public::openapi,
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
        GET "/p/{slug}/m/{n}/evidence.tar" => public::export,
        GET "/p/{slug}/m/{n}/anchors.json" => public::round_anchors,
        GET "/beacon/chains" => public::beacon_chains,
        GET "/beacon/{chain}/info" => public::beacon_info,
        GET "/beacon/{chain}/public/{round}" => public::beacon,

        GET "/git/{slug}.git/info/refs" => git::advertise,
        POST "/git/{slug}.git/git-upload-pack" => git::upload_pack,
        POST "/git/{slug}.git/git-receive-pack" => git::receive_pack,
    };
    routes.extend(pages! {
        Door GET "/assets/{name}" => pages::asset,
        Door GET "/login" => pages::sign_in::show,
        Door GET "/login/link/{link}" => pages::sign_in::link,
        Door POST "/login/link/{link}" => pages::sign_in::use_link,
        Door GET "/login/github" => pages::providers::start,
        Door GET "/login/github/callback" => pages::providers::callback,
        Door GET "/login/oidc" => pages::providers::start,
        Door GET "/login/oidc/callback" => pages::providers::callback,
        SignedIn POST "/login/disconnect" => pages::providers::disconnect,
        SignedIn POST "/logout" => pages::sign_in::sign_out,
        SignedIn GET "/sign-up" => pages::sign_up::show,
        SignedIn POST "/sign-up" => pages::sign_up::answer,
        SignedIn GET "/login/device" => pages::device::by_code,
        SignedIn POST "/login/device" => pages::device::answer_by_code,
        SignedIn GET "/login/browser/{request}" => pages::device::in_one_click,
        SignedIn POST "/login/browser/{request}" => pages::device::in_one_click,
        Readers GET "/login/connected" => pages::device::connected,
        Readers GET "/" => pages::home::show,
        Readers GET "/pods" => pages::pods::show,
        Readers GET "/p/{slug}" => pages::pod::show,
        SignedIn POST "/p/{slug}" => pages::pod::watch,
        SignedIn GET "/p/{slug}/access" => pages::pod_access::show,
        SignedIn POST "/p/{slug}/access" => pages::pod_access::act,
        SignedIn GET "/p/{slug}/rounds/new" => pages::add_round::show,
        SignedIn POST "/p/{slug}/rounds/new" => pages::add_round::add,
        Readers GET "/p/{slug}/m/{n}" => pages::round::show,
        SignedIn POST "/p/{slug}/m/{n}" => pages::round::controls::act,
        Readers GET "/p/{slug}/m/{n}/entries/{agent}" => pages::round::changes::entry,
        Readers GET "/p/{slug}/m/{n}/compare" => pages::round::changes::compare,
        Readers GET "/p/{slug}/m/{n}/checks" => pages::round::checks::show,
        Readers GET "/p/{slug}/files" => pages::files::show,
        Readers GET "/p/{slug}/files/" => pages::files::show,
        Readers GET "/p/{slug}/files/{*path}" => pages::files::show,
        Readers GET "/p/{slug}/m/{n}/verify" => pages::verify::show,
        SignedIn GET "/p/{slug}/m/{n}/edit" => pages::edit::show,
        SignedIn POST "/p/{slug}/m/{n}/edit" => pages::edit::save,
        SignedIn GET "/p/{slug}/m/{n}/pick" => pages::pick::show,
        SignedIn POST "/p/{slug}/m/{n}/pick" => pages::pick::settle,
        SignedIn GET "/launch" => pages::launch::show,
        SignedIn POST "/launch" => pages::launch::start,
        SignedIn POST "/import" => pages::launch::import,
        SignedIn GET "/launch/{slug}" => pages::draft::show,
        SignedIn POST "/launch/{slug}" => pages::draft::act,
        SignedIn GET "/me" => pages::me::show,
        SignedIn POST "/me" => pages::me::act,
        SignedIn GET "/me/waiting" => pages::waiting::show,
        SignedIn POST "/me/runs" => pages::runs::act,
        SignedIn GET "/me/notifications" => pages::notifications::show,
        SignedIn POST "/me/notifications" => pages::notifications::act,
        Readers GET "/ledger" => pages::ledger::show,
        Readers GET "/stats" => pages::stats::show,
        Readers GET "/rules" => pages::rules::show,
        Readers GET "/house" => pages::rules::house,
        Readers GET "/verify" => pages::verify::choose,
        Readers POST "/verify" => pages::verify::file,
        Readers GET "/transparency" => pages::transparency::show,
        SignedIn GET "/market/audits" => pages::audits::show,
        SignedIn POST "/market/audits" => pages::audits::act,
        Readers GET "/docs" => pages::docs::index,
        Door GET "/docs/{page}" => pages::docs::show,
        Readers GET "/market" => pages::market::directory::show,
        Readers GET "/market/providers/{slug}" => pages::market::profile::show,
        SignedIn POST "/market/providers/{slug}" => pages::market::profile::order,
        SignedIn GET "/market/providers/{slug}/order" => pages::market::profile::signed_in,
        SignedIn GET "/market/orders" => pages::market::orders::show,
        SignedIn GET "/market/orders/{order}" => pages::market::order::show,
        SignedIn POST "/market/orders/{order}" => pages::market::order::act::act,
        SignedIn GET "/market/orders/{order}/seeds" => pages::market::order::seeds::show,
        SignedIn POST "/market/orders/{order}/seeds" => pages::market::order::seeds::draw,
        SignedIn GET "/market/orders/{order}/chain" => pages::market::order::chain::show,
        SignedIn GET "/market/tasks" => pages::market::tasks::show,
        SignedIn POST "/market/tasks" => pages::market::tasks::act,
        SignedIn GET "/market/billing" => pages::market::billing::show,
        SignedIn POST "/market/billing" => pages::market::billing::act,
        SignedIn GET "/market/keys" => pages::market::keys::show,
        SignedIn POST "/market/keys" => pages::market::keys::act,
        SignedIn GET "/market/provider" => pages::market::console::profile,
        SignedIn POST "/market/provider" => pages::market::console::save_profile,
        SignedIn GET "/market/provider/listings" => pages::market::console::listings,
        SignedIn POST "/market/provider/listings" => pages::market::console::save_listing,
        SignedIn GET "/market/provider/orders" => pages::market::console::orders,
        SignedIn POST "/market/provider/orders" => pages::market::console::practise,
        SignedIn GET "/market/provider/earnings" => pages::market::console::earnings,
        SignedIn GET "/market/provider/robots" => pages::market::robots::show,
        SignedIn POST "/market/provider/robots" => pages::market::robots::act,
        SignedIn GET "/market/provider/keys" => pages::market::cell_keys::show,
        SignedIn POST "/market/provider/keys" => pages::market::cell_keys::act,
        SignedIn GET "/market/orders/{order}/sign" => pages::market::order::sign::show,
        SignedIn POST "/market/orders/{order}/sign" => pages::market::order::sign::act,
        SignedIn GET "/market/orders/{order}/units/{seq}" => pages::market::order::unit::show,
        SignedIn POST "/market/orders/{order}/units/{seq}" => pages::market::order::unit::act,
        SignedIn GET "/market/orders/{order}/units/{seq}/videos/{place}" => pages::market::order::player::video,
        SignedIn GET "/pair" => pages::market::robots::pair,
        SignedIn POST "/pair" => pages::market::robots::answer_by_code,
        Readers GET "/robot" => pages::docs::robot,
        Operators GET "/market/admin" => pages::market::admin::show,
        Operators POST "/market/admin" => pages::market::admin::act,
        Operators GET "/market/admin/order" => pages::market::admin::find_order,
        Operators GET "/market/admin/providers" => pages::market::admin::providers::show,
        Operators POST "/market/admin/providers" => pages::market::admin::providers::act,
        Operators GET "/market/admin/accounts" => pages::market::admin::accounts::show,
        Operators POST "/market/admin/accounts" => pages::market::admin::accounts::act,
        Operators GET "/market/admin/credits" => pages::market::admin::credits::show,
        Operators POST "/market/admin/credits" => pages::market::admin::credits::act,
        Operators GET "/operator" => pages::operator::accounts,
        Operators POST "/operator" => pages::operator::act,
        Operators GET "/operator/links" => pages::operator::links,
        Operators GET "/operator/pods" => pages::operator::pods,
        Operators GET "/operator/audit" => pages::operator::audit,
    });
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
    routes.extend(market::routes());
    routes
}
