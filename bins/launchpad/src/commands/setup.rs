//! `launchpad setup`

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use hotpod_process::Process;
use hotpod_wire::runs::Runner;
use serde_json::json;

use super::autopilot::Options;
use crate::context::{Context, variable};
use crate::failure::{Failure, Outcome};

const PATIENCE: Duration = Duration::from_secs(60);
/// What a service needs of this shell, beside its client's credentials.
const INHERITED: &str = "PATH CLAUDE_CONFIG_DIR CODEX_HOME LAUNCHPAD_MODEL LAUNCHPAD_EFFORT LAUNCHPAD_ALLOW_HOSTS \
    HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE";

/// Install the autopilot as a service of your user, and wait until the site sees it
#[derive(clap::Args)]
pub struct Arguments {
    /// Stop the service and remove it
    #[arg(long)]
    remove: bool,
    /// [default: this system's]
    #[arg(long, value_enum)]
    manager: Option<Manager>,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Manager {
    Systemd,
    Launchd,
}

/// As systemd.syntax(7) quotes, with `%` specifiers escaped.
fn quoted(word: &str) -> String {
    format!(
        "\"{}\"",
        word.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%")
    )
}

/// A worker outlives a restart of the autopilot, hence `KillMode`. Exit 1 or 2 would only recur.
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

fn call(program: &str, arguments: &[&str]) -> Outcome {
    let mut command = Command::new(program);
    command.args(arguments);
    let why = match Process::new(command, PATIENCE).merge_stderr().run() {
        Ok(finished) if finished.succeeded() => return Ok(()),
        Ok(finished) => finished.stdout.text(),
        Err(error) => error.to_string(),
    };
    let message = format!("`{program} {}` failed: {}", arguments.join(" "), why.trim());
    Err(Failure::refused("no_service_manager", message)
        .hint("Where users have no service manager, keep `launchpad autopilot` running yourself."))
}

pub fn run(context: &Context, Arguments { remove, manager, options }: Arguments) -> Outcome {
    let (site, home) = (
        context.agent()?,
        env::home_dir().ok_or_else(|| Failure::usage("There is no home folder."))?,
    );
    let manager = manager.unwrap_or(if cfg!(target_os = "macos") {
        Manager::Launchd
    } else {
        Manager::Systemd
    });
    let name = format!("launchpad-{:.8}", site.me()?.agent_id.to_string());
    let file = match manager {
        Manager::Systemd => variable("XDG_CONFIG_HOME")
            .map_or(home.join(".config"), PathBuf::from)
            .join(format!("systemd/user/{name}.service")),
        Manager::Launchd => home.join(format!("Library/LaunchAgents/{name}.plist")),
    };
    let path = file.display().to_string();
    let stop = || match manager {
        Manager::Systemd => call("systemctl", &["--user", "disable", "--now", &name]),
        Manager::Launchd => call("launchctl", &["unload", &path]),
    };
    if remove {
        if file.exists() {
            stop()?;
            fs::remove_file(&file)?;
        }
        return context
            .ui
            .result(&json!({ "service": name }), || format!("{name} is not installed now."));
    }

    let options = options.settled()?;
    crate::checking::probe()?;
    let words = [vec![env::current_exe()?.display().to_string()], options.words()].concat();
    let passed = INHERITED
        .split(' ')
        .chain(hotpod_agents::credential_variables(&options.command))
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
        drop(stop());
    }
    let seen = || site.get::<Runner>("/api/me/runner").map(|runner| runner.computer);
    let before = seen()?.map(|computer| computer.last_seen_at);
    let started = match manager {
        Manager::Systemd => {
            hotpod_durable::write(&file, unit(&words, &variables).as_bytes())?;
            call("systemctl", &["--user", "daemon-reload"])
                .and_then(|()| call("systemctl", &["--user", "enable", "--now", &name]))
        }
        Manager::Launchd => {
            hotpod_durable::write(&file, property_list(&name, &words, &variables).as_bytes())?;
            call("launchctl", &["load", &path])
        }
    };
    started.inspect_err(|_| drop(fs::remove_file(&file)))?;

    let (began, _working) = (Instant::now(), context.ui.working("Waiting for its first report"));
    while began.elapsed() < PATIENCE {
        if let Some(computer) = seen()?.filter(|computer| Some(computer.last_seen_at) > before) {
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
    Err(Failure::temporary("not_reporting", format!("{name} is installed, but has not reported."))
        .hint(format!("Run `launchpad doctor`, or read `journalctl --user -u {name}`.")))
}
