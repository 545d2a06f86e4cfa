//! The private `hotpod-server`: on a free port of loopback, for members only, and gone when we are.

use std::env;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use hotpod_primitives::AgentName;
use hotpod_wire::person::AgentKey;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::failure::{Failure, Outcome};

const SERVER: &str = "hotpod-server";
/// Ends its whole process group when its input closes, which it does however this program ends.
const TETHER: &str = r#""$@" & exec >&-; read _; kill -KILL $!; wait; kill -KILL 0"#;
const SETTINGS: [(&str, &str); 4] = [
    ("HOTPOD_BEACON", "local"),
    ("HOTPOD_ACCESS", "members"),
    ("HOTPOD_RATE_LIMITS", "off"),
    ("HOTPOD_LIMITS__BUNDLE_BYTES", "67108864"),
];

pub struct Site {
    pub url: String,
    program: PathBuf,
    data: PathBuf,
    tether: Mutex<Child>,
}

impl Site {
    /// The one beside this program, which is of the same version, else the one on `PATH`.
    pub fn program() -> Outcome<PathBuf> {
        let beside = env::current_exe()?.with_file_name(SERVER);
        beside.is_file().then_some(beside).or_else(|| which::which(SERVER).ok()).ok_or_else(|| {
            Failure::refused("missing_tool", format!("A bake-off needs the program {SERVER}."))
                .hint("Install it beside launchpad, or on PATH.")
        })
    }

    pub fn start(program: PathBuf, data: PathBuf) -> Outcome<Self> {
        let log = data.with_extension("log");
        let mut command = isolated(Path::new("sh"));
        command
            .args(["-c", TETHER, "sh"])
            .arg(&program)
            .args(["--listen", "127.0.0.1:0", "--data"])
            .arg(&data);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log)?);
        let mut tether = command.spawn()?;
        let lines =
            tether.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines());
        let url = lines.map_while(Result::ok).find_map(|line| {
            Some(line.strip_prefix("Hotpod is serving ")?.split(' ').next()?.to_owned())
        });
        let url = url.ok_or_else(|| failed(&fs::read(&log).unwrap_or_default()))?;
        Ok(Self { url, program, data, tether: Mutex::new(tether) })
    }

    /// Makes an account, and gives its token.
    pub fn add_account(&self, login: &str) -> Outcome<String> {
        #[derive(Deserialize)]
        struct Made {
            token: String,
        }
        Ok(self.admin::<Made>(&["account", "add", login])?.token)
    }

    pub fn add_agent(&self, login: &str, name: &AgentName) -> Outcome<AgentKey> {
        self.admin(&["agent", "add", login, name.as_str()])
    }

    fn admin<T: DeserializeOwned>(&self, words: &[&str]) -> Outcome<T> {
        let output = isolated(&self.program)
            .arg("admin")
            .args(words)
            .args(["--json", "--data"])
            .arg(&self.data)
            .output()?;
        serde_json::from_slice(&output.stdout).map_err(|_| failed(&output.stderr))
    }

    pub fn stop(&self) {
        // Waiting closes its input first.
        let _ = self.tether.lock().wait();
    }
}

/// Without the settings of any other site that the person runs, and out of Ctrl-C's way.
fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    let kept = ["PATH", "TMPDIR", "GIT_EXEC_PATH"]
        .into_iter()
        .filter_map(|name| Some((name, env::var_os(name)?)));
    command.env_clear().envs(kept).envs(SETTINGS).process_group(0);
    command
}

fn failed(log: &[u8]) -> Failure {
    let log = String::from_utf8_lossy(log);
    Failure::temporary("site_failed", format!("The bake-off's own site failed: {}", log.trim()))
}
