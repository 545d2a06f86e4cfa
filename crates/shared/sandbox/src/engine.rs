//! Runs an image's jobs in Docker or Podman, under the same supervisor, where bubblewrap cannot start.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use hotpod_process::Process;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::limits::SPARE_PROCESSES;
use crate::own_files::OwnFiles;
use crate::toolchains::TAKEN;
use crate::{Network, SandboxedCommand, Scratch, Unavailable, inside};

const ISOLATION: &str = "run --rm --pull=never --user=1000:1000 --read-only --cap-drop=ALL \
    --security-opt=no-new-privileges --no-healthcheck --log-driver=none --hostname=sandbox --workdir=/work";

/// A container engine: the path of Docker or Podman.
#[derive(Debug, Clone)]
pub struct Engine(PathBuf);

/// An image that an engine holds.
#[derive(Debug, Clone)]
pub struct Pulled {
    engine: Engine,
    name: String,
    pub(crate) environment: Vec<String>,
    volumes: Vec<String>,
}

/// A running container. It is removed when dropped, because a container outlives the client that
/// started it.
pub(crate) struct Container(Engine, String);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Config {
    env: Option<Vec<String>>,
    volumes: Option<BTreeMap<String, IgnoredAny>>,
}

impl Engine {
    pub fn find() -> Option<Self> {
        ["podman", "docker"].into_iter().find_map(|name| which::which(name).ok()).map(Self)
    }

    /// Pulls an image unless the engine has it. `name` includes its registry and its digest, which
    /// the engine checks.
    pub fn pull(self, name: &str) -> Result<Pulled, Unavailable> {
        let inspect = || self.call(&["image", "inspect", "--format={{json .Config}}", name]);
        let config =
            inspect().or_else(|_| self.call(&["pull", "--quiet", name]).and_then(|_| inspect()))?;
        let config: Config = serde_json::from_slice(&config)
            .map_err(|why| Unavailable::Engine(format!("it described {name} oddly: {why}")))?;
        let volumes = config
            .volumes
            .unwrap_or_default()
            .into_keys()
            .filter(|path| !TAKEN.contains(&path.as_str()));
        Ok(Pulled {
            name: name.into(),
            environment: config.env.unwrap_or_default(),
            volumes: volumes.collect(),
            engine: self,
        })
    }

    fn call(&self, arguments: &[&str]) -> Result<Vec<u8>, Unavailable> {
        let mut command = Command::new(&self.0);
        command.args(arguments);
        let finished =
            Process::new(command, Duration::from_secs(3600)).keep(1 << 20).interruptible().run()?;
        if !finished.succeeded() {
            let said = finished.stderr.text();
            return Err(Unavailable::Engine(format!(
                "{} {}: {}",
                self.0.display(),
                finished.end,
                said.trim()
            )));
        }
        Ok(finished.stdout.bytes)
    }
}

impl Pulled {
    pub(crate) fn command(
        &self,
        job: &SandboxedCommand,
        own: OwnFiles,
        attached: bool,
        files: &Scratch,
    ) -> io::Result<(Command, Container)> {
        let name = files.name();
        let limits = job.limits;
        if job.room_on_disk().is_some() {
            return Err(io::Error::other("a container engine gives a job no room on disk"));
        }
        let mut command = Command::new(&self.engine.0);
        command.args(ISOLATION.split_whitespace()).args(attached.then_some("--interactive"));
        command.arg(format!("--name={name}"));
        command.arg(if job.network == Network::Shared {
            "--network=host"
        } else {
            "--network=none"
        });
        // An engine counts files in memory too, which together may take as much as the cap again.
        let memory = limits.memory_bytes.saturating_mul(2);
        command.args([
            format!("--memory={memory}"),
            format!("--memory-swap={memory}"),
            format!("--pids-limit={}", limits.processes + SPARE_PROCESSES),
            format!("--shm-size={}", limits.temp_bytes()),
        ]);
        let rooms = [
            (inside::WORK, limits.work_bytes()),
            (inside::TEMP, limits.temp_bytes()),
            (inside::OUT, limits.report_room_bytes()),
        ];
        command
            .args(rooms.map(|(at, bytes)| format!("--tmpfs={at}:rw,exec,mode=1777,size={bytes}")));
        // A volume would be a place to write with no cap.
        for volume in &self.volumes {
            command.arg(format!("--tmpfs={}:ro", plain(volume)?));
        }
        for mount in &own.mounts {
            let host = mount.host.canonicalize()?;
            let at = mount.inside.to_string_lossy();
            command.arg(format!("--volume={}:{}:ro", plain(&host.to_string_lossy())?, plain(&at)?));
        }
        let (program, arguments) =
            own.supervisor.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        command.arg(format!("--entrypoint={program}")).arg(&self.name).args(arguments);
        Ok((command, Container(self.engine.clone(), name)))
    }
}

/// Checks that a path is absolute and has no colon, so that it cannot pass for an option of its
/// mount.
fn plain(path: &str) -> io::Result<&str> {
    if path.starts_with('/') && !path.contains(':') {
        return Ok(path);
    }
    Err(io::Error::other(format!("a container engine cannot mount {path:?}")))
}

impl Drop for Container {
    fn drop(&mut self) {
        // It fails when the container has removed itself.
        let _ = self.0.call(&["rm", "--force", &self.1]);
    }
}
