//! The checks on the person's code as it is, before any agent starts.

use hotpod_gate::CheckRun;
use hotpod_wire::transcript::{CheckStatus, GateResult};

use super::ground::Ground;
use crate::checking;
use crate::context::Context;
use crate::failure::{Failure, Outcome};

/// Says whether the base passes. Checks that cannot run are found before an agent costs anything.
pub fn check_base(context: &Context, ground: &Ground) -> Outcome<bool> {
    let gate = checking::gate(context)?.showing(ground.mounts());
    let run = checking::run(
        context.ui,
        &gate,
        &ground.store,
        &ground.target(ground.base),
        "Before any change: ",
        false,
    )?;
    run.checks.iter().for_each(|check| context.ui.note(ground.secrets.redact(&check.account())));
    let message =
        format!("The checks cannot run:\n{}", ground.secrets.redact(run.failure_log().trim_end()));
    if run.checks.iter().any(|check| lacks_program(check, ground)) {
        return Err(Failure::refused("invalid_checks", message).hint(
            "Checks run at the repository's root, without what git ignores. Add what they need, as in --bring node_modules. No agent was started.",
        ));
    }
    if run.transcript.checks.iter().any(|check| check.status == CheckStatus::Error) {
        return Err(
            Failure::refused("invalid_checks", message).hint("Mend them. No agent was started.")
        );
    }
    let passed = run.transcript.result == GateResult::Pass;
    if passed {
        context.ui.warn("The checks pass already, so they show only that an entry breaks nothing.");
    }
    Ok(passed)
}

/// Whether a shell could not start a program, and no entry could change that.
fn lacks_program(check: &CheckRun, ground: &Ground) -> bool {
    let endings = [
        ": not found",
        ": command not found",
        ": No such file or directory",
        ": Permission denied",
    ];
    let mut programs = check.log.lines().filter_map(|line| {
        endings.iter().find_map(|ending| line.trim_end().strip_suffix(ending))?.rsplit(": ").next()
    });
    matches!(check.code, Some(126 | 127)) && !programs.any(|program| ground.may_provide(program))
}
