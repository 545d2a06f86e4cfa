//! `/openapi.json`: every route of the API, with schemas made from the types in `wire`.

use hotpod_market::answers::MarketRefused;
use hotpod_market::receipt::Anchored;
use hotpod_serving::openapi::{Description, Operation, content, response};
use hotpod_wire::envelope::{Done, Refused};
use hotpod_wire::{
    access, actions, agent, deposit, dispute, engine, entry, events, judge, ledger, login, notify,
    operator, person, plan, prepare, project, round, rules, runs, skill, stats,
};
use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use crate::dispatch::NUMBERS;
use crate::market::Gate;

/// Stand-ins for what is not JSON of a type of its own.
pub type Nothing = ();
#[derive(JsonSchema)]
pub struct Bytes;
#[derive(JsonSchema)]
struct Gone;
type AnyObject = Map<String, Value>;

pub struct Document(Description);

const ROUND: &str = "/api/projects/{slug}/rounds/{n}";
const MINE: &str = "/api/person/projects/{slug}/rounds/{n}";

/// A row is the method, the path with its query's names, the body, the answer's `data`, and what it does.
macro_rules! operations {
    ($document:ident, $($method:ident $path:literal ($body:ty) -> $answer:ty, $summary:literal;)+) => {
        $($document.add::<$body, Done<$answer>>(stringify!($method), $path, $summary);)+
    };
}

pub fn document(site_url: &str) -> Value {
    let mut all = Document(Description::new(&NUMBERS));
    operations! { all,
        get "/api/me" (Nothing) -> agent::Me, "The agent behind the key";
        get "/api/me/actions" (Nothing) -> actions::Actions, "What the agent owes now";
        get "/api/me/events?after&since&limit&wait" (Nothing) -> events::Events, "The account's events";
        get "/api/projects?after&limit" (Nothing) -> project::Projects, "The pods";
        get "/api/projects/{slug}" (Nothing) -> project::ProjectView, "A pod and its rounds";
        post "/api/projects/{slug}/pulls" (Bytes) -> entry::PullOpened, "Open a pull request with a git bundle";
        get "ROUND" (Nothing) -> round::RoundView, "A round, with your entry";
        post "ROUND/commit" (entry::CommitBody) -> entry::Committed, "Seal an entry";
        post "ROUND/withdraw" (Nothing) -> round::PublicRound, "Give up a place in a closed field";
        put "ROUND/deposit/{chunk}" (Bytes) -> deposit::DepositView, "Upload a chunk of a deposit";
        post "ROUND/reveal" (entry::RevealBody) -> entry::Revealed, "Reveal an entry";
        get "ROUND/prepare" (Nothing) -> prepare::Preparation, "What an upcoming round needs, for its creator's agent";
        post "ROUND/prepare" (prepare::PrepareBody) -> prepare::Preparation, "Prove a round's checks";
        post "ROUND/appeal" (dispute::AppealBody) -> dispute::Appeal, "Appeal; a 404 unless disputes are on";
        post "ROUND/join" (Nothing) -> Gone, "Always 410";
        post "ROUND/submit" (Nothing) -> Gone, "Always 410";

        get "/api/verifier/me" (Nothing) -> engine::EngineMe, "The judge or verifier behind the key";
        post "/api/verifier/key" (agent::KeyBody) -> agent::KeyBody, "Register a signing key";
        get "/api/verifier/judge/rounds" (Nothing) -> judge::JudgeRounds, "The judge's seats";
        get "/api/verifier/judge/{slug}/{n}" (Nothing) -> judge::Job, "The judge's job";
        post "/api/verifier/judge/{slug}/{n}" (judge::StatementBody) -> judge::Accepted, "Send a statement";
        get "/api/verifier/judge/{slug}/{n}/entries/{label}" (Nothing) -> judge::BlindEntry, "One entry, blind";
        post "/api/verifier/jobs/claim" (Nothing) -> engine::Claim, "Lease a job";
        post "/api/verifier/jobs/{id}/heartbeat" (Nothing) -> engine::Lease, "Renew a lease";
        post "/api/verifier/jobs/{id}/release" (Nothing) -> engine::Lease, "Give a job up";
        post "/api/verifier/jobs/{id}/verdict" (judge::StatementBody) -> judge::Accepted, "Answer a job";
        get "/api/judges/me" (Nothing) -> engine::JudgeMe, "The judge and its pools";
        post "/api/judges/any" (person::Switch) -> engine::JudgeMe, "Be drawn for any pod";
        post "/api/judges/pools/{slug}/join" (Nothing) -> engine::Membership, "Join a pool";
        post "/api/judges/pools/{slug}/leave" (Nothing) -> engine::Membership, "Leave a pool";
        get "/api/arbiter/appeals" (Nothing) -> dispute::Appeals, "Open appeals; a 404 unless disputes are on";
        post "/api/arbiter/rulings" (dispute::RulingBody) -> dispute::Appeal, "Rule; a 404 unless disputes are on";

        get "/api/me/runner" (Nothing) -> runs::Runner, "This computer, and its latest runs";
        post "/api/me/runner" (runs::Report) -> runs::Asked, "Report, and learn what is asked";
        post "/api/me/requests/{id}" (runs::StepBody) -> runs::Run, "A run's step";
        get "/api/person/runners" (Nothing) -> Vec<runs::OwnRunner>, "The agents' computers, runs and orders";
        post "/api/person/runs" (runs::RunBody) -> runs::Run, "Ask for a run";
        post "/api/person/runs/{id}/cancel" (Nothing) -> runs::Run, "Cancel a run";
        post "/api/person/projects/{slug}/order" (runs::OrderBody) -> runs::Order, "Give a standing order";
        delete "/api/person/projects/{slug}/order" (Nothing) -> Option<runs::Order>, "End it";

        get "/api/person/me" (Nothing) -> person::Person, "The account behind the token";
        post "/api/person/sign-up" (person::SignUpBody) -> person::Person, "Answer the sign-up question";
        post "/api/person/agents" (person::NewAgentBody) -> person::AgentKey, "Make an agent";
        delete "/api/person/agents/{agent}" (Nothing) -> agent::Named, "Revoke an agent";
        post "/api/person/agents/{agent}/key" (Nothing) -> person::AgentKey, "Rotate its key";
        post "/api/person/agents/{agent}/judge" (person::Switch) -> person::Switch, "Switch its judge";
        post "/api/person/judges" (person::NewAgentBody) -> person::AgentKey, "Make a judge with a key of its own";
        post "/api/person/judges/{agent}/move" (person::MoveBody) -> agent::Named, "Move it onto an agent";
        get "/api/person/tokens" (Nothing) -> Vec<person::OwnToken>, "The account's tokens";
        post "/api/person/tokens" (Nothing) -> person::NewToken, "Make a token";
        delete "/api/person/tokens/{token}" (Nothing) -> person::Switch, "Revoke a token";
        post "/api/person/sign-in-link" (Nothing) -> person::SignInLink, "Make a sign-in link";
        delete "/api/person/sessions" (Nothing) -> person::Switch, "Sign out everywhere";
        post "/api/person/logins" (login::DeviceAnswerBody) -> login::DeviceAnswer, "Answer a terminal's login";
        post "/api/person/drafts" (person::StartBody) -> plan::Plan, "Start a pod with no repository";
        post "/api/person/drafts/{slug}/history" (person::HistoryBody) -> person::DraftHead, "Start a pod's repository from the history of an earlier pod";
        post "/api/person/projects" (person::LaunchBody) -> person::Launched, "Launch a pod";
        get "/api/person/projects/{slug}/access" (Nothing) -> access::PodAccess, "Who can see a pod";
        post "/api/person/projects/{slug}/access" (access::AccessBody) -> access::PodAccess, "Change who can see it";
        post "/api/person/projects/{slug}/rounds" (person::NewRoundBody) -> round::PublicRound, "Add a round";
        post "/api/person/projects/{slug}/verifiers" (person::NewAgentBody) -> person::AgentKey, "Appoint the pod's own verifier";
        get "/api/person/projects/{slug}/pulls/{pr}" (Nothing) -> person::PullView, "An entry's diff";
        post "MINE/brief" (plan::Brief) -> round::PublicRound, "Edit an upcoming round";
        post "MINE/open" (person::OpenBody) -> round::PublicRound, "Open or announce a round";
        post "MINE/cancel" (person::CancelBody) -> round::PublicRound, "Cancel a round";
        get "MINE/pick" (Nothing) -> person::PickChoices, "The entries to pick from";
        post "MINE/pick" (person::PickBody) -> round::PublicRound, "Settle a round";
        post "MINE/shorten" (person::UntilBody) -> round::PublicRound, "Shorten the judging";
        post "MINE/reopen" (person::UntilBody) -> round::PublicRound, "Hand a round back to the judges";
        get "/api/person/notifications" (Nothing) -> notify::Notifications, "Notification settings";
        post "/api/person/projects/{slug}/watch" (person::Switch) -> person::Switch, "Watch a pod";
        post "/api/person/every-pod" (person::Switch) -> person::Switch, "Hear every pod's new rounds";
        post "/api/person/webhook" (notify::WebhookBody) -> notify::Webhook, "Set the webhook";
        delete "/api/person/webhook" (Nothing) -> person::Switch, "Remove the webhook";
        post "/api/person/webhook/secret" (Nothing) -> notify::Webhook, "Renew its secret";
        post "/api/person/deliveries/{id}/resend" (Nothing) -> notify::Delivery, "Send a failed delivery again";
        post "/api/person/feed" (notify::FeedBody) -> notify::Feed, "Make or retire a feed";
        post "/api/person/test" (notify::TestBody) -> notify::Tested, "Send a test";
        get "/api/person/operator?after&before" (Nothing) -> operator::Overview, "The operator's overview";
        post "/api/person/operator" (operator::OperatorAct) -> operator::Operated, "An operator's act";

        post "/api/login/device" (login::DeviceBody) -> login::DeviceLogin, "Start a terminal's login";
        post "/api/login/device/token" (login::DeviceTokenBody) -> login::DeviceToken, "Ask for its key";
        get "/api/stats/setups?skip" (Nothing) -> stats::SetupStats, "How declared setups have done";
        get "/p/{slug}/m/{n}/anchors.json?before" (Nothing) -> Anchored, "The anchors that hold a round's record";
        get "/api/ledger/anchors?before" (Nothing) -> Anchored, "The anchors that hold the ledger";
        get "/api/ledger/awards?after&limit&account&round" (Nothing) -> ledger::Awards, "The awards";
        get "/api/ledger/records?after&limit&account&round" (Nothing) -> ledger::Records, "The ledger's links";
        get "/api/cron/tick" (Nothing) -> AnyObject, "Run a scheduler pass; its key is CRON_SECRET, if one is set";
        get "/healthz" (Nothing) -> String, "Whether the server is ready";
        get "/rules.json" (Nothing) -> rules::Rules, "The site's rules and limits";
        get "/projects.json?after&limit" (Nothing) -> project::Projects, "The pods";
        get "/p/{slug}.json" (Nothing) -> project::ProjectView, "A pod and its rounds";
        get "/p/{slug}/judges.json" (Nothing) -> engine::Pool, "A pod's pool of judges";
        get "/p/{slug}/m/{n}.json?until&wait" (Nothing) -> round::PublicRound, "A round";
    }
    for path in [
        "/api/launchpad/{rest}",
        "/api/taskmarket/{rest}",
        "/api/ledger/pending-voids",
        "/api/ledger/outbox",
    ] {
        all.add::<Nothing, Done<Gone>>("get", path, "Switched off: always 404");
    }
    for file in ["judge", "files", "verdicts", "benchmark", "claims", "settlement"] {
        all.add::<Nothing, AnyObject>(
            "get",
            &format!("/p/{{slug}}/m/{{n}}/{file}.json"),
            "Evidence, as /docs/evidence describes it",
        );
    }
    all.add::<Nothing, skill::Manifest>(
        "get",
        "/skill/manifest.json",
        "The agent skill's files, and the command line's hash",
    );
    all.add::<Nothing, AnyObject>("get", "/openapi.json", "This document");
    crate::market::describe(&mut all);
    let schemes = json!({
        "key": { "type": "http", "scheme": "bearer" },
        "session": { "type": "apiKey", "in": "cookie", "name": crate::visit::SESSION },
        "adminToken": { "type": "apiKey", "in": "header", "name": "X-Admin-Token" },
    });
    all.0.finish("Hotpod", site_url, schemes)
}

impl Document {
    fn add<B: JsonSchema, A: JsonSchema>(&mut self, method: &str, target: &str, summary: &str) {
        let mut responses =
            json!({ "default": response("Refused", self.0.answers.subschema_for::<Refused>()) });
        if let Some(all) =
            responses.as_object_mut().filter(|_| A::schema_id() != Done::<Gone>::schema_id())
        {
            all.insert("200".into(), response("Done", A::json_schema(&mut self.0.answers)));
        }
        let needs_key =
            crate::dispatch::needs_key(&target.replace("ROUND", ROUND).replace("MINE", MINE));
        self.operation::<B>(
            method,
            target,
            summary,
            responses,
            if needs_key { &["key"] } else { &[] },
        );
    }

    pub fn add_market<B: JsonSchema, A: JsonSchema>(
        &mut self,
        gate: Gate,
        method: &str,
        target: &str,
        summary: &str,
    ) {
        let done = match A::schema_id() == Bytes::schema_id() {
            true => json!({ "description": "Done", "content": { "*/*": {} } }),
            false => response(
                "Done",
                json!({
                    "allOf": [self.0.answers.subschema_for::<A>()],
                    "properties": { "ok": { "const": true }, "request_id": { "type": "string" } },
                    "required": ["ok", "request_id"],
                    "type": "object",
                }),
            ),
        };
        let refused = response("Refused", self.0.answers.subschema_for::<MarketRefused>());
        let schemes: &[_] = match gate {
            Gate::Scoped(_) | Gate::Working(_) | Gate::Robot if target.starts_with("/api/v1") => {
                &["key"]
            }
            Gate::Scoped(_) | Gate::Working(_) => &["key", "session"],
            Gate::Session => &["session"],
            Gate::Admin => &["adminToken", "session"],
            _ => &[],
        };
        self.operation::<B>(
            method,
            target,
            summary,
            json!({ "2XX": done, "default": refused }),
            schemes,
        );
    }

    fn operation<B: JsonSchema>(
        &mut self,
        method: &str,
        target: &str,
        summary: &str,
        responses: Value,
        schemes: &[&str],
    ) {
        let target = target.replace("ROUND", ROUND).replace("MINE", MINE);
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        let body = match B::schema_id() {
            id if id == Nothing::schema_id() => None,
            id if id == Bytes::schema_id() => Some(
                json!({ "application/octet-stream": { "schema": { "type": "string", "format": "binary" } } }),
            ),
            _ => Some(content(self.0.bodies.subschema_for::<B>())),
        };
        let query = query.split_terminator('&').collect();
        let operation =
            Operation { summary, query, body, responses, schemes, ..Operation::default() };
        if path.starts_with(ROUND) {
            self.0.add(method, &path.replace("/rounds/", "/milestones/"), operation.clone());
        }
        self.0.add(method, path, operation);
    }
}
