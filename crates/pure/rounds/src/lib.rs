//! A round's rules, from opening to settlement.
//!
//! A [`RoundTurn`] takes a round's state and one clock reading, and applies commands to it. What it
//! holds afterwards is what to save; after a [`Refusal`] it is thrown away. [`Round::wake_at`]
//! says when the round next needs [`RoundTurn::advance`], and advancing early or twice is harmless.

mod eligibility;
mod entry;
mod event;
pub mod record;
mod refusal;
mod round;
mod schedule;
mod turn;
pub mod view;

pub use eligibility::Judge;
pub use entry::{Entry, Placing, RefusedReveal, Reveal, Signed};
pub use event::{Event, Happening};
pub use refusal::Refusal;
pub use round::{Draw, Frozen, Outcome, Round, Terms};
pub use schedule::Outage;
pub use turn::{
    Decision, DepositResult, Entrant, Pull, Replayed, RevealAttempt, Room, RoundTurn, Sealed,
    Stated, Surroundings, Texts, Unlawful, UploadResult, replay,
};
