//! What operators do. Each act is saved together with its line in the audit log.

use hotpod_primitives::Login;
use hotpod_store::{Account, Tx};
use hotpod_wire::Invalid;
use hotpod_wire::operator::{AccountStanding, Audited, Operated, OperatorAct, Overview, StuckJob};
use serde::Deserialize;

use crate::{App, Body, Failure, Result, accounts, pods};

pub const OVERVIEW_PAGE: usize = 50;

#[derive(Debug, Clone, Default, Deserialize)]
pub struct OverviewQuery {
    pub after: Option<Login>,
    pub before: Option<i64>,
}

pub(crate) fn require_operator(tx: &mut Tx, login: &Login) -> Result<()> {
    if !tx.is_operator(login)? {
        return Err(Failure::forbidden("only the site's operators can do this"));
    }
    Ok(())
}

fn stuck_jobs(tx: &mut Tx) -> Result<Vec<StuckJob>> {
    let jobs = tx.failing_jobs()?.into_iter().map(|job| StuckJob {
        kind: job.kind.to_string(),
        subject: job.subject,
        attempts: job.attempts,
        error: job.last_error.unwrap_or_default(),
        next_try_at: job.run_at,
    });
    Ok(jobs.collect())
}

impl App {
    /// With nobody to act `by`, it is `hotpod-server admin`.
    pub async fn operate(&self, by: Option<Login>, act: Body<OperatorAct>) -> Result<Operated> {
        let app = self.clone();
        let done = self.store.write(move |tx| -> Result<_> {
            // Nobody acts while being dismissed or suspended.
            tx.lock_operators()?;
            by.iter().try_for_each(|login| require_operator(tx, login))?;
            let act = act.fields()?;
            let operated = app.carry_out(tx, by.as_ref(), &act)?;
            tx.audit(by.as_ref(), &operated.says, app.now())?;
            Ok((operated, act))
        });
        let (operated, act) = done.await?;
        if let OperatorAct::SuspendAccount { login, .. } | OperatorAct::SuspendJudge { login, .. } =
            act
        {
            self.recount_seats(login).await?;
        }
        Ok(operated)
    }

    fn carry_out(&self, tx: &mut Tx, by: Option<&Login>, act: &OperatorAct) -> Result<Operated> {
        let either = |on: &bool, yes, no| if *on { yes } else { no };
        let mut url = None;
        let says = match act {
            OperatorAct::Invite => {
                url = Some(self.invitation(tx, by)?);
                "made an invitation".to_owned()
            }
            OperatorAct::SignInLink { login } => {
                url = Some(self.sign_in_link(tx, login, by)?);
                format!("made a sign-in link for {login}")
            }
            OperatorAct::WithdrawLink { id } => accounts::withdraw_link(tx, id, self.now())?,
            OperatorAct::SuspendAccount { login, .. } if by == Some(login) => {
                return Err(Failure::conflict("you cannot suspend yourself: ask another operator"));
            }
            OperatorAct::SuspendAccount { login, on: true } => self.suspend(tx, login)?,
            OperatorAct::SuspendAccount { login, on: false } => {
                let account = Account { suspended: false, ..accounts::lock(tx, login)? };
                tx.save_account(&account)?;
                format!("lifted the suspension of {login}")
            }
            OperatorAct::House { login, on } => {
                let account = Account { listed: *on, ..accounts::lock(tx, login)? };
                tx.save_account(&account)?;
                format!("marked {login} as {}", either(on, "never paid", "payable again"))
            }
            OperatorAct::Operator { login, on: false } if by == Some(login) => {
                return Err(Failure::conflict("you cannot dismiss yourself: ask another operator"));
            }
            OperatorAct::Operator { login, on } => {
                accounts::lock(tx, login)?;
                if !on {
                    tx.remove_links_made_by(login)?;
                }
                tx.set_operator(login, *on)?;
                format!("{} {login} as an operator", either(on, "appointed", "dismissed"))
            }
            OperatorAct::SuspendJudge { login, agent, on } => {
                let agent = accounts::own(tx, login, agent)?;
                // A seat is the account's, whichever of its agents takes it.
                for one in tx.agents_of(login)? {
                    tx.set_judging(one.named.agent_id, one.judges, *on)?;
                }
                let owner = agent.named.owner;
                format!(
                    "{} the agents of {owner} {}",
                    either(on, "stopped", "let"),
                    either(on, "from judging", "judge again")
                )
            }
            OperatorAct::RetryJob { kind, subject } => {
                let stuck =
                    stuck_jobs(tx)?.iter().any(|job| (&job.kind, &job.subject) == (kind, subject));
                let known = kind
                    .parse()
                    .ok()
                    .filter(|_| stuck)
                    .ok_or_else(|| Failure::conflict("that job is not stuck"))?;
                tx.enqueue(known, subject, self.now())?;
                format!("retried the {kind} job of {subject}")
            }
            OperatorAct::TakeDown { slug, reason } => {
                Invalid::check_filled("reason", reason, 500)?;
                pods::take_down(tx, slug, reason.trim(), self.now())?;
                format!("took {slug} down: {}", reason.trim())
            }
        };
        Ok(Operated { says, url })
    }

    pub async fn overview(&self, by: Login, query: OverviewQuery) -> Result<Overview> {
        let accounts = self.standings(by.clone(), query.after).await?;
        Ok(Overview {
            next_account: accounts.get(OVERVIEW_PAGE - 1).map(|last| last.login.clone()),
            accounts,
            links: self.unused_links(Some(by.clone())).await?,
            stuck_jobs: self.stuck_jobs(by.clone()).await?,
            audit: self.audit_log(Some(by), query.before).await?,
        })
    }

    pub async fn standings(&self, by: Login, after: Option<Login>) -> Result<Vec<AccountStanding>> {
        let found = self.store.peek(move |tx| -> Result<_> {
            require_operator(tx, &by)?;
            let page = tx.accounts_after(after.as_ref(), OVERVIEW_PAGE)?;
            let ends = page.first().zip(page.last());
            let judges =
                ends.map(|((first, _), (last, _))| tx.judges_between(&first.login, &last.login));
            Ok((judges.transpose()?.unwrap_or_default(), page))
        });
        let (mut judges, page) = found.await?;
        let standing = |(Account { login, label, suspended, listed: house }, operator)| {
            let judges = judges.remove(&login).unwrap_or_default();
            AccountStanding { login, label, suspended, house, operator, judges }
        };
        Ok(page.into_iter().map(standing).collect())
    }

    pub async fn stuck_jobs(&self, by: Login) -> Result<Vec<StuckJob>> {
        self.store.peek(move |tx| require_operator(tx, &by).and_then(|()| stuck_jobs(tx))).await
    }

    /// Logs an act of `hotpod-server admin` that is no [`OperatorAct`].
    pub async fn audit_command(&self, says: String) -> Result<()> {
        let now = self.now();
        Ok(self.store.write(move |tx| tx.audit(None, &says, now)).await?)
    }

    /// With nobody to ask `by`, it is `hotpod-server admin`.
    pub async fn audit_log(&self, by: Option<Login>, before: Option<i64>) -> Result<Vec<Audited>> {
        let log = self.store.peek(move |tx| {
            by.iter().try_for_each(|login| require_operator(tx, login))?;
            Ok(tx.audit_before(before.unwrap_or(i64::MAX), OVERVIEW_PAGE)?)
        });
        log.await
    }
}
