//! Every error code, with its extra fields and its words.

use serde::Serialize;

use crate::manifest::Check;
use crate::order::Status;
use crate::unit::{RejectCode, UnitStatus};

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

type Words = &'static [&'static str];

macro_rules! refusals {
    ($($name:ident $({ $($(#[$meta:meta])* $field:ident: $kind:ty),+ })? $words:literal;)+) => {
        /// Its JSON is `error`, the variant's name in snake case, and its fields.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
        #[serde(tag = "error", rename_all = "snake_case")]
        pub enum Refusal {
            $(#[error($words)] $name $({ $($(#[$meta])* $field: $kind),+ })?,)+
        }
    };
}

refusals! {
    BadJson { #[serde(skip)] why: String } "the body must be a JSON object: {why}";
    BadField { field: String, #[serde(skip)] problem: String } "`{field}` {problem}";
    BadTerms { #[serde(skip)] why: String } "{why}";
    IdempotencyKeyRequired "send an `idempotency_key` of your own choosing, so that a retry repeats nothing";
    ProviderOrListingRequired "send `provider_slug` with `unit_type`, or `listing_id`";
    BadUnitType "the unit type must be episode, intervention or correction";
    BadQuantity "`quantity` must be a whole number from 1 to 10,000";
    BelowMinQty { min_qty: i64 } "this listing takes orders of {min_qty} units or more";
    RightsNotOffered { offered: Words } "`rights` must be Non-exclusive, Undecided or empty";
    MissingInstruction "say what to record: send `terms.instruction`, or a `task_id`";
    BadCount { min: i64, max: i64 } "`count` must be a whole number from {min} to {max}";
    ReasonRequired "give a `reason`";
    ManifestInvalid { checks: Vec<Check> } "the manifest fails its checks, so nothing was delivered";
    BadDecision { allowed: Words } "`decision` must be one of {allowed:?}";
    RejectCodeRequired { allowed: &'static [RejectCode] } "a reject needs a `reject_code` from the list";
    BadRubricStep "`rubric_step` must be 1 to 40 letters, digits, dots, dashes or underscores";
    BadEvidenceUrl "`evidence_url` must be an http or https address with no password in it";
    BadOrderId "an order's id is a UUID";
    BadSeq "a unit's number is a whole number from 1";
    BadPath { path: String, rule: &'static str, #[serde(skip)] why: String } "{why}";
    BadRange { bytes: i64, part_bytes: i64 } "`Content-Range` must be `bytes FIRST-LAST/{bytes}`, and end with the file or with a part of {part_bytes} bytes";
    SizeMismatch { bytes: i64 } "the body must be exactly {bytes} bytes";
    HashMismatch { path: String, received_sha256: hotpod_primitives::Digest } "the bytes sent for {path} do not give its `sha256`, and were dropped: send the file that was hashed";
    UploadInterrupted "the body was cut off, or stalled: ask for the upload's slots, and go on from `received_bytes`";
    ChallengeInvalid "this challenge is unknown, used or over five minutes old: ask for a new one";
    BadSignature { #[serde(skip)] why: String } "the signature is refused: {why}";
    ConnectTokenInvalid "this connect token is unknown, used or over an hour old: press Connect a robot again";
    AuthorizationPending "the provider has not answered yet: poll again";
    SlowDown "poll at most once in 5 seconds";
    AccessDenied "the provider denied this robot";
    ExpiredToken "this pairing is unknown, expired or already collected: pair again";
    CellProofInvalid { #[serde(skip)] why: String } "`Latent-Cell-Proof` is refused: {why}";
    ApiKeyRequired "send a market key, `Authorization: Bearer vc_…`: the keys page makes one";
    Unauthorized "this key is unknown, revoked or expired: make a new one on the keys page";
    InsufficientCredits { missing_units: i64 } "the account is {missing_units} credits short: ask for a grant on the billing page";
    ForbiddenScope { scope: crate::key::Scope } "this key lacks the scope `{scope}`: make one that has it";
    Forbidden "this is for another party to the order";
    CellKeyForbidden "a robot's credential works only on the provider's side of orders, seeds, uploads and deliveries";
    CellKeyRequired "this takes a robot's credential";
    AccessRevoked "the buyer's access to these files ended when the unit was rejected or voided";
    LinkInvalid "this is not a link that the site made: copy it whole";
    LinkExpired "this link has expired: ask for a fresh one";
    SessionRequired "this needs a signed-in browser, and takes no key";
    CsrfTokenInvalid "a session's write needs `X-CSRF-Token`, from `GET /api/market/session`";
    AdminRequired "this needs an operator's session, or `X-Admin-Token`";
    AuditorRequired "this is for auditors, whom an operator appoints";
    OwnOrder "an operator cannot rule on an order of their own: ask another, appoint one with `hotpod-server admin account operator LOGIN`, or use `X-Admin-Token`";
    AccountFrozen "this account is frozen: ask the site's operator";
    KeyCapReached { daily_cap_units: i64, held_units: i64 } "this key may hold {daily_cap_units} credits a day, and has held {held_units}";
    LatentProviderCannotDispute "a provider related to the operator cannot dispute: the buyer's decision stands";
    LatentUnitBuyerDecides "only the buyer accepts a unit of a provider related to the operator";
    CronNotConfigured "the site has no MARKET_CRON_TOKEN";
    CronTokenInvalid "`X-Cron-Token` is not the site's MARKET_CRON_TOKEN";
    NotFound "there is no such route or record";
    AccountNotFound "there is no such account";
    ProviderNotFound "there is no such provider profile";
    ListingNotFound "there is no such listing, or it is inactive, or it is for another provider or unit type";
    NoListingForUnit "the provider has no active listing for that unit type";
    OrderNotFound "there is no such order";
    UnitNotFound "the order has no such unit";
    SeedNotFound "the order has no such seed";
    AnchorNotFound "there is no such anchor";
    AuditNotFound "this unit is not in your audit queue";
    TaskNotFound "you have no such task";
    KeyNotFound "you have no such key";
    UploadNotFound "there is no such upload";
    CellKeyNotFound "you have no such cell key";
    CellNotFound "you have no such robot";
    PairingNotFound "no such robot is waiting: check the code, or pair it again";
    MethodNotAllowed { allowed: Vec<String> } "this path takes only {allowed:?}";
    ProviderNotListed "this provider is not listed yet: the site's operator lists it";
    ProviderSuspended "this provider's account is suspended: lift that first";
    ProviderFrozen "this provider takes no orders now: the site's operator has frozen its account";
    CreditRequestReplaced "this request was replaced by a newer one: read that first";
    ProviderExists "an account has one provider profile: change yours in place";
    SlugTaken "another provider has this slug: choose another";
    OwnProvider "you cannot order from your own profile, except with `practice: true`";
    IdempotencyConflict "this `idempotency_key` was used for a different request: choose a new one";
    PriceAboveMax { unit_price_units: i64 } "a unit now costs {unit_price_units} credits, which is above your limit";
    OverWeeklyCapacity { max_qty_per_week: i64, remaining: i64 } "this listing has room for {remaining} more units this week";
    LimitReached { limit: usize, #[serde(skip)] what: &'static str } "there can be at most {limit} {what}";
    BadState { status: Status } "the order is {status}, or its time for this has passed";
    NoSeedRoom { quantity: i64, delivered: i64, open: i64 } "every unit left already has an open seed: use those first";
    AllUnitsDelivered "every unit of this order is delivered";
    UnitAlreadyDecided { status: UnitStatus } "this unit is already {status}";
    AlreadyExtended "a unit's deadline is extended only once";
    NoDeadline "this unit has no deadline: it waits for your decision";
    DecideUnitsFirst { undecided: i64 } "decide the {undecided} delivered units first";
    UnitNotAccepted { status: UnitStatus } "only an accepted unit is reversed, and this one is {status}";
    UnitNotPaused "this unit's auto-accept is not paused";
    NotInCustody "this unit's files are hosted by its provider, and are not in custody";
    ClawbackWindowClosed { clawback_sec: i64 } "more than {clawback_sec} seconds have passed, so this is final";
    OrderNotCompleted "an order is reviewed once it is completed or cancelled";
    NoChargedUnits "an order is reviewed only if a unit was charged";
    ReviewWindowClosed "the time to review this order has passed";
    AlreadyReviewed "each side reviews an order once";
    InsufficientEarnings { payable_units: i64 } "only {payable_units} credits of these earnings are past clawback";
    CustodyOff "this site takes no files: host them, and deliver their address as `storage_uri`";
    SeedNotOpen "the seed is used or expired: draw a new one, and record again";
    UploadDuplicate { path: String } "{path} is a file of another unit: send only new recordings";
    UploadIncomplete { missing: Vec<String> } "some files have not arrived: ask for the upload's slots, and send them";
    WrongOffset { received_bytes: i64 } "the site has {received_bytes} bytes of this file: go on from there, with one PUT at a time";
    StorageQuotaExceeded { max_bytes: i64, used_bytes: i64 } "uploads like this one may take {max_bytes} bytes, and yours take {used_bytes}: deliver those that wait, or ask the site's operator for more";
    CellKeyExists { key_id: String } "this key was registered before, as {key_id}: use that, or make a new key";
    CellKeyRevoked "this cell key is revoked: register a new one";
    RobotIdTaken "another of your robots has this `robot_id`: revoke that one, or give this one another";
    CellSeedLimit { open: i64 } "this robot has {open} open seeds on the order: use those first";
    FilesPurged { purged_at: i64 } "these files were kept for their time, and are purged";
    BodyTooLarge "the body is too large";
    FileTooLarge { path: String, max_bytes: i64 } "{path} is too large: a file has at most {max_bytes} bytes";
    UploadTooLarge { max_bytes: i64 } "an upload has at most {max_bytes} bytes in all";
    RangeNotSatisfiable { bytes: i64 } "the file has only {bytes} bytes";
    CellDeliveryLimit "a robot delivers at most 240 units an hour: wait";
    PairingLimit "an address may start 10 pairings in 10 minutes: wait, or use the line from the provider console";
    RateLimited "too many requests: wait a minute";
    DuplicateProbeLimit "too many duplicate files were refused in the last hour: wait, and send only new recordings";
    InternalError "our fault: quote the request id to the site's operator";
    Unavailable "the site's storage is down or full: try again shortly";
}

impl Refusal {
    pub fn field(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::BadField { field: field.into(), problem: problem.into() }
    }

    /// Refuses one more of something when there are `limit` already.
    pub fn room_for(present: usize, limit: usize, what: &'static str) -> Result<()> {
        if present >= limit {
            return Err(Self::LimitReached { limit, what });
        }
        Ok(())
    }
}
