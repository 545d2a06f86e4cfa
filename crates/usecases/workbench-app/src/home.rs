//! The workbench's private folder: the registry of projects, the machine token and the lock.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hotpod_git::Git;
use hotpod_workbench::ConfigError;
use hotpod_workbench::config::{HostConfig, Registered, check_name};
use hotpod_workbench_store::Store;
use toml_edit::{ArrayOfTables, DocumentMut, Table, value};

use crate::watched::text_of;
use crate::{Failure, Result};

pub(crate) const REGISTRY: &str = "host.toml";
const ADDRESS: &str = "address";

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

pub(crate) fn parse_host(text: &str) -> Result<HostConfig, ConfigError> {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let overrides: Vec<_> = variables.filter(|(name, _)| name.starts_with("WORKBENCH_")).collect();
    HostConfig::parse(text, &overrides)
}

pub(crate) fn document(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error| Failure::Invalid(format!("{error}")))
}

impl Home {
    /// Makes the folder if need be.
    pub fn at(dir: &Path) -> Result<Self> {
        hotpod_durable::create_dir(dir)?;
        fs::set_permissions(dir, Permissions::from_mode(0o700))?;
        Ok(Self(dir.canonicalize()?))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn project_dir(&self, name: &str) -> PathBuf {
        self.0.join("projects").join(name)
    }

    pub fn config(&self) -> Result<HostConfig> {
        let path = self.path(REGISTRY);
        parse_host(&text_of(&path)?)
            .map_err(|why| Failure::Invalid(format!("{}: {why}", path.display())))
    }

    /// Made on first use.
    pub fn token(&self) -> Result<String> {
        let path = self
            .path(self.config()?.serve.machine_token_file.as_deref().unwrap_or("machine-token"));
        if !path.exists() {
            hotpod_durable::write_once(
                &path,
                format!("{}\n", hotpod_random::secret("wbm_")?).as_bytes(),
            )?;
        }
        let token = text_of(&path)?.trim_start_matches('\u{feff}').trim().to_owned();
        let short = || {
            Failure::Invalid(format!(
                "{} must hold a token of 16 characters or more: delete it, and one is made",
                path.display()
            ))
        };
        Some(token).filter(|token| token.len() >= 16).ok_or_else(short)
    }

    /// Held for as long as a workbench serves this home.
    pub(crate) fn lock(&self, url: &str) -> Result<File> {
        let lock = File::create(self.path("lock"))?;
        // A command that only looks at the lock holds it for a moment.
        let pause = || std::thread::sleep(std::time::Duration::from_millis(50));
        if !(0..10).any(|_| lock.try_lock().inspect_err(|_| pause()).is_ok()) {
            return Err(Failure::Refused(format!(
                "a workbench is already serving {}",
                self.0.display()
            )));
        }
        hotpod_durable::write(&self.path(ADDRESS), url.as_bytes())?;
        Ok(lock)
    }

    /// Where its workbench answers. With none running, another program may have that port.
    pub fn url(&self) -> Result<Option<String>> {
        let is_served =
            File::open(self.path("lock")).is_ok_and(|lock| lock.try_lock_shared().is_err());
        is_served.then(|| text_of(&self.path(ADDRESS))).transpose()
    }

    /// Keeps the file's comments and layout.
    fn edit_registry(&self, edit: impl FnOnce(&mut ArrayOfTables) -> Result<()>) -> Result<()> {
        let turn = File::create(self.path("host.toml.lock"))?;
        let path = self.path(REGISTRY);
        turn.lock()?;
        let mut whole = document(&text_of(&path)?)?;
        let projects =
            whole.entry("projects").or_insert(ArrayOfTables::new().into()).as_array_of_tables_mut();
        edit(projects.ok_or_else(|| {
            Failure::Invalid(format!("{}: write each project as [[projects]]", path.display()))
        })?)?;
        let text = whole.to_string();
        parse_host(&text).map_err(|why| Failure::Invalid(format!("{}: {why}", path.display())))?;
        Ok(hotpod_durable::write(&path, text.as_bytes())?)
    }

    /// Adding a project again enables it, and makes its store if that is gone.
    pub fn add_project(&self, repository: &Git, name: Option<&str>) -> Result<Registered> {
        let not_text = || Failure::Invalid("the repository's path is not UTF-8".into());
        let path = repository.dir().to_str().ok_or_else(not_text)?;
        let name = name.or(path.rsplit('/').next()).unwrap_or_default();
        check_name(name).map_err(|why| {
            Failure::Invalid(format!("{name} will not do, so choose another name (--name): {why}"))
        })?;
        self.edit_registry(|projects| {
            let has = |table: &Table, key, text| table.get(key).and_then(|item| item.as_str()) == Some(text);
            if projects.iter().any(|table| has(table, "name", name) != has(table, "path", path)) {
                let taken = format!("the name {name} or the path {path} is registered already: remove that project first");
                return Err(Failure::Refused(taken));
            }
            hotpod_durable::create_dir(&self.project_dir(name))?;
            self.tie(name, repository, path)?;
            Store::open(&self.project_dir(name).join(crate::project::STORE))?;
            if let Some(known) = projects.iter_mut().find(|table| has(table, "name", name)) {
                known.remove("disabled");
                return Ok(());
            }
            let branch = repository.branch()?.map(|branch| branch.name);
            let settings = match branch.filter(|_| repository.commit("refs/heads/main").is_ok_and(|main| main.is_none())) {
                Some(branch) => format!("[merge]\nbranch = {}\n", value(branch)),
                None => String::new(),
            };
            hotpod_durable::write_once(&self.project_dir(name).join(crate::project::CONFIG), settings.as_bytes())?;
            projects.push(Table::from_iter([("name", name), ("path", path)]));
            Ok(())
        })?;
        Ok(Registered { name: name.into(), path: path.into(), disabled: false })
    }

    /// A removed project's records stay. They follow a repository that has moved, and no other.
    fn tie(&self, name: &str, repository: &Git, path: &str) -> Result<()> {
        let dir = self.project_dir(name);
        let earlier = text_of(&dir.join("repository"))?;
        if earlier != path
            && Path::new(&earlier).is_absolute()
            && Path::new(&earlier).join(".git").exists()
        {
            return Err(Failure::Refused(format!(
                "{} holds the tickets of {earlier}: choose another name (--name)",
                dir.display()
            )));
        }
        let left = fs::read_dir(dir.join("worktrees")).into_iter().flatten().flatten();
        for worktree in left.map(|entry| entry.path()).filter(|dir| dir.join(".git").is_file()) {
            // The run that next needs one that cannot be mended says so.
            drop(repository.call(["worktree", "repair"]).arg(worktree).run());
        }
        Ok(hotpod_durable::write(&dir.join("repository"), path.as_bytes())?)
    }

    fn edit_project(&self, name: &str, edit: impl FnOnce(&mut ArrayOfTables, usize)) -> Result<()> {
        self.edit_registry(|projects| {
            let place = projects
                .iter()
                .position(|table| table.get("name").and_then(|item| item.as_str()) == Some(name));
            edit(
                projects,
                place.ok_or_else(|| Failure::Refused(format!("no project is named {name}")))?,
            );
            Ok(())
        })
    }

    /// Its store and worktrees stay.
    pub fn remove_project(&self, name: &str) -> Result<()> {
        self.edit_project(name, |projects, place| drop(projects.remove(place)))
    }

    pub fn disable_project(&self, name: &str) -> Result<()> {
        self.edit_project(name, |projects, place| {
            drop(projects.get_mut(place).map(|table| table.insert("disabled", value(true))))
        })
    }
}
