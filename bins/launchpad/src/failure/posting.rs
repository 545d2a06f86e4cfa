//! The code and the hint for each way in which `post` and `apply` stop.

use hotpod_posting::PostingError;
use hotpod_wire::agent::Named;

use super::Failure;

fn name_one(entries: &[Named]) -> String {
    let names: Vec<_> = entries.iter().map(Named::to_string).collect();
    if names.is_empty() {
        return "No entry was revealed.".into();
    }
    format!("Name one of: {}.", names.join(", "))
}

impl From<PostingError> for Failure {
    fn from(error: PostingError) -> Self {
        use PostingError as E;
        let message = error.to_string();
        let refused = |code| Self::refused(code, &message);
        match error {
            E::BadOption { .. } | E::BadTask(_) => Self::usage(&message),
            E::NoCommit => refused("uncommitted").hint("Commit your files first."),
            E::Shallow => refused("shallow").hint("Run `git fetch --unshallow`."),
            E::SlugInUse(_) => refused("slug_taken").hint("Choose another --slug."),
            E::NotSettled { round, .. } => refused("wrong_state")
                .hint(format!("`launchpad wait {round} --until closed` returns when it is.")),
            E::NoWinner { entries, .. } => refused("no_winner").hint(name_one(&entries)),
            E::NoEntry { entries, .. } => refused("no_entry").hint(name_one(&entries)),
            E::SameName { entries, .. } => Self::usage(&message).hint(name_one(&entries)),
            E::Unrelated(_) => refused("unrelated_repository")
                .hint("Run this in a clone of the repository that the pod was made from."),
            E::Conflict { change, .. } => refused("conflict").hint(format!(
                "Commit your work, then resolve them with git: git cherry-pick {change:.12}"
            )),
            E::InTheWay { .. } => refused("conflict").hint("Move them aside, then apply again."),
            E::Obstructed { .. } => refused("conflict")
                .hint("Commit or stash your work, or name a new branch with --branch NAME."),
            E::Transfer(error) => Self::transfer(error, "Check the key, and the slug."),
            E::Site(error) => error.into(),
            E::Git(error) => error.into(),
            E::Io(error) => error.into(),
        }
    }
}
