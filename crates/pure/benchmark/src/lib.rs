//! The rules of a benchmark: which commits make tasks, what a task says, what solves one, in which
//! order agents try them, and what their results show. `docs/benchmark.md` gives them in words.

mod candidate;
pub mod copies;
pub mod manifests;
mod message;
mod names;
mod patch;
pub mod paths;
mod proof;
mod schedule;
mod since;
mod statistics;
mod summary;

pub use candidate::{MOST_CHANGED_FILES, Rejection, Touch, may_hold_inline_tests};
use hotpod_primitives::AgentName;
pub use message::{task_text, title};
pub use names::NewNames;
pub use proof::{Grade, Proof, Side};
pub use schedule::{Admission, Slot, Spending, interleave, retry_wait};
pub use since::since;
pub use statistics::{SIGNIFICANCE, real};
pub use summary::{Bakeoff, JudgeRecord, Pair, Pick, Score, Standing, Summary};

/// The agents that test the benchmark itself: one must solve every task, and the other none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BuiltIn {
    /// The agent that applies the real fix.
    Reference,
    /// The agent that changes nothing.
    Nothing,
}

impl BuiltIn {
    pub fn named(name: &AgentName) -> Option<Self> {
        match name.as_str() {
            "reference" => Some(Self::Reference),
            "nothing" => Some(Self::Nothing),
            _ => None,
        }
    }
}
