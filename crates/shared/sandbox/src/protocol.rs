//! What the host and the supervisor inside a sandbox tell each other.
//!
//! The supervisor reads its instructions from a file. On its stdout, which the command does not
//! share, it writes a line that says it has started, a line that says how the command ended, and
//! then the report or the files that were to be kept.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};

use serde::{Deserialize, Serialize};

use crate::{End, Forward, Limits, Network, SandboxedCommand, inside, toolchains};

const STARTED: &[u8] = b"started\n";

/// What the supervisor is to run, and how.
#[derive(Serialize, Deserialize)]
pub(crate) struct Instructions {
    pub command: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub limits: Limits,
    /// Whether the command uses the supervisor's own streams. If so, there is no answer.
    pub attached: bool,
    /// Whether, after a success, an archive of `/work` and `/tmp` takes the report's place.
    pub keeps: bool,
    /// The addresses to relay to the proxy, or `None` without a proxy.
    pub forwards: Option<Vec<Forward>>,
    /// The folders whose files live in memory.
    pub in_memory: Vec<String>,
    /// The size of the largest file that the command may write.
    pub file_bytes: u64,
    pub persons_own: bool,
    /// Whether the kernel counts only this sandbox's processes against its user.
    pub own_user: bool,
}

impl Instructions {
    /// Writes the instructions for a job. `inherited` is an image's environment, as `NAME=value`
    /// lines.
    pub fn of(job: &SandboxedCommand, inherited: &[String]) -> Self {
        let inherited = inherited.iter().filter_map(|line| line.split_once('='));
        let mut environment: BTreeMap<String, String> =
            inherited.map(|(name, value)| (name.into(), value.into())).collect();
        let mut system = environment.remove("PATH").unwrap_or_else(|| toolchains::search_path(job));
        environment.extend(job.view.iter().flat_map(|view| view.variables.clone()));
        if let Some(persons) = environment.remove("PATH") {
            system = format!("{persons}:{}", inside::LINKS);
        }
        environment.extend(job.environment.clone());
        let leading = environment.remove("PATH").map(|path| path + ":").unwrap_or_default();
        environment.insert("PATH".into(), leading + &system);
        environment.insert("HOME".into(), job.home().to_string_lossy().into_owned());
        let proxied = matches!(job.network, Network::Proxy { .. });
        if proxied {
            let proxy = format!("http://{}", inside::PROXY_ADDRESS);
            // The person's own programs start servers on loopback, and call them by address.
            let direct = if job.persons_own { "localhost,127.0.0.1,::1" } else { "localhost" };
            for (name, value) in
                [("http_proxy", &*proxy), ("https_proxy", &proxy), ("no_proxy", direct)]
            {
                environment
                    .extend([name.into(), name.to_uppercase()].map(|name| (name, value.into())));
            }
        }
        Self {
            command: job.command.clone(),
            environment,
            limits: job.limits,
            attached: false,
            keeps: false,
            forwards: proxied.then(|| job.network.forwards().into()),
            in_memory: job.rooms_in_memory().into_iter().map(|(path, _)| path.into()).collect(),
            file_bytes: job.room_on_disk().map_or(job.limits.memory_bytes, |disk| disk.most_bytes),
            persons_own: job.persons_own,
            own_user: true,
        }
    }
}

pub(crate) fn write_start(to: &mut impl Write) -> io::Result<()> {
    to.write_all(STARTED)?;
    to.flush()
}

pub(crate) fn write_end(
    to: &mut impl Write,
    end: &End,
    peak_memory_bytes: u64,
    report: &[u8],
) -> io::Result<()> {
    writeln!(to, "{}", serde_json::to_string(&(end, peak_memory_bytes))?)?;
    to.write_all(report)?;
    to.flush()
}

/// Reads the supervisor's answer. It is `None` if the command never started. Otherwise it holds how
/// the command ended and its peak memory, if the supervisor lived to tell. What follows is left in
/// `answer`.
pub(crate) fn read(answer: &mut impl BufRead) -> Option<Option<(End, u64)>> {
    let mut line = || {
        let mut line = Vec::new();
        answer.read_until(b'\n', &mut line).ok().map(|_| line)
    };
    line().filter(|line| line == STARTED)?;
    Some(line().and_then(|line| serde_json::from_slice(&line).ok()))
}
