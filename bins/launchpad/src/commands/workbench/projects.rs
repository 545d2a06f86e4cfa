//! The registry of repositories, which needs no daemon.

use std::path::PathBuf;

use hotpod_workbench_app::Home;
use serde_json::json;

use crate::context::{Context, repository};
use crate::failure::Outcome;
use crate::ui::table;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Register a repository, or enable it again
    Add {
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// [default: the folder's name]
        #[arg(long)]
        name: Option<String>,
    },
    /// List the registered repositories
    List,
    /// Start nothing more in a project, until it is added again
    Disable { name: String },
    /// Stop serving a project. Its tickets, runs and branches stay
    Remove { name: String },
}

pub fn run(context: &Context, home: &Home, command: Command) -> Outcome {
    match command {
        Command::Add { dir, name } => {
            let added = home.add_project(&repository(&dir)?, name.as_deref())?;
            let config = home.project_dir(&added.name).join("config.toml").display().to_string();
            let text = || format!("Added {}. Its settings are in {config}.", added.name);
            context
                .ui
                .result(&json!({ "name": added.name, "path": added.path, "config": config }), text)
        }
        Command::List => {
            let projects = home.config()?.projects;
            let rows = projects.iter().map(|one| {
                [one.name.as_str(), &one.path, if one.disabled { "disabled" } else { "" }]
                    .map(String::from)
            });
            context.ui.result(&json!({ "projects": projects }), || {
                if projects.is_empty() {
                    "No projects. Add one with `launchpad workbench project add`.".into()
                } else {
                    table(rows)
                }
            })
        }
        Command::Disable { name } => {
            home.disable_project(&name)?;
            context.ui.result(&json!({ "name": name }), || format!("Disabled {name}."))
        }
        Command::Remove { name } => {
            home.remove_project(&name)?;
            let kept = home.project_dir(&name);
            context.ui.result(&json!({ "name": name }), || {
                format!("Removed {name}. Its records stay in {}.", kept.display())
            })
        }
    }
}
