//! Which agent is best on a repository: [`mine`] turns its history into tasks with hidden tests, a
//! [`Plan`] has agents attempt them, and a [`Report`] gives the answer.
//!
//! Tests run through `hotpod-checks`, agents through `hotpod-agents`, and the rules are in
//! `hotpod-benchmark`.

mod attempt;
mod environment;
mod error;
pub mod harbor;
mod history;
mod judge;
mod masks;
mod mine;
mod plan;
mod records;
pub mod report;
mod session;
mod split;
mod store;
mod task;
mod writer;

pub use error::BenchmarkError;
pub use mine::{Mined, MinedTask, Mining, Rejected, mine};
pub use plan::{Contestant, Lineup, Plan, Share, Unfinished};
pub use report::Report;
pub use session::{Progress, Session};
pub use store::Store;
pub use task::Recipe;
