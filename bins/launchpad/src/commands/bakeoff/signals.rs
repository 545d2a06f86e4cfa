//! What Ctrl-C does to a bake-off.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use hotpod_sandbox::Scratch;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::failure::{Failure, Outcome};
use crate::ui::Ui;

/// As a shell reports Ctrl-C.
const INTERRUPTED: u8 = 130;

/// A second signal ends the program at once.
pub fn catch_signals() -> Outcome<Arc<AtomicBool>> {
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_conditional_shutdown(
            signal,
            INTERRUPTED.into(),
            signalled.clone(),
        )?;
        signal_hook::flag::register(signal, signalled.clone())?;
    }
    Ok(signalled)
}

pub fn interrupted() -> Failure {
    Failure { exit: INTERRUPTED, ..Failure::refused("interrupted", "The bake-off was stopped.") }
}

/// Does `work`, unless a signal comes: then the program ends, and every sandbox with it, as `stop` says.
pub fn unless<T: Send>(
    signalled: &AtomicBool,
    ui: Ui,
    scratch: &Scratch,
    work: impl FnOnce() -> Outcome<T> + Send,
    stop: impl FnOnce() -> Failure,
) -> Outcome<T> {
    thread::scope(|scope| {
        let worker = scope.spawn(work);
        while !worker.is_finished() && !signalled.load(Ordering::SeqCst) {
            thread::sleep(Duration::from_millis(10));
        }
        if signalled.load(Ordering::SeqCst) {
            let code = ui.fail(&stop());
            // Checks that still run may be writing there.
            let _ = (0..5).find(|_| fs::remove_dir_all(scratch.path("")).is_ok());
            std::process::exit(code.into());
        }
        worker.join().map_err(|_| Failure::bug("a thread panicked"))?
    })
}
