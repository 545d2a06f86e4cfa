//! The makers' real clients, from npm, against a scripted model API. Each test runs in a network of
//! its own with no way out, and every key is made up.
#![cfg(test)]

mod api;
mod bakeoffs;
mod person;
mod set_ups;
mod unattended;
