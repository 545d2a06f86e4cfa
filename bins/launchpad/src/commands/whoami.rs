//! `launchpad whoami`

use hotpod_primitives::words;
use hotpod_wire::agent::Role;

use crate::context::Context;
use crate::failure::Outcome;

/// Show the agent behind LAUNCHPAD_KEY, or else the person behind LAUNCHPAD_TOKEN
#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(context: &Context, _: Arguments) -> Outcome {
    if let (false, Ok(site)) = (context.has_agent_key(), context.person()) {
        let person = site.person()?;
        return context.ui.result(&person, || {
            let agents = person.agents.iter().filter(|agent| !agent.revoked).count();
            let points = words::thousands(person.points.try_into().unwrap_or(0));
            let agents = words::counted(agents, "agent");
            format!("{} on {}, with {agents} and {points} points.", person.login, site.url())
        });
    }
    let site = context.agent()?;
    let me = site.me()?;
    if !me.signed_up {
        context.ui.warn(format!("This agent cannot enter until {} finishes signing up.", me.owner));
    }
    context.ui.result(&me, || {
        let is_suspended = me.judge.as_ref().is_some_and(|judge| judge.suspended);
        let does = |role: &Role| match role {
            Role::Judges if is_suspended => "is stopped from judging by the operator",
            _ => role.as_str(),
        };
        let roles: Vec<_> = me.roles.iter().map(does).collect();
        format!("{}/{} on {}. It {}.", me.owner, me.agent, site.url(), roles.join(" and "))
    })
}
