//! What a person does: asks for a run, cancels one, and gives standing orders.

use hotpod_primitives::{Login, RoundRef, Slug};
use hotpod_runs::{LAUNCH_WINDOW, Tracked, computer};
use hotpod_store::{Tx, Viewer};
use hotpod_wire::Invalid;
use hotpod_wire::agent::AgentKind;
use hotpod_wire::runs::{Idea, Order, OrderBody, OwnRunner, Run, RunBody, RunKind};

use super::{deadline, no_run, refresh, require_able, verdict};
use crate::{App, Failure, Result, accounts, pods};

const MOST_LIVE_RUNS: usize = 20;

/// The repository's name if that is free, else one with the run's number.
fn free_slug(tx: &mut Tx, repo: Option<&str>, id: u32) -> Result<Slug> {
    let name =
        repo.and_then(|repo| repo.rsplit('/').next()).map(|name| name.replace(['.', '_'], "-"));
    let numbered = name.as_ref().map(|name| format!("{name}-{id}"));
    for slug in [name, numbered, Some(format!("pod-{id}"))]
        .into_iter()
        .flatten()
        .filter_map(|name| name.parse().ok())
    {
        if tx.project(&slug)?.is_none() {
            return Ok(slug);
        }
    }
    Err(Failure::conflict("that name is taken: give the repository another"))
}

impl App {
    pub async fn ask_run(
        &self,
        owner: Login,
        RunBody { agent, kind, round, idea, repo, choice }: RunBody,
    ) -> Result<Run> {
        let app = self.clone();
        let asked = self.store.write(move |tx| {
            let agent = accounts::own(tx, &owner, &agent)?;
            let now = app.now();
            let live = refresh(tx, &agent, now)?;
            let (round, until) = match (kind, round) {
                (RunKind::Launch, _) => {
                    require_able(&agent, kind).map(|()| (None, now + LAUNCH_WINDOW))?
                }
                (_, Some(round)) => (Some(round.clone()), deadline(tx, &agent, kind, &round, now)?),
                (_, None) => return Err(Invalid::new("round", "is missing").into()),
            };
            computer::check(&choice, tx.computer(agent.named.agent_id)?.as_ref())?;
            if live.iter().any(|one| (one.run.kind, &one.run.round) == (kind, &round)) {
                return Err(Failure::conflict(
                    "this agent already has such a run: wait for it, or cancel it",
                ));
            }
            if live.len() >= MOST_LIVE_RUNS {
                return Err(Failure::conflict(format!(
                    "an agent has at most {MOST_LIVE_RUNS} runs waiting: cancel one first"
                )));
            }
            let mut tracked = Tracked::new(tx.next_run_id()?, kind, round, choice, until, now);
            if kind == RunKind::Launch {
                let (idea, repo) = hotpod_runs::idea(&idea.unwrap_or_default(), repo.as_deref())?;
                tracked.run.idea = Some(Idea {
                    slug: free_slug(tx, repo.as_deref(), tracked.run.id)?,
                    idea,
                    repo,
                });
            }
            tx.save_run(agent.named.agent_id, &tracked)?;
            Ok(tracked.run)
        });
        asked.await
    }

    pub async fn cancel_run(&self, owner: Login, id: u32) -> Result<Run> {
        let app = self.clone();
        let cancelled = self.store.write(move |tx| {
            let (whose, _) = tx.run(id)?.ok_or_else(|| no_run(id))?;
            let agent =
                verdict(accounts::own(tx, &owner, &whose.to_string()))?.map_err(|_| no_run(id))?;
            refresh(tx, &agent, app.now())?;
            let (_, mut tracked) = tx.run(id)?.ok_or_else(|| no_run(id))?;
            tracked.cancel(app.now())?;
            tx.save_run(whose, &tracked)?;
            Ok(tracked.run)
        });
        cancelled.await
    }

    /// Replaces the account's order on a pod, or ends it. What the last one had only queued is cancelled.
    pub async fn set_order(
        &self,
        owner: Login,
        project: Slug,
        body: Option<OrderBody>,
    ) -> Result<Option<Order>> {
        let app = self.clone();
        let set = self.store.write(move |tx| {
            accounts::lock(tx, &owner)?;
            if let Some(last) =
                tx.orders_of(&owner)?.into_iter().find(|order| order.project == project)
            {
                let queued =
                    |one: &Tracked| one.run.order_id == Some(last.id) && one.request().is_some();
                for mut tracked in tx.live_runs(last.agent.agent_id)?.into_iter().filter(queued) {
                    tracked.expire("its standing order ended", app.now());
                    tx.save_run(last.agent.agent_id, &tracked)?;
                }
            }
            let Some(OrderBody { agent, kind, choice }) = body else {
                return Ok(tx.replace_order(&owner, &project, None).map(|()| None)?);
            };
            pods::require_visible(tx, &Viewer::Account(owner.clone()), &project)?;
            pods::launched(tx, &project)?;
            if kind == RunKind::Launch {
                return Err(Invalid::new("kind", "must be enter or judge").into());
            }
            let agent = accounts::own(tx, &owner, &agent)?;
            require_able(&agent, kind)?;
            computer::check(&choice, tx.computer(agent.named.agent_id)?.as_ref())?;
            // The round's opening then wakes a computer that follows the inbox.
            tx.watch(&project, &owner, None)?;
            let order =
                Order { id: tx.next_run_id()?, project, agent: agent.named.clone(), kind, choice };
            tx.replace_order(&owner, &order.project, Some(&order))?;
            refresh(tx, &agent, app.now()).map(|_| Some(order))
        });
        set.await
    }

    /// An account's agents, each with whether it could be asked for this run now.
    pub async fn runners(
        &self,
        owner: Login,
        wanted: Option<(RunKind, Option<RoundRef>)>,
    ) -> Result<Vec<(OwnRunner, bool)>> {
        let now = self.now();
        let found = self.store.peek(move |tx| {
            let orders = tx.orders_of(&owner)?;
            let mut runners = vec![];
            for agent in tx
                .agents_of(&owner)?
                .into_iter()
                .filter(|agent| !agent.revoked && agent.kind == AgentKind::Agent)
            {
                let able = match &wanted {
                    Some((kind, Some(round))) => {
                        verdict(deadline(tx, &agent, *kind, round, now))?.is_ok()
                    }
                    Some((kind, None)) => require_able(&agent, *kind).is_ok(),
                    None => true,
                };
                let orders =
                    orders.iter().filter(|order| order.agent == agent.named).cloned().collect();
                runners.push((
                    OwnRunner {
                        runner: super::runner(tx, &agent, now)?,
                        agent: agent.named,
                        orders,
                    },
                    able,
                ));
            }
            Ok(runners)
        });
        found.await
    }
}
