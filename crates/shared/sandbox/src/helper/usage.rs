//! What a sandbox's processes use together. The kernel's own limits count each one alone.

use std::fs;
use std::path::PathBuf;

use crate::End;
use crate::protocol::Instructions;

/// About what the kernel spends on each file in memory, however small.
const BYTES_PER_FILE: u64 = 1024;

/// Measures a sandbox's processes against its caps.
pub(super) struct Watch<'a> {
    instructions: &'a Instructions,
    pub peak_bytes: u64,
}

impl<'a> Watch<'a> {
    pub fn new(instructions: &'a Instructions) -> Self {
        Self { instructions, peak_bytes: 0 }
    }

    /// The cap that the sandbox has passed, if any.
    pub fn excess(&mut self) -> Option<End> {
        let limits = &self.instructions.limits;
        let folders = fs::read_dir("/proc").ok()?.filter_map(Result::ok);
        let is_command = |name: &str| name.parse::<u32>().is_ok_and(|id| id != 1);
        let processes: Vec<(PathBuf, String)> = folders
            .filter(|folder| folder.file_name().to_str().is_some_and(is_command))
            .filter_map(|folder| Some((folder.path(), read(folder.path().join("status"))?)))
            .collect();
        let threads: u64 = processes.iter().map(|(_, status)| sum(status, &["Threads:"])).sum();
        if threads > limits.processes {
            return Some(End::TooManyProcesses);
        }
        let resident = |status: &str| sum(status, &["RssAnon:", "RssShmem:", "VmSwap:"]) << 10;
        // Forked processes share pages. Dividing those among them is exact, but slow.
        let proportional =
            |(folder, status): &(PathBuf, String)| match read(folder.join("smaps_rollup")) {
                Some(shares) => sum(&shares, &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]) << 10,
                None => read(folder.join("status")).map_or(0, |_| resident(status)),
            };
        let room = limits.memory_bytes.saturating_sub(self.files_in_memory() * BYTES_PER_FILE);
        let held: u64 = processes.iter().map(|(_, status)| resident(status)).sum();
        self.peak_bytes = self.peak_bytes.max(held);
        let over = held > room && processes.iter().map(proportional).sum::<u64>() > room;
        over.then_some(End::OutOfMemory)
    }

    fn files_in_memory(&self) -> u64 {
        let folders = self.instructions.in_memory.iter();
        let counts = folders.filter_map(|folder| rustix::fs::statvfs(folder).ok());
        counts.map(|counts| counts.f_files.saturating_sub(counts.f_ffree)).sum()
    }
}

/// Reads a file of `/proc`. A process chooses its own name, so the file need not be UTF-8.
fn read(path: PathBuf) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// The sum of the numbers on the lines that start with one of `keys`.
fn sum(table: &str, keys: &[&str]) -> u64 {
    let values =
        table.lines().filter_map(|line| keys.iter().find_map(|key| line.strip_prefix(key)));
    values.filter_map(|value| value.split_whitespace().next()?.parse::<u64>().ok()).sum()
}
