//! The code and the hint for each way in which an agent cannot start, or a judge gives no scores.

use hotpod_agents::{AgentError, SheetError};
use hotpod_judge::ModelError;

use super::Failure;

impl From<AgentError> for Failure {
    fn from(error: AgentError) -> Self {
        let failure = match error.code() {
            "usage" => Self::usage(&error),
            code if error.is_temporary() => Self::temporary(code, &error),
            code => Self::refused(code, &error),
        };
        Self { hint: error.hint(), ..failure }
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        let message = error.to_string();
        match error {
            ModelError::Desk(error) => error.into(),
            ModelError::Agent(error) => error.into(),
            ModelError::Sheet { why: SheetError::Unfinished(_), ran } => Self {
                hint: ran.refusal_note("--allow-host").map(|note| format!("Also, {note}.")),
                ..Self::temporary("agent_failed", format!("{message}\n{}", ran.log).trim_end())
            },
            ModelError::Sheet { .. } => {
                Self::refused("invalid_scores", message).hint("Nothing was saved or sent.")
            }
        }
    }
}
