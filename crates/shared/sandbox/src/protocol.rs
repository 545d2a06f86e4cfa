//! What the host and the supervisor inside a sandbox tell each other.
//!
//! The supervisor reads its orders from a file. On its stdout, which the command does not share, it
//! answers a line that says it has started, a line with the end, and then the report
//! or the files that were to be kept.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};

use serde::{Deserialize, Serialize};

use crate::{End, Job, Limits, Network, inside};

const STARTED: &[u8] = b"started\n";

#[derive(Serialize, Deserialize)]
pub(crate) struct Orders {
    pub command: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub limits: Limits,
    /// The command has the supervisor's own streams, and there is no answer.
    pub attached: bool,
    /// After a success, an archive of `/work` and `/tmp` takes the report's place.
    pub keeps: bool,
    pub proxied: bool,
    pub persons_own: bool,
    /// Whether the kernel counts only this sandbox's processes against its user.
    pub own_user: bool,
}

impl Orders {
    /// `inherited` are an image's `NAME=value` lines.
    pub fn of(job: &Job, inherited: &[String]) -> Self {
        let inherited = inherited.iter().filter_map(|line| line.split_once('='));
        let mut environment: BTreeMap<String, String> =
            inherited.map(|(name, value)| (name.into(), value.into())).collect();
        let system = environment.remove("PATH").unwrap_or_else(|| job.toolchains.search_path());
        environment.extend(job.environment.clone());
        let leading = environment.remove("PATH").map(|path| path + ":").unwrap_or_default();
        environment.insert("PATH".into(), leading + &system);
        environment.insert("HOME".into(), inside::TEMP.into());
        let proxied = matches!(job.network, Network::Proxy(_));
        if proxied {
            let proxy = format!("http://{}", inside::PROXY_ADDRESS);
            for (name, value) in
                [("http_proxy", &*proxy), ("https_proxy", &proxy), ("no_proxy", "localhost")]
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
            proxied,
            persons_own: job.persons_own,
            own_user: true,
        }
    }
}

pub(crate) fn write_start(to: &mut impl Write) -> io::Result<()> {
    to.write_all(STARTED)?;
    to.flush()
}

pub(crate) fn write_end(to: &mut impl Write, end: &End, report: &[u8]) -> io::Result<()> {
    writeln!(to, "{}", serde_json::to_string(end)?)?;
    to.write_all(report)?;
    to.flush()
}

/// `None` if the command never started; then its end, if the supervisor lived to tell. What follows
/// is left in `answer`.
pub(crate) fn read(answer: &mut impl BufRead) -> Option<Option<End>> {
    let mut line = || {
        let mut line = Vec::new();
        answer.read_until(b'\n', &mut line).ok().map(|_| line)
    };
    line().filter(|line| line == STARTED)?;
    Some(line().and_then(|line| serde_json::from_slice(&line).ok()))
}
