//! The API, over real HTTP and on both databases, with a clock that the tests move.
#![cfg(test)]

mod accounts;
mod actions;
mod audiences;
mod browser;
mod commit;
mod deposits;
mod disputes;
mod draw;
mod engine;
mod envelope;
mod evidence;
mod field;
mod forge;
mod forms;
mod github;
mod github_stand_in;
mod inbox;
mod judging;
mod more_rounds;
mod newcomer;
mod openapi;
mod pages;
mod pick;
mod prepare;
mod private_pods;
mod reading;
mod reveal;
mod review;
mod runs;
mod sweep;
mod time;
mod verify;
mod webhooks;
