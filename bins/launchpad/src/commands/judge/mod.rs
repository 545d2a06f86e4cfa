//! `launchpad judge`

mod auto;
pub mod engine;
mod rerun;

use std::path::PathBuf;

use hotpod_agents::AllowedHost;
use hotpod_judge::JudgeFolder;
use hotpod_primitives::RoundRef;

use crate::checking;
use crate::context::Context;
use crate::failure::Outcome;

/// Fetch a round's entries blind and re-run their checks; then score them, and submit
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("starts").args(["run", "auto"]))]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// The folder to judge in. Running again in it resumes
    #[arg(long)]
    dir: PathBuf,
    /// Try one entry in the sandbox, with the command after `--`
    #[arg(long, value_name = "LABEL", requires = "command", conflicts_with = "submit")]
    run: Option<String>,
    /// Sign scores.json and send it. This is final
    #[arg(long)]
    submit: bool,
    /// Let the command after `--` fill in the scores: a client such as `claude`, or any that reads a prompt
    #[arg(long, requires = "command")]
    auto: bool,
    /// Pass this variable on to that command
    #[arg(long, value_name = "NAME", requires = "auto")]
    env: Vec<String>,
    /// Let that command reach this host besides its model
    #[arg(long, value_name = "HOST[:PORT]", requires = "auto")]
    allow_host: Vec<AllowedHost>,
    /// How long that command may take [default: 30m]
    #[arg(long, value_name = "D", requires = "auto")]
    timeout: Option<hotpod_primitives::Span>,
    /// The command for --run, which starts at the entry's root, or for --auto
    #[arg(last = true, value_name = "CMD", requires = "starts")]
    command: Vec<String>,
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let Arguments { round, dir, run, submit, auto, env, allow_host, timeout, command } = arguments;
    let dir = std::path::absolute(dir)?;
    match run {
        Some(label) => try_out(context, &JudgeFolder::open(dir, &round)?, &label, command),
        None if auto => {
            let time = timeout.map_or(auto::USUAL_TIME, |span| {
                std::time::Duration::from_millis(span.millis().unsigned_abs())
            });
            let model = auto::model(&command, env, allow_host, time)?;
            rerun::run(context, dir, &round, Some(model), submit)
        }
        None if submit => send(context, &JudgeFolder::open(dir, &round)?),
        None => rerun::run(context, dir, &round, None, false),
    }
}

fn send(context: &Context, judge_folder: &JudgeFolder) -> Outcome {
    let accepted = context.as_judge()?.submit(judge_folder)?;
    context.ui.result(&accepted, || format!("Sent your signed statement on {}.", accepted.round))
}

/// Runs a command on an entry, and exits with the command's own code.
fn try_out(
    context: &Context,
    judge_folder: &JudgeFolder,
    label: &str,
    mut command: Vec<String>,
) -> Outcome {
    // One quoted argument with spaces in it is a shell's line.
    if let [line] = command.as_slice()
        && line.contains(' ')
    {
        command.splice(..0, ["sh", "-c"].map(String::from));
    }
    match judge_folder.try_out(&checking::gate(context)?, label, &command)? {
        0 => Ok(()),
        code => std::process::exit(code),
    }
}
