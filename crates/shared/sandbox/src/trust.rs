//! Gives a job that uses the network this machine's trusted certificates and proxy settings.

use std::{env, fs, io};

use crate::{Mount, Network, SandboxedCommand, Scratch};

/// The variables that name proxies.
pub const PROXIES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];
/// The variables that name files of trusted certificates.
pub const CERTIFICATES: [&str; 6] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
];
const FOLDER: &str = "/trusted";

impl SandboxedCommand<'_> {
    /// Gives the job a network, with the person's certificates. `scratch` must outlast the job.
    pub fn connect(&mut self, network: Network, scratch: &Scratch) -> io::Result<()> {
        if network == Network::Shared {
            self.environment.extend(
                PROXIES.iter().filter_map(|&name| Some((name.into(), env::var(name).ok()?))),
            );
        }
        self.network = network;
        fs::create_dir_all(scratch.path("trusted"))?;
        self.mounts.push(Mount::read_only(scratch.share("trusted")?, FOLDER));
        let mut set = CERTIFICATES.iter().filter_map(|name| Some((name, env::var(name).ok()?)));
        set.try_for_each(|(name, file)| self.trust(name, &file, scratch))
    }

    /// After [`Self::connect`], points the variable `name` at a copy of a file's certificates. A key
    /// in the same file stays behind.
    pub fn trust(&mut self, name: &str, file: &str, scratch: &Scratch) -> io::Result<()> {
        const START: &str = "-----BEGIN CERTIFICATE-----";
        const END: &str = "-----END CERTIFICATE-----";
        let Ok(text) = fs::read_to_string(file) else { return Ok(()) };
        let bodies = text.split(START).skip(1).filter_map(|rest| Some(rest.split_once(END)?.0));
        let certificates: String = bodies.map(|body| format!("{START}{body}{END}\n")).collect();
        scratch.write(&format!("trusted/{name}"), certificates)?;
        scratch.share("trusted")?;
        self.set(name, format!("{FOLDER}/{name}"));
        Ok(())
    }
}
