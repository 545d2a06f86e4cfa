//! The real programs, with the real clock: administration, the scheduler, and being killed.
#![cfg(test)]

mod admin;
mod running;
