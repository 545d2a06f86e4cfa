//! Ends a worker's agent, or the worker itself, on a cancel or a signal, or once no pilot is there.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{process, thread};

use hotpod_home::Home;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::{INTERRUPTED, Worker};
use crate::Result;
use crate::journal::{ENDING, Ending, STOP, lock_file};

/// How long a worker goes on with no pilot. It is long enough for a service manager to restart one.
const LONGEST_ALONE: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(200);
const TRY_AGAIN: i32 = 3;

pub(super) fn start(worker: &Worker) -> Result {
    let folder = worker.folder.clone();
    let is_agent_running = worker.is_agent_running.clone();
    let stop = worker.stop.clone();
    let pilot = lock_file(folder.parent().unwrap_or(&folder))?;
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, signalled.clone())?;
    }
    let mut pilot_seen = Instant::now();
    thread::Builder::new().spawn(move || {
        loop {
            if pilot.try_lock_shared().map(|()| pilot.unlock()).is_err() {
                pilot_seen = Instant::now();
            }
            let is_cancelled = folder.join(STOP).exists();
            let is_signalled = signalled.load(Ordering::SeqCst);
            let must_end = is_cancelled || is_signalled || pilot_seen.elapsed() > LONGEST_ALONE;
            if must_end && is_agent_running.load(Ordering::SeqCst) {
                if !is_cancelled {
                    drop(hotpod_durable::write(&folder.join(INTERRUPTED), b""));
                }
                stop.stop();
            } else if is_cancelled {
                drop(Home::at(folder).write(ENDING, &Ending::cancelled()));
                process::exit(0);
            } else if is_signalled && !folder.join(INTERRUPTED).exists() {
                // The next worker takes up this step again.
                process::exit(TRY_AGAIN);
            }
            thread::sleep(LOOK_EVERY);
        }
    })?;
    Ok(())
}
