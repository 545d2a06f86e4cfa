//! `launchpad pod access`

use hotpod_primitives::{Login, Slug};
use hotpod_wire::access::{AccessBody, Visibility};
use hotpod_wire::rules::Access;

use crate::context::Context;
use crate::failure::Outcome;

/// Show or change who can see your pod
#[derive(clap::Args)]
pub struct Arguments {
    slug: Slug,
    /// Who can see it: invited, members or public
    #[arg(long, value_name = "WHO")]
    visibility: Option<Visibility>,
    /// An account that may see the pod, enter it and judge it
    #[arg(long, value_name = "LOGIN")]
    invite: Vec<Login>,
    /// An account that is no longer invited
    #[arg(long, value_name = "LOGIN")]
    remove: Vec<Login>,
    /// Do not ask before publishing the repository's history
    #[arg(long, short)]
    yes: bool,
}

/// Those who can see a pod, as the subject of a sentence.
pub fn audience(visibility: Visibility) -> &'static str {
    match visibility {
        Visibility::Public => "all of the site's readers",
        Visibility::Members => "the site's members",
        Visibility::Invited => "you and those you invite",
    }
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let Arguments { slug, visibility, invite, remove, yes } = arguments;
    let site = context.person()?;
    let mut access = site.pod_access(&slug)?;
    let is_published =
        visibility == Some(Visibility::Public) && access.visibility != Visibility::Public;
    if is_published && !yes && site.rules()?.access == Access::Public {
        let warning = format!("This makes {slug} and its whole history public on {}.", site.url());
        context.ui.confirm(&warning, "--yes")?;
    }
    let change = AccessBody { visibility, invite, remove };
    if change != AccessBody::default() {
        access = site.change_pod_access(&slug, &change)?;
    }
    context.ui.result(&access, || {
        let invited: Vec<_> = access.invited.iter().map(Login::as_str).collect();
        let invited = if invited.is_empty() { "nobody".into() } else { invited.join(", ") };
        format!("{slug} is for {}.\nInvited: {invited}.", audience(access.visibility))
    })
}
