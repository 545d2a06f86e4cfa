//! A buyer's tasks: private templates for terms.

use hotpod_market::terms::{NON_EXCLUSIVE, Task, Template};

use super::form::about;
use super::or_none;
use super::prelude::*;

pub fn name(Task { template, .. }: &Task) -> String {
    let title = template.title.as_deref().filter(|title| !title.is_empty());
    format!("{:.120}", title.unwrap_or(&template.description))
}

fn fields(form: &Form, task: Option<&Template>) -> Markup {
    let was = |field: fn(&Template) -> Option<&str>| task.and_then(field).unwrap_or_default();
    // The API takes any words here, and refuses them only in an order.
    let rights = [NON_EXCLUSIVE, was(|task| task.rights.as_deref())];
    let rights = std::collections::BTreeSet::from_iter(
        rights.into_iter().filter(|rights| !rights.is_empty()),
    );
    html! {
        (form.text(field("title", "Title").optional(), was(|task| task.title.as_deref())))
        (form.area(field("description", "What to record"), 3, was(|task| Some(&task.description))))
        (form.area(field("acceptance_bar", "What a unit must do to be accepted").optional(), 2, was(|task| task.acceptance_bar.as_deref())))
        div.fields {
            (form.text(field("formats", "Formats").optional(), was(|task| task.formats.as_deref())))
            (form.choice(field("rights", "Rights"), or_none("Undecided", rights.into_iter().map(|one| (one.into(), one.into()))), was(|task| task.rights.as_deref())))
        }
    }
}

async fn page(visit: &Visit<'_>) -> Result<Shown> {
    let tasks = visit.app.tasks(&who(visit)?).await?.tasks;
    let new = Form::new(visit, "add", "");
    let content = html! {
        (heading("Tasks", "A task fills the gaps in an order's terms. Only you see it, and changing it changes no order."))
        div.split.even {
            div {
                @if tasks.is_empty() { (empty("You have no tasks.")) }
                @for task in &tasks { @let form = Form::new(visit, "edit", task.task_id); section.card {
                    h2 { (name(task)) }
                    @if task.template.title.is_some() { p.said { (*task.template.description) } }
                    p { code { (task.task_id) } }
                    (form.folded("Change it", html! { (fields(&form, Some(&task.template))) button { "Save the task" } }))
                    (Form::new(visit, "remove", task.task_id).folded("Remove it", html! {
                        (ask("Remove this task? The orders that were placed with it keep their terms.", "Yes, remove it")) button.danger { "Remove the task" }
                    }))
                } }
            }
            div { section.card { h2 { "New task" } (new.around(html! { (fields(&new, None)) button.primary { "Add the task" } })) } }
        }
    };
    Ok(frame(visit, "Tasks", content))
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    page(visit).await?.answer(visit)
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let app = visit.app;
    let who = who(visit)?;
    let sent =
        Sent::new(visit).texts(&["title", "description", "acceptance_bar", "formats", "rights"]);
    let done = async {
        match visit.text("act") {
            "add" => app.add_task(&who, sent.read()?).await?,
            "edit" => {
                app.edit_task(&who, about(visit, Refusal::TaskNotFound)?, sent.patch()).await?
            }
            "remove" => {
                app.remove_task(&who, about(visit, Refusal::TaskNotFound)?).await?;
                return Ok(Flash::says("the task is removed"));
            }
            _ => return Err(unknown_act()),
        };
        Ok(Flash::says("the task is saved"))
    };
    settle(visit, done.await, page(visit)).await
}
