//! Carries connections from the sandbox's own loopback to the proxy outside it.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::thread;

use crate::{Forward, inside, relay};

const LONGEST_ANSWER_BYTES: usize = 16 << 10;

pub(super) fn offer(forwards: &[Forward]) -> io::Result<()> {
    listen(TcpListener::bind(inside::PROXY_ADDRESS)?, None)?;
    for (forward, address) in Forward::addresses(forwards) {
        let mut addresses = vec![address];
        if forward.host == "localhost" {
            addresses.push(IpAddr::V6(Ipv6Addr::LOCALHOST));
        }
        // A port below 1024 cannot be had here. Its usual protocols go through the proxy.
        let bind = |address| TcpListener::bind(SocketAddr::new(address, forward.port)).ok();
        for listener in addresses.into_iter().filter_map(bind) {
            listen(listener, Some(forward.to_string()))?;
        }
    }
    Ok(())
}

fn listen(listener: TcpListener, target: Option<String>) -> io::Result<()> {
    let serve = move || {
        for client in listener.incoming().flatten() {
            let target = target.clone();
            drop(thread::Builder::new().spawn(move || carry(&client, target.as_deref())));
        }
    };
    thread::Builder::new().spawn(serve).map(drop)
}

/// Relays one connection to the proxy. With a `target`, the client knows of no proxy, so the tunnel
/// is requested on its behalf.
fn carry(client: &TcpStream, target: Option<&str>) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut proxy = UnixStream::connect(inside::PROXY_SOCKET)?;
    if let Some(target) = target {
        proxy
            .write_all(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n").as_bytes())?;
        // Byte by byte, as what follows the answer is the client's.
        let mut answer = Vec::new();
        while !answer.ends_with(b"\r\n\r\n") && answer.len() < LONGEST_ANSWER_BYTES {
            let mut byte = [0];
            proxy.read_exact(&mut byte)?;
            answer.extend(byte);
        }
        if !answer.starts_with(b"HTTP/1.1 200") {
            return Ok(());
        }
    }
    relay::join(client, &proxy);
    Ok(())
}
