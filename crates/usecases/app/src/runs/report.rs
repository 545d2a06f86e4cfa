//! What a computer does: it reports, steps through its runs, and pushes a launch's draft.

use hotpod_forge::Repo;
use hotpod_primitives::Slug;
use hotpod_runs::{Tracked, computer};
use hotpod_store::Agent;
use hotpod_wire::runs::{Asked, Report, Run, RunStatus, Runner, StepBody};

use super::{no_run, refresh};
use crate::{App, Body, Result};

/// How many cancelled runs are searched for one that its computer has not heard of.
const LATEST_CANCELLED: usize = 50;

impl App {
    pub async fn runner(&self, agent: Agent) -> Result<Runner> {
        let app = self.clone();
        self.store
            .write(move |tx| {
                refresh(tx, &agent, app.now()).and_then(|_| super::runner(tx, &agent, app.now()))
            })
            .await
    }

    pub async fn report(&self, agent: Agent, report: Report) -> Result<Asked> {
        let app = self.clone();
        let id = agent.named.agent_id;
        let asked = self.store.write(move |tx| {
            let live = refresh(tx, &agent, app.now())?;
            let computer = computer::reported(report, tx.computer(id)?.as_ref(), app.now());
            tx.save_computer(id, &computer)?;
            Ok(Asked {
                requests: live.iter().filter_map(Tracked::request).collect(),
                cancel: live
                    .iter()
                    .chain(&tx.latest_runs(id, Some(RunStatus::Cancelled), LATEST_CANCELLED)?)
                    .filter(|one| one.must_stop())
                    .map(|one| one.run.id)
                    .collect(),
                ordered: tx
                    .orders_of(&agent.named.owner)?
                    .into_iter()
                    .map(|order| order.project)
                    .collect(),
                watched: tx.watched_by(&agent.named.owner)?,
            })
        });
        asked.await
    }

    pub async fn step_run(&self, agent: Agent, id: u32, body: Body<StepBody>) -> Result<Run> {
        let app = self.clone();
        let stepped = self.store.write(move |tx| {
            refresh(tx, &agent, app.now())?;
            let (own, mut tracked) = tx
                .run(id)?
                .filter(|(whose, _)| *whose == agent.named.agent_id)
                .ok_or_else(|| no_run(id))?;
            tracked.step(body.fields()?, app.now())?;
            tx.save_run(own, &tracked)?;
            Ok(tracked.run)
        });
        stepped.await
    }

    /// The one push that an agent's key may make: the unlaunched draft that its running launch names.
    pub async fn repo_to_draft(&self, slug: Slug, agent: Agent) -> Result<Option<Repo>> {
        let app = self.clone();
        let account = agent.account.clone();
        let wanted = slug.clone();
        let allowed = self.store.write(move |tx| -> Result<_> {
            let names_it = |Tracked { run, .. }: &Tracked| {
                run.status == RunStatus::Running
                    && !run.cancel_asked
                    && run.idea.as_ref().is_some_and(|idea| idea.slug == wanted)
            };
            Ok(refresh(tx, &agent, app.now())?.iter().any(names_it)
                && tx.project(&wanted)?.is_none_or(|pod| pod.launched_at.is_none()))
        });
        if allowed.await? { self.repo_to_push(slug, &account).await.map(Some) } else { Ok(None) }
    }
}
