//! A scripted HTTP server on loopback: it can answer anything, stall, hang up, or relay to a real one.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use parking_lot::Mutex;

/// A request with a `Content-Length`, or no body.
#[derive(Debug, Clone)]
pub struct Seen {
    /// Such as `GET /api/me`.
    pub line: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub enum Reply {
    Raw(Vec<u8>),
    HangUp,
    /// Says nothing until the client gives up.
    Stall,
}

impl Reply {
    pub fn new(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Self {
        let body = body.as_ref();
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let length = body.len();
        let head = format!(
            "HTTP/1.1 {status} -\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n"
        );
        Self::Raw([head.as_bytes(), body].concat())
    }
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// What the server at `address` answers to this request.
    pub fn relay(&self, address: SocketAddr) -> io::Result<Reply> {
        let mut stream = TcpStream::connect(address)?;
        let mut head = format!("{} HTTP/1.1\r\nConnection: close\r\n", self.line);
        head.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        stream.write_all(&[head.as_bytes(), b"\r\n", &self.body].concat())?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        Ok(Reply::Raw(answer))
    }

    fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let line = first.trim_end_matches(" HTTP/1.1").to_owned();
        let header =
            |line: String| line.split_once(": ").map(|(name, value)| (name.into(), value.into()));
        let mut seen = Self { line, headers: lines.filter_map(header).collect(), body: Vec::new() };
        let length = seen.header("content-length").and_then(|length| length.parse().ok());
        seen.body.resize(length.unwrap_or(0), 0);
        reader.read_exact(&mut seen.body)?;
        Ok(seen)
    }
}

/// Stops listening when dropped.
pub struct Server {
    pub address: SocketAddr,
    seen: Arc<Mutex<Vec<Seen>>>,
    stopped: Arc<AtomicBool>,
}

impl Server {
    /// `script` gets each request, and how many came before it.
    pub fn start(
        script: impl Fn(&Seen, usize) -> Reply + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let server =
            Self { address: listener.local_addr()?, seen: Arc::default(), stopped: Arc::default() };
        let script = Arc::new(script);
        let log = server.seen.clone();
        let stopped = server.stopped.clone();
        thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for mut stream in streams.take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let script = script.clone();
                let log = log.clone();
                thread::spawn(move || {
                    let request = Seen::read(&stream)?;
                    let before = {
                        let mut log = log.lock();
                        log.push(request.clone());
                        log.len() - 1
                    };
                    match script(&request, before) {
                        Reply::Raw(bytes) => stream.write_all(&bytes),
                        Reply::HangUp => Ok(()),
                        Reply::Stall => io::copy(&mut stream, &mut io::sink()).map(drop),
                    }
                });
            }
        });
        Ok(server)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}
