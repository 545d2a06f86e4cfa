//! A provider's public profile: its listings, record and reviews, beside the order form.

use hotpod_market::answers::ProviderPage;
use hotpod_market::directory::Card;
use hotpod_market::reputation::{Row, TrackRecord};
use hotpod_market::review::Opinion;

use super::prelude::*;
use super::{figures, lasting, many, place};

pub fn marks(card: &Card) -> Markup {
    html! {
        @if card.verified { (badge("good", "Verified")) " " }
        @if card.related_to_latent { (badge("hot", "Related to the operator")) " " }
    }
}

pub fn place(card: &Card) -> String {
    let parts = [card.profile.location.as_deref(), card.profile.country.as_deref()];
    Vec::from_iter(parts.into_iter().flatten().filter(|part| !part.is_empty())).join(", ")
}

pub fn score(card: &Card) -> String {
    card.track_record.score.value.map_or("–".into(), |value| value.to_string())
}

pub fn rating(card: &Card) -> String {
    card.stats.rating_avg.map_or("–".into(), |stars| format!("{stars:.1}"))
}

fn percent(rate: Option<f64>) -> String {
    rate.map_or("–".into(), |rate| format!("{:.1}%", rate * 100.0))
}

pub fn opinion(opinion: &Opinion) -> Markup {
    let parts = [
        ("Quality", opinion.quality),
        ("Communication", opinion.communication),
        ("Timeliness", opinion.timeliness),
    ];
    html! {
        p { strong { (opinion.overall.0) " of 5" } @for (name, stars) in parts { @if let Some(stars) = stars { small { " · " (name) " " (stars.0) } } } }
        @if !opinion.body.is_empty() { p.said { (opinion.body) } }
    }
}

fn row(record: &TrackRecord, row: &Row) -> Markup {
    let counts = [
        ("Accepted by the buyer", row.accepted_by_buyer, row.buyer_accept_rate),
        ("Accepted at the deadline", row.accepted_auto, row.auto_accept_rate),
        ("Accepted in a dispute", row.accepted_by_admin, None),
        ("Rejected", row.rejected, None),
        ("Refunded", row.reversed, row.reversal_rate),
        ("Rejects that an audit overturned", row.rejects_overturned_by_audit, None),
        ("Accepts that an audit failed", row.accepts_failed_by_audit, None),
        ("Disputes lost", row.disputes_lost, None),
        ("Buyers", row.buyers, None),
        ("Repeat buyers", row.repeat_buyers, None),
    ];
    let families = row
        .top_reject_families
        .iter()
        .flatten()
        .map(|one| format!("{} {}", words(&one.family), one.count));
    let families = Vec::from_iter(families).join(", ");
    html! { div.item {
        h3 { (words(row.unit_type)) "s on " (row.platform) }
        dl {
            dt { "Units decided" } dd { (spelled(row.units_decided)) }
            dt { "Accept rate" } dd {
                @if row.withheld { "Withheld until " (record.min_buyers) " buyers have decided" }
                @else if row.enough { (percent(row.accept_rate)) } @else { "Too few to judge" }
            }
            @for (name, count, rate) in counts { @if let Some(count) = count {
                dt { (name) } dd { (spelled(count)) @if rate.is_some() { " (" (percent(rate)) ")" } }
            } }
            @if !families.is_empty() { dt { "Reasons for rejects" } dd { (families) } }
            dt { "Orders left unfinished" } dd { (spelled(row.short_closes)) @if row.short_closes > 0 { ", by " (many(row.short_units, "unit")) } }
            @if let Some(seconds) = row.lead_time_sec { dt { "First unit after" } dd { (lasting(seconds)) } }
        }
    } }
}

const REVIEWS_SHOWN: usize = 50;

fn about(page: &ProviderPage, skipped: usize) -> Markup {
    let card = &page.provider;
    let left_out = &page.reviews_not_listed;
    let profile = &card.profile;
    let stats = &card.stats;
    let record = &card.track_record;
    html! {
        section.card {
            h2 { "About" }
            (figures(&[
                ("Score", score(card)),
                ("Rating", rating(card)),
                ("Units decided", spelled(record.units_decided())),
                ("Accept rate", percent(record.accept_rate())),
                ("Answers in", stats.response_time_sec.map_or("–".into(), lasting)),
            ]))
            @if let Some(bio) = profile.bio.as_deref() { p.said { (bio) } }
            dl {
                dt { "Platforms" } dd { (profile.platforms.clone().strings().join(", ")) }
                @if !profile.rigs.0.is_empty() { dt { "Rigs" } dd { (profile.rigs.clone().strings().join(", ")) } }
                @if let Some(latency) = profile.latency_ms { dt { "Latency" } dd { (latency.0) " ms" } }
                dt { "Orders completed" } dd { (spelled(stats.orders_completed)) }
            }
            @if card.related_to_latent { p.soft { "This provider is related to the site's operator, so it cannot dispute, and no operator can accept a unit for you." } }
        }
        section.card {
            h2 { "Listings" }
            @if card.listings.is_empty() { (empty("Nothing is on offer now.")) } @else {
                (table("Listings", &["Unit", "Platform", "#Credits", "#Smallest order", "#Most a week"], html! { @for listing in &card.listings { @let offer = &listing.offer; tr {
                    td { (words(offer.unit_type)) } td { (*offer.platform) } td.num { (spelled(offer.price_units.0)) }
                    td.num { (spelled(offer.min_qty.0)) } td.num { (offer.max_qty_per_week.map_or("–".into(), |most| spelled(most.0))) }
                } } }))
            }
        }
        section.card {
            h2 { "Track record" }
            p.soft {
                "The last 12 months. The score runs from 0 to 100, and shows from " (record.min_units) " units and " (record.min_buyers)
                " buyers, with each buyer counting for 7 units at most. It now rests on " (many(record.score.units, "unit")) " from " (many(record.score.buyers, "buyer")) "."
            }
            @for one in &record.rows { (row(record, one)) }
        }
        section.card #reviews {
            h2 { "Reviews" }
            @if stats.rating_avg.is_none() { p.soft { "A rating needs 3 reviews, from 2 buyers or more." } }
            @for review in page.reviews.iter().skip(skipped).take(REVIEWS_SHOWN) { div.item {
                (opinion(&review.opinion))
                small { (when(review.published_at)) } @if review.order_cancelled { " " (badge("plain", "Cancelled order")) }
            } }
            @if page.reviews.len().saturating_sub(skipped) > REVIEWS_SHOWN { p.item { a.button href={ "?reviews=" (skipped + REVIEWS_SHOWN) "#reviews" } { "More reviews" } } }
            @for (count, why) in [(left_out.older, "older than 12 months"), (left_out.linked, "from linked accounts"), (left_out.latent_own, "from the operator's accounts")] {
                @if count > 0 { p.soft { "Not listed: " (many(count, "review")) " " (why) "." } }
            }
        }
    }
}

async fn page(visit: &Visit<'_>) -> Result<Shown> {
    let directory = visit.app.directory().await?;
    let skipped = asked(visit, "reviews").unwrap_or(0);
    let page = directory.page(visit.param("slug"))?;
    let card = &page.provider;
    let profile = &page.provider.profile;
    let name = format!("market provider {} {skipped}", profile.slug);
    let about =
        visit.cache.html(name, directory.edition, async || Ok(about(page, skipped))).await?;
    let is_own =
        directory.entry(&profile.slug).is_some_and(|entry| visit.is(&entry.provider.owner.login));
    let content = html! {
        (heading(&*profile.name, html! { (marks(card)) (place(card)) }))
        div.split.even {
            div { (about) }
            div { @if !card.listings.is_empty() { section.card #order {
                h2 { @if is_own { "Practice order" } @else { "Order" } }
                @if visit.session.is_some() { (place::form(visit, card, is_own).await?) } @else {
                    p { "You pay for each unit that you accept, and nothing for the rest." }
                    a.button.primary href=(visit.url(format!("/market/providers/{}/order", profile.slug))) { "Sign in to order" }
                }
            } } }
        }
    };
    Ok(frame(visit, &profile.name, content))
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    page(visit).await?.answer(visit)
}

/// Where signing in to order comes back to.
pub async fn signed_in(visit: &Visit<'_>) -> Answer {
    let directory = visit.app.directory().await?;
    Ok(visit.redirect(format!(
        "/market/providers/{}#order",
        directory.page(visit.param("slug"))?.provider.profile.slug
    )))
}

pub async fn order(visit: &Visit<'_>) -> Answer {
    place::submit(visit, page(visit)).await
}
