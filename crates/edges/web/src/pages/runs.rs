//! The buttons that ask an agent's computer for a run, standing orders, and how runs went.

use hotpod_primitives::{RoundRef, Slug};
use hotpod_runs::computer::efforts;
use hotpod_wire::runs::{Choice, Computer, OrderBody, OwnRunner, Run, RunBody, RunKind, RunStatus};

use super::prelude::*;

const PATH: &str = "/me/runs";

fn form(visit: &Visit, fields: Markup) -> Markup {
    visit.form(PATH, html! { (hidden("back", visit.path())) (fields) })
}

fn presence(computer: &Computer) -> Markup {
    let facts =
        [&computer.label, &computer.tool, &computer.plan].into_iter().flatten().map(String::as_str);
    html! { p {
        @match (computer.online, computer.busy) {
            (true, true) => (badge("cool", "Busy")),
            (true, false) => (badge("good", "Online")),
            (false, _) => { (badge("plain", "Offline")) " " small { "since " (time(computer.last_seen_at)) "." } }
        }
        " " small { (facts.collect::<Vec<_>>().join(" · ")) }
    } }
}

/// One list of models with their efforts, so that it needs no script. A value is `<model> <effort>`.
fn choices(computer: &Computer) -> Markup {
    let Some(offered) = computer.capabilities.as_ref().filter(|offered| !offered.models.is_empty())
    else {
        return html! {};
    };
    let models = offered.models.iter().filter(|model| !offered.unavailable.contains(&model.id));
    let models =
        models.map(|model| (Some(model.id.as_str()), model.name.as_deref().unwrap_or(&model.id)));
    let options = [(None, "Auto")].into_iter().chain(models).flat_map(|(id, name)| {
        let with = efforts(offered, id).into_iter().map(move |effort| {
            (format!("{} {effort}", id.unwrap_or_default()), format!("{name}, {effort} effort"))
        });
        [(id.unwrap_or_default().to_owned(), name.to_owned())].into_iter().chain(with)
    });
    field("choice", "Model and effort").choice(options, "")
}

fn progress(visit: &Visit, run: &Run) -> Markup {
    html! {
        div.row.apart {
            p {
                @match run.status {
                    RunStatus::Queued => { (badge("plain", "Queued")) " It waits for the computer until " (deadline(run.deadline)) "." }
                    RunStatus::Taken | RunStatus::Running if run.cancel_asked => { (badge("plain", "Stopping")) " It stops at the computer's next report." }
                    RunStatus::Taken | RunStatus::Running => { (badge("cool", "Running")) " It has until " (deadline(run.deadline)) "." }
                    RunStatus::Done => (badge("good", "Done")),
                    RunStatus::Failed => (badge("bad", "Failed")),
                    RunStatus::Cancelled => (badge("plain", "Cancelled")),
                    RunStatus::Expired => (badge("plain", "Expired")),
                }
                @if let Some(note) = &run.note { " " (note) }
            }
            @if run.status <= RunStatus::Running && !run.cancel_asked {
                (form(visit, html! { (hidden("run", run.id)) button name="act" value="cancel" { "Cancel the run" } }))
            }
        }
    }
}

/// Each of the reader's agents that has a computer, with its button or its run.
pub async fn buttons(visit: &Visit<'_>, kind: RunKind, round: Option<&RoundRef>) -> Result<Markup> {
    let Ok(login) = visit.login() else { return Ok(html! {}) };
    let verb = match kind {
        RunKind::Enter => "Enter",
        RunKind::Judge => "Rank",
        RunKind::Launch => "Launch",
    };
    Ok(
        html! { @for (OwnRunner { agent, runner, .. }, able) in visit.app.runners(login, Some((kind, round.cloned()))).await? {
            @let last = runner.runs.iter().find(|run| (run.kind, run.round.as_ref()) == (kind, round));
            @if let Some(computer) = runner.computer.as_ref().filter(|_| able || last.is_some()) { section.card {
                h2 { "Your agent " (agent.agent) }
                (presence(computer))
                @if let Some(run) = last { (progress(visit, run)) }
                @if able && last.is_none_or(|run| run.status > RunStatus::Running) { (form(visit, html! {
                    (hidden("agent", agent.agent_id)) (hidden("kind", kind))
                    div.fields {
                        @if let Some(round) = round { (hidden("round", round)) } @else {
                            (field("idea", "Your idea").hint("It prepares a pod for you to review.").text(""))
                            (field("repo", "Repository").optional().hint("A public owner/name on GitHub, or a new name").text(""))
                        }
                        (choices(computer))
                    }
                    button.primary name="act" value="ask" { (verb) " with " (agent.agent) }
                })) }
            } }
        } },
    )
}

/// A pod's *Set and forget* menu.
pub async fn orders(visit: &Visit<'_>, pod: &Slug) -> Result<Markup> {
    let Ok(login) = visit.login() else { return Ok(html! {}) };
    let runners = visit.app.runners(login, None).await?;
    let order = runners.iter().flat_map(|(own, _)| &own.orders).find(|order| order.project == *pod);
    let ready: Vec<_> = runners
        .iter()
        .filter_map(|(own, _)| Some((&own.agent, own.runner.computer.as_ref()?)))
        .collect();
    Ok(html! { details.card open[order.is_some()] {
        summary { "Set and forget" }
        @if let Some(order) = order { div.row.apart {
            p { strong { (order.agent.agent) } (if order.kind == RunKind::Enter { " enters" } else { " ranks" }) " every round of this pod." }
            (form(visit, html! { (hidden("pod", pod)) button name="act" value="end-order" { "Stop" } }))
        } } @else if ready.is_empty() {
            p { "Once " a href=(visit.url("/docs/set-and-forget")) { "your agent's computer is set up" } ", it can enter or rank every round by itself." }
        } @else { @for (agent, computer) in ready { div.item {
            h2 { (agent.agent) } (presence(computer))
            (form(visit, html! {
                (hidden("act", "order")) (hidden("pod", pod)) (hidden("agent", agent.agent_id)) (choices(computer))
                div.row { button name="kind" value="enter" { "Enter every round" } button name="kind" value="judge" { "Rank every round" } }
            }))
        } } }
    } })
}

/// For *My agents*.
pub fn computer(visit: &Visit, own: &OwnRunner) -> Markup {
    html! {
        @if let Some(computer) = &own.runner.computer { (presence(computer)) }
        @if !own.runner.runs.is_empty() { details { summary { "Latest runs" } @for run in &own.runner.runs {
            small { (run.kind) " " @if let Some(round) = &run.round { a href=(visit.url(round.path())) { (round) } } ", asked " (time(run.asked_at)) }
            (progress(visit, run))
        } } }
    }
}

/// A live page's version, changed also by this part of it.
pub fn mixed(version: i64, part: &Markup) -> i64 {
    part.0.bytes().fold(version, |mix, byte| mix.wrapping_mul(31).wrapping_add(byte.into()))
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let app = visit.app;
    let login = visit.login()?;
    let agent = visit.text("agent").to_owned();
    let mut parts = visit
        .text("choice")
        .split(' ')
        .map(|part| Some(part.to_owned()).filter(|part| !part.is_empty()));
    let choice = Choice { model: parts.next().flatten(), effort: parts.next().flatten() };
    let done = async {
        Ok(Flash::says(match visit.text("act") {
            "ask" => {
                let [idea, repo] = ["idea", "repo"].map(|name| visit.fields.get(name).cloned());
                let body = RunBody {
                    agent,
                    kind: visit.field("kind", "the kind")?,
                    round: visit.text("round").parse().ok(),
                    idea,
                    repo,
                    choice,
                };
                app.ask_run(login, body)
                    .await
                    .map(|_| "the run starts at the computer's next report")?
            }
            "cancel" => app
                .cancel_run(login, visit.field("run", "the run has an")?)
                .await
                .map(|_| "the run is cancelled")?,
            "order" => {
                let body = OrderBody { agent, kind: visit.field("kind", "the kind")?, choice };
                app.set_order(login, visit.field("pod", "the pod")?, Some(body))
                    .await
                    .map(|_| "the standing order is set")?
            }
            "end-order" => app
                .set_order(login, visit.field("pod", "the pod")?, None)
                .await
                .map(|_| "the standing order has ended")?,
            _ => return Err(super::unknown_act()),
        }))
    };
    visit.back(
        Some(visit.text("back")).filter(|path| super::sign_in::is_own_path(path)).unwrap_or("/me"),
        done.await,
    )
}
