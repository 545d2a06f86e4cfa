//! The market's rules: worked cases, and seeded histories.
#![cfg(test)]

mod simulation;
mod vectors;
mod world;
