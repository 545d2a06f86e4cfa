//! The task, from the options or from a pod's file, and the prompt that agents get for it.

use std::path::Path;

use hotpod_git::Git;
use hotpod_judging::sheet::USUAL_CRITERIA;
use hotpod_pods::{CHECKS_BYTES, CHECKS_DIR, Harness, POD_FILE, POD_FILE_BYTES};
use hotpod_primitives::words::one_line;
use hotpod_primitives::{ObjectId, Span};
use hotpod_wire::plan::{Brief, PickRule, Plan, Settings, Windows};

use crate::{BakeoffError, Options, Record, Result};

/// A bake-off as a pod on a site would be. Its last round is the one that is played.
pub(crate) struct Task {
    pub plan: Plan,
    pub brief: Brief,
    pub round: u32,
    /// Whether a pod's own checks decide.
    pub has_pod_checks: bool,
}

impl Task {
    pub fn read(git: &Git, start: ObjectId, options: &Options) -> Result<Self> {
        let has_command = options.checking.check.is_some();
        let mut pod = None;
        if options.task.is_none() || !has_command {
            let file = git.file(start, POD_FILE, POD_FILE_BYTES)?;
            pod = file.map(|file| hotpod_pods::parse(&file)).transpose()?.map(|pod| pod.plan);
        }
        let brief = brief(options, pod.as_ref())?;
        let has_pod_checks = !has_command && has_pod_checks(git, start, options.round())?;

        let week = Span::days(7);
        let settings = Settings {
            pick_rule: PickRule::Judge,
            windows: Windows { build: week, reveal: week, rank: week, pick: week },
            opens_at: None,
            ..pod.map_or_else(roomy_settings, |pod| pod.settings)
        };
        // A pod's round runs the checks of those before it too, so it keeps its number.
        let round = if has_pod_checks { options.round() } else { 1 };
        let mut rounds: Vec<_> = (1..round).map(|_| Brief { prize: 1, ..brief.clone() }).collect();
        rounds.push(brief.clone());
        let plan = Plan { title: brief.title.clone(), pitch: String::new(), settings, rounds };
        plan.validate().map_err(BakeoffError::BadTask)?;
        Ok(Self { plan, brief, round, has_pod_checks })
    }
}

/// A pod's settings for a whole project's build, which needs more room than checks usually do.
pub fn roomy_settings() -> Settings {
    Settings { memory: Some("8g".into()), timeout_seconds: Some(1800), ..Settings::default() }
}

/// A shell command that starts at the repository's root, and runs `command` in `folder`.
pub fn command_in(folder: &Path, command: &str) -> String {
    let folder = folder.to_string_lossy().replace('\'', r"'\''");
    if folder.is_empty() { command.into() } else { format!("cd './{folder}' && {command}") }
}

/// The brief of a task in a person's words. With no `criteria`, it has the usual ones.
pub fn brief_of_task(task: &str, criteria: &[String]) -> Brief {
    let first_line = task.trim().lines().next().unwrap_or_default();
    let brief = Brief {
        title: one_line(first_line).chars().take(72).collect(),
        prize: 100,
        criteria: USUAL_CRITERIA.map(|(text, _)| text.into()).into(),
        weights: USUAL_CRITERIA.map(|(_, weight)| weight).into(),
        text: task.trim().into(),
    };
    with_criteria(brief, criteria)
}

fn with_criteria(brief: Brief, criteria: &[String]) -> Brief {
    if criteria.is_empty() {
        return brief;
    }
    Brief { criteria: criteria.into(), weights: vec![1; criteria.len()], ..brief }
}

fn brief(options: &Options, pod: Option<&Plan>) -> Result<Brief> {
    match (&options.task, pod) {
        (Some(task), _) => Ok(brief_of_task(task, &options.criteria)),
        (None, Some(pod)) => {
            let found = pod.rounds.iter().zip(1..).find(|(_, number)| *number == options.round());
            let (brief, _) = found.ok_or(BakeoffError::NoRound(options.round()))?;
            Ok(with_criteria(brief.clone(), &options.criteria))
        }
        (None, None) => Err(BakeoffError::NoTask),
    }
}

fn has_pod_checks(git: &Git, start: ObjectId, round: u32) -> Result<bool> {
    let files = git.files_under(start, CHECKS_DIR, CHECKS_BYTES)?;
    if files.is_empty() {
        return Ok(false);
    }
    match Harness::from_files(files).problems(round).as_slice() {
        [] => Ok(true),
        problems => Err(BakeoffError::BadChecks(format!("{}.", problems.join(".\n")))),
    }
}

/// `earlier` says what was wrong with the attempt that a retry starts from.
pub(crate) fn prompt(record: &Record, earlier: &str) -> String {
    let Record { options, brief, .. } = record;
    let heading =
        if options.task.is_none() { format!("# {}\n\n", brief.title) } else { String::new() };
    let mut rules = match &options.checking.check {
        _ if record.has_no_check => "No check will run, so try your work yourself.".into(),
        Some(command) => format!("`{command}` must pass here, with no network."),
        None => format!(
            "The checks in {CHECKS_DIR}, up to round {}'s, must pass, with no network. Any change to them fails the entry.",
            options.round()
        ),
    };
    if options.checking.check.is_some() && !options.checking.no_protect {
        rules += " It runs with the project's tests and their settings as you found them.";
    }
    if !options.checking.hidden.is_empty() {
        rules += " It also runs tests that you cannot see.";
    }
    let criteria: String = brief.criteria.iter().map(|text| format!("- {text}\n")).collect();
    format!(
        "{heading}{}

## How this works

Do the task in this folder. Nobody will answer questions, and you are stopped after {}. Whatever you leave in the repository, committed or not, is your entry.
{rules} Judging is blind, so put nothing in the files that says who you are.

Entries are compared on:
{criteria}{earlier}",
        brief.text,
        options.lineup.time(),
    )
}
