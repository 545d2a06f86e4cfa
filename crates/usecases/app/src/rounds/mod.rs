//! What creators and entrants do to a round, and how it is read.

mod commit;
mod edit;
mod merge;
mod open;
mod pick;
mod prepare;
mod pull;
mod read;
mod reveal;
mod review;
mod story;

use hotpod_primitives::RoundRef;
use hotpod_rounds::Round;
use hotpod_store::Tx;
pub(crate) use merge::unmerged;
pub(crate) use pull::{Admission, file_pull, require_few, require_room};
pub(crate) use read::RoundCache;
pub use review::require_reader;
pub use story::Story;

use crate::{Failure, Result};

pub(crate) fn load(tx: &mut Tx, round: &RoundRef) -> Result<Round> {
    tx.round(round)?.ok_or_else(|| Failure::no_round(round))
}
