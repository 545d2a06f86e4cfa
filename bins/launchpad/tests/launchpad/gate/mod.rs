//! The gate, its sandbox and the pod commands, with no site.

mod caps;
mod images;
mod isolation;
mod large_trees;
mod managers;
mod packages;
mod pod;
mod pod_commands;
mod setup;
mod tools;
mod transcripts;
