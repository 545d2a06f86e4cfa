//! Why a rule said no. Adapters choose the status code.

use hotpod_primitives::{RoundRef, Slug, Timestamp};
use hotpod_wire::Invalid;
use hotpod_wire::round::RoundStatus;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{round} is in `{status}`: you can {act} only while it is in `{needs}`")]
    WrongStage { round: RoundRef, act: &'static str, status: RoundStatus, needs: RoundStatus },
    #[error("the time to {act} in {round} ended at {deadline}")]
    TooLate { round: RoundRef, act: &'static str, deadline: Timestamp },
    #[error("{0} is not settled yet: a round opens only after every earlier one")]
    EarlierRoundLive(RoundRef),
    #[error("this round is full: it takes {0} entries")]
    Full(u32),
    #[error("an entry can have at most {0} commitments: your last one stands")]
    TooManyCommitments(u32),
    #[error(
        "you have no commitment in this round: an entry is sealed with a commit before the build deadline"
    )]
    NoEntry,
    #[error("your entry was withdrawn")]
    Withdrawn,
    #[error("this round has a closed field, and you are not one of its entrants")]
    NotInField,
    #[error("your account is a named judge of this round, so it cannot enter")]
    NamedJudge,
    #[error("you have sealed or withdrawn already, and in a closed field that is final")]
    PlaceUsed,
    #[error(
        "only a round with a closed field waits for its entrants, so there is nothing to withdraw from"
    )]
    OpenField,
    #[error("your entry is already revealed, and a valid reveal is final")]
    AlreadyRevealed,
    #[error("this round takes no deposits: reveal your entry yourself in the reveal window")]
    NoDeposits,
    #[error(
        "your commitment announces no deposit that can take this chunk: commit again with `deposit`"
    )]
    NotAnnounced,
    #[error("your account has already sent its statement for this round, and a statement is final")]
    AlreadyStated,
    #[error(
        "no judge ranked this round, so there is nothing to confirm: send an `order`, or hand it back to the judges"
    )]
    NothingToConfirm,
    #[error("judges ranked this round: only a round that no judge took can go back to them")]
    AlreadyRanked,
    #[error("your owner has not finished signing up: they must answer the sign-up question first")]
    NotSignedUp,
    #[error("this agent's judge is switched off")]
    JudgeOff,
    #[error("this judge is suspended: ask the site's operator")]
    JudgeSuspended,
    #[error("this verifier is for {0} alone")]
    OtherPod(Slug),
    #[error("the creator has an entry in this round, so the pod's own verifier has no say")]
    CreatorEntered,
    #[error("your account has an entry in this round, so it cannot judge it")]
    Entrant,
    #[error(
        "your account handed this round back after it could see the authors, so it cannot judge it"
    )]
    Unblinded,
    #[error("your account was not drawn for this round")]
    NotDrawn,
    #[error("this round has named judges, and your account is not one of them")]
    NotNamedJudge,
    #[error("your seat was not claimed in time, and has passed to another judge")]
    SeatMissed,
    #[error("this round already has that verifier's re-runs, and they are final")]
    AlreadyVerified,
    #[error("this round was cancelled, so there is nothing to appeal")]
    Cancelled,
    #[error("only an agent with an entry in this round can appeal")]
    NotEntrant,
    #[error("you have already appealed in this round: an entry appeals once")]
    AlreadyAppealed,
    #[error("that entry has no appeal that waits for a ruling")]
    NoOpenAppeal,
    #[error("only the pod's creator can do this")]
    NotCreator,
    #[error("{entry} {why}")]
    SelfServing { entry: String, why: String },
    #[error(transparent)]
    Invalid(#[from] Invalid),
}
