//! The reads. Each asks the store afresh.

mod board;
mod host;
mod ledger;
mod links;
mod lists;
mod report;
mod run;
mod status;
