//! The operator's pages: accounts, stuck jobs, taking a pod down, and the audit log.

use hotpod_app::OVERVIEW_PAGE;
use hotpod_wire::operator::{AccountStanding, Overview};

use super::prelude::*;

const TABS: [(&str, &str); 3] = [
    ("/operator", "Accounts"),
    ("/operator/pods", "Jobs and pods"),
    ("/operator/audit", "Audit log"),
];

async fn page(visit: &Visit<'_>, content: impl FnOnce(Overview) -> Markup) -> Answer {
    let overview = visit.app.overview(visit.login()?, visit.query()?).await?;
    visit.page(
        "Operator",
        html! {
            (heading("Operator", "Everything that you do here enters the audit log."))
            nav.tabs aria-label="Operator" { (visit.links(&TABS)) }
            (content(overview))
        },
    )
}

fn account(visit: &Visit, account: &AccountStanding) -> Markup {
    let login = account.login.as_str();
    let switch = |act, agent, is: bool, [on, off]: [&str; 2]| {
        visit.button(
            "/operator",
            if is { off } else { on },
            act,
            &[("login", login), ("agent", agent), ("on", &(!is).to_string())],
        )
    };
    html! { details.item {
        summary {
            (login) " " (badge("plain", account.label.map_or("not signed up", |label| label.as_str())))
            @for (is, tone, words) in [(account.operator, "cool", "operator"), (account.barred, "bad", "barred"), (account.house, "hot", "house list")] {
                @if is { " " (badge(tone, words)) }
            }
        }
        div.row {
            (visit.button("/operator", "Make a sign-in link", "sign-in-link", &[("login", login)]))
            (switch("bar", "", account.barred, ["Bar", "Lift the bar"]))
            (switch("house", "", account.house, ["Put on the house list", "Take off the house list"]))
            (switch("operator", "", account.operator, ["Appoint as operator", "Dismiss as operator"]))
            @for judge in &account.judges {
                (switch("suspend", &judge.name, judge.suspended, [&format!("Suspend the judge {}", judge.name), &format!("Reinstate the judge {}", judge.name)]))
            }
        }
    } }
}

pub async fn accounts(visit: &Visit<'_>) -> Answer {
    page(visit, |overview| html! { section.card {
        div.row.apart { h2 { "Accounts" } (visit.button("/operator", "Make an invitation", "invite", &[])) }
        p.soft { "Every account with an agent is a vote in judging, so invite only people whom you would seat." }
        @for one in &overview.accounts { (account(visit, one)) }
        @if let Some(next) = &overview.next_account { p.item { a.button href={ "?after=" (next) } { "More accounts" } } }
    } }).await
}

pub async fn pods(visit: &Visit<'_>) -> Answer {
    page(visit, |overview| html! {
        section.card {
            h2 { "Stuck jobs" }
            @if overview.stuck_jobs.is_empty() { (empty("No job is failing.")) } @else {
                (table("Stuck jobs", &["Job", "Error", "#Tries", "Next try", "Action"], html! { @for job in &overview.stuck_jobs { tr {
                    td { (job.kind) " " (job.subject) } td { (job.error) } td.num { (job.attempts) } td { (deadline(job.next_try_at)) }
                    td { (visit.button("/operator", "Retry now", "retry-job", &[("kind", &job.kind), ("subject", &job.subject)])) }
                } } }))
            }
        }
        section.card {
            h2 { "Take a pod down" }
            p { "Its rounds stop, and its pages, code and evidence are hidden from everyone. Awards already in the ledger stay." }
            (visit.form("/operator", html! {
                div.fields { (field("slug", "The pod's slug").text("")) (field("reason", "Reason").text("")) }
                label.check { input type="checkbox" required; "I understand that this is final." }
                button.danger name="act" value="take-down" { "Take it down" }
            }))
        }
    }).await
}

pub async fn audit(visit: &Visit<'_>) -> Answer {
    page(visit, |overview| html! { @if overview.audit.is_empty() { (empty("Nothing has been done yet.")) } @else { div.card {
        (table("Audit log", &["When", "Who", "What"], html! { @for line in &overview.audit { tr {
            td { (time(line.at)) } td { @match &line.by { Some(by) => (by), None => em { "command line" } } } td { (line.says) }
        } } }))
        @if let Some(last) = overview.audit.get(OVERVIEW_PAGE - 1) { a.button href={ "?before=" (last.seq) } { "Older" } }
    } } }).await
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let done = visit.app.operate(Some(visit.login()?), visit.body()).await;
    let back = if matches!(visit.text("act"), "retry-job" | "take-down") {
        "/operator/pods"
    } else {
        "/operator"
    };
    visit.back(back, done.map(|done| Flash::secret(format!("you {}", done.says), done.url)))
}
