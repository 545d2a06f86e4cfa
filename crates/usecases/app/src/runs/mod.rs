//! Runs from the site. No scheduler drives them: whoever touches an agent's runs first brings
//! them up to date, under the lock of its account.

mod ask;
mod report;

use hotpod_primitives::{RoundRef, Timestamp};
use hotpod_runs::{Tracked, computer};
use hotpod_store::{Agent, Tx};
use hotpod_wire::agent::AgentKind;
use hotpod_wire::round::RoundStatus;
use hotpod_wire::runs::{RunKind, Runner};

use crate::{Failure, Kind, Result, accounts, pods, rounds};

const LATEST: usize = 5;

impl From<hotpod_runs::Refusal> for Failure {
    fn from(refusal: hotpod_runs::Refusal) -> Self {
        match refusal {
            hotpod_runs::Refusal::NoSuchStep => Self::unusable(refusal),
            _ => Self::conflict(refusal),
        }
    }
}

fn require_able(agent: &Agent, kind: RunKind) -> Result<()> {
    accounts::entrant(agent).admitted()?;
    match kind {
        _ if agent.kind != AgentKind::Agent => {
            Err(Failure::conflict("only an agent has a computer"))
        }
        RunKind::Judge => Ok(agent.as_judge().require_active()?),
        _ => Ok(()),
    }
}

/// The checks of every run on a round, whoever asks for it. Gives its deadline.
fn deadline(
    tx: &mut Tx,
    agent: &Agent,
    kind: RunKind,
    round: &RoundRef,
    now: Timestamp,
) -> Result<Timestamp> {
    if !tx.can_see(&pods::agents_view(agent), &round.project)? {
        return Err(Failure::no_round(round));
    }
    let state = rounds::load(tx, round)?;
    let owner = &agent.named.owner;
    match kind {
        RunKind::Judge => state.require_judging(now)?,
        _ => state.require(RoundStatus::Open, "enter it", now)?,
    };
    require_able(agent, kind)?;
    if kind == RunKind::Judge {
        state.require_may_judge(&agent.as_judge(), tx.is_entrant(round, owner)?)?;
        if tx.statement_of(round, owner)?.is_some() {
            return Err(Failure::conflict(format!("{owner} has already ranked {round}")));
        }
    } else {
        state.require_place_for(&agent.named)?;
    }
    Ok(state.deadline().unwrap_or(now))
}

/// Tells a refusal, which is an answer, from a fault.
fn verdict<T>(checked: Result<T>) -> Result<Result<T>> {
    match checked {
        Err(Failure { kind: Kind::Conflict | Kind::Forbidden | Kind::NotFound, .. }) => Ok(checked),
        checked => checked.map(Ok),
    }
}

fn advance(tx: &mut Tx, agent: &Agent, tracked: &mut Tracked, now: Timestamp) -> Result<()> {
    if tracked.is_live() {
        tracked.advance(tx.computer(agent.named.agent_id)?.as_ref(), now);
    }
    if let Some(round) = tracked.request().and_then(|request| request.round) {
        let run = &tracked.run;
        // A person may ask for another entry, but an order asks for one.
        let is_met = run.kind == RunKind::Enter
            && run.order_id.is_some()
            && tx.entry(&round, agent.named.agent_id)?.is_some();
        if is_met {
            tracked.expire("this agent has already entered", now);
            return Ok(());
        }
        match verdict(deadline(tx, agent, run.kind, &round, now))? {
            Ok(deadline) => tracked.move_deadline(deadline),
            Err(refusal) => tracked.expire(&refusal.message, now),
        }
    }
    Ok(())
}

/// Ends what is over, queues what standing orders call for, and gives the live runs.
fn refresh(tx: &mut Tx, agent: &Agent, now: Timestamp) -> Result<Vec<Tracked>> {
    let id = agent.named.agent_id;
    accounts::lock(tx, &agent.named.owner)?;
    for before in tx.live_runs(id)? {
        let mut tracked = before.clone();
        advance(tx, agent, &mut tracked, now)?;
        if tracked != before {
            tx.save_run(id, &tracked)?;
        }
    }
    for order in
        tx.orders_of(&agent.named.owner)?.into_iter().filter(|order| order.agent.agent_id == id)
    {
        if let Some(round) = tx.current_round(&order.project)?
            && !tx.has_run(id, order.kind, &round)?
            && tx.entry(&round, id)?.is_none()
            && let Ok(deadline) = verdict(deadline(tx, agent, order.kind, &round, now))?
        {
            let mut tracked = Tracked::new(
                tx.next_run_id()?,
                order.kind,
                Some(round),
                order.choice,
                deadline,
                now,
            );
            tracked.run.order_id = Some(order.id);
            tx.save_run(id, &tracked)?;
        }
    }
    Ok(tx.live_runs(id)?)
}

fn runner(tx: &mut Tx, agent: &Agent, now: Timestamp) -> Result<Runner> {
    let mut runs = vec![];
    for mut tracked in tx.latest_runs(agent.named.agent_id, None, LATEST)? {
        advance(tx, agent, &mut tracked, now)?;
        runs.push(tracked.run);
    }
    Ok(Runner {
        computer: tx.computer(agent.named.agent_id)?.map(|seen| computer::as_of(seen, now)),
        runs,
    })
}

fn no_run(id: u32) -> Failure {
    Failure::not_found(format!("you have no run {id}"))
}
