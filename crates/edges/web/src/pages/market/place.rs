//! The order form.

use hotpod_market::DAY;
use hotpod_market::credits::read_spelled;
use hotpod_market::directory::Card;
use hotpod_market::provider::Listing;
use hotpod_market::terms::NON_EXCLUSIVE;
use serde_json::{Value, json};

use super::form::lines;
use super::prelude::*;
use super::{many, or_none};

const REQUIREMENTS: [(&str, &str); 4] = [
    ("require_custody", "The files must be uploaded to this site, which checks and plays them"),
    ("require_signature", "Each unit must be signed"),
    ("require_hardware_key", "The signature must be a hardware key's"),
    ("require_physical_checks", "The robot's logs must be checked against its video"),
];

/// A listing's option holds its price, so that nobody pays more than they saw.
fn option(Listing { listing_id, offer }: &Listing) -> (String, String) {
    let unit = words(offer.unit_type);
    let price = offer.price_units.0;
    (
        format!("{listing_id} {price}"),
        format!("{unit} on {}: {}", &*offer.platform, many(price, "credit")),
    )
}

/// `2,500 credits (US$25.00)`, as `market.js` writes it too.
fn total(credits: i64) -> String {
    format!("{} (US${}.{:02})", many(credits, "credit"), spelled(credits / 100), credits % 100)
}

/// With `practice`, for the provider itself.
pub async fn form(visit: &Visit<'_>, card: &Card, practice: bool) -> Result<Markup> {
    let who = who(visit)?;
    let form = Form::new(visit, "order", "");
    let balance = visit.app.credits(&who).await?.balance;
    let tasks = visit.app.tasks(&who).await?.tasks;
    let listings = Vec::from_iter(card.listings.iter().filter(|listing| listing.offer.active));
    // The same listing stays chosen when its price has changed.
    let typed = form.value("listing", "").split(' ').next().and_then(|id| id.parse::<Id>().ok());
    let chosen =
        listings.iter().find(|listing| Some(listing.listing_id) == typed).or(listings.first());
    let least = listings.first().map_or(1, |listing| listing.offer.min_qty.0).to_string();
    let quantity = read_spelled(form.value("quantity", &least)).filter(|quantity| *quantity > 0);
    let price = chosen
        .zip(quantity)
        .and_then(|(listing, quantity)| listing.offer.price_units.0.checked_mul(quantity));
    let chosen = chosen.map(|listing| option(listing).0);
    let site = visit.app.evidence_taken();
    let is_possible = |term: &str| match term {
        "require_hardware_key" => site.hardware_keys,
        "require_custody" | "require_physical_checks" => site.custody,
        _ => true,
    };
    let tasks = Vec::from_iter(
        tasks.iter().map(|task| (task.task_id.to_string(), super::tasks::name(task))),
    );
    let days = [1, 2, 3, 7, 14, 30].map(|days| ((days * DAY).to_string(), many(days, "day")));
    let instruction =
        field("instruction", "What to record").hint("It is printed on every seed's card.");
    Ok(form.around(html! {
        (form.once())
        @if practice { (hidden("practice", "on")) p.soft { "You are both sides. It costs nothing, and counts in no statistic." } }
        (field("listing", "Listing").choice(listings.iter().map(|listing| option(listing)), &chosen.unwrap_or_default()))
        (form.text(field("quantity", "Quantity"), &least))
        @if tasks.is_empty() { (form.area(instruction, 3, "")) } @else {
            (form.choice(field("task_id", "Task").hint("It fills whatever you leave blank."), or_none("None", tasks), ""))
            (form.area(instruction.optional(), 3, ""))
        }
        (form.area(field("note", "Note to the provider").optional(), 2, ""))
        details open[form.is_back] {
            summary { "More terms" }
            (form.area(field("rubric", "Rubric").hint("One step to a line. Steps count equally, unless a line ends with a share, such as (40%).").optional(), 3, ""))
            (form.area(field("required_streams", "Required streams").hint("One to a line, with no spaces, such as wrist. Each is a LeRobot camera's name, or the start of a file's path.").optional(), 2, ""))
            (form.area(field("objects", "Objects").hint("One to a line. Each seed shuffles them.").optional(), 3, ""))
            div.fields {
                (form.text(field("min_active_s", "Fewest seconds").optional(), ""))
                (form.choice(field("decide_within_sec", "Your time to decide"), days.into(), &(7 * DAY).to_string()))
                (form.text(field("formats", "Formats").optional(), ""))
                (form.choice(field("rights", "Rights"), or_none("Undecided", [(NON_EXCLUSIVE.into(), NON_EXCLUSIVE.into())]), ""))
            }
            (form.area(field("excluded_codecs", "Excluded codecs").hint("One to a line, such as av1.").optional(), 1, ""))
            @for (name, label) in REQUIREMENTS { @if is_possible(name) { (form.check(name, label, false)) } }
        }
        @if !practice { (hotpod_layout::market_assets(visit.root)) p { strong { "Total: " output data-total { (price.map_or("–".into(), total)) } } } p.soft {
            "One credit is one US cent. The total is held now, and you get back the price of each unit that is rejected or not delivered. "
            "The terms cannot change afterwards. You have "
            a href=(visit.url("/market/billing")) { (many(balance.available_units, "credit")) } "."
        } }
        button.primary { "Place the order" }
    }))
}

fn step(line: &str) -> Value {
    let shared = line.strip_suffix("%)").and_then(|rest| rest.rsplit_once('('));
    match shared.and_then(|(label, share)| {
        Some((label, share.trim().parse::<f64>().ok().filter(|share| share.is_finite())?))
    }) {
        Some((label, share)) => json!({ "label": label, "max": share / 100.0 }),
        None => json!({ "label": line }),
    }
}

/// Goes on to the order, or shows `page` again.
pub async fn submit(visit: &Visit<'_>, page: impl Future<Output = Result<Shown>>) -> Answer {
    let (listing, price) = visit.text("listing").split_once(' ').unwrap_or_default();
    let terms = Sent::new(visit)
        .texts(&["instruction", "formats", "rights"])
        .numbers(&["min_active_s", "decide_within_sec"])
        .lines(&["required_streams", "objects", "excluded_codecs"])
        .checks(&REQUIREMENTS.map(|(name, _)| name))
        .with("rubric", Value::from_iter(lines(visit.text("rubric")).map(step)));
    let body = Sent::new(visit)
        .texts(&["idempotency_key", "task_id", "note"])
        .numbers(&["quantity"])
        .checks(&["practice"])
        .with("listing_id", listing)
        .with("max_unit_price_units", price.parse::<i64>().ok())
        .with("terms", terms.json());
    match async { visit.app.place_order(&who(visit)?, body.read()?).await }.await {
        Ok(placed) => {
            let says = if placed.created {
                "your order is placed"
            } else {
                "this order was already placed, and is not repeated"
            };
            visit.back(format!("/market/orders/{}", placed.order.order_id), Ok(Flash::says(says)))
        }
        Err(failure) => settle(visit, Err(failure), page).await,
    }
}
