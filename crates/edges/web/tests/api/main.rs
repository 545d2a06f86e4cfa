//! The API, over real HTTP and on both databases, with a clock that the tests move.
#![cfg(test)]

mod accounts;
mod commit;
mod deposits;
mod envelope;
mod evidence;
mod forge;
mod judging;
mod pick;
mod reveal;
mod time;
