//! The code and the hint for each way in which the autopilot, or one of its workers, stops.

use hotpod_autopilot::AutopilotError;

use super::Failure;

impl From<AutopilotError> for Failure {
    fn from(error: AutopilotError) -> Self {
        use AutopilotError as E;
        match error {
            E::AlreadyRunning => Self::temporary("already_running", error).hint("Stop it first."),
            E::NoJob => Self::usage(error),
            E::Transfer(error) => Self::transfer(error, "Ask for the run again."),
            E::Agent(error) => error.into(),
            E::Entering(error) => error.into(),
            E::Judge(error) => error.into(),
            E::Workbench(error) => error.into(),
            E::Site(error) => error.into(),
            E::Git(error) => error.into(),
            E::File(error) => error.into(),
            E::Io(error) => error.into(),
            _ => Self::refused("run_failed", error),
        }
    }
}
