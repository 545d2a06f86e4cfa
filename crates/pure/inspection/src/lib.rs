//! The checks on a unit's files: what an inspector saw, the rows that follow, and who may see them.
//!
//! A check flags. It never accepts, rejects or moves credits, and only a fact about the bytes pauses.

mod facts;
pub mod likeness;
pub mod numbers;
mod observed;
pub mod physical;
pub mod playback;
pub mod plot;
mod rows;
pub mod timing;

pub use facts::is_same_codec;
pub use observed::{Brief, Code, Decoded, Finding, Format, Motion, Observed, Profile, Stream};
pub use rows::{Audience, Check, Level, Row, Status, shown, status};

/// What the order and the manifest say, to hold the files against.
#[derive(Debug, Clone, Copy)]
pub struct Expected<'a> {
    pub brief: &'a Brief,
    pub nonce: &'a str,
    pub duration_s: f64,
    pub excluded_codecs: &'a [String],
}

/// One row for each check. `nearest` is the highest [`likeness::similarity`] to another unit.
pub fn judge(expected: Expected, seen: &Observed, nearest: Option<f64>) -> Vec<Row> {
    let mut rows = facts::rows(expected, seen);
    rows.push(likeness::row(seen, nearest));
    rows.extend(physical::rows(expected.brief.profile.as_ref(), seen));
    rows
}

/// The rows of a unit whose files were not inspected: `level` is `unchecked` or `error`.
pub fn not_run(level: Level, why: &str) -> Vec<Row> {
    Check::ALL.iter().map(|check| Row::new(*check, level, why)).collect()
}
