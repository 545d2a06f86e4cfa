//! `host.toml` and a project's `config.toml`. An unknown key is an error.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::errors::{ConfigError, Invalid, require};
use crate::{Approve, Colour, MINUTE_MS, Push, Role, scaled};

/// The built-in project, whose tickets are the runs asked for on the site.
pub const SITE: &str = "site";
pub const SITE_PREFIX: &str = "SITE";

/// A program and its arguments.
pub type Command = Vec<String>;

/// Declares a table, with each key's default where it is not the type's own.
macro_rules! tables {
    (@or) => { Default::default() };
    (@or $default:expr) => { $default };
    ($(pub struct $name:ident { $($(#[$meta:meta])* $key:ident: $kind:ty $(= $default:expr)?,)+ })+) => {$(
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$meta])* pub $key: $kind,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: tables!(@or $($default)?),)+ }
            }
        }
    )+};
}

tables! {
    pub struct HostConfig {
        serve: HostServe,
        supervisor: HostSupervisor,
        scout: HostScout,
        site: HostSite,
        console: HostConsole,
        projects: Vec<Registered>,
    }
    pub struct HostServe {
        actions: bool,
        allow_remote: bool,
        hosts: Vec<String>,
        origins: Vec<String>,
        machine_token_file: Option<String>,
    }
    pub struct HostSupervisor { sweep_sec: u32 = 60, }
    pub struct HostScout { max_parallel: u32 = 2, }
    pub struct HostSite { max_minutes: u32 = 240, }
    pub struct HostConsole { daemons: Vec<String>, }
    pub struct Registered { name: String, path: String, disabled: bool, }

    pub struct Config {
        serve: Serve,
        board: Board,
        agents: Agents,
        r#loop: Loop,
        worktree: Worktree,
        merge: Merge,
        supervisor: Supervisor,
        scout: Scout,
        console: Console,
        report: Report,
    }
    pub struct Serve { name: Option<String>, config_edit: bool, }
    pub struct Board { prefix: String = "WB".to_owned(), }
    pub struct Agents {
        implementer: Option<Command>,
        implementer_fallback: Option<Command>,
        reviewer: Option<Command>,
        reviewer_fallback: Option<Command>,
        adjudicator: Option<Command>,
        adjudicator_fallback: Option<Command>,
        writer: Option<Command>,
        writer_fallback: Option<Command>,
        trimmer: Option<Command>,
        trimmer_fallback: Option<Command>,
        implementer_profiles: BTreeMap<String, Command>,
        judges: BTreeMap<String, Command>,
        wrapper: Command,
        budget_scale: f64 = 1.0,
        pass_env: Vec<String>,
        allow_hosts: Vec<String>,
        show: Vec<String>,
    }
    pub struct Loop {
        workers: u32 = 1,
        review_rounds: u32 = 2,
        review_rounds_per_lines: u32 = 800,
        review_rounds_max: u32 = 4,
        verify_retries: u32 = 2,
        verify_timeout_sec: u32 = 600,
    }
    pub struct Worktree { setup: Vec<String>, setup_timeout_sec: u32 = 300, }
    pub struct Supervisor {
        heartbeat_stale_min: f64 = 5.0,
        stale_strikes: u32 = 2,
        run_cap: f64 = 3.0,
    }
    pub struct Merge {
        branch: String = "main".to_owned(),
        approve: Approve = Approve::Human,
        draft: bool,
        push: Push = Push::Nothing,
        remote: String = "origin".to_owned(),
    }
    pub struct Scout {
        lead: Option<String>,
        helper: Option<String>,
        swarm: u32 = 4,
        budget_min: u32 = 30,
        helper_turns: u32 = 12,
        waves: u32 = 2,
        leads: BTreeMap<String, Command>,
        helpers: BTreeMap<String, Command>,
    }
    pub struct Console { colour: Colour = Colour::Auto, }
    pub struct Report { host_label: String = "local".to_owned(), }
}

fn typed<T: DeserializeOwned>(table: toml::Table) -> Result<T, ConfigError> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        let list = r#"a list, with each word or item in quotes, as in ["one", "two"]"#;
        ConfigError::Unreadable {
            key: error.path().to_string(),
            why: error.inner().message().replace("a sequence", list),
        }
    })
}

fn is_ref_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && !name.contains("..")
        && name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
}

/// A project's name is also its folder's.
pub fn check_name(name: &str) -> Result<(), Invalid> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c));
    let fits = (1..=128).contains(&name.len()) && !name.starts_with('.') && name.trim() == name;
    require(
        is_plain && fits,
        "a project's name",
        "takes up to 128 letters, digits, spaces and -_.",
    )?;
    require(name != SITE, "the name `site`", "is reserved for runs from the site")
}

/// It goes into the console's content security policy, which has no form for an IPv6 address.
fn is_daemon(address: &str) -> bool {
    let rest = address.strip_prefix("https://").or(address.strip_prefix("http://"));
    let rest = rest.map_or(address, |rest| rest.strip_suffix('/').unwrap_or(rest));
    let (host, port) = rest.split_once(':').unwrap_or((rest, "0"));
    let is_plain = host.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    is_plain && !host.is_empty() && port.parse::<u16>().is_ok()
}

impl HostConfig {
    /// `overrides` are variables such as `WORKBENCH_SERVE__ACTIONS`.
    pub fn parse(text: &str, overrides: &[(String, String)]) -> Result<Self, ConfigError> {
        let mut whole: toml::Table = text.parse()?;
        for (name, value) in overrides {
            let name = name.strip_prefix("WORKBENCH_").unwrap_or_default().to_lowercase();
            let Some((section, key)) = name.split_once("__") else { continue };
            let value = value.parse().unwrap_or_else(|_| match key {
                "hosts" | "origins" | "daemons" => {
                    value.split_terminator(',').map(str::trim).collect::<Vec<_>>().into()
                }
                _ => toml::Value::from(value.as_str()),
            });
            let section = whole.entry(section).or_insert(toml::Table::new().into());
            section.as_table_mut().map(|section| section.insert(key.into(), value));
        }
        let host: Self = typed(whole)?;
        require(host.supervisor.sweep_sec > 0, "supervisor.sweep_sec", "must be at least 1")?;
        require(host.scout.max_parallel > 0, "scout.max_parallel", "must be at least 1")?;
        require(host.site.max_minutes > 0, "site.max_minutes", "must be at least 1")?;
        let is_origin = |origin: &String| origin.contains("://") && !origin.contains('*');
        let origins = "takes whole origins, such as https://desk.example:7710";
        require(host.serve.origins.iter().all(is_origin), "serve.origins", origins)?;
        let daemons = "takes HOST:PORT or https://HOST, such as desk.example:7710";
        require(host.console.daemons.iter().all(|one| is_daemon(one)), "console.daemons", daemons)?;
        for (place, project) in host.projects.iter().enumerate() {
            check_name(&project.name)
                .map_err(|why| Invalid::new(format!("{:?}:", project.name), why))?;
            require(project.path.starts_with('/'), "a project's path", "must be absolute")?;
            let is_new = host.projects.iter().take(place).all(|other| other.name != project.name);
            require(is_new, "two projects", format!("are named {}", project.name))?;
        }
        Ok(host)
    }
}

/// A place in the loop, and what fills it.
#[derive(Debug, Clone, PartialEq)]
pub struct Seat {
    pub name: String,
    /// Whether the configuration names its command.
    pub is_set: bool,
    /// Empty when there is nothing to run.
    pub primary: Command,
    pub fallback: Option<Command>,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let config: Self = typed(text.parse()?)?;
        let Self { board, agents, r#loop, supervisor, merge, worktree, .. } = &config;
        let is_prefix = board.prefix.starts_with(|c: char| c.is_ascii_uppercase())
            && board.prefix.len() <= 12
            && board.prefix.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
        require(is_prefix, "board.prefix", "takes up to 12 capital letters and digits")?;
        require(board.prefix != SITE_PREFIX, "board.prefix", "SITE is reserved")?;
        for (key, value, most) in [
            ("loop.workers", r#loop.workers, 64),
            ("loop.review_rounds", r#loop.review_rounds, 100),
            ("loop.review_rounds_max", r#loop.review_rounds_max, 100),
            ("loop.review_rounds_per_lines", r#loop.review_rounds_per_lines, 1_000_000),
            ("loop.verify_timeout_sec", r#loop.verify_timeout_sec, 86_400),
            ("worktree.setup_timeout_sec", worktree.setup_timeout_sec, 86_400),
            ("supervisor.stale_strikes", supervisor.stale_strikes, 1000),
        ] {
            require((1..=most).contains(&value), key, format!("must be from 1 to {most}"))?;
        }
        for (key, value) in [
            ("agents.budget_scale", agents.budget_scale),
            ("supervisor.run_cap", supervisor.run_cap),
            ("supervisor.heartbeat_stale_min", supervisor.heartbeat_stale_min),
        ] {
            require(value > 0.0 && value <= 1000.0, key, "must be above 0, up to 1000")?;
        }
        require(is_ref_name(&merge.branch), "merge.branch", "must be a branch's name")?;
        require(
            is_ref_name(&merge.remote),
            "merge.remote",
            "must be a remote's name, such as origin",
        )?;
        for name in &agents.pass_env {
            let is_own =
                ["LAUNCHPAD_", "HOTPOD_", "WORKBENCH_"].iter().any(|own| name.starts_with(own));
            require(
                !is_own,
                "agents.pass_env:",
                format!("{name} is Hotpod's own, and no child gets it"),
            )?;
            let is_name = !name.is_empty() && !name.contains(['=', '\0']);
            require(is_name, "agents.pass_env", "takes variables' names, without their values")?;
        }
        require(agents.judges.len() <= 9, "agents.judges", "takes up to 9 judges")?;
        for seat in config.seats(&[]).into_iter().chain(config.judges(&[])) {
            let mut commands = seat.fallback.iter().chain(seat.is_set.then_some(&seat.primary));
            let name = format!("agents.{} and its fallback", seat.name);
            require(commands.all(|command| !command.is_empty()), name, "must name a program")?;
        }
        crate::scout::asked::check_config(&config)?;
        Ok(config)
    }

    pub fn stale_ms(&self) -> i64 {
        scaled(MINUTE_MS, self.supervisor.heartbeat_stale_min)
    }

    /// `client` is the autopilot's command. A seat that is left unset shares another's, fallback and all.
    pub fn seat(&self, role: Role, profile: Option<&str>, client: &[String]) -> Seat {
        let agents = &self.agents;
        let profile = profile.and_then(|name| agents.implementer_profiles.get_key_value(name));
        if let (Role::Implement, Some((name, command))) = (role, profile) {
            let name = format!("implementer_profiles.{name}");
            let fallback = agents.implementer_fallback.clone();
            return Seat { name, is_set: true, primary: command.clone(), fallback };
        }
        let (name, own, fallback, shares) = match role {
            Role::Implement => {
                ("implementer", &agents.implementer, &agents.implementer_fallback, None)
            }
            Role::Review => {
                ("reviewer", &agents.reviewer, &agents.reviewer_fallback, Some(Role::Implement))
            }
            Role::Adjudicate => (
                "adjudicator",
                &agents.adjudicator,
                &agents.adjudicator_fallback,
                Some(Role::Review),
            ),
            Role::Write => {
                ("writer", &agents.writer, &agents.writer_fallback, Some(Role::Implement))
            }
            Role::Trim => {
                ("trimmer", &agents.trimmer, &agents.trimmer_fallback, Some(Role::Implement))
            }
        };
        let (primary, shared_fallback) = match (own, shares) {
            (Some(own), _) => (own.clone(), None),
            (None, None) => (client.to_vec(), None),
            (None, Some(other)) => {
                let other = self.seat(other, None, client);
                (other.primary, other.fallback)
            }
        };
        let fallback = fallback.clone().or(shared_fallback);
        Seat { name: name.into(), is_set: own.is_some(), primary, fallback }
    }

    /// A bake-off's judges. With none configured, the reviewer judges.
    pub fn judges(&self, client: &[String]) -> Vec<Seat> {
        let seat = |(name, command): (&String, &Command)| Seat {
            name: format!("judges.{name}"),
            is_set: true,
            primary: command.clone(),
            fallback: None,
        };
        let reviewer = self.agents.judges.is_empty().then(|| self.seat(Role::Review, None, client));
        self.agents.judges.iter().map(seat).chain(reviewer).collect()
    }

    pub fn seats(&self, client: &[String]) -> Vec<Seat> {
        let profiles = self.agents.implementer_profiles.keys();
        let profiles = profiles.map(|name| self.seat(Role::Implement, Some(name), client));
        Role::ALL.iter().map(|role| self.seat(*role, None, client)).chain(profiles).collect()
    }
}

/// The value of a command's `-m` or `--model`.
pub fn model(command: &[String]) -> Option<&str> {
    let mut words = command.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if matches!(word, "-m" | "--model") {
            return words.next();
        } else if let Some(model) = word.strip_prefix("--model=") {
            return Some(model);
        }
    }
    None
}

/// A command's first word and its model, without the commas that separate labels in a query.
pub fn label(command: &[String]) -> Option<String> {
    let words: Vec<_> = [command.first()?.as_str()].into_iter().chain(model(command)).collect();
    Some(words.join(" ").replace(',', " "))
}
