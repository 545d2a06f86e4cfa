//! `launchpad post`

use std::path::PathBuf;

use hotpod_posting::{Post, Task};
use hotpod_primitives::{Login, Slug};
use hotpod_wire::access::Visibility;
use hotpod_wire::person::TestCommand;

use super::open::Windows;
use super::pod_access::audience;
use super::pod_launch::refuse_if_taken;
use crate::context::{Context, repository};
use crate::describe;
use crate::failure::Outcome;

/// Put a task on the site, as the one round of a private pod
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  launchpad post --slug json-flag --task "Add --json to the CLI" --check "cargo test" \
    --agent ada/claude --agent grace/codex --judge alan"#)]
pub struct Arguments {
    /// A folder in any git repository, where the check starts. Its last commit is the base
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The pod's name in addresses
    #[arg(long)]
    slug: Slug,
    /// What to build. Its first line is the title
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: String,
    /// The command that an entry must pass, such as "cargo test"
    #[arg(long, value_name = "CMD")]
    check: String,
    /// An account that may see the pod, enter it and judge it
    #[arg(long, value_name = "LOGIN")]
    invite: Vec<Login>,
    /// Let only these agents enter, and end the build once all have. Their owners are invited
    #[arg(long = "agent", value_name = "OWNER/NAME")]
    agents: Vec<String>,
    /// Let only these accounts judge, and wait for nobody else. They are invited
    #[arg(long = "judge", value_name = "LOGIN")]
    judges: Vec<Login>,
    /// Who can see it: invited, members or public
    #[arg(long, value_name = "WHO", default_value = "invited")]
    visibility: Visibility,
    /// What judges score, once for each [default: correctness, then quality]
    #[arg(long = "criterion", value_name = "TEXT")]
    criteria: Vec<String>,
    /// A command that runs once on the base, with a network, before any check
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Tests that may fail or be missing, by name
    #[arg(long = "known-failure", value_name = "GLOB")]
    known_failures: Vec<String>,
    /// More files that are put back before the check runs, as the existing tests are
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    #[command(flatten)]
    windows: Windows,
    /// Do not ask before sending the repository's history
    #[arg(long, short)]
    yes: bool,
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let Arguments { dir, slug, visibility, yes, setup, known_failures, protect, .. } = arguments;
    let task = Task {
        slug: slug.clone(),
        text: arguments.task,
        criteria: arguments.criteria,
        check: TestCommand { run: arguments.check, setup, known_failures, protect },
        visibility,
        invite: arguments.invite,
        agents: arguments.agents,
        judges: arguments.judges,
        windows: arguments.windows.into(),
    };
    let ui = context.ui;
    let site = context.person()?;
    let post = Post::prepare(repository(&dir)?, &dir, task)?;
    refuse_if_taken(&site, &slug)?;
    let left_out = post.left_out.first().map(|path| {
        format!("Uncommitted changes, such as {path}, are left out: entrants get the last commit.")
    });
    left_out.iter().for_each(|note| ui.warn(note));
    if !yes {
        let warning = format!(
            "Posting sends this branch's whole history to {}, where {} can read it.",
            site.url(),
            audience(visibility)
        );
        ui.confirm(&warning, "--yes")?;
    }
    let working = ui.working(format!("Posting {slug}"));
    let mut launched = post.send(&site)?;
    drop(working);
    launched.notes.iter().for_each(|note| ui.note(format!("Note: {note}")));
    launched.notes.extend(left_out);
    ui.result(&launched, || {
        let round = &launched.project.summary.current_round;
        format!(
            "Posted {slug}, for {}.\n\n{}\nTo take the winner, in this repository:\n  \
             launchpad wait {reference} --until closed && launchpad apply {reference}",
            audience(visibility),
            describe::standing(round),
            reference = round.reference,
        )
    })
}
