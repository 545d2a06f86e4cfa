//! Carries bytes between the two ends of a proxied connection.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::os::unix::net::UnixStream;
use std::thread;

/// Copies bytes both ways, and returns once both sides have ended.
pub fn join(mut tcp: &TcpStream, mut unix: &UnixStream) {
    thread::scope(|scope| {
        let outward = thread::Builder::new().spawn_scoped(scope, move || {
            let _ = io::copy(&mut unix, &mut tcp);
            tcp.shutdown(Shutdown::Write)
        });
        if outward.is_ok() {
            let _ = io::copy(&mut tcp, &mut unix);
            let _ = unix.shutdown(Shutdown::Write);
        }
    });
}
