//! What the host and the supervisor inside a sandbox tell each other.
//!
//! The supervisor reads its orders from a file. On its stdout, which the command does not share, it
//! answers a line that says it has started, a line with the end, and then the report.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::{End, Job, Limits, inside};

const STARTED: &[u8] = b"started\n";

#[derive(Serialize, Deserialize)]
pub(crate) struct Orders {
    pub command: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub limits: Limits,
    /// The command has the supervisor's own streams, and there is no answer.
    pub attached: bool,
}

impl Orders {
    pub fn of(job: &Job, attached: bool) -> Self {
        let mut environment = job.environment.clone();
        let leading = environment.remove("PATH").map(|path| path + ":").unwrap_or_default();
        environment.insert("PATH".into(), leading + &job.toolchains.search_path());
        environment.insert("HOME".into(), inside::TEMP.into());
        Self { command: job.command.clone(), environment, limits: job.limits, attached }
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

/// `None` if the command never started; then its end and report, if the supervisor lived to tell.
pub(crate) fn read(answer: &[u8]) -> Option<Option<(End, Vec<u8>)>> {
    let mut parts = answer.strip_prefix(STARTED)?.splitn(2, |byte| *byte == b'\n');
    let end = parts.next().and_then(|line| serde_json::from_slice(line).ok());
    Some(end.zip(parts.next().map(Vec::from)))
}
