//! The reads. Whatever does not move with the clock is kept until the store changes.

mod board;
mod host;
mod ledger;
mod links;
mod lists;
mod report;
mod run;
mod status;
