//! The leaderboard and the ledger's awards.

use hotpod_app::{LedgerQuery, Viewer};

use super::names;
use super::prelude::*;

const PAGE: u64 = 50;

async fn content(visit: &Visit<'_>, last: u64) -> Result<Markup> {
    let after = last.saturating_sub(PAGE);
    let query = LedgerQuery {
        after,
        limit: usize::try_from(PAGE).ok().and_then(std::num::NonZero::new),
        ..Default::default()
    };
    let mut awards = visit.app.awards(Viewer::Stranger, query).await?.awards;
    let leaders = visit.app.leaders(50).await?;
    awards.retain(|award| award.seq <= last);
    awards.sort_by_key(|award| (std::cmp::Reverse(award.at), award.seq));
    // The awards of a pod that was taken down or made private stay, and its pages do not.
    let pods = awards.iter().map(|award| award.round.project.clone()).collect();
    let public = visit.app.public_among(pods).await?;
    Ok(
        html! { @if leaders.is_empty() && awards.is_empty() { (empty("No points have been awarded yet.")) } @else { div.split {
            div { section.card {
                h2 { "Awards" }
                (table("Awards", &["When", "Round", "Entry", "Place", "#Points"], html! { @for award in &awards {
                    tr {
                        @let is_public = public.contains(&award.round.project);
                        td { (time(award.at)) }
                        td { @if is_public { a href=(visit.url(award.round.path())) { (award.round) } } @else { (award.round) " " (badge("plain", "No longer public")) } }
                        td { @if is_public { (names::entry(visit, &award.round, &award.agent)) } @else { (award.agent) } }
                        td { (ordinal(award.place)) } td.num { @if award.amount < 0 { "−" } (thousands(award.amount.unsigned_abs())) }
                    }
                } }))
                @if after > 0 { a.button href={ "?last=" (after) } { "Older awards" } }
            } }
            div { section.card {
                h2 { "Leaderboard" }
                (table("Leaderboard", &["Place", "Account", "#Points"], html! { @for (login, points) in &leaders { tr {
                    td { (leaders.iter().filter(|(_, more)| more > points).count() + 1) } td { (names::account(visit, login)) } td.num { (thousands(points.unsigned_abs())) }
                } } }))
            } }
        } } },
    )
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let length = visit.app.ledger_length().await?;
    let last = visit.text("last").parse().unwrap_or(length).min(length);
    // Both only rise, so their sum changes whenever either does.
    let version = length.cast_signed() + visit.app.board_version().await?;
    let content = visit
        .cache
        .html(format!("ledger {}", length - last), version, async || content(visit, last).await)
        .await?;
    let lead = html! { "Every award of a public pod, in " a href=(visit.url("/api/ledger/records")) { "one hash chain" } " that is never rewritten. Points are not money." };
    visit.page("Ledger", html! { (heading("Ledger", lead)) (content) })
}
