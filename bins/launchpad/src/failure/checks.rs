//! What to tell a person whose own check cannot run.

use hotpod_checks::{Caps, CheckError};

use super::{Failure, sentence};

impl From<CheckError> for Failure {
    fn from(error: CheckError) -> Self {
        let allowing = |hosts: &[String]| {
            let host = hosts.first()?;
            Some(format!("It could not reach {host}. Allow that with --allow-host {host}."))
        };
        let (code, hint) = match error {
            CheckError::Git(error) => return error.into(),
            CheckError::Glob(_) => return Self::usage(sentence(error)),
            CheckError::Stopped => return Self::interrupted(error),
            CheckError::Reference { .. } => {
                return Self::refused("bad_reference", error.to_string().trim_end())
                    .hint("Name a commit that does the task, or mend the check.");
            }
            CheckError::Environment { ref fault, ref refused_hosts } => {
                let is_tool =
                    matches!(fault, hotpod_verdicts::EnvironmentFault::MissingProgram { .. });
                let code = if is_tool { "missing_tool" } else { "environment" };
                (code, allowing(refused_hosts).unwrap_or(fault.hint().into()))
            }
            CheckError::TestsNeedNetwork { .. } => (
                "environment",
                "Name its server with --allow-host HOST:PORT, or excuse such tests with --known-failure GLOB. Do not excuse one that the task is to fix.".into(),
            ),
            CheckError::BaseStopped(ref end) => {
                let remedy = Caps::remedy(end).map(sentence);
                ("check_stopped", remedy.unwrap_or("Try the command in your shell.".into()))
            }
            CheckError::Setup { ref refused_hosts, .. } => {
                ("setup", allowing(refused_hosts).unwrap_or("Mend the --setup command.".into()))
            }
            CheckError::NoRoom { .. } => (
                "disk_full",
                "Make room there. Work folders are in LAUNCHPAD_HOME, which can be on any disk."
                    .into(),
            ),
            CheckError::Sandbox(hotpod_sandbox::Unavailable::DiskFull(_)) => {
                ("disk_full", "Make room there.".into())
            }
            CheckError::Sandbox(ref why) => ("no_sandbox", why.hint().into()),
            CheckError::Io(_) => {
                ("io", "Check that LAUNCHPAD_HOME is writable and has room.".into())
            }
        };
        Self::temporary(code, error.to_string().trim_end()).hint(hint)
    }
}
