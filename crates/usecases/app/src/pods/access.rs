//! A pod's creator chooses who can see it, and invites people.

use std::collections::BTreeSet;

use hotpod_primitives::{Login, Slug};
use hotpod_store::{Account, Project, Tx};
use hotpod_wire::Invalid;
use hotpod_wire::access::{AccessBody, MOST_INVITED, PodAccess, Visibility};

use crate::settings::Settings;
use crate::{App, Body, Failure, Result};

/// Refuses logins that have no account. `field` is where they were named.
pub(super) fn require_accounts(tx: &mut Tx, field: &str, logins: &[Login]) -> Result<()> {
    if logins.len() > MOST_INVITED {
        return Err(Invalid::new(field, format!("names over {MOST_INVITED} accounts")).into());
    }
    for login in logins {
        if !tx.has_account(login)? {
            let problem = format!("names {login}, who has no account on this site");
            return Err(Invalid::new(field, problem).into());
        }
    }
    Ok(())
}

/// Lets accounts see a pod. Each then watches it, unless they once stopped. A watch starts an
/// autopilot's paid runs, so where strangers can invite, each must begin it for themselves.
pub(super) fn invite(
    tx: &mut Tx,
    settings: &Settings,
    slug: &Slug,
    accounts: &BTreeSet<Login>,
) -> Result<()> {
    for account in accounts {
        tx.add_guest(slug, account)?;
        if !settings.is_open_to_strangers() {
            tx.watch(slug, account, None)?;
        }
    }
    // The creator is a guest too.
    if tx.guests(slug)?.len() > MOST_INVITED + 1 {
        return Err(Failure::conflict(format!(
            "a pod invites at most {MOST_INVITED} accounts: open it to the site's members"
        )));
    }
    Ok(())
}

fn access_of(tx: &mut Tx, pod: &Project) -> Result<PodAccess> {
    let mut invited = tx.guests(&pod.slug)?;
    invited.remove(&pod.creator);
    Ok(PodAccess { visibility: pod.visibility, invited: invited.into_iter().collect() })
}

/// Someone who lost sight of a round in its middle could neither reveal nor judge.
fn require_nobody_playing(tx: &mut Tx, slug: &Slug) -> Result<()> {
    let Some(current) = tx.current_round(slug)? else { return Ok(()) };
    if tx.lock_round(&current)?.is_some_and(|round| round.has_players()) {
        return Err(Failure::conflict(format!(
            "{current} is under way, so nobody can be shut out of the pod: wait until it settles, or cancel it"
        )));
    }
    Ok(())
}

impl App {
    pub async fn pod_access(&self, account: &Account, slug: Slug) -> Result<PodAccess> {
        let login = account.login.clone();
        let access = self.store.read(move |tx| {
            let pod = super::own(tx, &slug, &login)?;
            access_of(tx, &pod)
        });
        access.await
    }

    pub async fn change_pod_access(
        &self,
        account: &Account,
        slug: Slug,
        body: Body<AccessBody>,
    ) -> Result<PodAccess> {
        let login = account.login.clone();
        let app = self.clone();
        let changed = self.store.write(move |tx| {
            tx.lock_account(&login)?;
            let before = super::own(tx, &slug, &login)?;
            let AccessBody { visibility, invite: invited, remove } = body.fields()?;
            require_accounts(tx, "invite", &invited)?;
            require_accounts(tx, "remove", &remove)?;
            if remove.contains(&login) {
                return Err(Invalid::new("remove", "names the pod's creator").into());
            }
            let visibility = visibility.unwrap_or(before.visibility);
            let guests = tx.guests(&slug)?;
            let loses_some = before.visibility != Visibility::Invited
                || remove.iter().any(|account| guests.contains(account));
            if visibility == Visibility::Invited && loses_some {
                require_nobody_playing(tx, &slug)?;
            }
            tx.set_visibility(&slug, visibility)?;
            remove.iter().try_for_each(|account| tx.remove_guest(&slug, account))?;
            invite(tx, &app.settings, &slug, &invited.into_iter().collect())?;
            tx.dismiss_outsiders(&slug)?;
            tx.change_board()?;
            access_of(tx, &Project { visibility, ..before })
        });
        changed.await
    }
}
