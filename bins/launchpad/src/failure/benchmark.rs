//! What to tell a person whose benchmark stopped.

use hotpod_benchmark_app::BenchmarkError;
use hotpod_primitives::AgentName;

use super::Failure;

impl From<BenchmarkError> for Failure {
    fn from(error: BenchmarkError) -> Self {
        let message = error.to_string().trim_end().to_owned();
        let refused = |code, hint: &str| Self::refused(code, &message).hint(hint);
        match error {
            BenchmarkError::NoRepository(_) => refused("not_a_repository", "Run it in a clone, or name one."),
            BenchmarkError::Busy => Self::temporary("busy", message).hint("Wait for it, or stop it."),
            BenchmarkError::Shallow => refused("shallow", "Get the rest with `git fetch --unshallow`."),
            BenchmarkError::NoCandidates { .. } => refused(
                "no_tasks",
                "Check out the main branch, give an earlier --since, or write a task by hand as docs/benchmark.md shows.",
            ),
            BenchmarkError::AllRejected { logs, .. } => refused(
                "no_tasks",
                &format!(
                    "See that --check runs the project's tests on this folder's code, and not on an installed copy. Old commits may need --setup. What each run printed is in {}.",
                    logs.display()
                ),
            ),
            BenchmarkError::NoTasks => refused("no_tasks", "Make some with `launchpad benchmark mine --check CMD`."),
            BenchmarkError::UnknownTask(_) => {
                Self::usage(message).hint("A task's id is the name of its folder in .git/benchmark/tasks.")
            }
            BenchmarkError::BadTask { .. } | BenchmarkError::Unproven { .. } => {
                refused("bad_task", "Mend the task, or delete its folder. No agent was started.")
            }
            BenchmarkError::Drifted { .. } => Self::temporary("environment", message).hint(
                "Use the shell and the dependencies that it was mined with, or delete its proof.json to have it proven again. No agent was started.",
            ),
            BenchmarkError::UnsetVariable(_) => Self::usage(message).hint("Set it, and run the command again."),
            BenchmarkError::SameName(_) => Self::usage(message).hint("Give each its own name, as in NAME=claude."),
            BenchmarkError::NoAttempts => refused("no_attempts", "Start some with `launchpad benchmark run --agent NAME`."),
            BenchmarkError::UnknownAgent { known, .. } => {
                let names: Vec<_> = known.iter().map(AgentName::as_str).collect();
                Self::usage(message).hint(format!("These have made attempts: {}.", names.join(", ")))
            }
            BenchmarkError::NotEmpty(_) => refused("not_empty", "Name a new folder."),
            BenchmarkError::Interrupted => {
                Self::interrupted(message).hint("All that ended is saved. The same command does the rest.")
            }
            BenchmarkError::Check(error) => error.into(),
            BenchmarkError::Agent(error) => error.into(),
            BenchmarkError::Git(error) => error.into(),
            BenchmarkError::File(error) => error.into(),
            BenchmarkError::Io(error) => error.into(),
        }
    }
}
