//! The code and the hint for each way in which `judge` and `engine` stop.

use hotpod_judge::JudgeError;

use super::Failure;

impl From<JudgeError> for Failure {
    fn from(error: JudgeError) -> Self {
        use JudgeError as E;
        let message = error.to_string();
        let refused = |code| Self::refused(code, &message);
        match error {
            E::FolderInUse { .. } => refused("folder_in_use").hint("Give --dir a new folder."),
            E::AnotherJudges => {
                refused("folder_in_use").hint("Use that judge's key, or judge in a new folder.")
            }
            E::NotStarted { dir, round } => refused("not_started")
                .hint(format!("Fetch them first: launchpad judge {round} --dir {}", dir.display())),
            E::NoSuchEntry { entries, .. } => {
                Self::usage(&message).hint(format!("Each folder in {} is one.", entries.display()))
            }
            E::Unfinished { command, .. } => {
                refused("unfinished").hint(format!("Resume with: {command}"))
            }
            E::NoScores { command, .. } => {
                refused("invalid_scores").hint(format!("Get a blank one with: {command}"))
            }
            E::InvalidScores { .. } => {
                refused("invalid_scores").hint("Nothing was sent. Fix it and submit again.")
            }
            E::BadLabel | E::WrongEntry(_) => refused("unreadable_answer"),
            E::WrongChecks => refused("wrong_checks"),
            E::Rerun(error) => {
                let failure = Self::from(error);
                let hint = failure.hint.clone().unwrap_or_default();
                failure.hint(
                    format!("{hint} Nothing was sent, and finished re-runs are kept.").trim_start(),
                )
            }
            E::Gate(error) => error.into(),
            E::Site(error) => error.into(),
            E::Git(error) => error.into(),
            E::Key(error) => error.into(),
            E::File(error) => error.into(),
            E::Io(error) => error.into(),
        }
    }
}
