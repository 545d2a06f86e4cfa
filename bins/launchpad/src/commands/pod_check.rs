//! `launchpad pod check`

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_gate::Target;
use hotpod_git::Git;
use hotpod_pods::{CHECKS_DIR, Harness, POD_FILE, advice};
use hotpod_primitives::words::thousands;
use hotpod_primitives::{ObjectId, RoundRef, Span};
use hotpod_sandbox::Scratch;
use hotpod_wire::plan::Plan;
use hotpod_wire::transcript::{CheckStatus, Runner};
use serde_json::{Value, json};

use crate::checking;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::{headed, one_line};

/// Read a pod as the site would, and try its checks on the files as they are
#[derive(clap::Args, Default)]
pub struct Arguments {
    /// The pod's folder. Nothing needs to be committed
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// Read the checks without running them
    #[arg(long)]
    pub no_run: bool,
}

pub fn run(context: &Context, Arguments { dir, no_run }: Arguments) -> Outcome {
    let path = dir.join(POD_FILE);
    let bytes =
        hotpod_durable::if_present(fs::read(&path)).map_err(|error| Failure::file(&path, error))?;
    let bytes = bytes.ok_or_else(|| {
        Failure::refused("no_pod", format!("There is no {}.", path.display()))
            .hint("Start one with `launchpad pod init`.")
    })?;
    let parsed = hotpod_pods::parse(&bytes)
        .map_err(|error| Failure::refused("invalid_pod", format!("{error}.")))?;
    let plan = parsed.plan;
    let mut notes = parsed.notes;

    let scratch = Scratch::new()?;
    let (git, commit) = snapshot(&dir, &scratch)?;
    let harness =
        Harness::from_files(git.files_under(commit, CHECKS_DIR, hotpod_pods::CHECKS_BYTES)?);
    let checks = harness.checks(plan.rounds.len().try_into().unwrap_or(u32::MAX));
    let last = checks.last().map(|check| check.round);
    let problems = last.map(|round| harness.problems(round)).unwrap_or_default();
    if !problems.is_empty() {
        return Err(Failure::refused("invalid_checks", format!("{}.", problems.join(".\n"))));
    }
    let runner = plan.settings.pinned_runner(Runner::HOST);
    let obstacles = harness.problems(1);
    notes.extend(obstacles.iter().map(|obstacle| format!("The pod cannot launch yet: {obstacle}")));
    for check in &checks {
        notes.extend(advice::notes(&harness, check, |path| dir.join(path).exists()));
        let asked = check.recipe.as_ref().ok().and_then(|recipe| recipe.timeout_seconds);
        if asked.is_some_and(|seconds| seconds > runner.timeout_seconds.into()) {
            let round = check.round;
            let most = runner.timeout_seconds;
            notes.push(format!("Round {round}'s `timeoutSeconds` is cut to {most}; `timeout` in {POD_FILE} raises that"));
        }
    }
    if let Some(number) = last.filter(|_| !no_run && obstacles.is_empty()) {
        let round = RoundRef::new("pod".parse().map_err(Failure::bug)?, number);
        let tried = try_on_base(context, &git, &Target { round, base: commit, commit, runner });
        notes.extend(tried.unwrap_or_else(|failure| {
            vec![format!("The checks were not tried. {}", failure.message)]
        }));
    }
    let ready = obstacles.is_empty();
    context.ui.result(&document(&plan, &notes, ready), || text(&plan, &notes, ready))
}

/// Commits what `git add -A` would, in a repository of its own, leaving the pod's untouched.
fn snapshot(dir: &Path, scratch: &Scratch) -> Outcome<(Git, ObjectId)> {
    let git = Git::init_bare(&scratch.path("git"))?;
    scratch.write("git/info/exclude", "/node_modules\n/.venv\n/target\n")?;
    let working = Git::at(dir)
        .with_env("GIT_DIR", git.dir())
        .with_env("GIT_WORK_TREE", std::path::absolute(dir)?);
    let commit =
        working.with_author("launchpad", "launchpad@localhost").commit_all("The pod as it is")?;
    Ok((git, commit))
}

/// A round's checks should fail until it is built, and should fail by naming tests.
fn try_on_base(context: &Context, git: &Git, target: &Target) -> Outcome<Vec<String>> {
    let run = checking::run(context.ui, &checking::gate(context)?, git, target, "", false)?;
    let notes = run.checks.iter().filter_map(|check| match check.result.status {
        CheckStatus::Passed => Some(format!(
            "Round {}'s checks already pass on the base, so an entry that changes nothing would pass them",
            check.result.round
        )),
        CheckStatus::Failed if !check.result.tests.is_empty() => None,
        _ => Some(format!("On the base, these checks report no test, and may be broken:\n{}", check.account())),
    });
    Ok(notes.collect())
}

fn document(plan: &Plan, notes: &[String], ready: bool) -> Value {
    let settings = &plan.settings;
    let windows = plan.settings.windows;
    // Whole hours print without a fraction.
    let hours = |span: Span| match span.millis() % Span::hours(1).millis() {
        0 => json!(span.millis() / Span::hours(1).millis()),
        _ => json!(span.as_hours()),
    };
    let rounds = plan.rounds.iter().zip(1..).map(|(brief, round)| {
        json!({
            "round": round,
            "title": brief.title,
            "prize": brief.prize,
            "criteria": brief.criteria,
            "weights": brief.weights,
            "brief": brief.text,
        })
    });
    json!({
        "project": {"title": plan.title, "pitch": plan.pitch},
        "settings": {
            "payout": {"name": settings.payout, "shares": settings.payout.shares()},
            "pick": settings.pick_rule,
            "hours": {"build": hours(windows.build), "reveal": hours(windows.reveal), "rank": hours(windows.rank)},
            "pickHours": hours(windows.pick),
            "opensAt": settings.opens_at,
            "runner": settings.pinned_runner(Runner::HOST),
        },
        "rounds": rounds.collect::<Vec<_>>(),
        "notes": notes,
        "ready": ready,
    })
}

fn text(plan: &Plan, notes: &[String], ready: bool) -> String {
    let settings = &plan.settings;
    let windows = plan.settings.windows;
    let mut text = format!(
        "{}\nPayout {}, pick {}. Build {}, reveal {}, rank {}.\n\n",
        one_line(&plan.title),
        settings.payout,
        settings.pick_rule,
        windows.build,
        windows.reveal,
        windows.rank
    );
    let rounds = plan.rounds.iter().zip(1..).map(|(brief, round)| {
        let weights: Vec<_> = brief.weights.iter().map(u32::to_string).collect();
        [format!("{round}"), brief.title.clone(), thousands(brief.prize), weights.join(", ")]
    });
    text += &headed(["Round", "Title", "Prize", "Weights"], rounds, "");
    text.extend(notes.iter().map(|note| format!("\nNote: {note}")));
    if ready {
        text += "\nThe pod can launch. Commit it, then: launchpad pod launch --slug <slug>";
    }
    text
}
