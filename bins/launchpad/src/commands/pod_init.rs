//! `launchpad pod init`

use std::fs;
use std::path::PathBuf;

use hotpod_git::Git;
use hotpod_pods::POD_FILE;
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::templates::Template;
use crate::ui::one_line;

/// Start a pod: a pod file with one round, and its checks
#[derive(clap::Args, Default)]
pub struct Arguments {
    /// A new folder, or the top of a repository
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// The checks' language [default: the repository's, else node]
    #[arg(long)]
    pub template: Option<Template>,
    /// Use the repository's own tests as the check, such as "cargo test"
    #[arg(long, value_name = "CMD")]
    pub wrap: Option<String>,
    /// Add only this round's checks, to a pod that exists
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub round: Option<u32>,
}

#[derive(Serialize)]
struct Made {
    dir: String,
    files: Vec<String>,
}

pub fn run(context: &Context, Arguments { dir, template, wrap, round }: Arguments) -> Outcome {
    let contents = template.unwrap_or_else(|| Template::of(&dir)).files(round, wrap.as_deref());
    let files: Vec<_> = contents.iter().map(|(path, _)| path.clone()).collect();
    if let Some(taken) =
        files.iter().map(|path| dir.join(path)).find(|path| path.symlink_metadata().is_ok())
    {
        let message = format!("{} exists already, so nothing was written.", taken.display());
        return Err(Failure::refused("pod_exists", message)
            .hint("Check the pod with `launchpad pod check`."));
    }
    let dir = fs::create_dir_all(&dir)
        .and_then(|()| dir.canonicalize())
        .map_err(|error| Failure::file(&dir, error))?;
    let is_empty = dir.read_dir()?.next().is_none();
    match Git::discover(&dir)? {
        Some(git) if git.dir() == dir => {}
        Some(git) if !is_empty => {
            let message = format!(
                "{} is only a part of the repository {}.",
                dir.display(),
                git.dir().display()
            );
            return Err(Failure::refused("not_a_repository", message)
                .hint("A pod is a whole repository. Start it at the top, or in a new folder."));
        }
        _ => drop(Git::init(&dir)?),
    }
    let name = one_line(&dir.file_name().unwrap_or_default().to_string_lossy());
    let title: String =
        if name.is_empty() { "A new pod".into() } else { name.chars().take(100).collect() };
    for (path, content) in contents {
        let path = dir.join(path);
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        folder
            .and_then(|()| fs::write(&path, content.replace("{title}", &title)))
            .map_err(|error| Failure::file(&path, error))?;
    }

    let next = round.map_or("launchpad pod launch --slug <slug>".into(), |round| {
        format!("git push && launchpad prepare <slug>/{round}")
    });
    let brief = round.map_or("your own brief and checks".into(), |round| {
        format!("your own checks, and a `# Round {round}` in {POD_FILE} if it has none")
    });
    let made = Made { dir: dir.display().to_string(), files };
    context.ui.result(&made, || {
        format!(
            "Wrote, in {}:\n  {}\n\nIt works as it is. Write {brief}, then in that folder:\n  \
             launchpad pod check\n  git add -A && git commit -m \"Add the checks\"\n  {next}",
            made.dir,
            made.files.join("\n  ")
        )
    })
}
