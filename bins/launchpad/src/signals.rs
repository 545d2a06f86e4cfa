//! What Ctrl-C does to a command that has work to put away first.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::failure::INTERRUPTED;

/// Handles Ctrl-C. The first signal only sets a flag, and a second ends the program at once.
#[derive(Clone, Default)]
pub struct Signals {
    is_signalled: Arc<AtomicBool>,
    is_asking: Arc<AtomicBool>,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let signals = Self::default();
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            for condition in [&signals.is_signalled, &signals.is_asking] {
                signal_hook::flag::register_conditional_shutdown(
                    signal,
                    INTERRUPTED.into(),
                    condition.clone(),
                )?;
            }
            signal_hook::flag::register(signal, signals.flag())?;
        }
        Ok(signals)
    }

    pub fn flag(&self) -> Arc<AtomicBool> {
        self.is_signalled.clone()
    }

    /// Runs `ask`, which waits for the person. Meanwhile the first signal ends the program.
    pub fn at_once<T>(&self, ask: impl FnOnce() -> T) -> T {
        self.is_asking.store(true, Ordering::SeqCst);
        let answer = ask();
        self.is_asking.store(false, Ordering::SeqCst);
        answer
    }
}
