//! A project for as long as the host runs: its files, its store once open, and its live runs.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use hotpod_git::Git;
use hotpod_workbench::config::{Config, SITE};
use hotpod_workbench::{Admission, Approve, By, Push};
use hotpod_workbench::{ConfigError, Invalid};
use hotpod_workbench_store::Store;
use parking_lot::{Condvar, Mutex};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::engine::{Control, Errands, Seats};
use crate::host::Shared;
use crate::pulls::Trials;
use crate::watched::Watched;
use crate::{Failure, Result, Workspace};

pub(crate) const STORE: &str = "store.db";
pub(crate) const CONFIG: &str = "config.toml";
const ESCAPED_IN_A_NAME: &AsciiSet = &CONTROLS.add(b' ');

pub(crate) struct Opened {
    pub store: Store,
    /// Tells the file from one that has replaced it.
    inode: u64,
}

pub struct Project {
    pub name: String,
    pub dir: PathBuf,
    pub seats: Seats,
    pub(crate) shared: Arc<Shared>,
    /// A pull request's address, up to its number.
    pub(crate) pulls: String,
    pub(crate) config: Watched<Config>,
    /// With whether the store has the project as disabled.
    opened: Mutex<Option<(Arc<Opened>, bool)>>,
    /// By ticket, for each run that a thread is working on.
    pub(crate) controls: Mutex<BTreeMap<i64, Arc<Control>>>,
    pub(crate) errands: Errands,
    /// Held to move main, and to replace the configuration.
    pub(crate) merge_lock: Mutex<()>,
    /// Held to fetch from the remote, since two fetches would race for one ref.
    pub(crate) fetch_lock: Mutex<()>,
    pub(crate) trials: Trials,
    pub(crate) swept_ms: Mutex<Option<i64>>,
    woken: (Mutex<bool>, Condvar),
}

impl Project {
    pub(crate) fn start(shared: Arc<Shared>, name: &str) -> Result<Arc<Self>> {
        let dir = shared.home.project_dir(name);
        let project = Arc::new(Self {
            name: name.into(),
            pulls: format!(
                "{}/#/{}/pulls/",
                shared.url,
                utf8_percent_encode(name, ESCAPED_IN_A_NAME)
            ),
            config: Watched::new(dir.join(CONFIG)),
            seats: Seats::load(dir.join("route-probes.json")),
            opened: Mutex::default(),
            controls: Mutex::default(),
            errands: Errands::default(),
            merge_lock: Mutex::default(),
            fetch_lock: Mutex::default(),
            trials: Trials::default(),
            swept_ms: Mutex::default(),
            woken: Default::default(),
            shared,
            dir,
        });
        if !project.is_site() {
            let own = project.clone();
            std::thread::Builder::new().name("loop".into()).spawn(move || own.keep_claiming())?;
        }
        Ok(project)
    }

    pub fn is_site(&self) -> bool {
        self.name == SITE
    }

    pub(crate) fn parse_config(&self, text: &str) -> Result<Config, ConfigError> {
        let mut config = Config::parse(text)?;
        if config.serve.name.get_or_insert_with(|| self.name.clone()) != &self.name {
            return Err(Invalid::new(
                "serve.name",
                format!("must be `{}`, the name that the project was added under", self.name),
            )
            .into());
        }
        for host in &config.agents.allow_hosts {
            host.parse::<hotpod_agents::AllowedHost>()
                .map_err(|why| Invalid::new("agents.allow_hosts:", why))?;
        }
        if self.is_site() {
            config.merge.approve = Approve::Auto;
            config.r#loop.workers = 1;
            config.merge.branch = "main".into();
            config.merge.push = Push::Nothing;
        }
        Ok(config)
    }

    pub fn config(&self) -> Result<Arc<Config>> {
        self.config.get(|text| self.parse_config(text))
    }

    /// The project as it is configured now. The first call opens its store, and recovers from
    /// whatever the last process left.
    pub fn workspace(self: &Arc<Self>) -> Result<Workspace> {
        let host = self.shared.config()?;
        let config = self.config()?;
        let path = self.dir.join(STORE);
        let entry = self.shared.entry(&host, &self.name);
        let entry = entry.ok_or_else(|| {
            Failure::Unavailable(format!("{} is no longer registered", self.name))
        })?;
        let repository = Git::at(entry.path).with_author("Hotpod workbench", "workbench@localhost");
        let workspace =
            |opened| Workspace { project: self.clone(), host, config, repository, opened };
        let mut slot = self.opened.lock();
        let inode = path.metadata().ok().map(|file| file.ino());
        slot.take_if(|(opened, _)| Some(opened.inode) != inode);
        let inode = inode.ok_or(Failure::NoStore)?;
        let workspace = match slot.clone() {
            Some((opened, disabled)) if disabled == entry.disabled => {
                let workspace = workspace(opened);
                drop(slot);
                // Another build may have migrated the store since.
                workspace.read(|tx| Ok(tx.pending_migrations()?))?;
                return Ok(workspace);
            }
            Some((opened, _)) => workspace(opened),
            None => {
                let workspace = workspace(Arc::new(Opened { store: Store::open(&path)?, inode }));
                workspace.recover()?;
                *self.swept_ms.lock() = Some(crate::now());
                workspace
            }
        };
        if (workspace.admission()?.0 == Admission::Disabled) != entry.disabled {
            let action = if entry.disabled { "disable" } else { "release_hold" };
            let by = By { actor: hotpod_workbench::Actor::Operator, author: "registry".into() };
            workspace.change_admission(action, "changed in the registry", by, |_| Ok(()))?;
        }
        *slot = Some((workspace.opened.clone(), entry.disabled));
        Ok(workspace)
    }

    /// Has the loop look for work now.
    pub fn wake(&self) {
        *self.woken.0.lock() = true;
        self.woken.1.notify_all();
    }

    pub(crate) fn sleep(&self, longest: std::time::Duration) {
        let mut woken = self.woken.0.lock();
        self.woken.1.wait_while_for(&mut woken, |woken| !*woken, longest);
        *woken = false;
    }

    pub(crate) fn is_busy(&self) -> bool {
        !self.controls.lock().is_empty() || !self.errands.controls.lock().is_empty()
    }

    pub(crate) fn is_halting(&self) -> bool {
        self.shared.halting.load(std::sync::atomic::Ordering::SeqCst)
    }

    pub(crate) fn interrupt_all(&self) {
        self.errands.interrupt(|_| true);
        self.controls.lock().values().for_each(|control| control.interrupt_if(|| true));
        self.wake();
    }
}
