//! The real programs, with the real clock: administration, the scheduler, and being killed.
#![cfg(test)]

mod admin;
mod backups;
mod custody;
mod faults;
mod kills;
mod observing;
mod running;

use std::process::Command;

use hotpod_testkit::{binary, output_of};

/// Holds a settled round to `launchpad verify`, from its export.
fn verify(url: &str, round: &str) {
    let dir = tempfile::tempdir().unwrap();
    for arguments in [&["export", round, "round.tar"][..], &["verify", "round.tar"]] {
        let mut launchpad = Command::new(binary("launchpad"));
        launchpad.current_dir(&dir).env("LAUNCHPAD_HOME", dir.path()).env("LAUNCHPAD_URL", url);
        output_of(launchpad.args(arguments));
    }
}
