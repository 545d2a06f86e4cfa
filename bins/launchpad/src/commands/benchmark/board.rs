//! Live progress: a bar for the stage, and a line for each job that is running. Off a terminal, a
//! line is printed as each job ends.

use std::collections::HashMap;
use std::time::Duration;

use hotpod_agents::Status;
use hotpod_benchmark_app::Progress;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;

use crate::ui::{Ui, one_line, printable};

/// The live lines that show a benchmark's progress.
pub struct Board {
    ui: Ui,
    bars: MultiProgress,
    stage: Mutex<Option<ProgressBar>>,
    jobs: Mutex<HashMap<String, (ProgressBar, Status)>>,
}

impl Board {
    pub fn new(ui: Ui) -> Self {
        let target =
            if ui.is_live() { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let bars = MultiProgress::with_draw_target(target);
        Self { ui, bars, stage: Mutex::default(), jobs: Mutex::default() }
    }

    /// Makes room for a question.
    pub fn clear(&self) {
        self.stage.lock().take();
    }

    pub fn hear(&self, progress: Progress) {
        match progress {
            Progress::Stage { name, steps } => {
                let template = if steps > 0 {
                    "{prefix} {bar:24} {pos}/{len} {elapsed}"
                } else {
                    "{spinner} {prefix}"
                };
                let bar = self.add(name, template);
                bar.set_length(steps.try_into().unwrap_or(u64::MAX));
                *self.stage.lock() = Some(bar);
            }
            Progress::Step { job, step } => self.show(job, |_| step.into()),
            Progress::Event { job, event } => self.show(job, |status| {
                status.hear(event);
                status.to_string()
            }),
            Progress::Ended { job, result, counts } => {
                self.jobs.lock().remove(job);
                if let Some(stage) = &*self.stage.lock() {
                    stage.inc(counts.into());
                }
                if !result.is_empty() {
                    self.bars.suspend(|| self.ui.note(one_line(&format!("{job}: {result}"))));
                }
            }
            Progress::Warning(text) => self.bars.suspend(|| self.ui.warn(text)),
        }
    }

    fn show(&self, job: &str, message: impl FnOnce(&mut Status) -> String) {
        if self.ui.is_live() {
            let mut jobs = self.jobs.lock();
            let new =
                || (self.add(job, "{spinner} {prefix} {elapsed}  {wide_msg}"), Status::default());
            let (bar, status) = jobs.entry(job.into()).or_insert_with(new);
            bar.set_message(printable(&message(status)));
        }
    }

    /// A bar that leaves the board when it is dropped.
    fn add(&self, prefix: &str, template: &str) -> ProgressBar {
        let style =
            ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_spinner());
        let bar =
            ProgressBar::no_length().with_style(style).with_prefix(printable(&one_line(prefix)));
        let bar = self.bars.add(bar.with_finish(ProgressFinish::AndClear));
        if self.ui.is_live() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        bar
    }
}
