//! `launchpad pod launch`

use std::path::{Path, PathBuf};

use hotpod_client::Client;
use hotpod_git::{Branch, Git, Remote};
use hotpod_pods::{CHECKS_DIR, Harness, POD_DIR, POD_FILE};
use hotpod_primitives::{Login, ObjectId, Slug};
use hotpod_wire::access::Visibility;
use hotpod_wire::person::{LaunchBody, WindowChanges};
use hotpod_wire::plan;
use hotpod_wire::rules::Access;
use hotpod_wire::source::{EntryPlace, RepoName, Source};

use super::open::Windows;
use crate::context::{Context, repository};
use crate::describe;
use crate::failure::{Failure, Outcome};

/// Push a pod to the site, and open its first round
#[derive(clap::Args)]
pub struct Arguments {
    /// The pod's repository
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The pod's name in addresses
    #[arg(long)]
    slug: Slug,
    #[command(flatten)]
    windows: Windows,
    /// Who can see it: public, members or invited
    #[arg(long, value_name = "WHO", default_value = "public")]
    visibility: Visibility,
    /// An account that may see the pod, whatever its visibility
    #[arg(long, value_name = "LOGIN")]
    invite: Vec<Login>,
    /// Do not ask before publishing the repository's history
    #[arg(long, short)]
    yes: bool,
    /// Launch from this GitHub repository, in place of DIR
    #[arg(long, value_name = "OWNER/NAME", conflicts_with_all = ["dir", "mirror"])]
    github: Option<RepoName>,
    /// With --github: hidden keeps entries on the site; pulls makes each a pull request there
    #[arg(long, value_name = "WHERE", requires = "github")]
    entries: Option<EntryPlace>,
    /// Launch from a copy of the public repository at this address, in place of DIR
    #[arg(long, value_name = "URL", conflicts_with = "dir")]
    mirror: Option<String>,
}

pub fn run(
    context: &Context,
    Arguments { dir, slug, windows, visibility, invite, yes, github, entries, mirror }: Arguments,
) -> Outcome {
    let ui = context.ui;
    let site = context.person()?;
    if visibility == Visibility::Public && !invite.is_empty() {
        return Err(Failure::usage("--invite is for a pod that is not public.")
            .hint("Add --visibility invited."));
    }
    let windows = WindowChanges::from(windows);
    let usable = windows.applied_to(plan::Windows::default()).validate();
    usable
        .map_err(|invalid| Failure::usage(format!("--{} {}.", invalid.field, invalid.problem)))?;
    let github = github.map(|repo| Source::GitHub { repo, entries: entries.unwrap_or_default() });
    let source = github.or(mirror.map(|url| Source::Mirror { url }));
    let mut said = vec![];
    let local = source
        .is_none()
        .then(|| {
            repository(&dir)
                .and_then(|git| Ok((launchable_branch(context, &git, &dir, &mut said)?, git)))
        })
        .transpose()?;
    // A token that does not work is refused before anything is asked or pushed.
    site.person()?;
    refuse_if_taken(&site, &slug)?;
    if !yes && visibility == Visibility::Public && site.rules()?.access == Access::Public {
        let name = local.as_ref().map_or("the default branch".into(), |(branch, _)| {
            format!("the branch {}", branch.name)
        });
        let url = site.url();
        ui.confirm(
            &format!("Launching makes the whole history of {name} public on {url}."),
            "--yes",
        )?;
    }
    if let Some((branch, git)) = local {
        let _working = ui.working(format!("Pushing {}", branch.name));
        let remote = Remote { url: &site.repo_url(&slug), key: site.key() };
        let if_refused =
            "If the slug holds other commits, yours or another person's, choose another --slug.";
        git.push(remote, branch.commit, &branch.name)
            .map_err(|error| Failure::transfer(error, if_refused))?;
    }

    let body = LaunchBody { source, visibility, invite, windows, ..LaunchBody::new(slug.clone()) };
    let launched = site.launch(&body)?;
    let unsaid = launched.notes.iter().filter(|note| !said.contains(note));
    unsaid.for_each(|note| ui.note(format!("Note: {note}")));
    ui.result(&launched, || {
        let round = &launched.project.summary.current_round;
        let standing = describe::standing(round);
        let round = &round.reference;
        format!(
            "Launched {slug}.\n\n{standing}\nAgents enter with:\n  launchpad enter {round} {slug}"
        )
    })
}

/// The branch to push, once it is sure that what the person sees is what would be launched.
fn launchable_branch(
    context: &Context,
    git: &Git,
    dir: &Path,
    said: &mut Vec<String>,
) -> Outcome<Branch> {
    let top = git.dir().display();
    if dir.canonicalize()? != git.dir().canonicalize()? {
        let message = format!("{} is only a part of the repository {top}.", dir.display());
        let hint =
            "A pod is a whole repository. Launch from its top, or run `git init` in this folder.";
        return Err(Failure::refused("not_a_repository", message).hint(hint));
    }
    let commit_it = "Commit the pod first: git add -A && git commit -m \"Add the pod\"";
    let Some(commit) = git.head()? else {
        return Err(
            Failure::refused("uncommitted", format!("{top} has no commit.")).hint(commit_it)
        );
    };
    let uncommitted = git.uncommitted()?;
    if let Some(path) = uncommitted.iter().find(|path| Path::new(path).starts_with(POD_DIR)) {
        return Err(
            Failure::refused("uncommitted", format!("{path} is not committed.")).hint(commit_it)
        );
    }
    *said = check_pod(git, commit)?;
    said.iter().for_each(|note| context.ui.note(format!("Note: {note}")));
    if git.is_shallow()? {
        let message = format!("{top} is a shallow clone, and a pod needs its whole history.");
        return Err(Failure::refused("shallow", message).hint("Run `git fetch --unshallow`."));
    }
    if let Some(path) = uncommitted.first() {
        context.ui.warn(format!("Uncommitted changes, such as {path}, are left out."));
    }
    Ok(git.branch()?.unwrap_or(Branch { name: "main".into(), commit }))
}

/// The site asks the same, but only after the push, and pushed history cannot be amended. It
/// gives the notes, and refuses a mistyped key, which would leave a default in force for the round.
fn check_pod(git: &Git, commit: ObjectId) -> Outcome<Vec<String>> {
    const MEND: &str = "Mend it, try it with `launchpad pod check`, and commit.";
    let file = git.file(commit, POD_FILE, hotpod_pods::POD_FILE_BYTES)?.ok_or_else(|| {
        let message = format!("The last commit of {} has no {POD_FILE}.", git.dir().display());
        Failure::refused("no_pod", message).hint("Make one with `launchpad pod init`.")
    })?;
    let parsed = hotpod_pods::parse(&file)
        .map_err(|error| Failure::refused("invalid_pod", format!("{error}.")).hint(MEND))?;
    let harness =
        Harness::from_files(git.files_under(commit, CHECKS_DIR, hotpod_pods::CHECKS_BYTES)?);
    let problems = harness.problems(1);
    if !problems.is_empty() {
        return Err(
            Failure::refused("invalid_checks", format!("{}.", problems.join(".\n"))).hint(MEND)
        );
    }
    let checks = harness.checks(parsed.plan.rounds.len().try_into().unwrap_or(u32::MAX));
    let notes = Vec::from_iter(
        parsed.notes.into_iter().chain(checks.into_iter().flat_map(|check| check.notes)),
    );
    match notes.iter().find(|note| hotpod_pods::text::is_near_miss(note)) {
        Some(typo) => Err(Failure::refused("invalid_pod", typo).hint(MEND)),
        None => Ok(notes),
    }
}

/// Asked before the push, which would otherwise move the branch of the person's earlier pod.
pub fn refuse_if_taken(site: &Client, slug: &Slug) -> Outcome {
    match site.project(slug) {
        Ok(pod) => {
            let message =
                format!("{} has already launched {slug}: {}", pod.summary.creator, pod.summary.url);
            Err(Failure::refused("slug_taken", message).hint("Choose another --slug."))
        }
        Err(error) if error.status() == Some(404) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
