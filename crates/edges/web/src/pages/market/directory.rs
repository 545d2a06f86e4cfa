//! The directory of providers, with its filters and sorts.

use hotpod_app::market::Directory;
use hotpod_market::directory::{Card, Search, Sort};
use hotpod_market::provider::{Platform, UnitType};

use super::prelude::*;
use super::{figures, options, or_none, profile};

fn card(visit: &Visit, search: &Search, card: &Card) -> Markup {
    let price = search.price(card).map_or("–".into(), spelled);
    html! { article.card {
        h2 { a href=(visit.url(format!("/market/providers/{}", card.profile.slug))) { (*card.profile.name) } }
        p.soft { (profile::marks(card)) (profile::place(card)) }
        p { (card.profile.platforms.clone().strings().join(", ")) }
        (figures(&[("Score", profile::score(card)), ("Rating", profile::rating(card)), ("Credits a unit, from", price)]))
    } }
}

fn content(visit: &Visit, directory: &Directory, platforms: &[Platform]) -> Result<Markup> {
    let search = Search::new(visit.http.query_string())?;
    let found = directory.search(&search);
    let platforms = platforms.iter().map(|one| (one.label.clone(), one.label.clone()));
    let sorts = Sort::ALL.iter().map(|sort| {
        let name = match sort {
            Sort::Score => "Best score",
            Sort::Rating => "Best rating",
            Sort::Price => "Lowest price",
            Sort::Response => "Quickest answer",
            Sort::Newest => "Newest",
        };
        (sort.to_string(), name.into())
    });
    let lead = html! {
        "Order robot recordings, and pay only for the units that you accept. Read the "
        a href=(visit.url("/docs/market-buyers")) { "buyer's guide" } " or the "
        a href=(visit.url("/docs/market-providers")) { "provider's guide" } "."
    };
    Ok(html! {
        (heading("Market", lead))
        section.card aria-label="Kinds of unit" {
            dl { @for unit in UnitType::ALL { dt { (words(unit)) } dd { (unit.meaning()) } } }
            p.soft { "A provider sells each of these as one unit. Prices are in credits, and one credit is one US cent." }
        }
        form.card role="search" action=(visit.url("/market")) {
            div.fields {
                (field("q", "Name, bio or place").optional().text(visit.text("q")))
                (field("unit", "Unit").choice(or_none("Any", options(UnitType::ALL)), search.unit.map_or("", UnitType::as_str)))
                (field("platform", "Platform").choice(or_none("Any", platforms), visit.text("platform")))
                (field("country", "Country code").optional().text(visit.text("country")))
                (field("sort", "Sort by").choice(sorts, search.sort.as_str()))
            }
            div.row.apart.last {
                label.check { input type="checkbox" name="verified" value="1" checked[search.verified]; "Verified providers only" }
                button.primary { "Search" }
            }
        }
        @if found.is_empty() {
            (empty(if directory.entries().any(|entry| entry.provider.listed) { "No provider fits. Try fewer filters." } else { "No provider is listed yet." }))
        }
        div.grid { @for one in &found { (card(visit, &search, one)) } }
        @if found.len() == search.limit { p.soft { "These are the first " (found.len()) ". Use the filters to find others." } }
    })
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let directory = visit.app.directory().await?;
    let platforms = visit.app.platforms().await?.platforms;
    // Platforms are only ever added.
    let name = format!("market {} {}", platforms.len(), visit.http.query_string());
    let content = visit
        .cache
        .html(name, directory.edition, async || content(visit, &directory, &platforms))
        .await?;
    let is_auditor = match who(visit) {
        Ok(who) => visit.app.is_auditor(&who).await?,
        Err(_) => false,
    };
    let audits = html! { p.notice.cool { "You are an auditor. " a href=(visit.url("/market/audits")) { "Open your queue" } "." } };
    frame(visit, "Market", html! { @if is_auditor { (audits) } (content) }).answer(visit)
}
