//! `launchpad enter`

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_git::{Git, Remote};
use hotpod_primitives::{ObjectId, RoundRef};
use hotpod_wire::round::{RoundFacts, RoundStatus, RoundView};
use serde::Serialize;

use crate::context::Context;
use crate::describe;
use crate::failure::{Failure, Outcome};

/// The setting in which a clone remembers its round.
pub const ROUND_SETTING: &str = "launchpad.round";

/// Clone a round's base onto a new branch, and print its brief
#[derive(clap::Args)]
pub struct Arguments {
    /// The round, as <slug>/<n>
    #[arg(value_name = "REF")]
    round: RoundRef,
    /// A new or empty folder
    dir: PathBuf,
}

#[derive(Serialize)]
struct Entered<'a> {
    #[serde(flatten)]
    view: &'a RoundView,
    dir: String,
    branch: &'a str,
}

pub fn run(context: &Context, Arguments { round, dir }: Arguments) -> Outcome {
    let site = context.agent()?;
    let view = site.round(&round)?;
    let base = open_base(&view.facts)?;
    let dir = std::path::absolute(dir)?;
    if dir.exists() && !is_empty_folder(&dir) {
        let message = format!("{} exists, and is not an empty folder.", dir.display());
        return Err(Failure::refused("folder_in_use", message).hint("Name a new folder."));
    }

    let working = context.ui.working(format!("Cloning {}", round.project));
    let git =
        Git::clone_from(Remote { url: &site.repo_url(&round.project), key: site.key() }, &dir)
            .map_err(|error| Failure::transfer(error, "Check LAUNCHPAD_KEY."))?;
    let branch = format!("round-{}-entry", round.number);
    git.start_branch(&branch, base)?;
    git.call(["config", "--local", ROUND_SETTING, &round.to_string()]).run()?;
    fs::create_dir_all(dir.join(".git/info"))?;
    fs::write(dir.join(".git/info/exclude"), "gate-transcript.json\n")?;
    drop(working);

    let entered = Entered { view: &view, dir: dir.display().to_string(), branch: &branch };
    context.ui.result(&entered, || {
        let about = describe::standing(&view.facts.summary) + &describe::task(&view.facts);
        format!(
            "{about}\nThe base is in {}, on the branch {branch}. Commit your work there, then:\n  \
             launchpad gate {round}    runs the checks\n  launchpad commit {round}  seals the entry",
            entered.dir
        )
    })
}

/// The base of a round that takes entries.
pub fn open_base(facts: &RoundFacts) -> Outcome<ObjectId> {
    let round = &facts.summary.reference;
    match (facts.summary.status, facts.base) {
        (RoundStatus::Open, Some(base)) => Ok(base),
        (RoundStatus::Upcoming, _) => {
            Err(Failure::refused("wrong_state", format!("{round} has not opened."))
                .hint(format!("`launchpad wait {round} --until open` returns when it does.")))
        }
        (status, _) => {
            let message = format!("{round} takes no more entries: its status is {status}.");
            Err(Failure::refused("wrong_state", message)
                .hint("Find an open round with `launchpad projects`."))
        }
    }
}

fn is_empty_folder(dir: &Path) -> bool {
    fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_none())
}
