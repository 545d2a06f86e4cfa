//! The code and the hint for each way in which `export` and `verify` stop.

use hotpod_export::ExportError;

use super::Failure;

impl From<ExportError> for Failure {
    fn from(error: ExportError) -> Self {
        use ExportError as E;
        let message = error.to_string();
        let refused = |code| Self::refused(code, &message);
        match error {
            E::NotSettled { round, .. } => refused("wrong_state")
                .hint(format!("`launchpad wait {round} --until closed` returns when it is.")),
            E::Unverified(_) => refused("not_verified"),
            E::Incomplete(_) => refused("not_verified").hint("Download or export it again."),
            E::SavedUnverified { file, .. } => refused("not_verified")
                .hint(format!("Its files are saved in {}, without the code.", file.display())),
            E::BadPlace(_) => Self::usage(&message),
            E::FileExists(_) => refused("file_exists").hint("Name another file, or add --force."),
            E::Fetch(error) => Self::transfer(error, "Check the key."),
            E::Site(error) => error.into(),
            E::Git(error) => error.into(),
            E::File(error) => error.into(),
            E::Io(error) => error.into(),
        }
    }
}
