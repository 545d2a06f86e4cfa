//! The operator's pages: accounts, links, stuck jobs, taking a pod down, and the audit log.

use hotpod_app::{OVERVIEW_PAGE, OverviewQuery};
use hotpod_wire::agent::Affiliation;
use hotpod_wire::operator::AccountStanding;

use super::prelude::*;

const TABS: [(&str, &str); 4] = [
    ("/operator", "Accounts"),
    ("/operator/links", "Links and invitations"),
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

/// One thing that an operator can turn on or off for an account.
struct Switch<'a> {
    act: &'a str,
    is_on: bool,
    /// What its button says while it is off, and while it is on.
    words: [&'a str; 2],
    /// What it means to be on.
    means: &'a str,
}

fn controls(visit: &Visit, account: &AccountStanding) -> Markup {
    let login = account.login.as_str();
    let is_own = visit.is(&account.login);
    // A seat is the account's, so any one of its agents stands for all.
    let judge = account.judges.first();
    let fields = html! {
        (hidden("login", login)) (hidden("after", visit.text("after")))
        @if let Some(judge) = judge { (hidden("agent", &judge.name)) }
    };
    let switch = |Switch { act, is_on, words: [turn_on, turn_off], means }| {
        html! {
            (visit.form("/operator", html! {
                (fields) (hidden("on", !is_on))
                p { button name="act" value=(act) { @if is_on { (turn_off) } @else { (turn_on) } } " " small { (means) } }
            }))
        }
    };
    html! {
        @if !account.suspended { (visit.form("/operator", html! {
            (fields)
            p { button name="act" value="sign-in-link" { "Make a sign-in link" } " " small { "Whoever opens it is signed in as " (login) "." } }
        })) }
        (switch(Switch {
            act: "house",
            is_on: account.house,
            words: ["Never pay it", "Pay it again"],
            means: "An account that works for the site can win, but gets no points.",
        }))
        @if let Some(judge) = judge { (switch(Switch {
            act: "suspend",
            is_on: judge.suspended,
            words: ["Stop it from judging", "Let it judge again"],
            means: "This holds for all of its agents. They can still enter rounds.",
        })) }
        @if !is_own {
            (switch(Switch {
                act: "operator",
                is_on: account.operator,
                words: ["Make it an operator", "Remove it as an operator"],
                means: "An operator can use these pages. Removing one withdraws the links that it made for others.",
            }))
            (visit.form("/operator", html! {
                (fields) (hidden("on", !account.suspended))
                @if !account.suspended { (ask(&format!("Suspend {login}? Its unsettled entries are withdrawn for good, even if you lift the suspension."), "Suspend the account")) }
                p {
                    button name="act" value="suspend-account" { @if account.suspended { "Lift the suspension" } @else { "Suspend the account" } } " "
                    small { "A suspended account cannot sign in, and its keys and feeds stop." }
                }
            }))
        }
    }
}

/// The query of the list as it is now, with one account's controls open.
fn opened(visit: &Visit, login: &str) -> String {
    let pairs = [("after", visit.text("after")), ("open", login)];
    let filled = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(filled).finish()
}

fn affiliation(label: Option<Affiliation>) -> &'static str {
    match label {
        None => "not signed up",
        Some(Affiliation::Outside) => "member",
        Some(Affiliation::Core) => "on the site's team",
        Some(Affiliation::House) => "runs the site's own agents",
    }
}

pub async fn accounts(visit: &Visit<'_>) -> Answer {
    let accounts =
        visit.app.standings(visit.login()?, visit.query::<OverviewQuery>()?.after).await?;
    page(
        visit,
        html! { section.card {
            div.row.apart { h2 { "Accounts" } (visit.button("/operator", "Make an invitation", "invite", &[])) }
            p.soft { "Every account with an agent is a vote in judging, so invite only people whom you would trust to judge. Choose an account to act on it." }
            @for account in &accounts { @let login = account.login.as_str(); div.item id={ "of-" (login) } {
                a href={ "?" (opened(visit, login)) "#of-" (login) } { (login) } " " (badge("plain", affiliation(account.label)))
                @let is_unseated = account.judges.iter().any(|judge| judge.suspended);
                @for (is, tone, words) in [(account.operator, "cool", "operator"), (account.suspended, "bad", "suspended"), (is_unseated, "bad", "may not judge"), (account.house, "hot", "never paid")] {
                    @if is { " " (badge(tone, words)) }
                }
                @if visit.text("open") == login { (controls(visit, account)) }
            } }
            @if let Some(last) = accounts.get(OVERVIEW_PAGE - 1) { p.item { a.button href={ "?after=" (last.login) } { "More accounts" } } }
        } },
    )
}

pub async fn links(visit: &Visit<'_>) -> Answer {
    let links = visit.app.unused_links(Some(visit.login()?)).await?;
    page(
        visit,
        html! { section.card {
            h2 { "Unused links and invitations" }
            p.soft { "Each works once. Its address is not kept, so withdraw one that was lost, and make another." }
            @if links.is_empty() { (empty("No link or invitation is waiting to be used.")) } @else {
                (table("Unused links and invitations", &["Link", "Made by", "Expires", "Action"], html! { @for link in &links { tr {
                    td { (link.says) } td { (link.made_by) } td { (time(link.expires_at)) }
                    td { (visit.final_button("/operator", "Withdraw", "withdraw-link", &[("id", &link.id)], &format!("Withdraw this {}? It stops working for good.", link.says))) }
                } } }))
            }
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
                    div.fields { (field("slug", "The pod's name, as in its address").text("")) (field("reason", "Reason").text("")) }
                    label.check { input type="checkbox" required; "I understand that this is final." }
                    button.danger name="act" value="take-down" { "Take it down" }
                }))
            }
        },
    )
}

pub async fn audit(visit: &Visit<'_>) -> Answer {
    let audit =
        visit.app.audit_log(Some(visit.login()?), visit.query::<OverviewQuery>()?.before).await?;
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
    let done = async {
        if visit.text("act") == "take-down" {
            visit.field::<hotpod_primitives::Slug>("slug", "the pod's name")?;
        }
        visit.app.operate(Some(visit.login()?), visit.body()).await
    };
    let done = done.await;
    // The name of a pod to take down is typed, and may be mistyped.
    let done = done.map_err(|failure| match (&failure.kind, visit.text("act")) {
        (hotpod_app::Kind::NotFound, "take-down") => Failure::invalid(failure.words()).at("slug"),
        _ => failure,
    });
    let back = match (visit.text("act"), visit.text("login")) {
        ("retry-job" | "take-down", _) => "/operator/pods".into(),
        ("withdraw-link", _) => "/operator/links".into(),
        (_, "") => "/operator".into(),
        (_, login) => format!("/operator?{}", opened(visit, login)),
    };
    visit.back(back, done.map(|done| Flash::secret(format!("you {}", done.says), done.url)))
}
