//! A buyer's private templates for terms.

use hotpod_market::answers::{TaskAnswer, Tasks};
use hotpod_market::document::Patch;
use hotpod_market::terms::{Task, Template};
use hotpod_market::{Id, Refusal};

use super::{Moment, Sent, Who};
use crate::{App, Result};

const MOST_TASKS: usize = 200;

impl App {
    /// Newest first.
    pub async fn tasks(&self, who: &Who) -> Result<Tasks> {
        let account = who.account()?.clone();
        let mut tasks = self.store.peek(move |tx| tx.tasks_of(&account)).await?;
        tasks.sort_by_key(|task| (-task.created_at, task.task_id));
        Ok(Tasks { tasks })
    }

    pub async fn task(&self, who: &Who, id: Id) -> Result<TaskAnswer> {
        let account = who.account()?.clone();
        let task = self.store.peek(move |tx| tx.task(&account, id)).await?;
        Ok(TaskAnswer { task: task.ok_or(Refusal::TaskNotFound)? })
    }

    pub async fn add_task(&self, who: &Who, template: Template) -> Result<TaskAnswer> {
        let account = who.account()?.clone();
        self.trade(move |tx, Moment { now, mut randomness }| {
            Refusal::room_for(
                tx.tasks_of(&account)?.len(),
                MOST_TASKS,
                "tasks: remove an old one",
            )?;
            let task = Task { task_id: randomness.id(), created_at: now, template };
            tx.save_task(&account, &task)?;
            Ok(TaskAnswer { task })
        })
        .await
    }

    /// Orders that were placed with it keep their terms.
    pub async fn remove_task(&self, who: &Who, id: Id) -> Result<TaskAnswer> {
        let account = who.account()?.clone();
        self.trade(move |tx, _| {
            let task = tx.task(&account, id)?.ok_or(Refusal::TaskNotFound)?;
            tx.remove_task(&account, id)?;
            Ok(TaskAnswer { task })
        })
        .await
    }

    /// Orders that were placed with it keep their terms.
    pub async fn edit_task(&self, who: &Who, id: Id, patch: Sent<Patch>) -> Result<TaskAnswer> {
        let account = who.account()?.clone();
        self.trade(move |tx, _| {
            let mut task = tx.task(&account, id)?.ok_or(Refusal::TaskNotFound)?;
            task.template = patch?.apply(&task.template)?;
            tx.save_task(&account, &task)?;
            Ok(TaskAnswer { task })
        })
        .await
    }
}
