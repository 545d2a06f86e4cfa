//! Judging: blind labels, the reading of a statement, the tally, and which picks are legal.

mod batches;
pub mod draw;
mod informal;
pub mod labels;
pub mod pick;
pub mod sheet;
mod statement;
mod tally;

pub use batches::batches;
pub use informal::{Scored, tally_sheets};
pub use statement::{Assessor, Candidate, Mark, Remarks, Rerun, Seen, out_of, points};
pub use tally::{Standing, Verdict, tally};
