//! Real children that behave badly.
#![cfg(test)]

use std::io::{self, Read};
use std::process::Command;
use std::time::Duration;

use hotpod_process::{End, Process};

fn shell<'a>(script: &str, timeout: Duration) -> Process<'a> {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    Process::new(command, timeout)
}

const LONG: Duration = Duration::from_secs(60);

#[test]
fn input_output_and_exit_code_pass_through() {
    let input = vec![b'x'; 3 << 20];
    let script = "cat; echo warning >&2; exit 7";
    let done = shell(script, LONG).stdin(input.as_slice()).keep(usize::MAX).run().unwrap();
    assert_eq!((done.end, done.stderr.text().as_str()), (End::Exited(7), "warning\n"));
    assert!(done.stdout.bytes == input);
    assert_eq!(shell("kill -9 $$", LONG).run().unwrap().end, End::Signalled(9));
}

#[test]
fn the_tail_is_kept_in_the_order_written() {
    let done = shell("echo a; echo b >&2; echo c", LONG).merge_stderr().keep(4).run().unwrap();
    assert_eq!((done.stdout.text().as_str(), done.stdout.dropped), ("b\nc\n", 2));
}

#[test]
fn limits_end_a_loop_and_a_flood() {
    let short = Duration::from_millis(50);
    assert_eq!(shell("exec >&- 2>&-; sleep 600", short).run().unwrap().end, End::TimedOut);
    assert_eq!(shell("yes", short).run().unwrap().end, End::TimedOut);
    assert_eq!(shell("yes", LONG).output_limit(1 << 20).run().unwrap().end, End::Flooded);
    assert_eq!(shell("echo 1234", LONG).output_limit(4).run().unwrap().end, End::Flooded);
}

#[test]
fn a_grandchild_holding_the_pipes_is_killed_and_not_waited_for() {
    let done =
        shell("exec 3<&0; sleep 600 <&3 & echo $!", LONG).stdin(io::repeat(0)).run().unwrap();
    assert!(done.succeeded());
    let stat = format!("/proc/{}/stat", done.stdout.text().trim());
    let gone = (0..2000).any(|_| {
        std::thread::sleep(Duration::from_millis(5));
        std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z"))
    });
    assert!(gone);
}

#[test]
fn a_failed_start_input_or_sink_is_an_error() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("cut off"))
        }
    }
    let missing = Process::new(Command::new("no-such-program"), LONG).run().unwrap_err();
    assert_eq!(missing.kind(), io::ErrorKind::NotFound);
    assert_eq!(shell("cat", LONG).stdin(Broken).run().unwrap_err().to_string(), "cut off");
    let mut full: &mut [u8] = &mut [0; 8];
    assert!(shell("yes", LONG).stdout_to(&mut full).run().is_err());
}
