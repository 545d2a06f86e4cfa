//! `launchpad completions`

use clap::CommandFactory;

use crate::context::Context;
use crate::failure::Outcome;

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Arguments {
    shell: clap_complete::Shell,
}

pub fn run(context: &Context, Arguments { shell }: Arguments) -> Outcome {
    let mut script = vec![];
    clap_complete::generate(shell, &mut crate::Arguments::command(), "launchpad", &mut script);
    let script = String::from_utf8_lossy(&script);
    context.ui.result(&serde_json::json!({ "script": script }), || &script)
}
