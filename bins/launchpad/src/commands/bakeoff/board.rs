//! Live progress: a line for each agent and judge, redrawn on a terminal and appended elsewhere.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use hotpod_agents::{Role, Status};
use hotpod_bakeoff::{Progress, REPORT, Record, Shelf, Watcher};
use hotpod_primitives::AgentName;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

use super::result;
use crate::progress::Activity;
use crate::signals::Signals;
use crate::ui::{Ui, one_line, printable};

/// The live lines that show a bake-off's progress.
pub struct Board {
    ui: Ui,
    signals: Signals,
    reports: PathBuf,
    /// What is being done before any agent starts.
    preparing: Mutex<Activity>,
    bars: MultiProgress,
    lines: Mutex<BTreeMap<String, Line>>,
}

struct Line {
    bar: ProgressBar,
    status: Status,
}

impl Board {
    pub fn new(ui: Ui, shelf: &Shelf, signals: Signals) -> Self {
        Self {
            ui,
            signals,
            reports: shelf.dir().into(),
            preparing: Mutex::new(Activity::new(ui)),
            bars: MultiProgress::new(),
            lines: Mutex::default(),
        }
    }

    /// Clears the line on what comes before the agents.
    pub fn pause(&self) -> Ui {
        self.preparing.lock().stop()
    }

    /// Makes room for a question or the result. Nothing is drawn after it.
    pub fn close(&self) {
        let _ = self.bars.clear();
        self.bars.set_draw_target(ProgressDrawTarget::hidden());
    }

    fn say(&self, role: Role, name: &AgentName, text: &str, is_last: bool) {
        if !self.ui.is_live() {
            return self.ui.note(format!("{}: {}", label(role, name), one_line(text)));
        }
        self.draw(role, name, |line| {
            line.bar.set_message(printable(&one_line(text)));
            if is_last {
                line.bar.finish();
            }
        });
    }

    fn draw(&self, role: Role, name: &AgentName, change: impl FnOnce(&mut Line)) {
        let mut lines = self.lines.lock();
        change(lines.entry(label(role, name)).or_insert_with_key(|label| {
            let style =
                ProgressStyle::with_template("{spinner} {prefix:16} {elapsed:>4}  {wide_msg}");
            let bar = self.bars.add(ProgressBar::no_length().with_prefix(label.clone()));
            bar.set_style(style.unwrap_or(ProgressStyle::default_spinner()));
            bar.enable_steady_tick(Duration::from_millis(100));
            Line { bar, status: Status::default() }
        }));
    }
}

impl Watcher for Board {
    fn hear(&self, progress: Progress) {
        match progress {
            Progress::Preparing(what) => self.preparing.lock().start(what),
            Progress::Gate(step) => self.preparing.lock().gate("Before any change: ", step),
            Progress::Note(text) => self.pause().note(text),
            Progress::Warning(text) => self.pause().warn(text),
            Progress::Step { role, name, step } => self.say(role, name, step, false),
            Progress::Ended { role, name, result } => self.say(role, name, result, true),
            Progress::Event { role, name, event } if self.ui.is_live() => {
                self.draw(role, name, |line| {
                    line.status.hear(event);
                    line.bar.set_message(printable(&line.status.to_string()));
                })
            }
            Progress::Event { .. } => {}
        }
    }

    fn pick(&self, record: &Record, among: &[AgentName]) -> Option<AgentName> {
        if !self.ui.is_live() {
            return None;
        }
        self.close();
        let report = self.reports.join(record.number.to_string()).join(REPORT);
        self.ui.note(format!(
            "{}\n\nTheir changes are in {}.",
            result::ranking(record),
            report.display()
        ));
        let names: Vec<_> = among.iter().map(AgentName::as_str).collect();
        let question = format!("Which wins? [{}, or Enter for none]", names.join(", "));
        loop {
            let answer = self.signals.at_once(|| self.ui.ask(&question)).ok()??;
            let chosen = among.iter().find(|name| name.as_str() == answer);
            if chosen.is_some() || answer.is_empty() {
                return chosen.cloned();
            }
        }
    }
}

fn label(role: Role, name: &AgentName) -> String {
    if role == Role::Judge { format!("judge {name}") } else { name.to_string() }
}
