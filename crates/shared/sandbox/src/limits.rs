//! The caps on a job.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How far the kernel's cap on processes lies above ours, so that the supervisor sees ours passed
/// first and can name it.
pub(crate) const SPARE_PROCESSES: u64 = 16;

/// The most time, memory, processes and output that a job may use.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
    /// The most processes, counting threads.
    pub processes: u64,
    pub output_bytes: u64,
    pub report_bytes: u64,
}

/// Room on disk for what a job writes, which then does not count as memory.
#[derive(Debug, Clone)]
pub struct Disk {
    /// The job's own folder is made in this one, and removed afterwards.
    pub folder: PathBuf,
    /// Writing this much ends the job as [`crate::End::OutOfDisk`].
    pub most_bytes: u64,
}

impl Limits {
    /// The size of `/work` for a job with no [`Disk`]. Its files live in memory.
    pub fn work_bytes(&self) -> u64 {
        self.memory_bytes / 2
    }

    pub(crate) fn report_room_bytes(&self) -> u64 {
        self.report_bytes.saturating_mul(2).max(1)
    }

    /// The size of `/dev/shm`, and of `/tmp` for a job with no [`Disk`].
    pub fn temp_bytes(&self) -> u64 {
        self.memory_bytes / 4
    }
}
