//! The sandbox's helper: hidden modes in which this same program is started to set up and supervise
//! a job.

mod as_entry;
mod files;
mod network;
mod supervisor;
mod syscalls;
mod usage;

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::{FileType, Mode, fchmod, fstat};

use crate::inside;
use crate::layers::Overlay;

pub(crate) const SUPERVISE: &str = "--sandbox-supervise";
pub(crate) const AS_ENTRY: &str = "--sandbox-as-entry";
pub(crate) const DROP_ROOT: &str = "--sandbox-drop-root";
pub(crate) const MOUNT_LAYERS: &str = "--sandbox-mount-layers";
pub(crate) const NOBODY: u32 = 65534;

/// Acts as a sandbox's helper if the program was started as one. Otherwise it returns.
pub fn run_if_asked() {
    let mut arguments = std::env::args_os();
    let failure = if arguments.next().is_some_and(|own| own == inside::AS_ENTRY) {
        as_entry::exec(arguments)
    } else {
        match arguments.next() {
            Some(mode) if mode == SUPERVISE => supervisor::run(),
            Some(mode) if mode == AS_ENTRY => as_entry::exec(arguments),
            Some(mode) if mode == DROP_ROOT => drop_root(arguments),
            Some(mode) if mode == MOUNT_LAYERS => mount_layers(arguments),
            _ => return,
        }
    };
    eprintln!("{failure}");
    std::process::exit(if failure.kind() == io::ErrorKind::NotFound { 127 } else { 126 });
}

/// Mounts the overlays listed in the file that the first argument names, then executes the other
/// arguments.
fn mount_layers(mut arguments: impl Iterator<Item = OsString>) -> io::Error {
    let mount = |file| {
        let overlays: Vec<Overlay> = serde_json::from_slice(&std::fs::read(file)?)?;
        overlays.iter().try_for_each(Overlay::mount)
    };
    match mount(arguments.next().unwrap_or_default()) {
        Ok(()) => Command::new(arguments.next().unwrap_or_default()).args(arguments).exec(),
        Err(error) => io::Error::other(format!("its files could not be laid out: {error}")),
    }
}

fn drop_root(mut arguments: impl Iterator<Item = OsString>) -> io::Error {
    // Opening `/dev/stderr` opens the pipe anew, and the pipe is root's.
    for stream in [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
        if fstat(stream).is_ok_and(|it| is_anonymous_pipe(&it)) {
            let _ = fchmod(stream, Mode::from_raw_mode(0o666));
        }
    }
    Command::new(arguments.next().unwrap_or_default())
        .args(arguments)
        .gid(NOBODY)
        .uid(NOBODY)
        .exec()
}

/// Whether a stream is an anonymous pipe. A named pipe lies on some other device than a new one,
/// and keeps its mode.
fn is_anonymous_pipe(found: &rustix::fs::Stat) -> bool {
    let fresh = io::pipe().ok().and_then(|(reader, _)| fstat(reader).ok());
    FileType::from_raw_mode(found.st_mode) == FileType::Fifo
        && fresh.is_some_and(|fresh| fresh.st_dev == found.st_dev)
}
