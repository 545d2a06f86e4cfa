//! Every error code, with its status, its extra fields and its words.

use serde::Serialize;

use crate::manifest::Check;
use crate::order::Status;
use crate::unit::{RejectCode, UnitStatus};

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

type Words = &'static [&'static str];

macro_rules! refusals {
    ($($status:literal $name:ident $({ $($(#[$meta:meta])* $field:ident: $kind:ty),+ })? $words:literal;)+) => {
        /// Its JSON is `error`, the variant's name in snake case, and its fields.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
        #[serde(tag = "error", rename_all = "snake_case")]
        pub enum Refusal {
            $(#[error($words)] $name $({ $($(#[$meta])* $field: $kind),+ })?,)+
        }

        impl Refusal {
            pub fn status(&self) -> u16 {
                match self {
                    $(Self::$name { .. } => $status,)+
                }
            }
        }
    };
}

refusals! {
    400 BadJson { #[serde(skip)] why: String } "the body must be a JSON object: {why}";
    400 BadField { field: String, #[serde(skip)] problem: String } "`{field}` {problem}";
    400 BadTerms { #[serde(skip)] why: &'static str } "{why}";
    400 IdempotencyKeyRequired "send an `idempotency_key` of your own choosing, so that a retry repeats nothing";
    400 ProviderOrListingRequired "send `provider_slug` with `unit_type`, or `listing_id`";
    400 BadUnitType "the unit type must be episode, intervention or correction";
    400 BadQuantity "`quantity` must be a whole number from 1 to 10,000";
    400 BelowMinQty { min_qty: i64 } "this listing takes orders of {min_qty} units or more";
    400 RightsNotOffered { offered: Words } "`rights` must be Non-exclusive, Undecided or empty";
    400 MissingInstruction "say what to record: send `terms.instruction`, or a `task_id`";
    400 BadCount { min: i64, max: i64 } "`count` must be a whole number from {min} to {max}";
    400 ReasonRequired "give a `reason`";
    400 ManifestInvalid { checks: Vec<Check> } "the manifest fails its checks, so nothing was delivered";
    400 BadDecision { allowed: Words } "`decision` must be one of {allowed:?}";
    400 RejectCodeRequired { allowed: &'static [RejectCode] } "a reject needs a `reject_code` from the list";
    400 BadRubricStep "`rubric_step` must be 1 to 40 letters, digits, dots, dashes or underscores";
    400 BadEvidenceUrl "`evidence_url` must be an http or https address with no password in it";
    400 BadOrderId "an order's id is a UUID";
    400 BadSeq "a unit's number is a whole number from 1";
    401 ApiKeyRequired "send a market key, `Authorization: Bearer vc_…`: the keys page makes one";
    401 Unauthorized "this key is unknown, revoked or expired: make a new one on the keys page";
    402 InsufficientCredits { missing_units: i64 } "the account is {missing_units} credits short: ask for a grant on the billing page";
    403 ForbiddenScope { scope: crate::key::Scope } "this key lacks the scope `{scope}`: make one that has it";
    403 Forbidden "this is for another party to the order";
    403 SessionRequired "this needs a signed-in browser, and takes no key";
    403 CsrfTokenInvalid "a session's write needs `X-CSRF-Token`, from `GET /api/market/session`";
    403 AdminRequired "this needs an operator's session, or `X-Admin-Token`";
    403 AuditorRequired "this is for auditors, whom an operator appoints";
    403 OwnOrder "an operator cannot rule on an order of their own: ask another";
    403 AccountFrozen "this account is frozen: ask the site's operator";
    403 KeyCapReached { daily_cap_units: i64, held_units: i64 } "this key may hold {daily_cap_units} credits a day, and has held {held_units}";
    403 LatentProviderCannotDispute "a provider related to the operator cannot dispute: the buyer's decision stands";
    403 LatentUnitBuyerDecides "only the buyer accepts a unit of a provider related to the operator";
    403 CronNotConfigured "the site has no MARKET_CRON_TOKEN";
    403 CronTokenInvalid "`X-Cron-Token` is not the site's MARKET_CRON_TOKEN";
    404 NotFound "there is no such route or record";
    404 AccountNotFound "there is no such account";
    404 ProviderNotFound "there is no such provider profile";
    404 ListingNotFound "there is no such listing, or it is inactive, or it is for another provider or unit type";
    404 NoListingForUnit "the provider has no active listing for that unit type";
    404 OrderNotFound "there is no such order";
    404 UnitNotFound "the order has no such unit";
    404 SeedNotFound "the order has no such seed";
    404 AnchorNotFound "there is no such anchor";
    404 AuditNotFound "this unit is not in your audit queue";
    404 TaskNotFound "you have no such task";
    404 KeyNotFound "you have no such key";
    405 MethodNotAllowed { allowed: Vec<String> } "this path takes only {allowed:?}";
    409 ProviderNotListed "this provider is not listed yet: the site's operator lists it";
    409 ProviderExists "an account has one provider profile: change yours in place";
    409 SlugTaken "another provider has this slug: choose another";
    409 OwnProvider "you cannot order from your own profile, except with `practice: true`";
    409 IdempotencyConflict "this `idempotency_key` was used for a different request: choose a new one";
    409 PriceAboveMax { unit_price_units: i64 } "a unit now costs {unit_price_units} credits, which is above your limit";
    409 OverWeeklyCapacity { max_qty_per_week: i64, remaining: i64 } "this listing has room for {remaining} more units this week";
    409 LimitReached { limit: usize, #[serde(skip)] what: &'static str } "there can be at most {limit} {what}";
    409 BadState { status: Status } "the order is {status}, or its time for this has passed";
    409 NoSeedRoom { quantity: i64, delivered: i64, open: i64 } "every unit left already has an open seed: use those first";
    409 AllUnitsDelivered "every unit of this order is delivered";
    409 UnitAlreadyDecided { status: UnitStatus } "this unit is already {status}";
    409 AlreadyExtended "a unit's deadline is extended only once";
    409 NoDeadline "this unit has no deadline: it waits for your decision";
    409 DecideUnitsFirst { undecided: i64 } "decide the {undecided} delivered units first";
    409 UnitNotAccepted { status: UnitStatus } "only an accepted unit is reversed, and this one is {status}";
    409 UnitNotPaused "this unit's auto-accept is not paused";
    409 NotInCustody "this unit's files are hosted by its provider, and are not in custody";
    409 ClawbackWindowClosed { clawback_sec: i64 } "more than {clawback_sec} seconds have passed, so this is final";
    409 OrderNotCompleted "an order is reviewed once it is completed or cancelled";
    409 NoChargedUnits "an order is reviewed only if a unit was charged";
    409 ReviewWindowClosed "the time to review this order has passed";
    409 AlreadyReviewed "each side reviews an order once";
    409 InsufficientEarnings { payable_units: i64 } "only {payable_units} credits of these earnings are past clawback";
    413 BodyTooLarge "the body is too large";
    429 RateLimited "too many requests: wait a minute";
    429 DuplicateProbeLimit "too many duplicate files were refused in the last hour: wait, and send only new recordings";
    500 InternalError "our fault: quote the request id to the site's operator";
    503 Unavailable "the site's storage is down or full: try again shortly";
}

impl Refusal {
    pub fn field(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::BadField { field: field.into(), problem: problem.into() }
    }

    /// Refuses unless `holds`.
    pub fn unless(self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self) }
    }

    /// Refuses one more of something when there are `limit` already.
    pub fn room_for(present: usize, limit: usize, what: &'static str) -> Result<()> {
        Self::LimitReached { limit, what }.unless(present < limit)
    }
}
