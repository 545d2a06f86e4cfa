//! Lets checks run side by side only as far as the machine's cores and memory allow.

use std::fs;
use std::sync::LazyLock;

use parking_lot::{Condvar, Mutex};

/// A semaphore over the machine's cores and memory.
pub struct Slots {
    cores: usize,
    memory_bytes: u64,
    taken: Mutex<Taken>,
    freed: Condvar,
}

/// The cores and memory that running checks hold.
#[derive(Default)]
struct Taken {
    count: usize,
    memory_bytes: u64,
}

/// The right to run one check, until it is dropped.
pub struct Slot<'a> {
    slots: &'a Slots,
    memory_bytes: u64,
}

impl Slots {
    /// The slots that this whole process shares.
    pub fn of_machine() -> &'static Self {
        static SLOTS: LazyLock<Slots> = LazyLock::new(|| {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            Slots::new(cores, memory("MemAvailable:"))
        });
        &SLOTS
    }

    pub fn new(cores: usize, memory_bytes: u64) -> Self {
        Self { cores, memory_bytes, taken: Mutex::default(), freed: Condvar::new() }
    }

    /// The most checks that ever run at once.
    pub fn cores(&self) -> usize {
        self.cores
    }

    /// Waits for a core and for this much memory. A check that has the machine to itself never waits.
    pub fn take(&self, memory_bytes: u64) -> Slot<'_> {
        let mut taken = self.taken.lock();
        self.freed.wait_while(&mut taken, |taken| {
            let fits = taken.memory_bytes.saturating_add(memory_bytes) <= self.memory_bytes;
            taken.count > 0 && (taken.count >= self.cores || !fits)
        });
        taken.count += 1;
        taken.memory_bytes += memory_bytes;
        Slot { slots: self, memory_bytes }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut taken = self.slots.taken.lock();
        taken.count -= 1;
        taken.memory_bytes -= self.memory_bytes;
        self.slots.freed.notify_all();
    }
}

/// All the memory that this process and its children could ever have.
pub fn machine_memory_bytes() -> u64 {
    memory("MemTotal:")
}

/// A line of `/proc/meminfo`, or a container's limit if that is less.
fn memory(key: &str) -> u64 {
    let table = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let line = table.lines().find_map(|line| line.strip_prefix(key));
    let kilobytes = line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok());
    let own = crate::cgroup::own().unwrap_or_default();
    let limits = own.ancestors().filter(|folder| folder.is_absolute()).filter_map(|folder| {
        fs::read_to_string(folder.join("memory.max")).ok()?.trim().parse::<u64>().ok()
    });
    limits.chain(kilobytes.map(|kilobytes| kilobytes << 10)).min().unwrap_or(8 << 30)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    fn most_at_once(slots: &Slots, memory_bytes: u64) -> usize {
        let running = AtomicUsize::new(0);
        let most = AtomicUsize::new(0);
        std::thread::scope(|scope| {
            for _ in 0..10 {
                scope.spawn(|| {
                    let _slot = slots.take(memory_bytes);
                    most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
                    std::thread::sleep(std::time::Duration::from_millis(5));
                    running.fetch_sub(1, SeqCst);
                });
            }
        });
        most.into_inner()
    }

    #[test]
    fn cores_and_memory_both_bound_what_runs() {
        let slots = Slots::new(3, 100);
        assert!(most_at_once(&slots, 1) <= 3);
        assert!(most_at_once(&slots, 40) <= 2);
        assert_eq!(most_at_once(&slots, 500), 1);
        let _all_three = [slots.take(30), slots.take(30), slots.take(30)];
    }
}
