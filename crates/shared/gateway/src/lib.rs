//! A sandbox's one way out: an HTTP proxy that lets through what a [`Policy`] allows.
//!
//! Most connections are tunnels, which it cannot read. For a host with a [`Checkpoint`] it answers
//! in the host's place, under a certificate that only this sandbox trusts, and sees each request.

mod authority;
mod checkpoint;
mod dial;
mod host_network;
mod mirrors;
mod policy;
mod router;
mod serve;

use std::fs::{self, File, Permissions};
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hotpod_sandbox::{CERTIFICATES, Network, SandboxedCommand, Scratch};
use parking_lot::Mutex;
use tokio::net::{TcpListener, UnixListener};
use tokio::runtime::{self, Runtime};

pub use bytes::Bytes;
pub use checkpoint::{Admission, Checkpoint, Origin, Watcher};
pub use host_network::HostNetwork;
pub use hyper::http;
pub use policy::{AllowedHost, BadHost, Policy, Reach};
use router::Router;
use serve::Listener;

const SOCKET: &str = "socket";
/// The one variable whose certificates add to a program's own. The others replace them.
const EXTRA_CERTIFICATES: &str = "NODE_EXTRA_CA_CERTS";
/// Variables that name trusted certificates, besides those that every sandbox passes on.
const MORE_CERTIFICATES: [&str; 3] = ["AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "npm_config_cafile"];

/// A running gateway. Dropping it closes its socket and all of its connections.
pub struct Gateway {
    /// The runtime that serves connections, or `None` once the gateway is closed.
    runtime: Mutex<Option<Runtime>>,
    router: Arc<Router>,
    folder: Scratch,
}

impl Gateway {
    /// Starts a gateway that uses the person's own proxy and registry mirrors.
    pub fn start(policy: &Policy) -> io::Result<Self> {
        Self::start_with(policy, HostNetwork::of_this_process(), Vec::new())
    }

    /// Starts a gateway with checkpoints. A checkpoint's host may be reached whatever the policy
    /// says, but only through that checkpoint.
    pub fn start_with(
        policy: &Policy,
        host_network: HostNetwork,
        checkpoints: Vec<Arc<dyn Checkpoint>>,
    ) -> io::Result<Self> {
        let router = Arc::new(Router::new(policy.clone(), host_network, checkpoints)?);
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("gateway")
            .enable_all()
            .build()?;
        let folder = Scratch::new()?;
        // A socket's path holds about 100 bytes, which a deep temporary folder would use up.
        let opened = File::open(folder.path(""))?;
        let short_path = format!("/proc/self/fd/{}/{SOCKET}", opened.as_raw_fd());
        let listener = {
            let _entered = runtime.enter();
            UnixListener::bind(short_path)?
        };
        fs::set_permissions(folder.path(SOCKET), Permissions::from_mode(0o666))?;
        runtime.spawn(serve::listen(Listener::Unix(listener), router.clone()));
        Ok(Self { runtime: Mutex::new(Some(runtime)), router, folder })
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path(SOCKET)
    }

    /// The network of a job that leaves through this gateway. [`Self::connect`] sets it.
    pub fn network(&self) -> Network {
        Network::Proxy { socket: self.socket(), forwards: self.router.forwards() }
    }

    /// Gives a job this gateway as its network, with the certificates and registry mirrors to use.
    /// The gateway must outlast the job.
    pub fn connect(&self, job: &mut SandboxedCommand) -> io::Result<()> {
        job.connect(self.network(), &self.folder)?;
        for (name, file) in self.certificates()? {
            job.trust(name, &file.to_string_lossy(), &self.folder)?;
        }
        for (name, value) in self.router.mirror_variables() {
            job.environment.entry(name.clone()).or_insert_with(|| value.clone());
        }
        Ok(())
    }

    /// Also listens on the machine's loopback, and gives the variables that send a program there.
    /// It is for a program outside any sandbox: every user of the machine can connect.
    pub fn open_to_this_machine(&self) -> io::Result<Vec<(&'static str, String)>> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}", listener.local_addr()?);
        if let Some(runtime) = &*self.runtime.lock() {
            let _entered = runtime.enter();
            let listener = Listener::Tcp(TcpListener::from_std(listener)?);
            runtime.spawn(serve::listen(listener, self.router.clone()));
        }
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
        let mut variables = proxies.map(|name| (name, url.clone())).to_vec();
        for (name, file) in self.certificates()? {
            variables.push((name, file.to_string_lossy().into_owned()));
        }
        Ok(variables)
    }

    /// Closes all connections, and waits until their watchers have been dropped.
    pub fn close(&self) {
        if let Some(runtime) = self.runtime.lock().take() {
            runtime.shutdown_timeout(Duration::from_secs(1));
        }
    }

    /// Lists each `host:port` that was asked for and refused, in the form that `--allow-host`
    /// takes.
    pub fn refused(&self) -> Vec<String> {
        self.router.refused()
    }

    /// Writes a file for each certificate variable, holding what the person trusts and this
    /// gateway's own certificate.
    fn certificates(&self) -> io::Result<Vec<(&'static str, PathBuf)>> {
        let Some(own) = self.router.certificate() else { return Ok(Vec::new()) };
        let system = openssl_probe::probe().cert_file;
        let mut written: Vec<(Option<PathBuf>, PathBuf)> = Vec::new();
        let mut files = Vec::new();
        for name in CERTIFICATES.into_iter().chain(MORE_CERTIFICATES) {
            let usual = system.clone().filter(|_| name != EXTRA_CERTIFICATES);
            let source = std::env::var_os(name).map(PathBuf::from).or(usual);
            if let Some((_, file)) = written.iter().find(|(earlier, _)| *earlier == source) {
                files.push((name, file.clone()));
                continue;
            }
            let trusted = source.as_ref().and_then(|file| fs::read_to_string(file).ok());
            let bundle = format!("{own}{}", trusted.unwrap_or_default());
            let file = self.folder.write(&format!("{name}.pem"), bundle)?;
            written.push((source, file.clone()));
            files.push((name, file));
        }
        Ok(files)
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        // It does not wait, as a name lookup cannot be interrupted.
        if let Some(runtime) = self.runtime.get_mut().take() {
            runtime.shutdown_background();
        }
    }
}
