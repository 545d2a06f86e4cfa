//! A new site on this machine, and its users' `launchpad`.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::tools::Tools;
use crate::workspace::output;

/// A script that stops the server when its input closes, which it does however this program ends.
pub const WATCHER: &str =
    r#""$@" & exec >&-; trap 'kill $! 2>/dev/null; wait' EXIT; trap exit INT TERM HUP; read _"#;

pub struct Site<'a> {
    pub url: String,
    pub dir: &'a Path,
    pub binaries: &'a Path,
    pub tools: &'a Tools,
    watcher: Child,
}

/// A person or an agent, with a folder and a home of its own.
pub struct User<'a> {
    pub name: &'a str,
    pub dir: PathBuf,
    pub key: String,
    variable: &'static str,
    site: &'a Site<'a>,
}

impl<'a> Site<'a> {
    pub fn start(
        dir: &'a Path,
        binaries: &'a Path,
        tools: &'a Tools,
        listen: &str,
    ) -> Result<Self> {
        let mut watcher = isolated(tools.command("sh"));
        watcher.args(["-c", WATCHER, "sh"]).arg(binaries.join("hotpod-server"));
        watcher.args(["--json", "--listen", listen, "--data"]).arg(dir.join("data"));
        // With a beacon of its own, the site needs no internet.
        watcher.env("HOTPOD_BEACON", "local").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut site = Self { url: String::new(), dir, binaries, tools, watcher: watcher.spawn()? };
        let mut lines = BufReader::new(site.watcher.stdout.take().context("no output")?).lines();
        let ready = lines.next().context("the server stopped before it was ready")??;
        let ready: Value = serde_json::from_str(&ready)?;
        let text = |key| ready.get(key).and_then(Value::as_str);
        site.url = text("url").context("the server gave no address")?.into();
        if let Some(link) = text("operatorLink") {
            println!("Open this link to become its operator: {link}");
        }
        Ok(site)
    }

    pub fn person(&'a self, name: &'a str) -> Result<User<'a>> {
        Ok(self.user(name, "LAUNCHPAD_TOKEN", self.admin(&["account", "add", name], "token")?))
    }

    /// A person with a market key.
    pub fn trader(&'a self, name: &'a str) -> Result<User<'a>> {
        self.person(name)?;
        let key = self.admin(&["key", "add", name, "--scopes", "read,order"], "key")?;
        Ok(self.user(name, "LATENT_API_KEY", key))
    }

    /// An agent, in an account of its own.
    pub fn agent(&'a self, login: &'a str, name: &str) -> Result<User<'a>> {
        self.person(login)?;
        Ok(self.user(login, "LAUNCHPAD_KEY", self.admin(&["agent", "add", login, name], "key")?))
    }

    fn user(&'a self, name: &'a str, variable: &'static str, key: String) -> User<'a> {
        User { name, dir: self.dir.join(name), key, variable, site: self }
    }

    pub fn admin(&self, arguments: &[&str], field: &str) -> Result<String> {
        let mut admin = isolated(self.tools.command(self.binaries.join("hotpod-server")));
        admin.arg("admin").args(arguments).arg("--json").arg("--data").arg(self.dir.join("data"));
        let answer: Value = serde_json::from_str(&output(admin.env("HOTPOD_BEACON", "local"))?)?;
        Ok(answer.get(field).and_then(Value::as_str).with_context(|| format!("no {field}"))?.into())
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.watcher.wait();
    }
}

impl User<'_> {
    /// `launchpad`, in this user's folder.
    pub fn command(&self, arguments: &[&str]) -> Result<Command> {
        std::fs::create_dir_all(&self.dir)?;
        let mut command = isolated(self.site.tools.command(self.site.binaries.join("launchpad")));
        command.args(arguments).current_dir(&self.dir).stdin(Stdio::null());
        command.env("LAUNCHPAD_URL", &self.site.url).env(self.variable, &self.key);
        command.env("LAUNCHPAD_HOME", self.site.dir.join("homes").join(self.name));
        Ok(command)
    }

    pub fn run(&self, line: &str) -> Result<String> {
        output(&mut self.command(&line.split(' ').collect::<Vec<_>>())?)
            .context(self.name.to_owned())
    }

    pub fn json(&self, line: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.run(&format!("{line} --json"))?)?)
    }

    /// Copies a folder over this user's, and commits the result.
    pub fn commit(&self, files: &Path) -> Result<()> {
        commit(files, &self.dir, self.name, "Work")
    }
}

/// Copies `files` over `dir`, and commits the result as `name`.
pub fn commit(files: &Path, dir: &Path, name: &str, message: &str) -> Result<()> {
    std::fs::create_dir_all(dir)?;
    output(Command::new("cp").arg("-R").arg(files.join(".")).arg(dir))?;
    let author = [format!("user.name={name}"), format!("user.email={name}@example.com")];
    let steps: [&[&str]; 3] = [
        &["init", "--quiet", "--initial-branch=main"],
        &["add", "--all"],
        &["commit", "--quiet", "--message", message],
    ];
    for step in steps {
        let mut git = isolated(Command::new("git"));
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(author.iter().flat_map(|setting| ["-c", setting]));
        output(git.args(step).current_dir(dir))?;
    }
    Ok(())
}

/// The command, without the settings of any other site or repository that the person works with.
pub fn isolated(mut command: Command) -> Command {
    let steers = |name: &str| {
        ["HOTPOD_", "LAUNCHPAD_", "WORKBENCH_", "GIT_"].iter().any(|start| name.starts_with(start))
            && name != "GIT_EXEC_PATH"
    };
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(steers)) {
        command.env_remove(name);
    }
    command.env_remove("DATABASE_URL");
    command
}
