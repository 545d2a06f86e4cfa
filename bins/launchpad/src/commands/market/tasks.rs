//! `launchpad market tasks`

use hotpod_client::Repeat;
use hotpod_market::Id;
use hotpod_market::answers::{TaskAnswer, Tasks};
use hotpod_recordings::document;
use serde_json::json;

use super::access;
use crate::context::Context;
use crate::failure::Outcome;
use crate::ui::headed;

/// List your tasks, which are templates for terms; with flags, make, change or remove one
#[derive(clap::Args)]
pub struct Arguments {
    /// The task to change
    task: Option<Id>,
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// What to record
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// What a unit must do to be accepted
    #[arg(long, value_name = "TEXT")]
    acceptance_bar: Option<String>,
    #[arg(long, value_name = "TEXT")]
    formats: Option<String>,
    /// Non-exclusive or Undecided
    #[arg(long, value_name = "TEXT")]
    rights: Option<String>,
    /// Remove it; the orders that were placed with it keep their terms
    #[arg(long, requires = "task", conflicts_with_all = ["title", "description", "acceptance_bar", "formats", "rights"])]
    remove: bool,
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let Arguments { task, title, description, acceptance_bar, formats, rights, remove } = arguments;
    let market = access::keyed(context)?;
    let fields = document::given(json!({
        "title": title, "description": description, "acceptance_bar": acceptance_bar, "formats": formats, "rights": rights,
    }));
    let describe = |tasks: &[hotpod_market::terms::Task]| {
        let rows = tasks.iter().map(|task| {
            let template = &task.template;
            [
                task.task_id.to_string(),
                template.title.as_deref().unwrap_or("-").into(),
                template.description.0.clone(),
            ]
        });
        headed(["TASK", "TITLE", "DESCRIPTION"], rows, "No tasks. Make one with --description.")
    };
    let answer: TaskAnswer = match (task, fields.is_null()) {
        (Some(id), _) if remove => {
            let removed: TaskAnswer = market.delete(&format!("market/tasks/{id}"))?;
            return context.ui.result(&removed, || format!("Removed task {id}."));
        }
        (None, true) => {
            let all: Tasks = market.get("market/tasks")?;
            return context.ui.result(&all, || describe(&all.tasks));
        }
        (None, false) => market.post("market/tasks", &fields, Repeat::Never)?,
        (Some(id), true) => market.get(&format!("market/tasks/{id}"))?,
        (Some(id), false) => market.patch(&format!("market/tasks/{id}"), &fields)?,
    };
    context.ui.result(&answer, || describe(std::slice::from_ref(&answer.task)))
}
