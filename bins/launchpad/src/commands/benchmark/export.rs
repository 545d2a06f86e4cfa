//! `launchpad benchmark export`.

use std::path::PathBuf;

use hotpod_benchmark_app::{Store, harbor};
use hotpod_primitives::words::counted;

use crate::context::Context;
use crate::failure::Outcome;

/// Write the tasks in Harbor's format, to run them on a fleet
#[derive(clap::Args)]
pub struct Arguments {
    /// The repository
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// A new or empty folder, which gets a folder for each task
    #[arg(long, value_name = "DIR")]
    harbor: PathBuf,
    /// The container image to start from [default: the official one for the project's language]
    #[arg(long)]
    image: Option<String>,
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let store = Store::open(&arguments.dir)?;
    let exported = harbor::export(&store, &arguments.harbor, arguments.image.as_deref())?;
    context.ui.result(&exported, || {
        let skipped = exported
            .skipped
            .iter()
            .map(|task| format!("{} is left out: {}.\n", task.id, task.reason));
        let tasks = counted(exported.tasks.len(), "task");
        format!("{}Wrote {tasks} to {}.", skipped.collect::<String>(), arguments.harbor.display())
    })
}
