//! The API, over real HTTP and on both databases, with a clock that the tests move.
#![cfg(test)]

mod accounts;
mod actions;
mod audiences;
mod commit;
mod deposits;
mod draw;
mod engine;
mod envelope;
mod evidence;
mod forge;
mod inbox;
mod judging;
mod pick;
mod reveal;
mod time;
mod webhooks;
