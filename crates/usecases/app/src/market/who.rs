//! Who calls the market, and what that lets them see.

use hotpod_market::Refusal;
use hotpod_market::key::Key;
use hotpod_market::order::Deal;
use hotpod_market::robot::Bound;
use hotpod_primitives::Login;

use crate::{Result, Session};

#[derive(Debug, Clone)]
pub enum Who {
    Key(Login, Box<Key>),
    Session {
        account: Login,
        operator: bool,
    },
    AdminToken,
    /// `hotpod-server admin`.
    CommandLine,
}

impl From<&Session> for Who {
    fn from(session: &Session) -> Self {
        Self::Session { account: session.account.login.clone(), operator: session.operator }
    }
}

impl Who {
    pub fn account(&self) -> Result<&Login> {
        match self {
            Self::Key(account, _) | Self::Session { account, .. } => Ok(account),
            Self::AdminToken | Self::CommandLine => Err(Refusal::ApiKeyRequired.into()),
        }
    }

    pub fn key(&self) -> Option<&Key> {
        if let Self::Key(_, key) = self { Some(key) } else { None }
    }

    /// The cell that a robot's credential is bound to.
    pub fn robot(&self) -> Option<&Bound> {
        self.key()?.cell.as_ref()
    }

    /// A robot sees only the orders of its provider whose list names it.
    pub(super) fn may_see(&self, deal: &Deal) -> bool {
        let provides = self.account().is_ok_and(|account| *account == deal.provider.login);
        self.robot().is_none_or(|robot| provides && robot.works_on(&deal.order))
    }

    /// A key is never an admin, whoever made it.
    pub fn is_admin(&self) -> bool {
        matches!(self, Self::AdminToken | Self::CommandLine | Self::Session { operator: true, .. })
    }

    pub(super) fn require_admin(&self) -> Result<()> {
        if !self.is_admin() {
            return Err(Refusal::AdminRequired.into());
        }
        Ok(())
    }
}
