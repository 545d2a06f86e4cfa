//! Shows on the terminal the progress that the use cases report.

use std::fmt::Display;

use hotpod_entering::EnteringError;
use hotpod_primitives::RoundRef;
use hotpod_recordings::{Meter, Transfer};
use indicatif::ProgressBar;

use crate::ui::Ui;

/// The one line that says what a command is doing. Dropping it clears the line.
pub struct Activity {
    ui: Ui,
    bar: Option<ProgressBar>,
}

impl Activity {
    pub fn new(ui: Ui) -> Self {
        Self { ui, bar: None }
    }

    pub fn start(&mut self, what: impl Display) {
        self.bar = None;
        self.bar = Some(self.ui.working(what));
    }

    /// Clears the line, and gives the terminal to write on.
    pub fn stop(&mut self) -> Ui {
        self.bar = None;
        self.ui
    }

    /// A step of the gate, after `prefix`. A check's verdict is not shown.
    pub fn gate(&mut self, prefix: &str, step: hotpod_gate::Progress) {
        use hotpod_gate::Progress;
        match step {
            Progress::Pulling => self.start(format!("{prefix}Pulling the runner")),
            Progress::Installing => self.start(format!("{prefix}Installing dependencies")),
            Progress::SettingUp => self.start(format!("{prefix}Running `setup` on the base")),
            Progress::Checking(check) => {
                self.start(format!("{prefix}Running round {}'s checks", check.round));
            }
            Progress::Checked(_) => self.bar = None,
        }
    }

    /// A step of the gate, with each check's verdict as it ends.
    pub fn gate_with_verdicts(&mut self, prefix: &str, step: hotpod_gate::Progress) {
        match step {
            hotpod_gate::Progress::Checked(check) => self.stop().note(check.account()),
            step => self.gate(prefix, step),
        }
    }

    /// Why an entry fails whatever its checks say, if it does.
    pub fn gate_ended(&mut self, run: &hotpod_gate::Run) {
        if let Some(why) = run.other_failure() {
            self.stop().note(why);
        }
    }

    pub fn entering(&mut self, round: &RoundRef, step: hotpod_entering::Progress) {
        use hotpod_entering::Progress;
        match step {
            Progress::Cloning => self.start(format!("Cloning {}", round.project)),
            Progress::LeavingOut(paths) => {
                self.stop().warn(EnteringError::Uncommitted(paths.into()))
            }
            Progress::PassedBefore(commit) => {
                self.stop().note(format!("{commit:.12} has passed the gate before."));
            }
            Progress::Gate(step) => self.gate_with_verdicts("", step),
            Progress::Checked(run) => self.gate_ended(run),
            Progress::SealingFailedEntry => {
                self.stop().warn("The entry does not pass the gate, so it cannot win.");
            }
            Progress::Uploading { total_bytes, is_resumed } => {
                let what =
                    if is_resumed { "Resuming the deposit" } else { "Uploading the deposit" };
                self.bar = Some(self.stop().transferring(what, total_bytes));
            }
            Progress::Uploaded { bytes } => {
                if let Some(bar) = &self.bar {
                    bar.inc(bytes);
                }
            }
            Progress::Sending => self.start("Sending the entry"),
        }
    }

    pub fn export(&mut self, round: &RoundRef, step: hotpod_export::Progress) {
        use hotpod_export::Progress;
        match step {
            Progress::FetchingFiles => self.start(format!("Fetching the evidence of {round}")),
            Progress::FetchingCode => self.start("Fetching the entries"),
            Progress::Packing => self.start("Packing the entries"),
        }
    }
}

/// Does `work` with a line of progress, which is cleared when it ends.
pub fn showing<T>(ui: Ui, work: impl FnOnce(&mut Activity) -> T) -> T {
    work(&mut Activity::new(ui))
}

/// Shows each transfer of a recording's files as a bar.
pub fn metering(ui: Ui) -> impl Fn(Transfer, u64) -> Meter {
    move |transfer, total_bytes| {
        let what = match transfer {
            Transfer::Hashing(dir) => format!("Hashing {}", dir.display()),
            Transfer::Uploading(dir) => format!("Uploading {}", dir.display()),
            Transfer::Fetching { unit } => format!("Fetching unit {unit}"),
        };
        let bar = ui.transferring(what, total_bytes);
        Meter::new(move |bytes| bar.set_position(bytes))
    }
}
