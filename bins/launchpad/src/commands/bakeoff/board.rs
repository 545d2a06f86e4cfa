//! Live progress: a line for each agent and judge, redrawn on a terminal and appended elsewhere.

use std::fmt::Display;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

use crate::ui::{Ui, one_line, printable};

pub struct Board {
    ui: Ui,
    bars: MultiProgress,
    /// A bar that is dropped leaves the board.
    kept: Mutex<Vec<ProgressBar>>,
}

pub struct Line {
    ui: Ui,
    name: String,
    bar: Option<ProgressBar>,
}

impl Board {
    pub fn new(ui: Ui) -> Self {
        Self { ui, bars: MultiProgress::new(), kept: Mutex::default() }
    }

    pub fn line(&self, name: impl Display) -> Line {
        let bar = self.ui.is_live().then(|| {
            let style =
                ProgressStyle::with_template("{spinner} {prefix:16} {elapsed:>4}  {wide_msg}");
            let bar = self.bars.add(ProgressBar::no_length().with_prefix(name.to_string()));
            bar.set_style(style.unwrap_or(ProgressStyle::default_spinner()));
            bar.enable_steady_tick(Duration::from_millis(100));
            self.kept.lock().push(bar.clone());
            bar
        });
        Line { ui: self.ui, name: name.to_string(), bar }
    }

    /// Makes room for a question or the result. Nothing is drawn after it.
    pub fn close(&self) {
        let _ = self.bars.clear();
        self.bars.set_draw_target(ProgressDrawTarget::hidden());
    }
}

impl Line {
    pub fn say(&self, state: &str) {
        match &self.bar {
            Some(bar) => bar.set_message(printable(&one_line(state))),
            None => self.ui.note(format!("{}: {}", self.name, one_line(state))),
        }
    }

    pub fn end(&self, state: &str) {
        self.say(state);
        self.bar.iter().for_each(ProgressBar::finish);
    }
}
