//! `launchpad market profile` and `listings`

use hotpod_client::Repeat;
use hotpod_market::Id;
use hotpod_market::answers::{self, ListingAnswer, OwnProvider};
use hotpod_market::provider::UnitType;
use hotpod_recordings::document;
use serde_json::{Value, json};

use super::{access, directory, input};
use crate::context::Context;
use crate::failure::{Failure, Outcome};

/// Show your provider profile; with flags, make or change it
#[derive(clap::Args)]
pub struct Profile {
    /// What buyers order by; it never changes
    #[arg(long)]
    slug: Option<String>,
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// A robot platform that you run; repeat it for more
    #[arg(long, value_name = "LABEL")]
    platform: Vec<String>,
    #[arg(long, value_name = "TEXT")]
    bio: Option<String>,
    #[arg(long, value_name = "TEXT")]
    location: Option<String>,
    /// Two letters
    #[arg(long)]
    country: Option<String>,
    /// A rig that you operate with; repeat it for more
    #[arg(long, value_name = "TEXT")]
    rig: Vec<String>,
    /// From input to actuation
    #[arg(long, value_name = "MS")]
    latency_ms: Option<u32>,
}

pub fn profile(context: &Context, flags: Profile) -> Outcome {
    let Profile { slug, name, platform, bio, location, country, rig, latency_ms } = flags;
    let can_make = slug.is_some() && name.is_some() && !platform.is_empty();
    let fields = document::given(json!({
        "slug": slug, "name": name, "platforms": platform, "bio": bio, "location": location,
        "country": country, "rigs": rig, "latency_ms": latency_ms,
    }));
    let market = access::keyed(context)?;
    let path = "market/provider";
    let found = if fields.is_null() { market.get(path) } else { market.patch(path, &fields) };
    let own: OwnProvider = match found.map_err(Failure::from) {
        Err(failure) if failure.code == "provider_not_found" && can_make => {
            market.post(path, &fields, Repeat::Never)?
        }
        found => found.map_err(with_advice)?,
    };
    context.ui.result(&own, || directory::describe(&own.provider))
}

fn with_advice(failure: Failure) -> Failure {
    if failure.code == "provider_not_found" {
        failure.hint(
            "Make yours with `launchpad market profile --slug SLUG --name NAME --platform LABEL`.",
        )
    } else {
        failure
    }
}

/// List your listings; with flags, add, change or remove one
#[derive(clap::Args)]
pub struct Listings {
    /// The listing to change
    listing: Option<Id>,
    /// episode, intervention or correction
    #[arg(long)]
    unit: Option<UnitType>,
    #[arg(long, value_name = "LABEL")]
    platform: Option<String>,
    /// For each accepted unit, of which the site keeps 15%
    #[arg(long, value_name = "CREDITS", value_parser = input::whole)]
    price: Option<i64>,
    /// The smallest order
    #[arg(long, value_name = "N", value_parser = input::whole)]
    min_quantity: Option<i64>,
    /// The most units that you take on in seven days; 0 for no limit
    #[arg(long, value_name = "N", value_parser = input::whole)]
    weekly: Option<i64>,
    /// Whether it takes orders
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    active: Option<bool>,
    /// Remove it; the orders that were placed on it go on
    #[arg(long, requires = "listing", conflicts_with_all = ["unit", "platform", "price", "min_quantity", "weekly", "active"])]
    remove: bool,
}

pub fn listings(context: &Context, flags: Listings) -> Outcome {
    let Listings { listing, unit, platform, price, min_quantity, weekly, active, remove } = flags;
    let mut fields = document::given(json!({
        "unit_type": unit, "platform": platform, "price_units": price, "min_qty": min_quantity,
        "max_qty_per_week": weekly, "active": active,
    }));
    if let (Some(0), Some(most)) = (weekly, fields.get_mut("max_qty_per_week")) {
        *most = Value::Null;
    }
    let market = access::keyed(context)?;
    let path = "market/provider/listings";
    let answer = match (listing, fields.is_null()) {
        (Some(id), _) if remove => {
            let removed: ListingAnswer = market.delete(&format!("{path}/{id}"))?;
            return context.ui.result(&removed, || format!("Removed listing {id}."));
        }
        (None, true) => {
            let all: answers::Listings =
                market.get(path).map_err(|error| with_advice(error.into()))?;
            return context.ui.result(&all, || directory::listings(&all.listings));
        }
        (None, false) if unit.is_none() || platform.is_none() || price.is_none() => {
            return Err(Failure::usage("A new listing needs --unit, --platform and --price.")
                .hint("To change one, give its id."));
        }
        (None, false) => market.post(path, &fields, Repeat::Never),
        (Some(id), true) => market.get(&format!("{path}/{id}")),
        (Some(id), false) => market.patch(&format!("{path}/{id}"), &fields),
    };
    let answer: ListingAnswer = answer.map_err(|error| with_advice(error.into()))?;
    context.ui.result(&answer, || directory::listings(std::slice::from_ref(&answer.listing)))
}
