//! A bake-off's errors, with their exit codes and what to do about each.

use hotpod_bakeoff::BakeoffError;
use hotpod_primitives::AgentName;

use super::Failure;

impl From<BakeoffError> for Failure {
    fn from(error: BakeoffError) -> Self {
        use BakeoffError::*;
        let refused = |code, hint: &str| Self::refused(code, &error).hint(hint);
        match error {
            BadOption { .. } | TooMany(_) | NoRound(_) | BadTask(_) => Self::usage(error),
            NoAgents => Self::usage(error).hint("Name each, as in --agent claude --agent codex."),
            SameName(_) => Self::usage(error).hint("Give each its own name."),
            NoTask => Self::usage(error).hint("Give --task TEXT and --check CMD."),
            BadPod(_) => Self::refused("invalid_pod", error),
            BadChecks(_) => refused(
                "invalid_checks",
                "Mend them, or give the command that an entry must pass, as in --check \"cargo test\".",
            ),
            BranchInTheWay => refused("branch_in_use", "Rename it: git branch -m bakeoff NEW"),
            NotFound(_) => refused("not_found", "Start one with `launchpad bakeoff`."),
            Running(_) => refused("running", "Wait for it, or stop it with Ctrl-C."),
            Unfinished(number) => {
                refused("unfinished", &format!("Run `launchpad bakeoff resume --number {number}`."))
            }
            NoEntry { ref name, ref others, .. } => {
                let code = if name.is_some() { "no_entry" } else { "no_winner" };
                match others.iter().map(AgentName::as_str).collect::<Vec<_>>().join(", ") {
                    names if names.is_empty() => refused(code, "No agent changed anything."),
                    names => refused(code, &format!("Name one of: {names}.")),
                }
            }
            EntryGone { ref report, .. } => {
                refused("entry_gone", &format!("Its diff is in {}.", report.display()))
            }
            InTheWay { .. } => refused("conflict", "Move them aside, then apply again."),
            Conflict { commit, .. } => refused(
                "conflict",
                &format!("Commit your work, then let git merge them: git cherry-pick {commit:.12}"),
            ),
            Interrupted => Self::interrupted(error),
            NoServer => refused("missing_tool", "Install it beside launchpad, or on PATH."),
            SiteFailed(_) => Self::temporary("site_failed", error),
            Check(error) => error.into(),
            Agent(error) => error.into(),
            Gate(error) => error.into(),
            Site(error) => error.into(),
            Entering(error) => error.into(),
            Judge(error) => error.into(),
            Export(error) => error.into(),
            Git(error) => error.into(),
            File(error) => error.into(),
            Io(error) => error.into(),
        }
    }
}
