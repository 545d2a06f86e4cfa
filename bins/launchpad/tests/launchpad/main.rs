//! Launching, entering and settling rounds, through the real `launchpad` and `hotpod-server`.
#![cfg(test)]

mod autopilot;
mod bakeoff;
mod benchmark;
mod custody;
mod deposits;
mod evidence;
mod full_disk;
mod gate;
mod judging;
mod languages;
mod launches;
mod login;
mod many_entries;
mod market;
mod models;
mod notifications;
mod posting;
mod receipts;
mod rounds;
mod runners;
mod salts;
mod site;
mod site_tickets;
mod transcripts;
