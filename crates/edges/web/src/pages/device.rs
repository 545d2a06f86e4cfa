//! Answering a terminal's `launchpad login`: by its code, or in one click on its own page.

use actix_web::http::header::CONTENT_SECURITY_POLICY;
use hotpod_app::LoginKey;
use hotpod_primitives::{AgentName, Digest};
use hotpod_wire::agent::AgentKind;
use hotpod_wire::login::DeviceAnswer;

use super::prelude::*;
use crate::answer::{see_other, with_header};
use crate::visit::is_mendable;

const TITLE: &str = "Connect a terminal";

async fn form(visit: &Visit<'_>, asks_code: bool, name: &str) -> Result<Markup> {
    let person = visit.app.person(visit.account()?.clone()).await?;
    let own = person.agents.iter().filter(|agent| !agent.revoked && agent.kind == AgentKind::Agent);
    let own = own.map(|agent| {
        (agent.agent_id.to_string(), format!("{} (its current key stops working)", agent.name))
    });
    let typed = if visit.http.method() == "POST" { visit.text("code") } else { "" };
    Ok(html! { div.narrow.card {
        h1 { (TITLE) }
        p { "The terminal gets an agent's key, to enter and judge rounds for " strong { (person.login) } ". Go on only if you started this login yourself." }
        (visit.form(visit.path(), html! {
            @if asks_code { (field("code", "Code").hint("As the terminal shows it: XXXX-XXXX").text(typed)) }
            (field("agent", "Agent").choice([(String::new(), "A new agent".into())].into_iter().chain(own), ""))
            (field("name", "Name, for a new agent").optional().hint("Left empty, one is chosen for you.").text(name))
            div.row { button.primary name="act" value="approve" { "Authorize" } button name="act" value="deny" { "Deny" } }
        }))
    } })
}

/// The name that a terminal suggests, numbered if the person has an agent of that name already.
async fn unused_name(visit: &Visit<'_>, suggested: Option<String>) -> Result<String> {
    let agents = visit.app.person(visit.account()?.clone()).await?.agents;
    let is_used = |name: &str| agents.iter().any(|one| !one.revoked && one.name.as_str() == name);
    let suggested = suggested.unwrap_or_else(|| "agent".into());
    let mut name = suggested.clone();
    let mut number = 1;
    while is_used(&name) {
        number += 1;
        name = format!("{suggested:.56}-{number}");
    }
    Ok(name)
}

async fn answer(visit: &Visit<'_>, key: LoginKey) -> Answer {
    let suggested = visit.app.waiting_login(key.clone()).await?.name;
    let answer = match (visit.text("act"), visit.text("agent"), visit.text("name").trim()) {
        ("deny", ..) => DeviceAnswer::Deny,
        (_, "", "") => DeviceAnswer::NewAgent {
            name: unused_name(visit, suggested).await?.parse().map_err(Failure::invalid)?,
        },
        (_, "", _) => DeviceAnswer::NewAgent { name: visit.field("name", "the name")? },
        (_, agent, _) => DeviceAnswer::OwnAgent { agent: agent.into() },
    };
    let denied = answer == DeviceAnswer::Deny;
    Ok(match visit.app.answer_login(visit.login()?, key, answer).await? {
        Some(terminal) => see_other(terminal),
        None => visit.redirect(if denied {
            "/login/connected?error=denied"
        } else {
            "/login/connected"
        }),
    })
}

pub async fn by_code(visit: &Visit<'_>) -> Answer {
    visit.page(TITLE, form(visit, true, "").await?)
}

pub async fn answer_by_code(visit: &Visit<'_>) -> Answer {
    match answer(visit, LoginKey::UserCode(hotpod_logins::typed_code(visit.text("code")))).await {
        Err(failure) if is_mendable(&failure) || failure.kind == Kind::NotFound => {
            visit.again(TITLE, failure, form(visit, true, visit.text("name")).await?)
        }
        answer => answer,
    }
}

/// Browsers hold a form's redirect to `form-action`, so the policy names the terminal's port.
pub async fn in_one_click(visit: &Visit<'_>) -> Answer {
    let key = LoginKey::Browser(Digest::of(visit.param("request")));
    let request = visit.app.waiting_login(key.clone()).await?;
    let page = if visit.http.method() != "POST" {
        let name = unused_name(visit, request.name).await?;
        visit.page(TITLE, form(visit, false, &name).await?)
    } else {
        match answer(visit, key).await {
            Err(failure) if is_mendable(&failure) => {
                visit.again(TITLE, failure, form(visit, false, visit.text("name")).await?)
            }
            answer => answer,
        }
    };
    let policy =
        format!("{} http://127.0.0.1:{}", hotpod_layout::POLICY, request.port.unwrap_or_default());
    Ok(with_header(page?, CONTENT_SECURITY_POLICY, policy))
}

pub async fn connected(visit: &Visit<'_>) -> Answer {
    let problem = visit.fields.get("error").map(|error| match error.as_str() {
        "denied" => "The request was denied.",
        "used" => "This request's key was already taken.",
        "mismatch" => "This browser's code belongs to another request.",
        _ => "The request expired.",
    });
    let title = if problem.is_some() { "Not connected" } else { "Connected" };
    visit.page(title, html! { div.narrow.card {
        h1 { (title) }
        @if let Some(problem) = problem { p { (problem) " To try again, run " code { "launchpad login" } "." } } @else {
            p {
                @if let Ok(agent) = visit.text("agent").parse::<AgentName>() { "The terminal is now " strong { (agent) } ". " }
                @else { "The terminal will have its key in a moment. " }
                "Give this to your coding agent:"
            }
            (copyable(&super::home::prompt(visit)))
        }
    } })
}
