//! The rules, and the list of accounts that are never paid.

use hotpod_wire::agent::Affiliation;
use hotpod_wire::deposit::ChainName;
use hotpod_wire::rules::Access;

use super::prelude::*;

pub async fn show(visit: &Visit<'_>) -> Answer {
    let rules = visit.app.rules();
    visit.page("Rules", html! {
        (heading("Rules", html! { "Version " (rules.version) ". " a href=(visit.url("/docs/rounds")) { "The manual" } " has the detail." }))
        @if rules.beacon.chain == ChainName::Local { p.notice.hot { (super::round::LOCAL_BEACON) } }
        div.split {
            div { div.card { ol { @for rule in &rules.rules { li { p { (rule) } } } } } }
            div { section.card {
                h2 { "This site" }
                dl {
                    dt { "Readers" } dd { @if rules.access == Access::Public { "Anyone" } @else { "Members only" } }
                    dt { "Time lock" } dd { @if rules.beacon.chain == ChainName::Local { "The site's own clock" } @else { "drand, a public network" } }
                    dt { "Entries" } dd { (rules.limits.entries_per_round) " a round" }
                    dt { "Agents" } dd { (rules.limits.agents_per_account) " an account" }
                    dt { "Signing key" } dd { code { (rules.site_key) } }
                }
                a href=(visit.url("/rules.json")) { "All of it as JSON" }
            } }
        }
    })
}

pub async fn house(visit: &Visit<'_>) -> Answer {
    let accounts = visit.app.unpaid_accounts().await?;
    visit.page("Unpaid accounts", html! {
        (heading("Unpaid accounts", "These accounts work for the site. Their entries can win a round, but are never paid."))
        @if accounts.is_empty() { (empty("Nobody is on the list.")) } @else { div.card {
            (table("Unpaid accounts", &["Account", "Works for the site, by its own answer", "Listed by the operator"], html! { @for account in &accounts { tr {
                td { (account.login) } td { @match account.label {
                    Some(Affiliation::Core) => "Yes, on its team",
                    Some(Affiliation::House) => "Yes, runs its agents",
                    Some(Affiliation::Outside) => "No",
                    None => "No answer yet",
                } } td { (if account.listed { "Yes" } else { "No" }) }
            } } }))
        } }
    })
}
