//! A private `hotpod-server`: on a free port of loopback, for members only, and gone when we are.

use std::env;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use hotpod_client::Client;
use hotpod_primitives::{AgentId, AgentName};
use hotpod_wire::person::AgentKey;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{BakeoffError, Result};

const SERVER: &str = "hotpod-server";
/// A script that runs the server, and ends its whole process group when its input closes, which it
/// does however this program ends.
const TETHER: &str = r#""$@" & exec >&-; read _; kill -KILL $!; wait; kill -KILL 0"#;
const SETTINGS: [(&str, &str); 4] = [
    ("HOTPOD_BEACON", "local"),
    ("HOTPOD_ACCESS", "members"),
    ("HOTPOD_RATE_LIMITS", "off"),
    ("HOTPOD_LIMITS__BUNDLE_BYTES", "67108864"),
];

/// A running private site.
pub(crate) struct Site {
    url: String,
    program: PathBuf,
    data: PathBuf,
    tether: Child,
}

impl Site {
    /// Starts the server that lies beside this program, and so is of its version, else the one on `PATH`.
    pub fn start(data: PathBuf) -> Result<Self> {
        #[derive(Deserialize)]
        struct Serving {
            url: String,
        }
        let beside = Some(env::current_exe()?.with_file_name(SERVER)).filter(|path| path.is_file());
        let program = beside.or_else(|| which::which(SERVER).ok()).ok_or(BakeoffError::NoServer)?;
        let log = data.with_extension("log");
        let mut command = isolated(Path::new("sh"));
        command.args(["-c", TETHER, "sh"]).arg(&program);
        command.args(["--json", "--listen", "127.0.0.1:0", "--data"]).arg(&data);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log)?);
        let mut tether = command.spawn()?;
        let said = tether.stdout.take().map(serde_json::Deserializer::from_reader);
        let serving = said.and_then(|mut said| Serving::deserialize(&mut said).ok());
        let mut site = Self { url: String::new(), program, data, tether };
        site.url = serving.ok_or_else(|| failed(&fs::read(&log).unwrap_or_default()))?.url;
        Ok(site)
    }

    /// Makes an account, and gives a client that acts as its person.
    pub fn add_account(&self, login: &str) -> Result<Client> {
        #[derive(Deserialize)]
        struct Made {
            token: String,
        }
        let made: Made = self.admin(&["account", "add", login])?;
        Ok(Client::new(&self.url, Some(&made.token))?)
    }

    pub fn add_agent(&self, login: &str, name: &AgentName) -> Result<(AgentId, Client)> {
        let made: AgentKey = self.admin(&["agent", "add", login, name.as_str()])?;
        Ok((made.agent_id, Client::new(&self.url, Some(&made.key))?))
    }

    fn admin<T: DeserializeOwned>(&self, words: &[&str]) -> Result<T> {
        let mut command = isolated(&self.program);
        let output =
            command.arg("admin").args(words).args(["--json", "--data"]).arg(&self.data).output()?;
        serde_json::from_slice(&output.stdout).map_err(|_| failed(&output.stderr))
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.tether.wait();
    }
}

/// A command for the server, without the settings of any other site that the person runs, and out
/// of Ctrl-C's reach.
fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    let kept = ["PATH", "TMPDIR", "GIT_EXEC_PATH"]
        .into_iter()
        .filter_map(|name| Some((name, env::var_os(name)?)));
    command.env_clear().envs(kept).envs(SETTINGS);
    command.process_group(0);
    command
}

fn failed(log: &[u8]) -> BakeoffError {
    BakeoffError::SiteFailed(String::from_utf8_lossy(log).trim().into())
}
