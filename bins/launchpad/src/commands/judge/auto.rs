//! `judge --auto` and `engine`: an agent fills in the sheet, and the terminal shows its steps.

use std::time::Duration;

use hotpod_agents::{Agent, AllowedHost, Role, Status, Stop};
use hotpod_judge::{JudgeFolder, Model, SCORES};

use crate::context::Context;
use crate::failure::Outcome;

pub const USUAL_TIME: Duration = Duration::from_secs(1800);

/// The judge that a command names. It fails before any entry is fetched if that cannot run.
pub fn model(
    command: &[String],
    passed: Vec<String>,
    allowed_hosts: Vec<AllowedHost>,
    time: Duration,
) -> Outcome<Model> {
    hotpod_agents::check_variables(&passed)?;
    let agent = Agent::of_words(command).or_chosen_by_variables();
    agent.check_ready(Role::Judge, true)?;
    Ok(Model { agent, passed, allowed_hosts, time, budget: None, stop: Stop::default() })
}

pub fn score(
    context: &Context,
    model: &Model,
    judge_folder: &JudgeFolder,
    passed: &[&str],
) -> Outcome {
    let spinner = context.ui.working("Scoring");
    let mut status = Status::default();
    let has_scored = model.score(judge_folder, passed, &mut |event| {
        status.hear(event);
        spinner.set_message(format!("Scoring: {status}"));
    })?;
    if !has_scored {
        context.ui.note(format!("{SCORES} is kept as it is: it is filled in, or no entry passed."));
    }
    Ok(())
}
