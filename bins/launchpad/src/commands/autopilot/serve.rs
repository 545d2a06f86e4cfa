//! `launchpad autopilot --serve`: the workbench, with the pilot beside it when there is a site.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::{env, thread};

use hotpod_agents::Client;
use hotpod_autopilot::Tickets;
use hotpod_workbench_app::Workbench;
use hotpod_workbench_app::site::SiteTickets;
use serde_json::json;

use super::Options;
use crate::context::Context;
use crate::failure::{Failure, Outcome};

/// What to do, once the workbench serves, with a link that signs a browser in.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum SignIn {
    Print,
    Open,
}

fn offer_link(context: &Context, workbench: &Workbench, sign_in: SignIn) -> Outcome {
    let link = workbench.sign_in_link()?;
    if sign_in == SignIn::Open {
        crate::browser::open(&link.url);
    }
    context.ui.note("This link signs one browser in, within a minute. `launchpad workbench open` makes another.");
    context.ui.line(&json!(link), || link.url.clone()).map(drop)
}

fn start_pilot(context: &Context, options: Options, workbench: &Arc<Workbench>) -> Outcome {
    let context = Context::new(context.ui, Some(context.site_url()?));
    let tickets = Tickets(SiteTickets::open(workbench.clone())?);
    let fly = move || {
        if let Err(failure) = super::fly(&context, options, false, Some(&tickets)) {
            context.ui.warn(format!("Runs from the site have stopped: {}", failure.message));
        }
    };
    Ok(thread::Builder::new().name("pilot".into()).spawn(fly).map(drop)?)
}

pub fn run(context: &Context, options: Options, address: &str, sign_in: Option<SignIn>) -> Outcome {
    // The workbench needs no client of its own, since each project can name its agents.
    let has_agent = !options.command.is_empty() || Client::installed().next().is_some();
    let options = has_agent.then(|| options.settled()).transpose()?;
    let client = options.iter().flat_map(|options| options.command.clone()).collect();
    let program = env::current_exe()?;
    let workbench =
        hotpod_workbench_web::serve(context.workbench_home()?, address, client, |workbench| {
            let piloted = match options.filter(|_| context.has_agent_key()) {
                Some(options) => start_pilot(context, options, workbench),
                None if context.has_agent_key() => Err(Failure::usage(
                    "With no agent's command after `--`, runs from the site are not served.",
                )),
                None => Ok(()),
            };
            piloted.unwrap_or_else(|failure| context.ui.warn(failure.message));
            let url = workbench.url();
            drop(
                context
                    .ui
                    .line(&json!({ "url": url }), || format!("The workbench is serving {url}")),
            );
            if let Some(Err(failure)) = sign_in.map(|how| offer_link(context, workbench, how)) {
                context.ui.warn(failure.message);
            }
        })?;
    if !workbench.is_restarting() {
        return Ok(());
    }
    // The same address, even if the system chose its port.
    let mut words = env::args_os().skip(1).collect::<Vec<_>>();
    let bound = workbench.address;
    words.retain(|word| !word.as_encoded_bytes().starts_with(b"--sign-in="));
    if let Some(place) =
        words.iter().position(|word| word.as_encoded_bytes().starts_with(b"--serve"))
    {
        let has_value = words.get(place + 1).is_some_and(|word| word == address);
        words.splice(place..=place + usize::from(has_value), [format!("--serve={bound}").into()]);
    }
    Err(Command::new(program).args(words).exec().into())
}
