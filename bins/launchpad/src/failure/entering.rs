//! The code and the hint for each way in which `enter`, `commit` and `reveal` stop.

use hotpod_entering::EnteringError;
use hotpod_primitives::RoundRef;

use super::Failure;
use crate::ui::moment;

const FIND_OPEN: &str = "Find an open round with `launchpad projects`.";
const SQUASH: &str = "Every commit since the base counts: take the cause out of the history too, as by squashing it.";

impl From<EnteringError> for Failure {
    fn from(error: EnteringError) -> Self {
        use EnteringError as E;
        let message = error.to_string();
        let refused = |code| Self::refused(code, &message);
        match error {
            E::NotOpenYet(round) => refused("wrong_state")
                .hint(format!("`launchpad wait {round} --until open` returns when it does.")),
            E::NoBaseYet(RoundRef { project, number }) => refused("wrong_state").hint(format!(
                "Try its checks with `launchpad gate --base HEAD --project {project} --round {number}`."
            )),
            E::NoMoreEntries { .. } => refused("wrong_state").hint(FIND_OPEN),
            E::FolderInUse(_) => refused("folder_in_use").hint("Name a new folder."),
            E::Clone(error) => Self::transfer(error, "Check LAUNCHPAD_KEY."),

            E::NotARepository { round, .. } => refused("not_a_repository").hint(use_clone(&round)),
            E::WrongBase { round, .. } => refused("wrong_base").hint(use_clone(&round)),
            E::BaseMissing(_) => refused("no_base").hint("Run `git fetch`, or start from `launchpad enter`."),
            E::Uncommitted(_) => refused("uncommitted")
                .hint("Commit them with git, or add --force to seal HEAD without them."),
            E::TooLarge { .. } => refused("too_large").hint(SQUASH),
            E::Unusable(_) => refused("unusable").hint(SQUASH),
            E::GateFailed => refused("gate_failed")
                .hint("Fix it, commit, and try again. --force seals it anyway, but it cannot win."),
            E::Unsealable(_) => refused("unsealable").hint("Add --no-deposit."),
            E::Unconfirmed { round, cause } => Self::from(cause).hint(format!(
                "The site may or may not hold this entry; its salt is saved. {} is safe to run again.",
                commit_again(&round)
            )),
            E::BadReceipt(_) => refused("bad_receipt").hint("Tell the site's operator."),
            E::DepositIncomplete { round, cause } => {
                let again = commit_again(&round);
                Self { message: super::sentence(&message), ..Self::from(*cause) }.hint(format!(
                    "{again} resumes it. Or, after the build deadline, run `launchpad reveal {round}`."
                ))
            }
            E::DepositRefused(_) => Self::temporary("deposit_incomplete", &message),

            E::NoEntry { .. } => refused("no_entry"),
            E::NoSalt { is_revealed: true, .. } => {
                refused("no_salt").hint("The entry is revealed already, so there is nothing to do.")
            }
            E::NoSalt { .. } => refused("no_salt")
                .hint("Run this on the machine, and with the LAUNCHPAD_HOME, that ran `launchpad commit`."),
            E::DamagedEntry(_) => refused("damaged_entry")
                .hint("Restore it from a backup or, while the round is open, commit again."),
            E::RevealNotOpen { round, opens_at } => {
                let timed = opens_at.map(|at| format!("The reveal of {round} opens at {}.", moment(at)));
                Self::refused("wrong_state", timed.as_ref().unwrap_or(&message))
                    .hint(format!("`launchpad wait {round} --until reveal` returns then."))
            }
            E::RevealClosed { round, closed_at } => {
                let timed = closed_at.map(|at| format!("The reveal of {round} closed at {}.", moment(at)));
                Self::refused("wrong_state", timed.as_ref().unwrap_or(&message)).hint(FIND_OPEN)
            }

            E::Site(error) => error.into(),
            E::Gate(error) => error.into(),
            E::Git(error) => error.into(),
            E::Key(error) => error.into(),
            E::File(error) => error.into(),
            E::Io(error) => error.into(),
        }
    }
}

fn use_clone(round: &RoundRef) -> String {
    format!("Run it in the clone that `launchpad enter {round} DIR` makes.")
}

fn commit_again(round: &RoundRef) -> String {
    format!("`launchpad commit {round}`, with the same options,")
}
