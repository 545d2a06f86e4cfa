//! Grants, revocations and payouts.

use hotpod_market::credits::MoveKind;

use super::administration;
use crate::pages::market::prelude::*;

const KINDS: [(MoveKind, &str, &str); 3] = [
    (MoveKind::Grant, "Grant credits", "They become available for orders at once."),
    (
        MoveKind::Revocation,
        "Take credits back",
        "Only available credits can be taken, and none that an order holds.",
    ),
    (
        MoveKind::Payout,
        "Record a payout",
        "For earnings that you paid outside the site. Only those that can no longer be reversed count.",
    ),
];

pub fn reason(form: &Form) -> Markup {
    form.text(field("reason", "Reason").hint("The account reads it."), "")
}

pub async fn moved(visit: &Visit<'_>, kind: MoveKind) -> Result<Flash> {
    let body = Sent::new(visit)
        .texts(&["account", "reason", "idempotency_key", "credit_request_id"])
        .numbers(&["units"]);
    let moved = visit.app.move_credits(&who(visit)?, kind, body.read()?).await?;
    let (left, what) = match kind {
        MoveKind::Payout => (moved.earnings_units, "in earnings"),
        _ => (moved.balance.available_units, "available"),
    };
    let did =
        if moved.created { "is recorded" } else { "was already recorded, and is not repeated" };
    Ok(Flash::says(format!(
        "the {kind} {did}: {} has {} credits {what}",
        visit.text("account").trim(),
        spelled(left)
    )))
}

async fn page(visit: &Visit<'_>) -> Result<Shown> {
    let account = asked::<String>(visit, "account").unwrap_or_default();
    let content = html! { div.grid { @for (kind, title, says) in KINDS { @let form = Form::new(visit, kind.as_str(), ""); section.card {
        h2 { (title) } p.soft { (says) }
        (form.around(html! {
            (form.once()) (form.text(field("account", "Account"), &account)) (form.text(field("units", "Credits"), "")) (reason(&form))
            @if kind == MoveKind::Payout { (ask("Record this payout? It cannot be taken out of the ledger.", "Yes, record it")) }
            button.primary[kind == MoveKind::Grant] { (title) }
        }))
    } } } };
    Ok(administration(visit, content))
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    page(visit).await?.answer(visit)
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let (kind, ..) = KINDS
        .into_iter()
        .find(|(kind, ..)| kind.as_str() == visit.text("act"))
        .ok_or_else(unknown_act)?;
    settle(visit, moved(visit, kind).await, page(visit)).await
}
