//! `launchpad judge` up to the sheet: shows the re-runs, and what to do next.

use std::path::PathBuf;

use hotpod_judge::{Judge, JudgeFolder, Model, Progress, Rerun, SCORES};
use hotpod_primitives::RoundRef;
use hotpod_wire::judge::Job;
use parking_lot::Mutex;
use serde::Serialize;

use crate::checking;
use crate::context::Context;
use crate::failure::Outcome;
use crate::progress::Activity;
use crate::ui::{headed, moment};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Prepared<'a> {
    #[serde(flatten)]
    job: &'a Job,
    scores_file: String,
    reruns: Vec<Rerun>,
}

/// Re-runs a round's entries. With a `model`, it fills in the sheet too, and sends it if it
/// `submits`.
pub fn run(
    context: &Context,
    dir: PathBuf,
    round: &RoundRef,
    model: Option<Model>,
    submits: bool,
) -> Outcome {
    let judge = context.as_judge()?;
    let judge_folder = judge.start(round, dir)?;
    if judge_folder.job.seat.submitted {
        context.ui.warn("This account has sent its statement already, and a statement is final.");
    }
    let reruns = rerun_all(context, &judge, &judge_folder)?;
    if let Some(model) = model {
        super::auto::score(context, &model, &judge_folder, &hotpod_judge::passed(&reruns))?;
        if submits {
            return super::send(context, &judge_folder);
        }
    }
    let prepared = Prepared {
        job: &judge_folder.job,
        scores_file: judge_folder.path(SCORES).display().to_string(),
        reruns,
    };
    context.ui.result(&prepared, || text(&judge_folder, &prepared))
}

/// Re-runs what is left, showing its progress.
pub fn rerun_all(
    context: &Context,
    judge: &Judge,
    judge_folder: &JudgeFolder,
) -> Outcome<Vec<Rerun>> {
    let gate = checking::gate(context)?.retrying_timeouts();
    let entries = &judge_folder.job.entries;
    let activity = Mutex::new(Activity::new(context.ui));
    let show = |progress: Progress| match progress {
        Progress::FetchingBase => {
            activity.lock().start(format!("Fetching {}", judge_folder.round().project))
        }
        // Other entries' checks are still running.
        Progress::Gate { step: hotpod_gate::Progress::Checked(_), .. } | Progress::Done(_) => {}
        Progress::Gate { label, step } => {
            let place = entries.iter().take_while(|entry| entry.label != label).count() + 1;
            activity.lock().gate(&format!("Entry {label} ({place} of {}): ", entries.len()), step);
        }
    };
    Ok(judge.rerun_all(judge_folder, &gate, &show)?)
}

fn text(judge_folder: &JudgeFolder, prepared: &Prepared) -> String {
    let rows = prepared.reruns.iter().map(|Rerun { label, summary, .. }| {
        let tests = format!("{} of {}", summary.passed, summary.tests);
        [label.clone(), summary.result.to_string(), tests, summary.failures.join("; ")]
    });
    format!(
        "{}\nRead {}, and fill in {}.\nJudging ends {}.\n  {command} --run <label> -- <command>  tries an entry\n  {command} --submit  signs and sends",
        headed(["Entry", "Re-run", "Tests", "Failures"], rows, ""),
        judge_folder.path("brief.md").display(),
        prepared.scores_file,
        moment(judge_folder.job.seat.window_ends),
        command = judge_folder.command(),
    )
}
