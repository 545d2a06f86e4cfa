//! `launchpad pool`

use hotpod_primitives::Slug;
use hotpod_wire::engine::JudgeMe;

use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the pools that this judge is in
    Show,
    /// Let this judge be drawn for a pod's rounds
    Join { slug: Slug },
    /// Leave a pod's pool
    Leave { slug: Slug },
    /// Let this judge be drawn for any pod whose pool is too small
    Any {
        #[arg(long)]
        off: bool,
    },
}

pub fn run(context: &Context, command: Command) -> Outcome {
    let site = context.judge()?;
    let judge = match command {
        Command::Show => site.judge_me()?,
        Command::Any { off } => site.judge_any(!off)?,
        Command::Join { slug } => site.set_pooled(&slug, true).and_then(|_| site.judge_me())?,
        Command::Leave { slug } => site.set_pooled(&slug, false).and_then(|_| site.judge_me())?,
    };
    context.ui.result(&judge, || {
        let JudgeMe { judge, pools, any_project, .. } = &judge;
        let pools: Vec<_> =
            pools.iter().map(Slug::as_str).chain(any_project.then_some("any pod")).collect();
        format!(
            "{judge} can be drawn for: {}.",
            if pools.is_empty() { "no pod".into() } else { pools.join(", ") }
        )
    })
}
