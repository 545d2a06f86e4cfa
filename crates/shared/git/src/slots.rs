//! Bounds how many git processes run at once.

use parking_lot::{Condvar, Mutex};

/// A counting semaphore for git processes.
pub struct Slots {
    taken: Mutex<usize>,
    freed: Condvar,
    count: usize,
}

/// The slots for work on this machine.
pub static LOCAL: Slots = Slots::new(16);
/// The slots for transfers. They are separate so that slow peers never hold up a round.
pub static TRANSFERS: Slots = Slots::new(64);

/// One taken slot, which is freed when dropped.
pub struct Slot(&'static Slots);

impl Slots {
    const fn new(count: usize) -> Self {
        Self { taken: Mutex::new(0), freed: Condvar::new(), count }
    }

    pub fn take(&'static self) -> Slot {
        let mut taken = self.taken.lock();
        self.freed.wait_while(&mut taken, |taken| *taken >= self.count);
        *taken += 1;
        Slot(self)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        *self.0.taken.lock() -= 1;
        self.0.freed.notify_one();
    }
}
