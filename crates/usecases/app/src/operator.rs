//! What operators do. Each act is saved together with its line in the audit log.

use hotpod_primitives::Login;
use hotpod_store::{Account, Pass, Tx};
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
    tx.is_operator(login)?
        .then_some(())
        .ok_or_else(|| Failure::forbidden("only the site's operators can do this"))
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
            by.iter().try_for_each(|login| require_operator(tx, login))?;
            let act = act.fields()?;
            let operated = app.carry_out(tx, by.as_ref(), &act)?;
            tx.audit(by.as_ref(), &operated.says, app.now())?;
            Ok((operated, act))
        });
        let (operated, act) = done.await?;
        if let OperatorAct::Bar { login, .. } | OperatorAct::Suspend { login, .. } = act {
            self.recount_seats(login).await?;
        }
        Ok(operated)
    }

    fn carry_out(&self, tx: &mut Tx, by: Option<&Login>, act: &OperatorAct) -> Result<Operated> {
        let either = |on: &bool, yes, no| if *on { yes } else { no };
        let mut url = None;
        let says = match act {
            OperatorAct::Invite => {
                url = Some(self.link(tx, Pass::Invitation, None)?);
                "made an invitation".to_owned()
            }
            OperatorAct::SignInLink { login } => {
                accounts::lock(tx, login)?;
                url = Some(self.link(tx, Pass::SignIn, Some(login))?);
                format!("made a sign-in link for {login}")
            }
            OperatorAct::Bar { login, on } => {
                let account = Account { barred: *on, ..accounts::lock(tx, login)? };
                tx.save_account(&account)?;
                format!("{} {login}", either(on, "barred", "lifted the bar on"))
            }
            OperatorAct::House { login, on } => {
                let account = Account { listed: *on, ..accounts::lock(tx, login)? };
                tx.save_account(&account)?;
                format!(
                    "{} {login} {} the house list",
                    either(on, "put", "took"),
                    either(on, "on", "off")
                )
            }
            OperatorAct::Operator { login, on: false } if by == Some(login) => {
                return Err(Failure::conflict("you cannot dismiss yourself: ask another operator"));
            }
            OperatorAct::Operator { login, on } => {
                accounts::lock(tx, login)?;
                tx.set_operator(login, *on)?;
                format!("{} {login} as an operator", either(on, "appointed", "dismissed"))
            }
            OperatorAct::Suspend { login, agent, on } => {
                let agent = accounts::own(tx, login, agent)?;
                // A seat is the account's, whichever of its agents takes it.
                for one in tx.agents_of(login)? {
                    tx.set_judging(one.named.agent_id, one.judges, *on)?;
                }
                format!("{} the judge {}", either(on, "suspended", "reinstated"), agent.named)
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
            stuck_jobs: self.stuck_jobs(by.clone()).await?,
            audit: self.audit_log(by, query.before).await?,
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
        let standing = |(Account { login, label, barred, listed: house }, operator)| {
            let judges = judges.remove(&login).unwrap_or_default();
            AccountStanding { login, label, barred, house, operator, judges }
        };
        Ok(page.into_iter().map(standing).collect())
    }

    pub async fn stuck_jobs(&self, by: Login) -> Result<Vec<StuckJob>> {
        self.store.peek(move |tx| require_operator(tx, &by).and_then(|()| stuck_jobs(tx))).await
    }

    pub async fn audit_log(&self, by: Login, before: Option<i64>) -> Result<Vec<Audited>> {
        let log = self.store.peek(move |tx| {
            require_operator(tx, &by)?;
            Ok(tx.audit_before(before.unwrap_or(i64::MAX), OVERVIEW_PAGE)?)
        });
        log.await
    }
}
