//! The way out for a pod's `setup`, which is a stranger's code: an HTTP proxy to public hosts only.

use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use hotpod_outbound::{Guard, Url};
use hotpod_sandbox::{Network, Scratch, relay};

const LONGEST_HEAD: usize = 16 << 10;
const MOST_CONNECTIONS: usize = 200;
const PATIENCE: Duration = Duration::from_secs(300);

/// Stops listening when dropped.
pub(crate) struct Proxy {
    socket: PathBuf,
    running: Option<Arc<()>>,
    _folder: Scratch,
}

impl Proxy {
    pub fn start(guard: &Guard) -> io::Result<Self> {
        let folder = Scratch::new()?;
        let socket = folder.path("s");
        let listener = UnixListener::bind(&socket)?;
        fs::set_permissions(&socket, Permissions::from_mode(0o666))?;
        let running = Arc::new(());
        let (wanted, guard) = (Arc::downgrade(&running), Arc::new(guard.clone()));
        thread::Builder::new().spawn(move || {
            let clients = listener.incoming().flatten().take_while(|_| wanted.strong_count() > 0);
            for client in clients.filter(|_| Arc::strong_count(&guard) <= MOST_CONNECTIONS) {
                let guard = guard.clone();
                drop(thread::Builder::new().spawn(move || serve(&client, &guard)));
            }
        })?;
        Ok(Self { socket, running: Some(running), _folder: folder })
    }

    pub fn network(&self) -> Network {
        Network::Proxy { socket: self.socket.clone(), forwards: Vec::new() }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.running = None;
        drop(UnixStream::connect(&self.socket));
    }
}

fn serve(mut client: &UnixStream, guard: &Guard) -> io::Result<()> {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") && head.len() < LONGEST_HEAD {
        client.read_exact(&mut byte)?;
        head.extend(byte);
    }
    match connect(&String::from_utf8_lossy(&head), guard) {
        Ok((mut host, request)) => {
            match request {
                Some(request) => host.write_all(request.as_bytes())?,
                None => client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?,
            }
            host.set_read_timeout(Some(PATIENCE))?;
            relay::join(&host, client);
            Ok(())
        }
        Err(why) => write!(
            client,
            "HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{why}",
            why.len()
        ),
    }
}

/// The host that a request names, and the head to send it unless a tunnel was asked for.
fn connect(head: &str, guard: &Guard) -> Result<(TcpStream, Option<String>), String> {
    let mut lines = head.lines();
    let mut words = lines.next().unwrap_or_default().split(' ');
    let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let tunnels = method == "CONNECT";
    let url = Url::parse(&if tunnels { format!("https://{target}") } else { target.into() })
        .map_err(|why| why.to_string())?;
    let addresses = guard.resolve_public(&url).map_err(|why| why.to_string())?;
    let host = addresses
        .iter()
        .find_map(|address| TcpStream::connect_timeout(address, Duration::from_secs(10)).ok());
    // The next request on this connection may be for another host.
    let is_passed_on = |line: &&str| {
        !line.is_empty()
            && !["connection:", "proxy-"].iter().any(|name| line.to_lowercase().starts_with(name))
    };
    let headers: String = lines.filter(is_passed_on).map(|line| format!("{line}\r\n")).collect();
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    let request =
        format!("{method} {}{query} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n", url.path());
    Ok((host.ok_or("the host does not answer")?, (!tunnels).then_some(request)))
}
