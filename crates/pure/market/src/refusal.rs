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
    400 BadTerms { #[serde(skip)] why: String } "{why}";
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
    400 BadPath { path: String, rule: &'static str, #[serde(skip)] why: String } "{why}";
    400 BadRange { bytes: i64, part_bytes: i64 } "`Content-Range` must be `bytes FIRST-LAST/{bytes}`, and end with the file or with a part of {part_bytes} bytes";
    400 SizeMismatch { bytes: i64 } "the body must be exactly {bytes} bytes";
    400 HashMismatch { path: String, received_sha256: hotpod_primitives::Digest } "the bytes sent for {path} do not give its `sha256`, and were dropped: send the file that was hashed";
    400 UploadInterrupted "the body was cut off, or stalled: ask for the upload's slots, and go on from `received_bytes`";
    400 ChallengeInvalid "this challenge is unknown, used or over five minutes old: ask for a new one";
    400 BadSignature { #[serde(skip)] why: String } "the signature is refused: {why}";
    400 ConnectTokenInvalid "this connect token is unknown, used or over an hour old: press Connect a robot again";
    400 AuthorizationPending "the provider has not answered yet: poll again";
    400 SlowDown "poll at most once in 5 seconds";
    400 AccessDenied "the provider denied this robot";
    400 ExpiredToken "this pairing is unknown, expired or already collected: pair again";
    401 CellProofInvalid { #[serde(skip)] why: String } "`Latent-Cell-Proof` is refused: {why}";
    401 ApiKeyRequired "send a market key, `Authorization: Bearer vc_…`: the keys page makes one";
    401 Unauthorized "this key is unknown, revoked or expired: make a new one on the keys page";
    402 InsufficientCredits { missing_units: i64 } "the account is {missing_units} credits short: ask for a grant on the billing page";
    403 ForbiddenScope { scope: crate::key::Scope } "this key lacks the scope `{scope}`: make one that has it";
    403 Forbidden "this is for another party to the order";
    403 CellKeyForbidden "a robot's credential works only on the provider's side of orders, seeds, uploads and deliveries";
    403 CellKeyRequired "this takes a robot's credential";
    403 AccessRevoked "the buyer's access to these files ended when the unit was rejected or voided";
    403 LinkInvalid "this is not a link that the site made: copy it whole";
    403 LinkExpired "this link has expired: ask for a fresh one";
    403 SessionRequired "this needs a signed-in browser, and takes no key";
    403 CsrfTokenInvalid "a session's write needs `X-CSRF-Token`, from `GET /api/market/session`";
    403 AdminRequired "this needs an operator's session, or `X-Admin-Token`";
    403 AuditorRequired "this is for auditors, whom an operator appoints";
    403 OwnOrder "an operator cannot rule on an order of their own: ask another, appoint one with `hotpod-server admin account operator LOGIN`, or use `X-Admin-Token`";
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
    404 UploadNotFound "there is no such upload";
    404 CellKeyNotFound "you have no such cell key";
    404 CellNotFound "you have no such robot";
    404 PairingNotFound "no such robot is waiting: check the code, or pair it again";
    405 MethodNotAllowed { allowed: Vec<String> } "this path takes only {allowed:?}";
    409 ProviderNotListed "this provider is not listed yet: the site's operator lists it";
    409 ProviderFrozen "this provider takes no orders now: the site's operator has frozen its account";
    409 CreditRequestReplaced "this request was replaced by a newer one: read that first";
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
    409 CustodyOff "this site takes no files: host them, and deliver their address as `storage_uri`";
    409 SeedNotOpen "the seed is used or expired: draw a new one, and record again";
    409 UploadDuplicate { path: String } "{path} is a file of another unit: send only new recordings";
    409 UploadIncomplete { missing: Vec<String> } "some files have not arrived: ask for the upload's slots, and send them";
    409 WrongOffset { received_bytes: i64 } "the site has {received_bytes} bytes of this file: go on from there, with one PUT at a time";
    409 StorageQuotaExceeded { max_bytes: i64, used_bytes: i64 } "uploads like this one may take {max_bytes} bytes, and yours take {used_bytes}: deliver those that wait, or ask the site's operator for more";
    409 CellKeyExists { key_id: String } "this key was registered before, as {key_id}: use that, or make a new key";
    409 CellKeyRevoked "this cell key is revoked: register a new one";
    409 RobotIdTaken "another of your robots has this `robot_id`: revoke that one, or give this one another";
    409 CellSeedLimit { open: i64 } "this robot has {open} open seeds on the order: use those first";
    410 FilesPurged { purged_at: i64 } "these files were kept for their time, and are purged";
    413 BodyTooLarge "the body is too large";
    413 FileTooLarge { path: String, max_bytes: i64 } "{path} is too large: a file has at most {max_bytes} bytes";
    413 UploadTooLarge { max_bytes: i64 } "an upload has at most {max_bytes} bytes in all";
    416 RangeNotSatisfiable { bytes: i64 } "the file has only {bytes} bytes";
    429 CellDeliveryLimit "a robot delivers at most 240 units an hour: wait";
    429 PairingLimit "an address may start 10 pairings in 10 minutes: wait, or use the line from the provider console";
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
