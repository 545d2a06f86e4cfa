//! Has the kernel enforce a job's caps on memory and processes, where a cgroup is delegated to us.
//!
//! Elsewhere the supervisor's watch does it alone, twenty times a second.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::Limits;
use crate::limits::SPARE_PROCESSES;

const ROOT: &str = "/sys/fs/cgroup";
/// Runs `"$@"` in the cgroup `$0`, or where it is if it may not move.
const JOIN: &str = r#"{ echo $$ > "$0/cgroup.procs"; } 2>/dev/null; exec "$@""#;

/// A job's cgroup. It is removed when dropped.
pub(crate) struct Cgroup(PathBuf);

impl Cgroup {
    /// Makes a cgroup for a job, if we may. `name` must be unique on the machine.
    pub fn for_job(name: &str, limits: &Limits) -> Option<Self> {
        Self::within(own()?.parent()?, name, limits)
    }

    /// Makes a job's cgroup in `parent`. It lies beside our own, because a cgroup that holds
    /// processes cannot hand out controllers.
    fn within(parent: &Path, name: &str, limits: &Limits) -> Option<Self> {
        let controllers = fs::read_to_string(parent.join("cgroup.subtree_control")).ok()?;
        if !is_delegated(parent) || !controllers.split_whitespace().any(|one| one == "memory") {
            return None;
        }
        fs::create_dir(parent.join(name)).ok()?;
        let cgroup = Self(parent.join(name));
        fs::write(cgroup.0.join("memory.max"), limits.memory_bytes.to_string()).ok()?;
        // A machine may have neither of these.
        let _ = fs::write(cgroup.0.join("memory.swap.max"), "0");
        let processes = limits.processes.saturating_add(2 * SPARE_PROCESSES);
        let _ = fs::write(cgroup.0.join("pids.max"), processes.to_string());
        Some(cgroup)
    }

    /// The words before a command that start it in this cgroup.
    pub fn prefix(&self) -> [&Path; 4] {
        [Path::new("/bin/sh"), Path::new("-c"), Path::new(JOIN), &self.0]
    }

    pub fn ran_out_of_memory(&self) -> bool {
        let events = fs::read_to_string(self.0.join("memory.events")).unwrap_or_default();
        events.lines().filter_map(|line| line.strip_prefix("oom_kill ")).any(|count| count != "0")
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        // It stays busy for a moment after its last process is killed.
        for _ in 0..20 {
            match fs::remove_dir(&self.0) {
                Err(error) if error.kind() == std::io::ErrorKind::ResourceBusy => {}
                _ => return,
            }
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }
}

/// This process's cgroup, of version 2.
pub(crate) fn own() -> Option<PathBuf> {
    let listed = fs::read_to_string("/proc/self/cgroup").ok()?;
    let path = listed.lines().find_map(|line| line.strip_prefix("0::/"))?;
    Some(Path::new(ROOT).join(path))
}

/// Whether a cgroup is ours to use. Root owns every cgroup, so for root only systemd's mark counts.
fn is_delegated(folder: &Path) -> bool {
    let user = rustix::process::geteuid();
    let is_marked = rustix::fs::getxattr(folder, "user.delegate", &mut [0; 1]).is_ok();
    let is_ours = folder.metadata().is_ok_and(|found| found.uid() == user.as_raw());
    is_ours && (is_marked || !user.is_root())
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_delegated_cgroup_gets_the_caps_and_the_command() {
        let parent = tempfile::tempdir().unwrap();
        let limits = Limits {
            time: Duration::ZERO,
            memory_bytes: 1000,
            processes: 10,
            output_bytes: 0,
            report_bytes: 0,
        };
        rustix::fs::setxattr(parent.path(), "user.delegate", b"1", rustix::fs::XattrFlags::empty())
            .unwrap();
        fs::write(parent.path().join("cgroup.subtree_control"), "cpu\n").unwrap();
        assert!(Cgroup::within(parent.path(), "job", &limits).is_none());

        fs::write(parent.path().join("cgroup.subtree_control"), "memory pids\n").unwrap();
        let cgroup = Cgroup::within(parent.path(), "job", &limits).unwrap();
        let read = |name| fs::read_to_string(cgroup.0.join(name)).unwrap();
        assert_eq!([read("memory.max"), read("pids.max")], ["1000", "42"]);
        let [shell, words @ ..] = cgroup.prefix();
        let said = Command::new(shell).args(words).args(["sh", "-c", "echo $$"]).output().unwrap();
        assert_eq!(read("cgroup.procs").as_bytes(), said.stdout);

        fs::write(cgroup.0.join("memory.events"), "oom 1\noom_kill 0\n").unwrap();
        assert!(!cgroup.ran_out_of_memory());
        fs::write(cgroup.0.join("memory.events"), "oom 1\noom_kill 2\n").unwrap();
        assert!(cgroup.ran_out_of_memory());
    }
}
