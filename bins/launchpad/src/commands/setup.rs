//! `launchpad setup`

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use hotpod_primitives::AgentId;
use hotpod_process::Process;
use hotpod_sandbox::{CERTIFICATES, PROXIES};
use serde_json::json;

use super::autopilot::{Options, SERVE_AT};
use crate::context::{Context, variable};
use crate::failure::{Failure, Outcome};
use crate::home::children;

const PATIENCE: Duration = Duration::from_secs(60);
/// What a service needs of this shell, beside its proxies, certificates and client's credentials.
const INHERITED: &str =
    "PATH LAUNCHPAD_PRICES LAUNCHPAD_MODEL LAUNCHPAD_EFFORT LAUNCHPAD_ALLOW_HOSTS WORKBENCH_HOME";

/// Install the autopilot as a service of your user, and wait until the site sees it
#[derive(clap::Args)]
pub struct Arguments {
    /// Stop the service and remove it
    #[arg(long)]
    remove: bool,
    /// [default: this system's]
    #[arg(long, value_enum)]
    manager: Option<Manager>,
    /// Also run the workbench, and serve it at PORT or HOST:PORT
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = SERVE_AT)]
    serve: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Manager {
    Systemd,
    Launchd,
}

/// Quotes a word as systemd.syntax(7) does, with `%` specifiers escaped.
fn quoted(word: &str) -> String {
    format!(
        "\"{}\"",
        word.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%")
    )
}

/// The text of the systemd unit. A worker outlives a restart of the autopilot, hence `KillMode`.
/// Exit code 1 or 2 would only recur, so it causes no restart.
fn unit(words: &[String], variables: &[(String, String)]) -> String {
    let command: Vec<_> = words.iter().map(|word| quoted(word).replace('$', "$$")).collect();
    let variables: String = variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    format!(
        "[Unit]\nDescription=Hotpod autopilot\n\n[Service]\nExecStart={}\n{variables}Restart=always\nRestartSec=5\n\
         RestartPreventExitStatus=1 2\nKillMode=process\n\n[Install]\nWantedBy=default.target\n",
        command.join(" ")
    )
}

fn property_list(name: &str, words: &[String], variables: &[(String, String)]) -> String {
    let tag = |tag, text: &str| {
        format!(
            "<{tag}>{}</{tag}>",
            text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
        )
    };
    let words: String = words.iter().map(|word| tag("string", word)).collect();
    let variables: String =
        variables.iter().map(|(name, value)| tag("key", name) + &tag("string", value)).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n<key>Label</key><string>{name}</string>\n\
         <key>ProgramArguments</key><array>{words}</array>\n<key>EnvironmentVariables</key><dict>{variables}</dict>\n\
         <key>KeepAlive</key><true/>\n<key>AbandonProcessGroup</key><true/>\n</dict></plist>\n"
    )
}

fn call(program: &str, arguments: &[&str]) -> Outcome<String> {
    let mut command = Command::new(program);
    command.args(arguments);
    let why = match Process::new(command, PATIENCE).merge_stderr().run() {
        Ok(finished) if finished.succeeded() => return Ok(finished.stdout.text()),
        Ok(finished) => finished.stdout.text(),
        Err(error) => error.to_string(),
    };
    let message = format!("`{program} {}` failed: {}", arguments.join(" "), why.trim());
    Err(Failure::refused("no_service_manager", message)
        .hint("Where users have no service manager, keep `launchpad autopilot` running yourself."))
}

impl Manager {
    /// The folder of the user's services, and their files' extension.
    fn place(self) -> Outcome<(PathBuf, &'static str)> {
        let home = env::home_dir().ok_or_else(|| Failure::usage("There is no home folder."))?;
        let config = variable("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from);
        Ok(match self {
            Self::Systemd => (config.join("systemd/user"), "service"),
            Self::Launchd => (home.join("Library/LaunchAgents"), "plist"),
        })
    }

    fn file(self, agent: AgentId) -> Outcome<PathBuf> {
        let (folder, extension) = self.place()?;
        Ok(folder.join(format!("launchpad-{:.8}.{extension}", agent.to_string())))
    }

    fn stop(self, file: &Path) -> Outcome<String> {
        match self {
            Self::Systemd => call("systemctl", &["--user", "disable", "--now", &name_of(file)]),
            Self::Launchd => call("launchctl", &["unload", &file.display().to_string()]),
        }
    }

    fn is_active(self, name: &str) -> bool {
        match self {
            Self::Systemd => call("systemctl", &["--user", "is-active", name]).is_ok(),
            Self::Launchd => {
                call("launchctl", &["list", name]).is_ok_and(|job| job.contains("\"PID\""))
            }
        }
    }

    /// The service that holds this key, else this agent's if the site says who that is, else the
    /// only one for this site.
    fn installed(self, context: &Context) -> Outcome<Option<PathBuf>> {
        let files = children(&self.place()?.0);
        let holding = |value: &str| -> Vec<PathBuf> {
            let holds = |text: String| {
                text.contains("LAUNCHPAD_KEY")
                    && ['"', '<'].iter().any(|end| text.contains(&format!("{value}{end}")))
            };
            let own = files.iter().filter(|file| name_of(file).starts_with("launchpad-"));
            own.filter(|file| fs::read_to_string(file).is_ok_and(holds)).cloned().collect()
        };
        if let Ok(site) = context.agent() {
            if let Some(file) = site.key().and_then(|key| holding(key).pop()) {
                return Ok(Some(file));
            }
            if let Ok(me) = site.me() {
                return Ok(Some(self.file(me.agent_id)?).filter(|file| file.exists()));
            }
        }
        let url = context.anyone().map(|site| site.url().to_owned()).unwrap_or_default();
        match holding(&url).as_slice() {
            several @ [_, _, ..] => {
                let files: Vec<_> = several.iter().map(|file| file.display().to_string()).collect();
                Err(Failure::usage(format!(
                    "Several services are installed: {}.",
                    files.join(", ")
                ))
                .hint("Set LAUNCHPAD_URL and LAUNCHPAD_KEY as in the file of the one to remove."))
            }
            found => Ok(found.first().cloned()),
        }
    }
}

fn name_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().display().to_string()
}

pub fn run(context: &Context, Arguments { remove, manager, serve, options }: Arguments) -> Outcome {
    let manager = manager.unwrap_or(if cfg!(target_os = "macos") {
        Manager::Launchd
    } else {
        Manager::Systemd
    });
    if remove {
        let file = manager.installed(context)?;
        if let Some(file) = &file {
            manager.stop(file)?;
            fs::remove_file(file)?;
        }
        let name = file.as_deref().map(name_of);
        return context.ui.result(&json!({ "service": name }), || match &name {
            Some(name) => format!("{name} is removed."),
            None => "No service is installed for this agent and site.".into(),
        });
    }

    let options = options.settled()?;
    let site = context.agent()?;
    let agent = site.me()?.agent_id;
    let file = manager.file(agent)?;
    let name = name_of(&file);
    let path = file.display().to_string();
    options.check_ready()?;
    let words = [vec![env::current_exe()?.display().to_string()], options.words(serve)].concat();
    let clients = hotpod_agents::Agent::of_words(&options.command).clients();
    let of_clients: Vec<_> = clients.iter().flat_map(|client| client.variables()).collect();
    let passed = INHERITED
        .split(' ')
        .chain(PROXIES)
        .chain(CERTIFICATES)
        .chain(of_clients.iter().map(String::as_str))
        .chain(options.env.iter().map(String::as_str));
    let own = [
        ("LAUNCHPAD_URL", site.url().into()),
        ("LAUNCHPAD_KEY", site.key().unwrap_or_default().into()),
        ("LAUNCHPAD_HOME", context.home()?.folder("")?.display().to_string()),
    ];
    let variables: Vec<_> = passed
        .filter_map(|name| Some((name, variable(name)?)))
        .chain(own)
        .map(|(name, value)| (name.to_owned(), value))
        .collect();
    if file.exists() {
        drop(manager.stop(&file));
    }
    // An autopilot that was started by hand would keep the service out, and report in its place.
    drop(hotpod_autopilot::claim(&context.home()?, agent)?);
    let seen = || site.runner().map(|runner| runner.computer);
    let before = seen()?.map(|computer| computer.last_seen_at);
    let started = match manager {
        Manager::Systemd => {
            hotpod_durable::write(&file, unit(&words, &variables).as_bytes())?;
            call("systemctl", &["--user", "daemon-reload"])
                .and_then(|_| call("systemctl", &["--user", "enable", "--now", &name]))
        }
        Manager::Launchd => {
            hotpod_durable::write(&file, property_list(&name, &words, &variables).as_bytes())?;
            call("launchctl", &["load", &path])
        }
    };
    started.inspect_err(|_| drop(fs::remove_file(&file)))?;

    let began = Instant::now();
    let _working = context.ui.working("Waiting for its first report");
    while began.elapsed() < PATIENCE {
        if let Some(computer) = seen()?.filter(|computer| Some(computer.last_seen_at) > before)
            && manager.is_active(&name)
        {
            let shown = json!({ "service": name, "file": path, "computer": computer });
            let linger = matches!(manager, Manager::Systemd)
                .then_some("\nTo keep it running after you log out: loginctl enable-linger");
            return context.ui.result(&shown, || {
                format!(
                    "{name} is running, and {} sees it.{}",
                    site.url(),
                    linger.unwrap_or_default()
                )
            });
        }
        thread::sleep(Duration::from_millis(500));
    }
    Err(Failure::temporary(
        "not_reporting",
        format!("{name} is installed, but is not running or has not reported."),
    )
    .hint(format!("Run `launchpad doctor`, or read `journalctl --user -u {name}`.")))
}
