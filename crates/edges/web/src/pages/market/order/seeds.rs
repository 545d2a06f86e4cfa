//! An order's seeds, for its provider: drawing them, and their cards to print.

use hotpod_market::seed::Seed;
use maud::PreEscaped;

use crate::pages::market::many;
use crate::pages::market::prelude::*;

const SHOWN: u32 = 50;

/// The image is in the page, so that printing many cards makes no requests.
fn card(seed: &Seed) -> Result<Markup> {
    let image = seed.card().map_err(hotpod_app::Failure::bug)?;
    let image = image.find("<svg").and_then(|start| image.get(start..)).unwrap_or_default();
    Ok(html! { article.card.seed {
        h2 { "Episode " (seed.episode_id) }
        div role="img" aria-label={ "The QR code of " (seed.nonce) } { (PreEscaped(image)) }
        p.said { (seed.instruction) }
        dl {
            @if !seed.objects.is_empty() { dt { "Objects" } dd { (seed.objects.join(", ")) } }
            dt { "Task code" } dd { code { "[latent:" (seed.nonce) "]" } }
            dt { "Seed" } dd { code { (seed.seed_id) } }
            dt { "Expires" } dd { (when(seed.expires_at)) }
        }
    } })
}

async fn page(visit: &Visit<'_>) -> Result<Shown> {
    let who = who(visit)?;
    let order_access = super::order_access(visit).await?;
    let form = Form::new(visit, "draw", "");
    let view = super::outline(visit, &order_access).await?;
    let id = view.order.order_id;
    let length = view.counts.seeds;
    let window = super::window(visit, "seeds", SHOWN, length - i64::from(SHOWN));
    let all = visit.app.order_seeds(&who, &order_access, window).await?;
    let (open, spent): (Vec<_>, Vec<_>) =
        all.seeds.iter().partition(|seed| seed.open_until().is_some_and(|last| all.now <= last));
    // A seed never opens again, so their number tells which they are.
    let name = format!("order cards {id} {} {}", window.after, open.len());
    let cards = visit
        .cache
        .html(name, length, async || Ok(html! { @for seed in &open { (card(seed)?) } }))
        .await?;
    let content = html! {
        div.unprinted {
            (super::head(visit, &view))
            section.card #seeds {
                h2 { "Seeds" }
                p { "Draw a seed before each recording, lay its objects out in its order, and show its card as the episode starts. It lasts 72 hours. "
                    "The order has " (many(all.open, "open seed")) ", and room for " (spelled(all.room)) " more." }
                @if view.can.issue_seeds && all.room > 0 { (form.around(html! {
                    div.fields.short { (form.text(field("count", "How many"), &all.room.min(10).to_string())) }
                    button.primary { "Draw seeds" }
                })) }
                @if !open.is_empty() { p.item.soft { "Print this page to get each card on a sheet of its own." } }
                (super::pager("seeds", "seeds", window, length))
            }
        }
        div.grid.cards { (cards) }
        @if !spent.is_empty() { section.card.unprinted {
            h2 { "No longer open" }
            (table("Seeds that are no longer open", &["Episode", "Drawn", "State"], html! { @for seed in &spent { tr {
                td { (seed.episode_id) } td { (when(seed.issued_at)) } td { @if seed.used_by_unit.is_some() { "Used" } @else { "Expired" } }
            } } }))
        } }
    };
    Ok(frame(visit, &super::title(id), content))
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    page(visit).await?.answer(visit)
}

pub async fn draw(visit: &Visit<'_>) -> Answer {
    let who = who(visit)?;
    let id = super::id(visit)?;
    match visit.app.issue_seeds(&who, id, Sent::new(visit).numbers(&["count"]).read()).await {
        Ok(issued) => {
            let first = issued.seeds.first().map_or(1, Seed::number);
            let says = format!("you drew {}", counted(issued.seeds.len(), "seed"));
            visit.back(format!("{}/seeds?seeds={first}", super::path(id)), Ok(Flash::says(says)))
        }
        Err(failure) => settle(visit, Err(failure), page(visit)).await,
    }
}
