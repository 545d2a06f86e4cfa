//! A round's caps on its checks, and what to say when one of them ends a check.

use std::time::Duration;

use hotpod_pods::{POD_FILE, report};
use hotpod_primitives::Span;
use hotpod_sandbox::{End, Limits};
use hotpod_wire::transcript::Runner;

use crate::error::{GateError, Result};

const OUTPUT_LIMIT_BYTES: u64 = 64 << 20;
/// The disk cap as a multiple of the memory cap. A round pins that, so every judge allows the same.
const DISK_PER_MEMORY: u64 = 4;
/// What programs say when the kernel refuses them more memory.
const OUT_OF_MEMORY: [&str; 6] = [
    "out of memory",
    "MemoryError",
    "Cannot allocate memory",
    "memory allocation of",
    "allocation failed",
    "bad_alloc",
];

pub(crate) fn limits(runner: &Runner) -> Result<Limits> {
    runner.validate().map_err(|invalid| GateError::Unsupported(invalid.to_string()))?;
    Ok(Limits {
        time: Duration::from_secs(runner.timeout_seconds.into()),
        memory_bytes: runner.memory_bytes().unwrap_or_default(),
        processes: runner.pids.into(),
        output_bytes: OUTPUT_LIMIT_BYTES,
        report_bytes: report::MOST_BYTES,
    })
}

/// The most that a round's check may write, and that an entry's files may hold.
pub fn disk_bytes(runner: &Runner) -> u64 {
    runner.memory_bytes().unwrap_or_default().saturating_mul(DISK_PER_MEMORY)
}

/// Why a check did not end by itself, with the size of the cap and how to raise it.
pub(crate) fn explain(end: &End, runner: &Runner, own_seconds: Option<f64>) -> String {
    let most_seconds = runner.timeout_seconds;
    match (end, own_seconds.filter(|own| *own < most_seconds.into())) {
        (End::TimedOut, Some(own)) => {
            format!("{end} of {own}s, which `timeoutSeconds` in its check.json sets")
        }
        (End::TimedOut, None) => {
            let time = Span::seconds(most_seconds.into());
            format!("{end} of {time}, which `timeout` in {POD_FILE} raises")
        }
        (End::OutOfMemory, _) => format!("{end} of {}", memory_cap(runner)),
        (End::OutOfDisk, _) => format!(
            "{end} of {} MiB, which is {DISK_PER_MEMORY} times the `memory` in {POD_FILE}",
            disk_bytes(runner) >> 20
        ),
        (End::TooManyProcesses, _) => format!(
            "{end}: the limit is {}, threads included, so run fewer tests at once",
            runner.pids
        ),
        (End::Flooded, _) => format!(
            "{end}: the limit is {} MiB, so send the rest to a file",
            OUTPUT_LIMIT_BYTES >> 20
        ),
        _ => end.to_string(),
    }
}

/// The reason for a failure, with the memory cap if the log says that a program ran into it.
pub(crate) fn with_likely_cap(reason: String, log: &str, runner: &Runner) -> String {
    if !OUT_OF_MEMORY.iter().any(|sign| log.contains(sign)) {
        return reason;
    }
    format!("{reason}, perhaps at its memory limit of {}", memory_cap(runner))
}

fn memory_cap(runner: &Runner) -> String {
    format!("{}, which `memory` in {POD_FILE} raises", runner.memory)
}
