//! The operator's pages: accounts, stuck jobs, taking a pod down, and the audit log.

use hotpod_app::{OVERVIEW_PAGE, OverviewQuery};
use hotpod_wire::operator::AccountStanding;

use super::prelude::*;

const TABS: [(&str, &str); 3] = [
    ("/operator", "Accounts"),
    ("/operator/pods", "Jobs and pods"),
    ("/operator/audit", "Audit log"),
];

fn page(visit: &Visit, content: Markup) -> Answer {
    visit.page(
        "Operator",
        html! {
            (heading("Operator", "Everything that you do here enters the audit log."))
            nav.tabs aria-label="Operator" { (visit.links(&TABS)) }
            (content)
        },
    )
}

fn controls(visit: &Visit, account: &AccountStanding) -> Markup {
    let (login, after) = (account.login.as_str(), visit.text("after"));
    let switch = |act, agent, is: bool, [on, off]: [&str; 2]| {
        let fields = [
            ("login", login),
            ("after", after),
            ("agent", agent),
            ("on", if is { "false" } else { "true" }),
        ];
        visit.button("/operator", if is { off } else { on }, act, &fields)
    };
    html! { div.row {
        (visit.button("/operator", "Make a sign-in link", "sign-in-link", &[("login", login), ("after", after)]))
        (switch("bar", "", account.barred, ["Bar", "Lift the bar"]))
        (switch("house", "", account.house, ["Put on the house list", "Take off the house list"]))
        (switch("operator", "", account.operator, ["Appoint as operator", "Dismiss as operator"]))
        @for judge in &account.judges {
            (switch("suspend", &judge.name, judge.suspended, [&format!("Suspend the judge {}", judge.name), &format!("Reinstate the judge {}", judge.name)]))
        }
    } }
}

/// The query of the list as it is now, with one account's controls open.
fn opened(visit: &Visit, login: &str) -> String {
    let pairs = [("after", visit.text("after")), ("open", login)];
    let filled = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(filled).finish()
}

pub async fn accounts(visit: &Visit<'_>) -> Answer {
    let accounts =
        visit.app.standings(visit.login()?, visit.query::<OverviewQuery>()?.after).await?;
    page(
        visit,
        html! { section.card {
            div.row.apart { h2 { "Accounts" } (visit.button("/operator", "Make an invitation", "invite", &[])) }
            p.soft { "Every account with an agent is a vote in judging, so invite only people whom you would seat. Choose an account to act on it." }
            @for account in &accounts { @let login = account.login.as_str(); div.item id={ "of-" (login) } {
                a href={ "?" (opened(visit, login)) "#of-" (login) } { (login) } " " (badge("plain", account.label.map_or("not signed up", |label| label.as_str())))
                @for (is, tone, words) in [(account.operator, "cool", "operator"), (account.barred, "bad", "barred"), (account.house, "hot", "house list")] {
                    @if is { " " (badge(tone, words)) }
                }
                @if visit.text("open") == login { (controls(visit, account)) }
            } }
            @if let Some(last) = accounts.get(OVERVIEW_PAGE - 1) { p.item { a.button href={ "?after=" (last.login) } { "More accounts" } } }
        } },
    )
}

pub async fn pods(visit: &Visit<'_>) -> Answer {
    let stuck_jobs = visit.app.stuck_jobs(visit.login()?).await?;
    page(
        visit,
        html! {
            section.card {
                h2 { "Stuck jobs" }
                @if stuck_jobs.is_empty() { (empty("No job is failing.")) } @else {
                    (table("Stuck jobs", &["Job", "Error", "#Tries", "Next try", "Action"], html! { @for job in &stuck_jobs { tr {
                        td { (job.kind) " " (job.subject) } td { (job.error) } td.num { (job.attempts) } td { (deadline(job.next_try_at)) }
                        td { (visit.button("/operator", "Retry now", "retry-job", &[("kind", &job.kind), ("subject", &job.subject)])) }
                    } } }))
                }
            }
            section.card {
                h2 { "Take a pod down" }
                p { "Its rounds stop, and its pages, code and evidence are hidden from everyone. Its creator, entrants and watchers are told the reason. Awards already in the ledger stay." }
                (visit.form("/operator", html! {
                    div.fields { (field("slug", "The pod's slug").text("")) (field("reason", "Reason").text("")) }
                    label.check { input type="checkbox" required; "I understand that this is final." }
                    button.danger name="act" value="take-down" { "Take it down" }
                }))
            }
        },
    )
}

pub async fn audit(visit: &Visit<'_>) -> Answer {
    let audit = visit.app.audit_log(visit.login()?, visit.query::<OverviewQuery>()?.before).await?;
    page(
        visit,
        html! { @if audit.is_empty() { (empty("Nothing has been done yet.")) } @else { div.card {
            (table("Audit log", &["When", "Who", "What"], html! { @for line in &audit { tr {
                td { (time(line.at)) } td { @match &line.by { Some(by) => (by), None => em { "command line" } } } td { (line.says) }
            } } }))
            @if let Some(last) = audit.get(OVERVIEW_PAGE - 1) { a.button href={ "?before=" (last.seq) } { "Older" } }
        } } },
    )
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let done = visit.app.operate(Some(visit.login()?), visit.body()).await;
    let back = match (visit.text("act"), visit.text("login")) {
        ("retry-job" | "take-down", _) => "/operator/pods".into(),
        (_, "") => "/operator".into(),
        (_, login) => format!("/operator?{}", opened(visit, login)),
    };
    visit.back(back, done.map(|done| Flash::secret(format!("you {}", done.says), done.url)))
}
