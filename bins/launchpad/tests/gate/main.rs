//! The gate, its sandbox and the pod commands, through the real `launchpad`.
#![cfg(test)]

mod caps;
mod isolation;
mod packages;
mod pod;
mod pod_commands;
mod tools;
mod transcripts;
