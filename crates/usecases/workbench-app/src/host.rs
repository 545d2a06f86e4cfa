//! The host: one process that serves every registered project.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use hotpod_git::Git;
use hotpod_workbench::answers::Acted;
use hotpod_workbench::answers::host::{AddedProject, SignInCode, Sweep};
use hotpod_workbench::answers::status::{Daemon, Peers};
use hotpod_workbench::asked::{ProjectBody, said};
use hotpod_workbench::config::{HostConfig, Registered, SITE};
use hotpod_workbench::{By, cut};
use parking_lot::Mutex;
use serde_json::json;

use crate::home::{REGISTRY, parse_host};
use crate::watched::Watched;
use crate::{Access, Failure, Home, Project, Result, Workspace, now};

const DRAIN: Duration = Duration::from_secs(20);

/// What a project knows of its host.
pub(crate) struct Shared {
    pub home: Home,
    pub url: String,
    /// The autopilot's agent, which fills the seats that are left unset.
    pub client: Vec<String>,
    pub daemon: Daemon,
    pub token: String,
    config: Watched<HostConfig>,
    /// Nothing more is claimed.
    pub draining: AtomicBool,
    /// Live runs are cut short.
    pub halting: AtomicBool,
    /// How many scouts are running, in every project.
    pub scouting: std::sync::atomic::AtomicU32,
}

pub struct Workbench {
    pub address: SocketAddr,
    pub access: Access,
    pub(crate) shared: Arc<Shared>,
    /// Every project that was ever listed, so that one which comes back finds its own live runs.
    projects: Mutex<BTreeMap<String, Arc<Project>>>,
    pub(crate) last_sweep: Mutex<Sweep>,
    /// Sweeps and writes to the host's files take turns.
    pub(crate) turn: Mutex<()>,
    restarting: AtomicBool,
    _lock: File,
}

impl Shared {
    pub fn config(&self) -> Result<Arc<HostConfig>> {
        self.config.get(parse_host)
    }

    /// The registry's entry, or the built-in one once it has a store.
    pub fn entry(&self, config: &HostConfig, name: &str) -> Option<Registered> {
        let dir = (name == SITE)
            .then(|| self.home.project_dir(SITE))
            .filter(|dir| dir.join(crate::project::STORE).exists());
        let built_in = dir.map(|dir| Registered {
            name: SITE.into(),
            path: dir.join("journal").display().to_string(),
            disabled: false,
        });
        built_in.or_else(|| config.projects.iter().find(|project| project.name == name).cloned())
    }
}

impl Workbench {
    /// Takes the home's lock, recovers every project, and starts the loops and the sweep.
    pub fn start(home: Home, address: SocketAddr, client: Vec<String>) -> Result<Arc<Self>> {
        let mut reachable = address;
        if address.ip().is_unspecified() {
            reachable.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        let url = format!("http://{reachable}");
        let token = home.token()?;
        let _lock = home.lock(&url)?;
        let access = Access::open(&home, &token)?;
        // What a crash leaves of checkouts and lent logins stays private, and goes at the next start.
        drop(std::fs::remove_dir_all(home.path("tmp")));
        hotpod_durable::create_dir(&home.path("tmp"))?;
        drop(tempfile::env::override_temp_dir(&home.path("tmp")));
        let shared = Arc::new(Shared {
            config: Watched::new(home.path(REGISTRY)),
            daemon: Daemon { started_ms: now(), pid: std::process::id() },
            draining: false.into(),
            halting: false.into(),
            scouting: 0.into(),
            home,
            url,
            client,
            token,
        });
        let (projects, last_sweep, turn) = Default::default();
        let workbench = Arc::new(Self {
            address,
            access,
            shared,
            projects,
            last_sweep,
            turn,
            restarting: false.into(),
            _lock,
        });
        workbench.sweep()?;
        let supervised = workbench.clone();
        thread::Builder::new().name("supervisor".into()).spawn(move || supervised.supervise())?;
        Ok(workbench)
    }

    pub fn home(&self) -> &Home {
        &self.shared.home
    }

    pub fn url(&self) -> &str {
        &self.shared.url
    }

    pub fn config(&self) -> Result<Arc<HostConfig>> {
        self.shared.config()
    }

    /// A link that signs one browser in, within a minute.
    pub fn sign_in_link(&self) -> Result<SignInCode> {
        let code = self.access.new_code()?;
        Ok(SignInCode { url: format!("{}/#code={code}", self.url()), code })
    }

    pub fn peers(&self) -> Result<Peers> {
        Ok(Peers { own: self.address.to_string(), peers: self.config()?.console.daemons.clone() })
    }

    /// No file of a project outside the registry is opened.
    pub fn project(&self, name: &str) -> Result<Arc<Project>> {
        if self.shared.entry(&*self.config()?, name).is_none() {
            let error =
                format!("no project is named {name} in {}", self.home().path(REGISTRY).display());
            return Err(Failure::Missing(json!({ "error": error, "project": name })));
        }
        let mut projects = self.projects.lock();
        if let Some(project) = projects.get(name) {
            return Ok(project.clone());
        }
        let project = Project::start(self.shared.clone(), name)?;
        projects.insert(name.into(), project.clone());
        Ok(project)
    }

    /// Registers the repository that holds a folder of this computer.
    pub fn add_project(&self, ProjectBody { path, name }: ProjectBody) -> Result<AddedProject> {
        let typed = path.0.trim();
        let dir = match (typed.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => typed.into(),
        };
        let found = if dir.is_absolute() && dir.is_dir() { Git::discover(&dir)? } else { None };
        let repository = found.ok_or_else(|| {
            Failure::Invalid(format!(
                "{} is not in a git repository: give the whole path of one on the workbench's computer",
                cut(typed, 300)
            ))
        })?;
        let added = self.home().add_project(&repository, said(&name).map(str::trim))?;
        Ok(AddedProject { name: added.name, path: added.path })
    }

    pub fn workspace(&self, name: &str) -> Result<Workspace> {
        self.project(name)?.workspace()
    }

    /// In the registry's order, with the built-in project last.
    pub fn listed(&self) -> Result<Vec<(Registered, Arc<Project>)>> {
        let config = self.config()?;
        let entries = config.projects.iter().cloned().chain(self.shared.entry(&config, SITE));
        Ok(entries
            .filter_map(|entry| self.project(&entry.name).ok().map(|project| (entry, project)))
            .collect())
    }

    pub(crate) fn known(&self) -> Vec<Arc<Project>> {
        self.projects.lock().values().cloned().collect()
    }

    pub(crate) fn log_action(
        &self,
        action: &str,
        by: &By,
        note: Option<&str>,
        detail: &str,
    ) -> Result<Acted> {
        let line = json!({ "at": now(), "action": action, "actor": by.actor, "author": by.author, "note": note });
        let mut log = File::options()
            .append(true)
            .create(true)
            .open(self.home().path("host-actions.jsonl"))?;
        log.write_all(format!("{line}\n").as_bytes()).and_then(|()| log.sync_data())?;
        Ok(Acted {
            action: action.into(),
            ok: true,
            detail: detail.into(),
            recorded: None,
            ticket: None,
            run: None,
        })
    }

    /// Whoever serves the workbench sees [`Self::is_restarting`], stops it, and starts it again.
    pub fn restart(&self, by: &By, note: Option<&str>) -> Result<Acted> {
        let acted = self.log_action(
            "restart-daemon",
            by,
            note,
            "the daemon restarts once its runs end, or in 20 seconds",
        )?;
        self.shared.draining.store(true, Ordering::SeqCst);
        self.restarting.store(true, Ordering::SeqCst);
        Ok(acted)
    }

    pub fn is_restarting(&self) -> bool {
        self.restarting.load(Ordering::SeqCst)
    }

    pub fn is_draining(&self) -> bool {
        self.shared.draining.load(Ordering::SeqCst)
    }

    pub fn is_halting(&self) -> bool {
        self.shared.halting.load(Ordering::SeqCst)
    }

    /// Stops claiming, and cuts live runs short: their tickets go back in the queue. A restart first
    /// gives them time to end.
    pub fn stop(&self) {
        let wait = |each_time: fn(&Project)| {
            let began = Instant::now();
            while self.known().iter().any(|project| project.is_busy()) && began.elapsed() < DRAIN {
                self.known().iter().for_each(|project| each_time(project));
                thread::sleep(Duration::from_millis(20));
            }
        };
        self.shared.draining.store(true, Ordering::SeqCst);
        if self.is_restarting() {
            wait(|_| {});
        }
        self.shared.halting.store(true, Ordering::SeqCst);
        wait(Project::interrupt_all);
    }
}
