//! Installs a `uv.lock`'s wheels into a virtual environment, from the index that this machine uses.

use hotpod_pods::lockfile::{self, PYPROJECT, UV};
use hotpod_primitives::Digest;
use hotpod_sandbox::{End, Job, Network, Outcome};

use crate::Progress;
use crate::error::{GateError, Setback};
use crate::packages::{Installed, Installer};

/// The export leaves the lockfile's addresses behind, and keeps its hashes. The project itself is
/// not built: the last line lets Python find it beside the environment, wherever that is mounted.
const SCRIPT: &str = r#"
uv --version >/dev/null && uv venv --quiet --no-project --relocatable --python python3 .venv || exit 125
uv export --quiet --frozen --offline --no-build --no-emit-workspace --no-header --no-annotate --python .venv -o /tmp/wanted || exit 124
uv pip install --quiet --python .venv --require-hashes --no-deps --only-binary :all: -r /tmp/wanted || exit
for site in .venv/lib/*/site-packages; do printf '../../../../src\n../../../..\n' > "$site/_project.pth"; done"#;
const INDEXES: [&str; 2] = ["UV_DEFAULT_INDEX", "UV_INDEX_URL"];
/// What uv says of files that no machine could install from. Anything else is the machine's fault.
const ENTRY_FAULTS: [&str; 4] =
    ["No solution found", "Hash mismatch", "--require-hashes", "Couldn't parse requirement"];

pub(crate) fn install(installer: &mut Installer, project: &[u8], lock: &[u8]) -> Installed {
    lockfile::check_uv(lock).map_err(Setback::Entry)?;
    let machine = installer.machine;
    let toolchains = machine.toolchains(&["python3", "uv"])?;
    let hash = Digest::of_parts([
        Digest::of(machine.identity(&toolchains)).0,
        Digest::of(project).0,
        Digest::of(lock).0,
    ]);
    let kept = installer.cached(
        &format!("uv-{hash}"),
        "kept/work/.venv",
        Progress::Installing,
        |scratch| {
            scratch.write(&format!("work/{PYPROJECT}"), project)?;
            scratch.write(&format!("work/{UV}"), lock)?;
            let mut job =
                Job::new(&["/bin/sh", "-c", SCRIPT], &toolchains, machine.patient_limits());
            job.work = Some(scratch.share("work")?);
            job.connect(Network::Shared, scratch)?;
            for name in ["UV_NO_CONFIG", "UV_NO_CACHE"] {
                job.set(name, "1");
            }
            job.set("UV_PYTHON_DOWNLOADS", "never");
            job.set("UV_LINK_MODE", "copy");
            job.environment.extend(
                INDEXES.iter().filter_map(|&name| Some((name.into(), std::env::var(name).ok()?))),
            );
            judge(&machine.sandbox.run_keeping(&job, scratch)?)
        },
    )?;
    Ok(Some(kept))
}

fn judge(Outcome { end, log, .. }: &Outcome) -> Result<(), Setback> {
    let entrys = match end {
        End::Exited(0) => return Ok(()),
        End::Exited(125) => false,
        End::Exited(124) | End::OutOfMemory | End::Flooded => true,
        _ => ENTRY_FAULTS.iter().any(|fault| log.contains(fault)) || log.contains("No space left"),
    };
    let why = format!(
        "uv failed, and {end}:\n{}",
        log.trim().lines().take(12).collect::<Vec<_>>().join("\n")
    );
    Err(if entrys { Setback::Entry(why) } else { GateError::Registry(why).into() })
}
