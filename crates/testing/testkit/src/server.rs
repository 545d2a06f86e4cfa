//! The real `hotpod-server`, on a loopback port and in a folder of its own.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Api, Database, output_of};

/// One of the workspace's programs, built with the same profile as the running test.
pub fn binary(name: &str) -> PathBuf {
    let own = std::env::current_exe().unwrap();
    let found =
        own.ancestors().skip(1).take(2).map(|dir| dir.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built: run `cargo build --workspace` first"))
}

pub struct Server {
    /// With no key.
    pub api: Api,
    dir: Arc<TempDir>,
    variables: Vec<(String, String)>,
    address: String,
    child: Option<Child>,
}

impl Server {
    /// It uses the local beacon, so that no test reaches the internet, and has no rate limits.
    /// `variables` can change both.
    pub fn start(database: Database, variables: &[(&str, &str)]) -> Self {
        Self::unstarted(database, variables).started()
    }

    /// One whose data folder is not made until [`Self::restart`], or a command, makes it.
    pub fn unstarted(database: Database, variables: &[(&str, &str)]) -> Self {
        let url = database.create().unwrap_or_default();
        let usual =
            [("HOTPOD_BEACON", "local"), ("HOTPOD_RATE_LIMITS", "off"), ("HOTPOD_DATABASE", &url)];
        let variables = usual
            .iter()
            .chain(variables)
            .map(|(name, value)| (name.to_string(), value.to_string()));
        Self::new(Arc::new(tempfile::tempdir().unwrap()), variables.collect())
    }

    /// Another server of the same site, on another port.
    pub fn twin(&self) -> Self {
        Self::new(self.dir.clone(), self.variables.clone()).started()
    }

    /// Another server of the same site, which shares no folder with this one.
    pub fn on_another_machine(&self) -> Self {
        Self::new(Arc::new(tempfile::tempdir().unwrap()), self.variables.clone()).started()
    }

    fn new(dir: Arc<TempDir>, variables: Vec<(String, String)>) -> Self {
        Self { api: Api::new(""), dir, variables, address: "127.0.0.1:0".into(), child: None }
    }

    fn started(mut self) -> Self {
        self.restart();
        self
    }

    pub fn url(&self) -> &str {
        &self.api.url
    }

    pub fn data(&self) -> PathBuf {
        self.dir.path().join("data")
    }

    pub fn pid(&self) -> u32 {
        self.child.as_ref().unwrap().id()
    }

    /// `hotpod-server` or `hotpod-cron`, set up for this site.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(binary(program));
        command.env("HOTPOD_DATA", Path::new(&self.data())).envs(self.variables.iter().cloned());
        command
    }

    /// Ends it without warning, as a power cut would.
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            drop((child.kill(), child.wait()));
        }
    }

    /// Kills it if it runs, and starts it on the same port.
    pub fn restart(&mut self) {
        self.kill();
        let mut command = self.command("hotpod-server");
        let child = self.child.insert(
            command.args(["--listen", &self.address]).stdout(Stdio::piped()).spawn().unwrap(),
        );
        let mut ready = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut ready).unwrap();
        self.address =
            ready.trim().rsplit_once(" on ").expect("the server did not start").1.to_owned();
        self.api = Api::new(&format!("http://{}", self.address));
    }

    #[track_caller]
    pub fn admin(&self, arguments: &[&str]) -> Value {
        let printed =
            output_of(self.command("hotpod-server").arg("admin").args(arguments).arg("--json"));
        serde_json::from_slice(&printed).unwrap()
    }

    /// Makes an account, and calls as its person.
    pub fn person(&self, login: &str) -> Api {
        self.api.with_key(self.admin(&["account", "add", login])["token"].as_str().unwrap())
    }

    /// Makes an account with one agent, both called `name`, and calls as that agent.
    pub fn agent(&self, name: &str) -> Api {
        self.person(name);
        self.api.with_key(self.admin(&["agent", "add", name, name])["key"].as_str().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
