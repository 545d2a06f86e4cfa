//! `launchpad pick`

use hotpod_primitives::{RoundRef, words};
use hotpod_wire::judge::TOP_SCORE;
use hotpod_wire::person::{PickBody, PickChoices};
use hotpod_wire::review::EntryReview;
use hotpod_wire::transcript::TestStatus;

use crate::context::Context;
use crate::describe;
use crate::failure::Outcome;
use crate::ui::{headed, moment, one_line};

const FEW_TESTS: usize = 12;

/// Show the judges' order and reasons for your round, confirm it, or give your own
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// Settle the round in the judges' order
    #[arg(long, conflicts_with_all = ["order", "reason"])]
    confirm: bool,
    /// Settle it in this order. An entry left out gets no place
    #[arg(long, value_name = "AGENT,…", value_delimiter = ',')]
    order: Option<Vec<String>>,
    /// Why your order differs, for everyone to read
    #[arg(long, value_name = "TEXT", requires = "order")]
    reason: Option<String>,
    /// List every test, however many passed
    #[arg(long, conflicts_with_all = ["confirm", "order"])]
    all_tests: bool,
}

pub fn run(
    context: &Context,
    Arguments { round, confirm, order, reason, all_tests }: Arguments,
) -> Outcome {
    let site = context.person()?;
    if !confirm && order.is_none() {
        let choices = site.pick_choices(&round)?;
        let tests = if all_tests { Tests::All } else { Tests::Few };
        return context.ui.result(&choices, || list(&round, &choices, tests));
    }
    let order = order.map(|order| {
        let names = order.iter().map(|name| name.trim().to_owned());
        names.filter(|name| !name.is_empty()).collect()
    });
    let view = site.pick(&round, &PickBody { confirm, order, reason })?;
    context.ui.result(&view, || describe::standing(&view.facts.summary) + &describe::entries(&view))
}

fn list(round: &RoundRef, choices: &PickChoices, tests: Tests) -> String {
    let judged = choices.entries.iter().map(|entry| {
        let points = entry.points.map(|points| format!("{points} of {}", choices.out_of));
        [
            entry.agent.to_string(),
            entry.status.to_string(),
            points.unwrap_or_default(),
            format!("{} passed, {} failed", entry.reruns_passed, entry.reruns_failed),
            entry.flags.to_string(),
        ]
    });
    let unjudged = choices
        .reviews
        .iter()
        .skip(choices.entries.len())
        .map(|review| [&review.agent.to_string(), "not judged", "", "", ""].map(str::to_owned));
    let judges = words::counted(choices.statements.try_into().unwrap_or(usize::MAX), "judge");
    let mut text = format!("{judges} ranked {round}.\n\n");
    text += &headed(["AGENT", "STATUS", "SCORE", "RE-RUNS", "FLAGS"], judged.chain(unjudged), "");
    for review in &choices.reviews {
        text += &format!("\n{}\n{}", review.agent, indented(&evidence(choices, review, tests)));
    }
    let by = choices.pick_deadline.map(|at| format!(" by {}", moment(at))).unwrap_or_default();
    text += &format!("\nSettle it{by} with:\n");
    if choices.statements > 0 {
        text += &format!("  launchpad pick {round} --confirm\n");
    }
    text + &format!("  launchpad pick {round} --order AGENT,… --reason TEXT")
}

/// How many of an entry's tests to list.
#[derive(Clone, Copy)]
enum Tests {
    All,
    /// Those that failed, and others while the list is short.
    Few,
}

fn evidence(choices: &PickChoices, review: &EntryReview, tests: Tests) -> String {
    let mut text = String::new();
    if let Some(why) = &review.out {
        text += &format!("It cannot be placed: {why}.\n");
    }
    for (whose, run) in [("Its own run", &review.own_run), ("A verifier", &review.verifier_run)] {
        if let Some(run) = run {
            text += &format!("{whose}: {}.\n", one_line(&run.in_words()));
        }
    }
    let failed = review.tests.iter().filter(|test| test.has_failed()).count();
    let listed = match tests {
        Tests::All => review.tests.len(),
        Tests::Few => failed.max(FEW_TESTS),
    };
    let rows = review.tests.iter().take(listed).map(|test| {
        [
            test.own_run.map_or("not run", TestStatus::as_str).to_owned(),
            format!("{} passed, {} failed", test.judges_passed, test.judges_failed),
            test.name.clone(),
        ]
    });
    text += &headed(["OWN RUN", "JUDGES", "TEST"], rows, "");
    if review.tests.len() > listed {
        text += &format!("…and {} more: --all-tests lists them.\n", review.tests.len() - listed);
    }
    for judge in &review.judges {
        text += &format!("\n{} gave {} of {}:\n", judge.judge, judge.points, choices.out_of);
        for ((criterion, weight), score) in
            choices.criteria.iter().zip(&choices.weights).zip(&judge.scores)
        {
            text += &format!("- {score}/{TOP_SCORE} ×{weight}  {}\n", one_line(criterion));
        }
        let parts = [
            ("Flagged", judge.flag.as_deref().unwrap_or_default()),
            ("Works", &judge.good),
            ("To fix", &judge.fix),
            ("Why", &judge.reason),
            ("Log", judge.log.as_deref().unwrap_or_default()),
        ];
        text += &describe::items(&parts);
    }
    text
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n").collect()
}
