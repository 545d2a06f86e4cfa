//! `launchpad market providers`

use hotpod_market::answers::{ProviderPage, Providers};
use hotpod_market::credits::spelled;
use hotpod_market::directory::{Card, Search, Sort};
use hotpod_market::provider::{Listing, UnitType};
use hotpod_primitives::Slug;

use super::access;
use super::show::{quoted, when};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::{facts, headed};

/// Search the directory, or show one provider with its listings, record and reviews
#[derive(clap::Args, serde::Serialize)]
pub struct Arguments {
    #[arg(conflicts_with_all = ["unit", "platform", "country", "verified", "q", "sort", "limit"])]
    slug: Option<Slug>,
    /// episode, intervention or correction
    #[arg(long)]
    unit: Option<UnitType>,
    /// A robot platform's label, such as "Almond Axol"
    #[arg(long)]
    platform: Option<String>,
    /// Two letters
    #[arg(long)]
    country: Option<String>,
    /// Only those that the operator has verified
    #[arg(long)]
    verified: bool,
    /// Words in the name, bio or location
    #[arg(long = "search", value_name = "TEXT")]
    q: Option<String>,
    /// score, rating, price, response or newest [default: score]
    #[arg(long)]
    sort: Option<Sort>,
    /// Up to 200 [default: 60]
    #[arg(long)]
    limit: Option<u32>,
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let market = access::anyone(context)?;
    if let Some(slug) = &arguments.slug {
        let page: ProviderPage = market.get(&format!("market/providers/{slug}"))?;
        let reviews = page.reviews.iter().map(|review| {
            let opinion = &review.opinion;
            format!(
                "\n{} of 5, {}\n{}",
                opinion.overall.0,
                when(review.published_at),
                quoted(&opinion.body)
            )
        });
        return context
            .ui
            .result(&page, || describe(&page.provider) + &reviews.collect::<String>());
    }
    let query = serde_urlencoded::to_string(&arguments).map_err(Failure::bug)?;
    let found: Providers = market.get(&format!("v1/providers?{query}"))?;
    let search = Search::new(&query).map_err(Failure::bug)?;
    let rows = found.providers.iter().map(|card| {
        let from = search.price(card).map_or("-".into(), spelled);
        [
            card.profile.slug.to_string(),
            score(card),
            rating(card),
            from,
            platforms(card),
            card.profile.name.0.clone(),
        ]
    });
    context.ui.result(&found, || {
        headed(
            ["PROVIDER", "SCORE", "RATING", "FROM", "PLATFORMS", "NAME"],
            rows,
            "No provider fits.",
        )
    })
}

fn score(card: &Card) -> String {
    card.track_record.score.value.map_or("-".into(), |value| value.to_string())
}

fn rating(card: &Card) -> String {
    card.stats
        .rating_avg
        .map_or("-".into(), |stars| format!("{stars:.1} ({})", card.stats.rating_count))
}

fn platforms(card: &Card) -> String {
    card.profile.platforms.clone().strings().join(", ")
}

pub fn listings(listings: &[Listing]) -> String {
    let rows = listings.iter().map(|Listing { listing_id, offer }| {
        [
            listing_id.to_string(),
            offer.unit_type.to_string(),
            spelled(offer.price_units.0),
            spelled(offer.min_qty.0),
            offer.max_qty_per_week.map_or("-".into(), |most| spelled(most.0)),
            if offer.active { "yes" } else { "no" }.into(),
            offer.platform.0.clone(),
        ]
    });
    headed(
        ["LISTING", "UNIT", "PRICE", "LEAST", "A WEEK", "ACTIVE", "PLATFORM"],
        rows,
        "No listings.\n",
    )
}

pub fn describe(card: &Card) -> String {
    let profile = &card.profile;
    let marks = [
        (card.listed, "listed"),
        (!card.listed, "not listed yet: the site's operator lists it"),
        (card.verified, "verified"),
        (card.related_to_latent, "related to the operator"),
    ];
    let marks = Vec::from_iter(marks.iter().filter(|(is, _)| *is).map(|(_, mark)| *mark));
    let place = Vec::from_iter(
        [profile.location.as_deref(), profile.country.as_deref()].into_iter().flatten(),
    );
    let about = [
        ("Provider", profile.slug.to_string()),
        ("Name", profile.name.0.clone()),
        ("Standing", marks.join(", ")),
        ("Place", place.join(", ")),
        ("Platforms", platforms(card)),
        ("Score", score(card)),
        ("Rating", rating(card)),
        ("Units decided", spelled(card.track_record.units_decided())),
    ];
    let record = card.track_record.rows.iter().map(|row| {
        let rate = match row.accept_rate {
            Some(rate) => format!("{:.1}%", rate * 100.0),
            None if row.withheld => "withheld".into(),
            None => "too few to judge".into(),
        };
        [
            row.unit_type.to_string(),
            spelled(row.units_decided),
            rate,
            spelled(row.short_closes),
            row.platform.clone(),
        ]
    });
    format!(
        "{}{}\n{}\n{}",
        facts(about),
        quoted(profile.bio.as_deref().unwrap_or_default()),
        listings(&card.listings),
        headed(["UNIT", "DECIDED", "ACCEPTED", "SHORT CLOSES", "PLATFORM"], record, ""),
    )
}
