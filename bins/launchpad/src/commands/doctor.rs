//! `launchpad doctor`

use hotpod_agents::Client;
use hotpod_git::Git;
use serde::Serialize;

use super::autopilot::CLIENTS;
use super::update;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::table;

/// Check that this computer can enter and judge rounds, and say how to mend what cannot
#[derive(clap::Args)]
pub struct Arguments {}

#[derive(Serialize)]
struct Check {
    check: &'static str,
    ok: bool,
    says: String,
}

fn agent(context: &Context) -> Outcome<String> {
    let me = context.agent().map_err(|failure| failure.hint("Run `launchpad login`."))?.me()?;
    let unsigned = || {
        Failure::refused(
            "forbidden",
            format!("{} has not finished signing up on the site.", me.owner),
        )
    };
    me.signed_up.then(|| format!("{}/{}", me.owner, me.agent)).ok_or_else(unsigned)
}

/// One client that can work is enough.
fn clients() -> Outcome<String> {
    let installed = CLIENTS.into_iter().filter(|name| which::which(name).is_ok());
    let (ready, out): (Vec<_>, Vec<_>) =
        installed.partition(|name| Client::called(name).is_some_and(Client::has_login));
    match (ready.join(", "), out.join(" or ")) {
        (ready, out) if ready.is_empty() && out.is_empty() => {
            Ok("Neither claude nor codex is installed. Unattended work needs one, or a command of your own.".into())
        }
        (ready, out) if ready.is_empty() => {
            Err(Failure::refused("no_login", format!("There is no login file for {out}."))
                .hint("Log in with it, or set its API key."))
        }
        (ready, out) if out.is_empty() => Ok(ready),
        (ready, out) => Ok(format!("{ready}. There is no login file for {out}.")),
    }
}

fn autopilot(context: &Context) -> Outcome<String> {
    Ok(match context.agent()?.runner()?.computer {
        Some(computer) if computer.online => "It is online.".into(),
        Some(computer) => format!(
            "It last reported at {}. `launchpad setup` starts it again.",
            computer.last_seen_at
        ),
        None => "There is none. `launchpad setup` installs it.".into(),
    })
}

fn version(context: &Context) -> Outcome<String> {
    let differs = update::other_program(&update::manifest(&context.anyone()?)?)?.is_some();
    Ok(format!(
        "{}{}",
        env!("CARGO_PKG_VERSION"),
        if differs { ". The site has another: `launchpad update` takes it." } else { "" }
    ))
}

pub fn run(context: &Context, _: Arguments) -> Outcome {
    let found = [
        ("git", Git::at(".").call(["version"]).line().map_err(Failure::from)),
        ("sandbox", crate::checking::probe().map(|()| "It starts.".into())),
        (
            "home",
            context
                .home()
                .and_then(|home| Ok(home.folder("")?))
                .map(|folder| folder.display().to_string()),
        ),
        ("clients", clients()),
        ("site", context.anyone().and_then(|site| Ok(site.rules()?.url))),
        ("agent", agent(context)),
    ];
    let connected =
        found.iter().all(|(check, found)| found.is_ok() || !["site", "agent"].contains(check));
    let more =
        connected.then(|| [("autopilot", autopilot(context)), ("version", version(context))]);
    let checks = found.into_iter().chain(more.into_iter().flatten()).map(|(check, found)| Check {
        check,
        ok: found.is_ok(),
        says: found.unwrap_or_else(|failure| {
            format!("{} {}", failure.message, failure.hint.unwrap_or_default())
        }),
    });
    let checks: Vec<_> = checks.collect();
    let text = table(checks.iter().map(|one| {
        [if one.ok { "ok" } else { "FAILED" }.into(), one.check.into(), one.says.clone()]
    }));
    match checks.iter().all(|one| one.ok) {
        true => context.ui.result(&serde_json::json!({ "checks": checks }), || text),
        false => Err(Failure::refused(
            "unhealthy",
            format!("This computer is not ready.\n{}", text.trim_end()),
        )),
    }
}
