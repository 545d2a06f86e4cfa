//! A real Gitea on loopback, with one user.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::{Api, eventually, output_of};

/// Gitea is not for root to run, so root runs it as this user.
const NOBODY: u32 = 65534;

pub struct Gitea {
    pub url: String,
    /// Its API as [`Gitea::USER`], under `/api/v1`.
    pub api: Api,
    server: Child,
    _dir: TempDir,
}

impl Gitea {
    pub const USER: &str = "tester";
    pub const PASSWORD: &str = "a-made-up-password";

    pub fn start() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let url = format!("http://127.0.0.1:{port}");
        let settings = dir.path().join("app.ini");
        let text = format!(
            "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = {url}/\nDISABLE_SSH = true\n\
             OFFLINE_MODE = true\nLFS_START_SERVER = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\n\
             [security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false\n[indexer]\nISSUE_INDEXER_TYPE = db\n"
        );
        fs::write(&settings, text).unwrap();
        let is_root = rustix::process::geteuid().is_root();
        if is_root {
            for path in [dir.path(), &settings] {
                std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let gitea = |words: &str| {
            let mut command = Command::new("gitea");
            command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
            command.env("HOME", dir.path()).env("GITEA_WORK_DIR", dir.path()).env("USER", "gitea");
            command.arg("--config").arg(&settings).args(words.split(' ')).current_dir(&dir);
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        output_of(&mut gitea("migrate"));
        let token = output_of(&mut gitea(&format!(
            "admin user create --username={} --password={} --email=tester@example.invalid --must-change-password=false --access-token",
            Self::USER,
            Self::PASSWORD
        )));
        let token = String::from_utf8(token).unwrap();
        let token = token.split_whitespace().find(|word| word.len() == 40).expect(&token);
        let server = gitea("web").stdout(Stdio::null()).spawn().unwrap();
        let api = Api::new(&format!("{url}/api/v1"))
            .with_key(token)
            .with_header("content-type", "application/json");
        let started = Self { url, api, server, _dir: dir };
        eventually("Gitea to listen", || TcpStream::connect(("127.0.0.1", port)).ok());
        started
    }

    /// Makes an empty, private repository, and gives its address.
    pub fn repository(&self, name: &str) -> String {
        let made =
            self.api.post("/user/repos", serde_json::json!({ "name": name, "private": true }));
        assert_eq!(made.status, 201, "{}", made.json);
        format!("{}/{}/{name}.git", self.url, Self::USER)
    }

    /// A value of git's `credential.helper` that signs in as its user.
    pub fn credential_helper() -> String {
        format!("!f() {{ echo username={}; echo password={}; }}; f", Self::USER, Self::PASSWORD)
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        drop(self.server.kill());
        drop(self.server.wait());
    }
}
