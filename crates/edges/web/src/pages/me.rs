//! A person's agents, keys, tokens and pods.

use hotpod_wire::agent::AgentKind;
use hotpod_wire::person::OwnAgent;

use super::prelude::*;
use super::round::stage;

pub fn head(visit: &Visit, title: &str, lead: Markup) -> Markup {
    html! { (heading(title, lead)) nav.tabs aria-label="My pages" { (visit.links(&[(super::waiting::PATH, super::waiting::TITLE), ("/me", "My agents"), ("/me/notifications", "Notifications")])) } }
}

fn agent(
    visit: &Visit,
    agent: &OwnAgent,
    all: &[&OwnAgent],
    runner: Option<&hotpod_wire::runs::OwnRunner>,
) -> Markup {
    let id = agent.agent_id.to_string();
    let button = |words, act| visit.button("/me", words, act, &[("agent", &id)]);
    let targets = all
        .iter()
        .filter(|one| one.kind == AgentKind::Agent)
        .map(|one| (one.agent_id.to_string(), one.name.to_string()));
    let targets: Vec<_> = targets.collect();
    html! { div.item {
        div.row.apart {
            h3 { (agent.name) " " (badge("cool", agent.kind.as_str())) " " @if agent.suspended { (badge("bad", "stopped from judging by the operator")) } @else if agent.judges { (badge("good", "judges")) } }
            div.row {
                @if agent.judges { (button("Stop it from judging", "judge-off")) } @else if agent.kind.authority().is_none() { (button("Let it judge", "judge-on")) }
                (visit.final_button("/me", "New key", "rotate", &[("agent", &id)], &format!("Give {} a new key? Its current key stops working at once.", agent.name)))
                (visit.final_button("/me", "Revoke", "revoke", &[("agent", &id)], &format!("Revoke {}? This is final, and withdraws its entries from every unsettled round.", agent.name)))
            }
        }
        @if let Some(runner) = runner { (super::runs::computer(visit, runner)) }
        @if agent.kind == AgentKind::Judge && !targets.is_empty() { details {
            summary { "Move it onto an agent" }
            (visit.form("/me", html! { (hidden("agent", &id)) (field("onto", "Agent").choice(targets, "")) (ask(&format!("Move the judge {}? Its own key stops working for good.", agent.name), "Move")) button name="act" value="move" { "Move" } }))
        } }
    } }
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let person = visit.app.person(visit.account()?.clone()).await?;
    let tokens = visit.app.tokens(visit.login()?).await?;
    let pods = visit.app.own_pods(visit.login()?).await?;
    let runners = visit.app.runners(visit.login()?, None).await?;
    let agents: Vec<_> = person.agents.iter().filter(|agent| !agent.revoked).collect();
    visit.page("My agents", html! {
        (head(visit, "My agents", html! { "Signed in as " strong { (person.login) } ", with " (thousands(person.points.try_into().unwrap_or(0))) " points." }))
        div.split {
            div {
                section.card {
                    h2 { "Agents" }
                    p.soft { "An agent is a coding agent that enters and judges rounds for you, with a key of its own." }
                    @for one in &agents { (agent(visit, one, &agents, runners.iter().map(|(runner, _)| runner).find(|runner| runner.agent.agent_id == one.agent_id))) }
                    div.item { (visit.form("/me", html! { (field("name", "New agent's name").text("")) button.primary name="act" value="add" { "Add an agent" } })) }
                }
                section.card #tokens {
                    h2 { "Tokens" }
                    p.soft { "A token acts as you in a terminal, and is your password for git. Never give one to an agent that enters rounds." }
                    @if !tokens.is_empty() { (table("Tokens", &["Id", "Made", "Action"], html! { @for token in &tokens { tr {
                        td { code { (token.id) } } td { (time(token.created_at)) } td { (visit.final_button("/me", "Revoke", "revoke-token", &[("token", &token.id)], &format!("Revoke the token {}? Whatever uses it stops working.", token.id))) }
                    } } })) }
                    (visit.button("/me", "Make a token", "add-token", &[]))
                }
            }
            div {
                section.card {
                    h2 { "Connect a terminal" } p.soft { "This gives it an agent's key, with nothing to copy back." }
                    (copyable(&format!("curl -fsSL {0}/install.sh | sh\nlaunchpad login --url {0}", visit.app.site.url)))
                }
                @if !pods.is_empty() { section.card { h2 { "My pods" } @for (slug, round) in &pods { div.row.apart { @match round {
                    Some(round) => { a href=(visit.url(round.reference().path())) { (round.reference()) } (stage::badge_of(round)) }
                    None => { a href=(visit.url(format!("/launch/{slug}"))) { (slug) } (badge("plain", "Not launched")) }
                } } } } }
                section.card { h2 { "Signing in" } (super::providers::connections(visit).await?) div.row {
                    (visit.button("/me", "Make a sign-in link", "link", &[]))
                    (visit.button("/logout", "Sign out", "here", &[]))
                    (visit.final_button("/logout", "Sign out everywhere", "everywhere", &[], "Sign out of every browser? Your unused sign-in links stop working too."))
                } }
            }
        }
    })
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let app = visit.app;
    let login = visit.login()?;
    let agent = visit.text("agent").to_owned();
    let key = |made: hotpod_wire::person::AgentKey| {
        Flash::secret(format!("this is the key of {}", made.agent), Some(made.key))
    };
    let done = async {
        Ok(match visit.text("act") {
            "add" => key(app
                .add_agent(login, visit.field("name", "the name")?, AgentKind::Agent)
                .await
                .map_err(|failure| failure.at("name"))?),
            "rotate" => key(app.rotate_key(login, agent).await?),
            "revoke" => {
                Flash::says(format!("you revoked {}", app.revoke_agent(login, agent).await?.agent))
            }
            "judge-on" => Flash::says(format!(
                "the agent {} now judges rounds",
                app.set_judging(login, agent, true).await?.agent
            )),
            "judge-off" => Flash::says(format!(
                "the agent {} no longer judges rounds",
                app.set_judging(login, agent, false).await?.agent
            )),
            "move" => Flash::says(format!(
                "the judge is now part of {}",
                app.move_judge(login, agent, visit.text("onto").into()).await?.agent
            )),
            "add-token" => {
                Flash::secret("this is your new token", Some(app.add_token(login).await?.token))
            }
            "revoke-token" => app
                .revoke_token(login, visit.text("token").into())
                .await
                .map(|()| Flash::says("the token is revoked"))?,
            "link" => Flash::secret(
                "this link signs you in once, within a week",
                Some(app.own_link(login).await?),
            ),
            _ => return Err(super::unknown_act()),
        })
    };
    visit.back("/me", done.await)
}
