//! The provider console: one's own profile, listings, orders and earnings.

use hotpod_market::credits::fee;
use hotpod_market::directory::Card;
use hotpod_market::provider::{Listing, Offer, Platform, Profile, UnitType};
use serde_json::Value;

use super::form::about;
use super::prelude::*;
use super::{billing, figures, many, options, orders, place, profile};

const TABS: &[(&str, &str)] = &[
    ("/market/provider", "Profile"),
    ("/market/provider/listings", "Listings"),
    ("/market/provider/orders", "Orders"),
    ("/market/provider/robots", "Robots"),
    ("/market/provider/keys", "Cell keys"),
    ("/market/provider/earnings", "Earnings"),
];

/// The account's profile, with its inactive listings too.
pub async fn own(visit: &Visit<'_>) -> Result<Option<Card>> {
    match visit.app.own_provider(&who(visit)?).await {
        Err(Failure { kind: Kind::Market(refusal), .. })
            if *refusal == Refusal::ProviderNotFound =>
        {
            Ok(None)
        }
        found => Ok(Some(found?.provider)),
    }
}

/// One of the console's pages. An account with no profile is asked to make one first.
pub async fn console(
    visit: &Visit<'_>,
    content: impl AsyncFnOnce(&Card) -> Result<Markup>,
) -> Result<Shown> {
    let Some(card) = own(visit).await? else {
        let lead = html! { "Make a profile and add listings. Buyers find you once the site's operator lists you. "
        a href=(visit.url("/docs/market-providers")) { "Read the provider's guide" } "." };
        return Ok(frame(
            visit,
            "Become a provider",
            html! { (heading("Become a provider", lead)) (profile_form(visit, None).await?) },
        ));
    };
    let lead = html! {
        (profile::marks(&card))
        @if card.listed { a href=(visit.url(format!("/market/providers/{}", card.profile.slug))) { (*card.profile.name) } " is in the directory." }
        @else { (*card.profile.name) " waits for the site's operator to list it. You can place practice orders meanwhile." }
    };
    let content = html! {
        (heading("Provider console", lead))
        nav.tabs aria-label="Provider console" { (visit.links(TABS)) }
        (content(&card).await?)
    };
    Ok(frame(visit, "Provider console", content))
}

fn platform_field(platform: &Platform) -> String {
    format!("platform-{}", platform.platform_id)
}

async fn profile_form(visit: &Visit<'_>, own: Option<&Profile>) -> Result<Markup> {
    let form = Form::new(visit, if own.is_some() { "edit" } else { "add" }, "");
    let was = |field: fn(&Profile) -> Option<String>| own.and_then(field).unwrap_or_default();
    let platforms = visit.app.platforms().await?.platforms;
    let fields = html! {
        div.fields {
            (form.text(field("name", "Name"), &was(|own| Some(own.name.0.clone()))))
            @if own.is_none() { (form.text(field("slug", "Short name").hint("Such as axol-cell. Buyers order by it, so it never changes."), "")) }
        }
        fieldset { legend { "Robot platforms" } @for platform in &platforms {
            (form.check(&platform_field(platform), &platform.label, own.is_some_and(|own| own.runs(&platform.label))))
        } }
        (form.area(field("bio", "Bio").optional(), 4, &was(|own| Some(own.bio.clone()?.0))))
        div.fields {
            (form.text(field("location", "Location").optional(), &was(|own| Some(own.location.clone()?.0))))
            (form.text(field("country", "Country code").hint("Two letters, such as US.").optional(), &was(|own| own.country.clone())))
            (form.text(field("latency_ms", "Latency, in ms").hint("From input to actuation.").optional(), &was(|own| Some(own.latency_ms?.0.to_string()))))
        }
        (form.area(field("rigs", "Rigs").hint("One to a line.").optional(), 2, &was(|own| Some(own.rigs.clone().strings().join("\n")))))
        button.primary { @if own.is_some() { "Save the profile" } @else { "Make the profile" } }
    };
    let posts = html! { (hidden("act", if own.is_some() { "edit" } else { "add" })) (fields) };
    Ok(html! { section.card aria-label="Profile" { (visit.form("/market/provider", posts)) } })
}

async fn profile_page(visit: &Visit<'_>) -> Result<Shown> {
    console(visit, async |card| profile_form(visit, Some(&card.profile)).await).await
}

pub async fn profile(visit: &Visit<'_>) -> Answer {
    profile_page(visit).await?.answer(visit)
}

pub async fn save_profile(visit: &Visit<'_>) -> Answer {
    let app = visit.app;
    let who = who(visit)?;
    let platforms = app.platforms().await?.platforms.into_iter();
    let platforms =
        platforms.filter(|one| !visit.text(&platform_field(one)).is_empty()).map(|one| one.label);
    let sent = Sent::new(visit)
        .texts(&["name", "bio", "location", "country"])
        .numbers(&["latency_ms"])
        .lines(&["rigs"])
        .with("platforms", Value::from_iter(platforms));
    let done = async {
        match visit.text("act") {
            "add" => app.add_provider(&who, sent.texts(&["slug"]).read()?).await,
            "edit" => app.edit_provider(&who, sent.patch()).await,
            _ => Err(unknown_act()),
        }
    };
    match done.await {
        Ok(_) if visit.text("act") == "add" => visit.back(
            "/market/provider/listings",
            Ok(Flash::says("your profile is made: now add a listing")),
        ),
        done => {
            settle(visit, done.map(|_| Flash::says("your profile is saved")), profile_page(visit))
                .await
        }
    }
}

fn offer_fields(form: &Form, card: &Card, offer: Option<&Offer>) -> Markup {
    let was = |field: fn(&Offer) -> Option<String>| offer.and_then(field).unwrap_or_default();
    let platforms = card.profile.platforms.clone().strings();
    html! { div.fields {
        @if offer.is_none() {
            (form.choice(field("unit_type", "Unit"), options(UnitType::ALL), ""))
            (form.choice(field("platform", "Platform"), platforms.into_iter().map(|label| (label.clone(), label)).collect(), ""))
        }
        (form.text(field("price_units", "Credits for a unit"), &was(|offer| Some(offer.price_units.0.to_string()))))
        (form.text(field("min_qty", "Smallest order").optional(), &was(|offer| Some(offer.min_qty.0.to_string()))))
        (form.text(field("max_qty_per_week", "Most units a week").optional(), &was(|offer| Some(offer.max_qty_per_week?.0.to_string()))))
    } }
}

fn listing(visit: &Visit, card: &Card, Listing { listing_id, offer }: &Listing) -> Markup {
    let form = Form::new(visit, "edit", listing_id);
    let price = offer.price_units.0;
    html! { section.card {
        div.row.apart { h2 { (words(offer.unit_type)) "s on " (*offer.platform) } @if offer.active { (badge("good", "Active")) } @else { (badge("plain", "Inactive")) } }
        p { (many(price, "credit")) " for each accepted unit, of which you earn " (spelled(price - fee(price))) "." }
        (form.folded("Change it", html! {
            (offer_fields(&form, card, Some(offer))) (form.check("active", "It takes orders", offer.active))
            button { "Save the listing" }
        }))
        (Form::new(visit, "remove", listing_id).folded("Remove it", html! {
            (ask("Remove this listing? The orders that were placed on it go on.", "Yes, remove it")) button.danger { "Remove the listing" }
        }))
    } }
}

async fn listings_page(visit: &Visit<'_>) -> Result<Shown> {
    let new = Form::new(visit, "add", "");
    console(visit, async |card| Ok(html! { div.split.even {
        div {
            @if card.listings.is_empty() { (empty("You have no listings.")) }
            @for one in &card.listings { (listing(visit, card, one)) }
        }
        div { section.card {
            h2 { "New listing" } p.soft { "One credit is one US cent. The site keeps " (hotpod_market::credits::FEE_PERCENT) "% of each accepted unit." }
            (new.around(html! { (offer_fields(&new, card, None)) button.primary { "Add the listing" } }))
        } }
    } })).await
}

pub async fn listings(visit: &Visit<'_>) -> Answer {
    listings_page(visit).await?.answer(visit)
}

pub async fn save_listing(visit: &Visit<'_>) -> Answer {
    let app = visit.app;
    let who = who(visit)?;
    let sent = Sent::new(visit).numbers(&["price_units", "min_qty", "max_qty_per_week"]);
    let done = async {
        match visit.text("act") {
            "add" => app.add_listing(&who, sent.texts(&["unit_type", "platform"]).read()).await,
            "edit" => {
                app.edit_listing(
                    &who,
                    about(visit, Refusal::ListingNotFound)?,
                    sent.checks(&["active"]).patch(),
                )
                .await
            }
            "remove" => app.remove_listing(&who, about(visit, Refusal::ListingNotFound)?).await,
            _ => Err(unknown_act()),
        }
    };
    let says = if visit.text("act") == "remove" {
        "the listing is removed"
    } else {
        "the listing is saved"
    };
    settle(visit, done.await.map(|_| Flash::says(says)), listings_page(visit)).await
}

async fn orders_page(visit: &Visit<'_>) -> Result<Shown> {
    console(visit, async |card| Ok(html! {
        (orders::list(visit, true, html! { "You have received no orders." }).await?)
        @if card.listings.iter().any(|listing| listing.offer.active) {
            details.card open[Form::new(visit, "order", "").is_back] { summary { "Place a practice order" } (place::form(visit, card, true).await?) }
        }
    })).await
}

pub async fn orders(visit: &Visit<'_>) -> Answer {
    orders_page(visit).await?.answer(visit)
}

pub async fn practise(visit: &Visit<'_>) -> Answer {
    place::submit(visit, orders_page(visit)).await
}

pub async fn earnings(visit: &Visit<'_>) -> Answer {
    let content = async |_: &Card| {
        let earned = visit.app.earnings(&who(visit)?, asked(visit, "before")).await?;
        Ok(html! {
            section.card aria-label="Earnings" {
                (figures(&[("Not yet paid out", spelled(earned.earnings_units)), ("Payable now", spelled(earned.payable_units))]))
                p.soft { "A unit's earning is payable " (super::lasting(hotpod_market::order::CLAWBACK)) " after its accept. The operator pays outside the site, and records it here." }
            }
            (billing::movements(visit, &earned.entries, earned.has_more, false))
        })
    };
    console(visit, content).await?.answer(visit)
}
