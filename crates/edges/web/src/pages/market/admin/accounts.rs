//! Freezing accounts, giving them roles, and linking those that belong together.

use hotpod_market::answers::ManagedAccount;

use super::providers::{switched, switches};
use super::{administration, reason};
use crate::pages::market::prelude::*;

fn account(visit: &Visit, managed: &ManagedAccount) -> Markup {
    let trader = &managed.account;
    let balance = managed.balance;
    let login = &trader.account;
    let form = Form::new(visit, "flag", &trader.account);
    let links = Vec::from_iter(managed.links.iter().map(|other| other.as_str()));
    html! { details.item open[form.is_back] {
        summary { (login) @for (is, tone, mark) in [(trader.frozen, "bad", "Frozen"), (trader.auditor, "cool", "Auditor"), (trader.operator_owned, "hot", "The operator's")] {
            @if is { " " (badge(tone, mark)) }
        } }
        dl {
            dt { "Credits" } dd { (spelled(balance.available_units)) " available, " (spelled(balance.reserved_units)) " held, " (spelled(balance.spent_units)) " spent" }
            dt { "Earnings" } dd { (spelled(managed.earnings_units)) ", of which " (spelled(managed.payable_units)) " are payable" }
            @if !links.is_empty() { dt { "Linked to" } dd { (links.join(", ")) } }
        }
        p { a href={ (visit.url("/market/admin/credits?account=")) (login) } { "Grant, take back or pay out" } }
        (form.around(html! { (reason(&form)) (switches(&[
            ("frozen", trader.frozen, ["Freeze", "Unfreeze"]),
            ("auditor", trader.auditor, ["Appoint as auditor", "Dismiss as auditor"]),
            ("operator_owned", trader.operator_owned, ["Mark as the operator's", "Remove the operator's mark"]),
        ])) }))
    } }
}

async fn page(visit: &Visit<'_>) -> Result<Shown> {
    let list = visit
        .app
        .managed_accounts(
            &who(visit)?,
            asked::<hotpod_primitives::Login>(visit, "after")
                .map(|login| login.to_string())
                .unwrap_or_default(),
        )
        .await?;
    let link = Form::new(visit, "link", "");
    let other = Form::new(visit, "flag-other", "");
    let content = html! { div.split {
        div { section.card {
            h2 { "Accounts" }
            p.soft { "Those that have used the market. A frozen one can neither place nor take orders, and no deadline accepts for it." }
            @for one in &list.accounts { (account(visit, one)) }
            @if let Some(last) = list.accounts.last().filter(|_| list.has_more) { p.item { a.button href={ "?after=" (last.account.account) } { "More accounts" } } }
        } }
        div {
            section.card {
                h2 { "Link two accounts" } p.soft { "Orders between linked accounts count in no score or rating." }
                (link.around(html! {
                    (no_enter()) (link.text(field("one", "One account"), "")) (link.text(field("other", "The other"), "")) (reason(&link))
                    div.row { button name="set" value="linked true" { "Link" } button name="set" value="linked false" { "Unlink" } }
                }))
            }
            section.card {
                h2 { "Any other account" }
                (other.around(html! { (other.text(field("account", "Account"), "")) (reason(&other)) (switches(&[
                    ("frozen", false, ["Freeze it", ""]),
                    ("auditor", false, ["Make it an auditor", ""]),
                    ("operator_owned", false, ["It is the operator's", ""]),
                ])) }))
            }
        }
    } };
    Ok(administration(visit, content))
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    page(visit).await?.answer(visit)
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let app = visit.app;
    let who = who(visit)?;
    let sent = switched(visit);
    let done = async {
        match visit.text("act") {
            "flag" => app.flag_account(&who, super::account(visit)?, sent.read()).await,
            "flag-other" => {
                app.flag_account(&who, visit.field("account", "the account")?, sent.read()).await
            }
            "link" => {
                let account =
                    |name| visit.field::<hotpod_primitives::Login>(name, "an account's name");
                let accounts = [account("one")?, account("other")?].map(|login| login.to_string());
                app.link_accounts(&who, sent.with("accounts", accounts).read()?).await
            }
            _ => Err(unknown_act()),
        }
    };
    settle(
        visit,
        done.await.map(|changed| {
            Flash::says(format!("you changed the account {}", changed.account.account))
        }),
        page(visit),
    )
    .await
}
