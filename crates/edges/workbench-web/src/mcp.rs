//! `POST /mcp`: MCP's Streamable HTTP transport, stateless and in JSON. Each tool calls a route's use case.

use actix_web::HttpRequest;
use actix_web::http::{Method, StatusCode, header};
use hotpod_serving::routes::Content;
use hotpod_workbench::asked::{Id, Query, Words};
use hotpod_workbench::mcp::{Arguments, Name, Reply, Server, answered, failed};
use hotpod_workbench::{Actor, By, cut};
use hotpod_workbench_app::{Failure, Result, VERSION, Workbench, Workspace};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::answer::Refusal;
use crate::route::{Call, Options, Permission, Route, raw};

pub const PATH: &str = "/mcp";

/// Comes before the method is looked at. No page may call it, not even the console.
pub fn admit(http: &HttpRequest, actor: Option<Actor>) -> Result<(), Refusal> {
    if actor != Some(Actor::Operator) {
        return Err(Refusal::unauthorized());
    }
    if http.headers().contains_key(header::ORIGIN) {
        Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "a request with an Origin is a browser's, and MCP takes none",
        ))
    } else {
        Ok(())
    }
}

pub fn route() -> Route {
    let summary = "MCP, as one JSON-RPC message. A notification gets a 202 with no body.";
    let route = raw::<Value>(Method::POST, PATH, summary, answer);
    route.taking(Content::json::<Value>()).behind(Permission::MachineToken)
}

fn answer(call: &Call) -> Result<Vec<u8>, Refusal> {
    let tool = |name, arguments| {
        perform(&call.workbench, name, arguments).map_err(in_words).map_or_else(failed, answered)
    };
    let server =
        Server { version: VERSION, writes: call.workbench.config()?.serve.actions, call: &tool };
    match server.answer(&call.body, call.protocol.as_deref()) {
        Reply::Nothing => Ok(vec![]),
        Reply::Answer(answer) => Ok(answer.to_string().into()),
        Reply::Malformed(answer) => Err(Refusal(StatusCode::BAD_REQUEST, answer)),
    }
}

fn in_words(failure: Failure) -> String {
    match &failure {
        Failure::Missing(body) => {
            body.get("error").and_then(Value::as_str).unwrap_or("no such ticket").into()
        }
        _ => failure.to_string(),
    }
}

fn told(answer: Result<impl Serialize>) -> Result<Value> {
    serde_json::to_value(answer?).map_err(|error| Failure::Broken(error.to_string()))
}

/// Calls an action with the arguments as its body, and with `more` laid over them.
fn act<B: DeserializeOwned, A: Serialize>(
    (workspace, mut arguments, by): (Workspace, Arguments, By),
    action: fn(&Workspace, B, By) -> Result<A>,
    more: &[(&str, &str)],
) -> Result<Value> {
    arguments.extend(more.iter().map(|(name, text)| ((*name).into(), json!(text))));
    let body = serde_path_to_error::deserialize(Value::Object(arguments))
        .map_err(|error| Failure::Invalid(cut(&error.to_string(), 500)))?;
    told(action(&workspace, body, by))
}

fn perform(workbench: &Workbench, name: Name, mut arguments: Arguments) -> Result<Value> {
    arguments.retain(|_, value| !value.is_null());
    let texts = arguments.iter().map(|(name, value)| {
        (name.clone(), value.as_str().map_or(value.to_string(), String::from))
    });
    let query = Query(texts.collect());
    let text = |name| query.text(name).unwrap_or_default();
    let workspace = match (workbench.project_meant(query.text("project"))?, name) {
        (Some(project), _) => workbench.workspace(&project)?,
        (None, Name::Status) => return told(workbench.status()),
        (None, Name::Attention) => return told(workbench.attention()),
        (None, _) => {
            return Err(Failure::Invalid("give `project`: the `status` tool lists them".into()));
        }
    };
    let by = By { actor: Actor::Operator, author: format!("{} via MCP", cut(text("author"), 100)) };
    // A hold and a requeue have no author of their own, so their note names it.
    let note = text("note");
    let signed = format!("{}: {}", by.author, text("note"));
    let call = (workspace.clone(), arguments, by.clone());
    match name {
        Name::Status => told(workspace.status()),
        Name::Attention => told(workspace.attention()),
        Name::Report => told(workspace.report(&query)),
        Name::Runs => told(workspace.runs(&query)),
        Name::Run => match text("view") {
            "files" => told(workspace.files(text("run"))),
            "ledger" => told(workspace.run_ledger(text("run"))),
            "turns" => told(workspace.turns(text("run"))),
            _ => told(workspace.run(text("run"))),
        },
        Name::Board => told(workspace.board()),
        Name::Ticket => told(workspace.ticket(text("key"))),
        Name::BoardDiff => Ok(json!({ "board": "native", "differences": [] })),
        Name::SweepPreview => told(workspace.preview_sweep()),
        Name::Scouts => told(workspace.scouts(&query)),
        Name::ScoutShow => told(workspace.scout(text("scout"))),
        Name::FileTicket => told(workspace.propose_ticket(text("body"), note, by)),
        Name::SendBack => act(call, Workspace::send_back, &[]),
        Name::Babysit => {
            let last = workspace.ticket(text("ticket"))?.runs.first().map(|run| Id(run.run));
            let run =
                last.ok_or_else(|| Failure::Refused(format!("{} has not run", text("ticket"))))?;
            told(workspace.send_back(
                hotpod_workbench::asked::RunNoteBody { run, note: Words(note.into()) },
                by,
            ))
        }
        Name::Requeue => act(call, Workspace::requeue, &[("note", &signed)]),
        Name::Hold => act(call, Workspace::hold, &[("note", &signed)]),
        Name::Steer => act(call, Workspace::steer, &[]),
        Name::Scout => act(call, Workspace::launch_scout, &[("ask", note)]),
        Name::ScoutFile => act(call, Workspace::file_scout_item, &[]),
        Name::ScoutStop => act(call, Workspace::stop_scout, &[]),
        Name::ScoutAsk => act(call, Workspace::message_scout, &[("mode", "ask"), ("text", note)]),
        Name::ScoutSteer => {
            act(call, Workspace::message_scout, &[("mode", "steer"), ("text", note)])
        }
    }
}
