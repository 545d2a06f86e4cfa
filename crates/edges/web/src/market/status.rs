//! The HTTP status of each of the market's refusals.

use actix_web::http::StatusCode;
use hotpod_market::Refusal::{self, *};

pub fn status(refusal: &Refusal) -> StatusCode {
    match refusal {
        BadJson { .. }
        | BadField { .. }
        | BadTerms { .. }
        | IdempotencyKeyRequired
        | ProviderOrListingRequired
        | BadUnitType
        | BadQuantity
        | BelowMinQty { .. }
        | RightsNotOffered { .. }
        | MissingInstruction
        | BadCount { .. }
        | ReasonRequired
        | ManifestInvalid { .. }
        | BadDecision { .. }
        | RejectCodeRequired { .. }
        | BadRubricStep
        | BadEvidenceUrl
        | BadOrderId
        | BadSeq
        | BadPath { .. }
        | BadRange { .. }
        | SizeMismatch { .. }
        | HashMismatch { .. }
        | UploadInterrupted
        | ChallengeInvalid
        | BadSignature { .. }
        | ConnectTokenInvalid
        | AuthorizationPending
        | SlowDown
        | AccessDenied
        | ExpiredToken => StatusCode::BAD_REQUEST,
        CellProofInvalid { .. } | ApiKeyRequired | Unauthorized => StatusCode::UNAUTHORIZED,
        InsufficientCredits { .. } => StatusCode::PAYMENT_REQUIRED,
        ForbiddenScope { .. }
        | Forbidden
        | CellKeyForbidden
        | CellKeyRequired
        | AccessRevoked
        | LinkInvalid
        | LinkExpired
        | SessionRequired
        | CsrfTokenInvalid
        | AdminRequired
        | AuditorRequired
        | OwnOrder
        | AccountFrozen
        | KeyCapReached { .. }
        | LatentProviderCannotDispute
        | LatentUnitBuyerDecides
        | CronNotConfigured
        | CronTokenInvalid => StatusCode::FORBIDDEN,
        NotFound | AccountNotFound | ProviderNotFound | ListingNotFound | NoListingForUnit
        | OrderNotFound | UnitNotFound | SeedNotFound | AnchorNotFound | AuditNotFound
        | TaskNotFound | KeyNotFound | UploadNotFound | CellKeyNotFound | CellNotFound
        | PairingNotFound => StatusCode::NOT_FOUND,
        MethodNotAllowed { .. } => StatusCode::METHOD_NOT_ALLOWED,
        ProviderNotListed
        | ProviderSuspended
        | ProviderFrozen
        | CreditRequestReplaced
        | ProviderExists
        | SlugTaken
        | OwnProvider
        | IdempotencyConflict
        | PriceAboveMax { .. }
        | OverWeeklyCapacity { .. }
        | LimitReached { .. }
        | BadState { .. }
        | NoSeedRoom { .. }
        | AllUnitsDelivered
        | UnitAlreadyDecided { .. }
        | AlreadyExtended
        | NoDeadline
        | DecideUnitsFirst { .. }
        | UnitNotAccepted { .. }
        | UnitNotPaused
        | NotInCustody
        | ClawbackWindowClosed { .. }
        | OrderNotCompleted
        | NoChargedUnits
        | ReviewWindowClosed
        | AlreadyReviewed
        | InsufficientEarnings { .. }
        | CustodyOff
        | SeedNotOpen
        | UploadDuplicate { .. }
        | UploadIncomplete { .. }
        | WrongOffset { .. }
        | StorageQuotaExceeded { .. }
        | CellKeyExists { .. }
        | CellKeyRevoked
        | RobotIdTaken
        | CellSeedLimit { .. } => StatusCode::CONFLICT,
        FilesPurged { .. } => StatusCode::GONE,
        BodyTooLarge | FileTooLarge { .. } | UploadTooLarge { .. } => StatusCode::PAYLOAD_TOO_LARGE,
        RangeNotSatisfiable { .. } => StatusCode::RANGE_NOT_SATISFIABLE,
        CellDeliveryLimit | PairingLimit | RateLimited | DuplicateProbeLimit => {
            StatusCode::TOO_MANY_REQUESTS
        }
        InternalError => StatusCode::INTERNAL_SERVER_ERROR,
        Unavailable => StatusCode::SERVICE_UNAVAILABLE,
    }
}
