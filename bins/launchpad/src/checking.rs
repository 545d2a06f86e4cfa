//! The gate as commands use it: its progress on the terminal, and its errors as failures.

use hotpod_gate::{Gate, GateError, Run, Target};
use hotpod_git::Git;
use hotpod_sandbox::Unavailable;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::progress::Activity;
use crate::ui::Ui;

pub fn gate(context: &Context) -> Outcome<Gate> {
    let allowed = std::env::var("LAUNCHPAD_ALLOW_HOSTS").unwrap_or_default();
    let allowed: Vec<_> = allowed.split([',', ' ']).filter(|host| !host.is_empty()).collect();
    Gate::new(context.cache()?, &allowed)
        .map_err(|why| Failure::usage(format!("In LAUNCHPAD_ALLOW_HOSTS, {why}.")))
}

/// Runs the gate. Lines of progress start with `prefix`; `verdicts` shows each check's as it ends.
pub fn run(
    ui: Ui,
    gate: &Gate,
    git: &Git,
    target: &Target,
    prefix: &str,
    verdicts: bool,
) -> Outcome<Run> {
    let mut activity = Activity::new(ui);
    let run = gate.run(git, target, &mut |step| {
        if verdicts {
            activity.gate_with_verdicts(prefix, step)
        } else {
            activity.gate(prefix, step)
        }
    });
    Ok(run?)
}

impl From<GateError> for Failure {
    fn from(error: GateError) -> Self {
        let (code, hint) = match error {
            GateError::Git(error) => return error.into(),
            GateError::CannotTry(_) => return Self::refused("cannot_run", error),
            GateError::NotOnBase { base, .. } => {
                return Self::refused("not_on_base", error)
                    .hint(format!("Move your work onto it: git rebase {base}"));
            }
            GateError::Io(ref cause) | GateError::Sandbox(Unavailable::Io(ref cause)) => {
                return Self::temporary("io", &error)
                    .hint("Check that TMPDIR and LAUNCHPAD_HOME are writable.")
                    .noting_full_disk(cause);
            }
            GateError::Sandbox(ref why @ Unavailable::DiskFull(_)) => ("disk_full", why.hint()),
            GateError::Sandbox(ref why) => ("no_sandbox", why.hint()),
            GateError::MissingTool { .. } => {
                ("missing_tool", "Install it, put it on PATH, and try again.")
            }
            GateError::Stopped => return Self::temporary("interrupted", error),
            GateError::Registry(_) => (
                "registry",
                "Check the network and the registry that this machine uses, then try again.",
            ),
            GateError::Image { .. } => (
                "runner",
                "Check the network. If its registry is a private one that you trust, add its host:port to LAUNCHPAD_ALLOW_HOSTS.",
            ),
            GateError::Setup(_) => (
                "setup",
                "This says nothing about the entry. `setup` reaches public hosts, and each host:port in LAUNCHPAD_ALLOW_HOSTS.",
            ),
            GateError::Unsupported(_) => {
                ("unsupported", "This says nothing about the entry. Tell the pod's creator.")
            }
        };
        Self::temporary(code, error).hint(hint)
    }
}

/// Fails unless the sandbox that confines agents starts here.
pub fn probe() -> Outcome {
    let time = std::time::Duration::from_secs(30);
    let bytes = 1 << 20;
    let limits = hotpod_sandbox::Limits {
        time,
        memory_bytes: 1 << 30,
        processes: 64,
        output_bytes: bytes,
        report_bytes: bytes,
    };
    let probed = hotpod_sandbox::Sandbox::find().and_then(|sandbox| sandbox.probe(limits));
    probed.map_err(|why| Failure::temporary("no_sandbox", &why).hint(why.hint()))
}
