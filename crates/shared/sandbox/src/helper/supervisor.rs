//! A sandbox's first process: it fills `/work`, runs the command under its caps, and answers.
//!
//! Nothing in the sandbox can signal or trace it, and when it exits the kernel ends all the rest.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{
    DumpableBehavior, Pid, Resource, Rlimit, Signal, WaitOptions, getpid, kill_process_group,
    set_dumpable_behavior, setrlimit, umask, wait,
};

use super::{as_entry, files, network, syscalls, usage};
use crate::limits::SPARE_PROCESSES;
use crate::protocol::{self, Instructions};
use crate::{End, inside};

const WATCH_EVERY: Duration = Duration::from_millis(50);
/// The time between asking a command to stop and killing it.
const TIME_TO_STOP: Duration = Duration::from_secs(10);

/// Runs the supervisor. It returns only if the command could not be started, with the reason.
pub(super) fn run() -> io::Error {
    match serve() {
        Ok(code) => std::process::exit(code),
        Err(error) => error,
    }
}

fn serve() -> io::Result<i32> {
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let instructions: Instructions = serde_json::from_slice(&fs::read(inside::ORDERS)?)?;
    as_entry::rules()?;
    syscalls::restrict()?;
    limit(&instructions)?;
    if instructions.persons_own {
        as_entry::block_abstract_sockets()?;
    }
    if let Some(forwards) = &instructions.forwards {
        network::offer(forwards)?;
    }
    if !instructions.attached {
        protocol::write_start(&mut io::stdout())?;
    }
    let mut watch = usage::Watch::new(&instructions);
    let end = files::fill()
        .map_err(|error| format!("its files could not be copied into the sandbox: {error}"))
        .and_then(|()| {
            supervise(&instructions, &mut watch)
                .map_err(|error| format!("it could not start: {error}"))
        })
        .unwrap_or_else(End::Broken);
    match end {
        End::Exited(code) if instructions.attached => return Ok(code),
        _ if instructions.attached => eprintln!("The command did not finish: {end}."),
        End::Exited(0) if instructions.keeps => {
            protocol::write_end(&mut io::stdout(), &end, watch.peak_bytes, &[])?;
            files::archive(io::stdout().lock())?;
        }
        _ => {
            let report = read_report(instructions.limits.report_bytes).unwrap_or_default();
            protocol::write_end(&mut io::stdout(), &end, watch.peak_bytes, &report)?;
        }
    }
    Ok(instructions.attached.into())
}

fn limit(
    Instructions { limits, own_user, persons_own, file_bytes, .. }: &Instructions,
) -> io::Result<()> {
    umask(Mode::from_raw_mode(0o022));
    let caps = [
        (Resource::Nproc, if *own_user { limits.processes + SPARE_PROCESSES } else { u64::MAX }),
        // Node reserves far more address space than it uses, so the cap is on data. Race detectors
        // and sanitisers reserve terabytes even of that, so the person's own programs are only watched.
        (Resource::Data, if *persons_own { u64::MAX } else { limits.memory_bytes }),
        (Resource::Fsize, *file_bytes),
        (Resource::Core, 0),
    ];
    for (resource, cap) in caps {
        let cap =
            Some(rustix::process::getrlimit(resource).maximum.map_or(cap, |most| most.min(cap)));
        setrlimit(resource, Rlimit { current: cap, maximum: cap })?;
    }
    Ok(())
}

fn supervise(instructions: &Instructions, watch: &mut usage::Watch) -> io::Result<End> {
    let (program, arguments) =
        instructions.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(&instructions.environment);
    if !instructions.attached {
        command.stdin(Stdio::null()).stdout(io::stderr());
    }
    // The thread comes first: once the command runs, there may be no room for another.
    let (exited, exit) = mpsc::channel();
    thread::Builder::new().spawn(move || exited.send(run_and_reap(command)))?;
    let started = Instant::now();
    loop {
        if let Ok(code) = exit.recv_timeout(WATCH_EVERY) {
            return code.map(End::Exited);
        }
        if started.elapsed() >= instructions.limits.time {
            return Ok(End::TimedOut);
        }
        if instructions.persons_own && Path::new(inside::STOP).exists() {
            // For a namespace's first process, this group stands for every other process in it.
            if getpid().is_init() && kill_process_group(Pid::INIT, Signal::TERM).is_ok() {
                drop(exit.recv_timeout(TIME_TO_STOP));
            }
            return Ok(End::Stopped);
        }
        if is_parent_gone() {
            return Ok(End::Broken("nothing reads its output".into()));
        }
        if let Some(end) = watch.excess() {
            return Ok(end);
        }
    }
}

/// Waits for the command itself, not for whoever holds its output, and reaps orphans meanwhile.
fn run_and_reap(mut command: Command) -> io::Result<i32> {
    let own = Pid::from_child(&command.spawn()?);
    loop {
        if let Some((ended, status)) = rustix::io::retry_on_intr(|| wait(WaitOptions::empty()))?
            && ended == own
        {
            let signalled = || 128 + status.terminating_signal().unwrap_or_default();
            return Ok(status.exit_status().unwrap_or_else(signalled));
        }
    }
}

/// True once the process that started the sandbox is gone, however it died.
fn is_parent_gone() -> bool {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    poll(&mut watched, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}

fn read_report(most_bytes: u64) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    let file = File::from(rustix::fs::open(inside::REPORT, flags, Mode::empty()).ok()?);
    file.metadata().ok().filter(|found| found.is_file() && found.len() <= most_bytes)?;
    let mut report = Vec::new();
    file.take(most_bytes).read_to_end(&mut report).ok()?;
    Some(report)
}
