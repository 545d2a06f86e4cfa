//! `launchpad doctor`

use hotpod_agents::{Client, Survey};
use hotpod_git::Git;
use serde::Serialize;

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

/// Checks the coding agents' clients. One that can work is enough.
fn clients(surveys: &[Survey]) -> Outcome<String> {
    let ready = surveys.iter().filter(|survey| survey.problem.is_none());
    let ready: Vec<_> = ready.map(|survey| survey.client).collect();
    if surveys.is_empty() {
        let names = Client::names();
        Ok(format!(
            "None of {names} is installed. Unattended work needs one, or a command of your own."
        ))
    } else if ready.is_empty() {
        Err(Failure::refused("no_login", "None of those installed can run."))
    } else {
        Ok(ready.join(", "))
    }
}

/// A client's row of the table.
fn row(survey: &Survey) -> [String; 3] {
    let Survey { client, version, provider, model, login, problem } = survey;
    let mut says = format!("Version {}.", version.as_deref().unwrap_or("unknown"));
    if let (Some(provider), Some(login)) = (provider, login) {
        let model = model.as_deref().unwrap_or("its default");
        says += &format!(" Provider: {provider}. Model: {model}. Login: {login}.");
    }
    match problem {
        Some(problem) => ["mend".into(), (*client).into(), format!("{says} {problem}")],
        None => ["ok".into(), (*client).into(), says],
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
    let surveys = Client::installed().map(|client| move || std::io::Result::Ok(client.survey()));
    let surveys = hotpod_process::together(surveys)?;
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
        ("clients", clients(&surveys)),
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
    let rows = checks.iter().map(|one| {
        [if one.ok { "ok" } else { "FAILED" }.into(), one.check.into(), one.says.clone()]
    });
    let text = table(rows.chain(surveys.iter().map(row)));
    if checks.iter().all(|one| one.ok) {
        context.ui.result(&serde_json::json!({ "checks": checks, "clients": surveys }), || text)
    } else {
        Err(Failure::refused(
            "unhealthy",
            format!("This computer is not ready.\n{}", text.trim_end()),
        ))
    }
}
