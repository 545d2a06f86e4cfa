//! What a page says of a failure whose message speaks to a program, and which field it is about.

use hotpod_app::{Failure, Kind};
use hotpod_market::Refusal::{self, *};
use hotpod_market::credits::spelled;

fn market_words(refusal: &Refusal) -> Option<String> {
    let words = match refusal {
        BadState { status } => {
            let status = status.as_str().replace('_', " ");
            return Some(format!("the order is {status}, or the time for this has passed"));
        }
        InsufficientCredits { missing_units } => {
            let missing = spelled(*missing_units);
            return Some(format!(
                "the account is {missing} credits short: ask for more under Billing"
            ));
        }
        InsufficientEarnings { payable_units } => {
            let payable = spelled(*payable_units);
            return Some(format!(
                "only {payable} credits are payable: the rest can still be reversed"
            ));
        }
        BadField { field, .. } if field == "overall" => "choose an overall rating",
        BadJson { .. } => "the form holds a character that cannot be saved",
        BadOrderId => "that is no order's id: copy it from the order's address",
        BadTerms { .. } => {
            "the rubric's shares must come to 100%, and leave some for each step that names none"
        }
        ClawbackWindowClosed { .. } => "the time to reverse this unit has passed",
        AdminRequired => "only the site's operators can do this",
        IdempotencyConflict => {
            "this form was already sent with other values: send it again only if you want both"
        }
        MissingInstruction => "say what to record, or choose a task",
        OwnOrder => "you cannot rule on an order of your own: ask another operator",
        OwnProvider => {
            "this is your own profile: place a practice order from the provider console instead"
        }
        RejectCodeRequired { .. } => "choose why the unit is rejected",
        _ => return None,
    };
    Some(words.into())
}

/// The field that a refusal of the market is about, where its words name none.
fn market_field(refusal: &Refusal) -> Option<&'static str> {
    Some(match refusal {
        BelowMinQty { .. } | OverWeeklyCapacity { .. } | InsufficientCredits { .. } => "quantity",
        PriceAboveMax { .. } | ListingNotFound => "listing",
        MissingInstruction => "instruction",
        BadTerms { .. } => "rubric",
        RejectCodeRequired { .. } => "reject_code",
        ManifestInvalid { .. } => "manifest",
        SlugTaken => "slug",
        AccountNotFound => "account",
        InsufficientEarnings { .. } => "units",
        RobotIdTaken => "robot_id",
        PairingNotFound => "about",
        BadField { field, .. } if field == "overall" => "overall",
        _ => return None,
    })
}

/// What a page says of a failure.
pub fn words(failure: &Failure) -> String {
    let own = match &failure.kind {
        Kind::Market(refusal) => market_words(refusal),
        _ => None,
    };
    own.unwrap_or_else(|| failure.words().into())
}

/// The name of the field that a failure is about, if its words name none.
pub fn field(failure: &Failure) -> Option<&str> {
    match &failure.kind {
        Kind::Market(refusal) => failure.field().or(market_field(refusal)),
        _ => failure.field(),
    }
}
