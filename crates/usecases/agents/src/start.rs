//! Starts an agent's process, in a sandbox or outside one, and waits for its end.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use hotpod_gateway::Gateway;
use hotpod_process::Process;
use hotpod_sandbox::{
    End, Limits, Mount, Sandbox, SandboxedCommand, Scratch, Toolchains, inside, layers,
};

use crate::access::Access;
use crate::run::is_own_variable;
use crate::{AgentError, EFFORT, MODEL, Place, Role, Run, named};

/// The run's own folder, in its scratch folder and in a sandbox's root.
pub(crate) const OWN: &str = "agent";
pub(crate) const INPUT: &str = "agent/input";
pub(crate) const OUTPUT: &str = "agent/output";
/// A script that runs `"$@"` with the input and output that are in the folder `$0`.
const REDIRECT: &str = r#"exec "$@" <"$0/input" >"$0/output""#;
/// A script that ends the process group once `$0/stop` appears or this program is gone.
const WATCH: &str = r#"(while [ ! -e "$0/stop" ] && kill -0 $PPID; do sleep 0.1; done; kill -KILL 0) >/dev/null 2>&1 &"#;
const USUAL_TOOLS: [&str; 8] = ["npm", "pnpm", "yarn", "python3", "uv", "cargo", "go", "rg"];
/// Where a sandbox has the clients' folders. In the temporary folder, one of them would not set up
/// its own tools.
const CLIENTS_HOME: &str = "/clients";
const LOG_BYTES: usize = 32 << 10;

/// All that is needed to start a run's process.
pub(crate) struct Start<'a> {
    pub run: &'a Run<'a>,
    pub access: &'a Access,
    pub gateway: &'a Gateway,
    pub scratch: &'a Scratch,
}

impl Start<'_> {
    /// How the process ended, and the end of its stderr.
    pub fn wait(&self) -> Result<(End, String), AgentError> {
        match self.run.place {
            Place::Unconfined(folder) => self.unconfined(folder),
            Place::Folder(folder) => self.confined(folder),
            Place::View(view) => self.confined(&view.folder),
        }
    }

    /// Asks the process to end. A sandbox gives it a few seconds.
    pub fn stop(&self) -> io::Result<()> {
        self.scratch.write(inside::STOP.trim_start_matches('/'), "").map(drop)
    }

    /// Writes the clients' files in `home`. Gives the variables that say that it is at `seen_at`.
    fn write_home(&self, home: &Path, seen_at: &Path) -> io::Result<Vec<(String, String)>> {
        fs::create_dir_all(home)?;
        for (path, text) in &self.access.files {
            let file = home.join(path);
            file.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(file, text)?;
        }
        let folders = self.access.accounts.iter().filter_map(|(client, _)| client.folder_variable);
        Ok(folders
            .map(|(name, path)| (name.into(), seen_at.join(path).display().to_string()))
            .collect())
    }

    /// The work folder, as the agent sees it.
    pub fn folder(&self) -> PathBuf {
        match self.run.place {
            Place::Folder(_) => inside::WORK.into(),
            Place::View(view) => view.folder.clone(),
            Place::Unconfined(folder) => std::path::absolute(folder).unwrap_or(folder.into()),
        }
    }

    /// The person's own words, with a client's recipe around them.
    fn command(&self, words: Vec<String>) -> Vec<String> {
        let Run { agent, role, .. } = self.run;
        match agent.client() {
            Some(client) => client.recipe(*role, agent, &self.access.flags, words),
            None => words,
        }
    }

    fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = self.access.variables.clone();
        let given = self.run.variables.iter();
        variables.extend(given.map(|(name, value)| ((*name).into(), value.clone())));
        for (name, value) in [(MODEL, &self.run.agent.model), (EFFORT, &self.run.agent.effort)] {
            if let Some(value) = value {
                variables.insert(name.into(), value.clone());
            }
        }
        variables
    }

    fn toolchains(&self) -> Toolchains {
        let Run { agent, role, place, .. } = self.run;
        let mut names = vec!["node"];
        names.extend(agent.clients().iter().map(|client| client.program));
        // A view has the person's whole PATH.
        if !matches!(place, Place::View(_)) {
            names.extend(named::programs(&agent.wrapper));
            names.extend(named::programs(&agent.words));
            if *role == Role::Builder || agent.client().is_none() {
                names.extend(USUAL_TOOLS);
            }
        }
        let mut toolchains = Toolchains::default();
        for name in names {
            toolchains.add(name);
        }
        toolchains
    }

    fn confined(&self, folder: &Path) -> Result<(End, String), AgentError> {
        let run = self.run;
        let limits = Limits {
            time: run.time,
            memory_bytes: 16 << 30,
            processes: 4096,
            output_bytes: 256 << 20,
            report_bytes: 1 << 20,
        };
        let toolchains = self.toolchains();
        let mut job = SandboxedCommand::new(&run.agent.words, &toolchains, limits);
        job.persons_own = true;
        job.log_bytes = LOG_BYTES;
        match run.place {
            Place::View(view) => job.view = Some(view.clone()),
            _ => job.mounts.push(Mount::writable(folder, inside::WORK)),
        }
        named::show_files(&mut job, &mut run.shown.to_vec(), folder, run.hidden);
        let mut wrapper = run.agent.wrapper.clone();
        named::show_files(&mut job, &mut wrapper, folder, run.hidden);
        let mut words = run.agent.words.clone();
        if run.agent.shows_named_files {
            named::show_files(&mut job, &mut words, folder, run.hidden);
        }
        let own = format!("/{OWN}");
        let shell = ["/bin/sh", "-c", REDIRECT, &own].map(String::from).to_vec();
        job.command = [shell, wrapper, self.command(words)].concat();

        job.mounts.push(Mount::read_only(self.scratch.path(OWN), own));
        let home = self.scratch.path("home");
        job.environment.extend(self.write_home(&home, Path::new(CLIENTS_HOME))?);
        job.mounts.push(Mount::writable(&home, CLIENTS_HOME));
        // A script may look in the usual place.
        let client_folders = self.access.files.keys().filter_map(|path| path.split('/').next());
        for name in client_folders.collect::<BTreeSet<_>>() {
            job.mounts.push(Mount::writable(home.join(name), job.home().join(name)));
        }
        for path in run.readable {
            let inside = job.folder().join(path.file_name().unwrap_or_default());
            job.mounts.push(Mount::read_only(path, inside));
        }
        job.mounts.extend_from_slice(run.mounts);
        if job.view.is_none() {
            job.set("LANG", "C.UTF-8");
        }
        job.environment.extend(self.variables());
        self.gateway.connect(&mut job)?;
        let outcome = Sandbox::find()?.run(&job)?;
        Ok((outcome.end, outcome.log))
    }

    fn unconfined(&self, folder: &Path) -> Result<(End, String), AgentError> {
        for path in self.run.readable {
            copy_into(path, folder)?;
        }
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{WATCH} {REDIRECT}")]).arg(self.scratch.path(OWN));
        command.args(&self.run.agent.wrapper);
        command.args(self.command(self.run.agent.words.clone())).current_dir(folder);
        let is_withheld = |name: &str| {
            is_own_variable(name) || ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].contains(&name)
        };
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_withheld)) {
            command.env_remove(name);
        }
        command.envs(self.variables()).env("PWD", self.folder());
        let cache = env::home_dir().unwrap_or_default().join(".cache");
        let home = Scratch::within(&cache).or_else(|_| Scratch::new())?;
        command.envs(self.write_home(&home.path(""), &home.path(""))?);
        if self.access.has_endpoints() {
            command.envs(self.gateway.open_to_this_machine()?);
            let direct =
                if self.access.has_local_endpoint() { "" } else { "localhost,127.0.0.1,::1" };
            command.env("NO_PROXY", direct).env("no_proxy", direct);
        }
        let finished = Process::new(command, self.run.time).keep(LOG_BYTES).run()?;
        let end = match finished.end {
            hotpod_process::End::Exited(code) => End::Exited(code),
            hotpod_process::End::Signalled(signal) => End::Exited(128 + signal),
            hotpod_process::End::TimedOut => End::TimedOut,
            hotpod_process::End::Flooded => End::Flooded,
        };
        Ok((end, finished.stderr.text()))
    }
}

/// Copies a file or folder into the work folder. A link would not do: a judge's client reads
/// nothing that lies outside its folder.
fn copy_into(source: &Path, folder: &Path) -> io::Result<()> {
    for found in walkdir::WalkDir::new(source) {
        let found = found?;
        let parent = source.parent().unwrap_or(source);
        let target = folder.join(found.path().strip_prefix(parent).map_err(io::Error::other)?);
        if found.file_type().is_dir() {
            fs::create_dir_all(target)?;
        } else {
            layers::copy_file(found.path(), &found.metadata()?, &target)?;
        }
    }
    Ok(())
}
