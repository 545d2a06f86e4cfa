//! The code and the hint for each way in which delivering or downloading a recording stops.

use hotpod_market::manifest::{Check, Level};
use hotpod_recordings::{DETAILS, FolderProblem, RecordingError};
use serde::Deserialize;
use serde_json::json;

use super::Failure;
use crate::ui::one_line;

const LIST_SEEDS: &str =
    "`launchpad market seeds ORDER` lists the open seeds, and with --count draws more.";

impl From<RecordingError> for Failure {
    fn from(error: RecordingError) -> Self {
        use RecordingError as E;
        let message = error.to_string();
        let refused = |code| Self::refused(code, &message);
        match error {
            E::BadFile { .. } | E::BadStart(_) => refused("bad_file"),
            E::UnknownFields(_) => {
                refused("bad_file").hint("Check the spelling: the site would drop it.")
            }
            E::BadFolder(problem) => {
                Self { hint: mend(&problem).map(String::from), ..refused("bad_folder") }
            }
            E::EpisodeIncomplete { fields, dir } => Self::usage(&message).hint(format!(
                "Add {}, or write them under \"episode\" in {}.",
                Vec::from_iter(fields.into_iter().map(flag_for)).join(", "),
                dir.join(DETAILS).display()
            )),
            E::FailedChecks(checks) => {
                let details = [("checks".to_owned(), json!(checks))].into_iter().collect();
                naming_checks(Self {
                    details: Some(Box::new(details)),
                    ..refused("manifest_invalid")
                })
            }

            E::NoSuchSeed(_) => refused("seed_not_found").hint(LIST_SEEDS),
            E::SeveralSeeds(_) => Self::usage(&message)
                .hint("Add --seed with the one on this recording's card.")
                .also(LIST_SEEDS),
            E::NoOpenSeed => refused("no_seed").hint(LIST_SEEDS),
            E::SeedUsed => refused("seed_not_open"),
            E::UnknownTake => refused("seed_not_found")
                .hint("Name a take's folder for its seed's episode_id, as in seeds/."),
            E::AlreadyWatched(_) => refused("busy"),

            E::NoSuchUnit(_) => refused("unit_not_found"),
            E::NotInCustody => refused("not_in_custody"),
            E::FileExists(_) => refused("file_exists").hint("Move it, or choose another --to."),
            E::Mismatch(_) => {
                refused("mismatch").hint("Do not accept this unit. Tell the site's operator.")
            }

            E::GaveUp(error) => {
                Self::from(error).hint("Run it again, and it goes on from where it stopped.")
            }
            E::Site(error) if error.has_code(&["hash_mismatch"]) => {
                Self::from(error).hint("It changed after it was hashed. Let the recording finish.")
            }
            E::Site(error) => naming_checks(error.into()),
            E::File(error) => error.into(),
            E::Io(error) => error.into(),
        }
    }
}

fn mend(problem: &FolderProblem) -> Option<&'static str> {
    match problem {
        FolderProblem::NotAFile(_) => Some("Put the file itself there."),
        FolderProblem::EmptyFile(_) => Some("Remove it, or let the recording finish."),
        FolderProblem::TooManyFiles(_) => Some("Name one episode's folder."),
        FolderProblem::BadPath { .. } => Some("Rename it."),
        _ => None,
    }
}

/// The flag that gives a field of an episode.
fn flag_for(field: &str) -> String {
    match field {
        "camera_count" => "--cameras".into(),
        _ => format!("--{}", field.split('_').next().unwrap_or(field)),
    }
}

/// Adds the manifest's checks that failed to the message.
fn naming_checks(mut failure: Failure) -> Failure {
    let checks = failure
        .details
        .as_ref()
        .and_then(|details| Vec::<Check>::deserialize(details.get("checks")?).ok());
    for check in checks.iter().flatten().filter(|check| check.level == Level::Fail) {
        failure.message += &format!("\n  {}: {}", check.check_code, one_line(&check.message));
    }
    failure
}
