//! Who can see a pod: its visibility, its guests, and the one condition that every list applies.
//!
//! A pod's guests are its creator and the accounts that they invited.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use diesel::dsl::exists;
use hotpod_wire::access::Visibility;

use super::prelude::*;
use crate::schema::{guests, projects, rounds, standing_orders, watches};

/// Whoever is looking at pods. Equal viewers see the same, so its text can name a cached list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Viewer {
    /// Someone who is not signed in and sent no key.
    Stranger,
    /// Any account that is a guest of no pod for those invited.
    Member,
    Account(Login),
    /// The key of a pod's own verifier, which does not see its owner's other pods.
    Verifier(Slug),
}

impl Viewer {
    /// The narrowest visibility that it sees with no invitation, its login, and its own pod.
    /// An empty text matches no row.
    pub(super) fn credentials(&self) -> (&'static str, &str, &str) {
        let members = Visibility::Members.as_str();
        match self {
            Self::Stranger => (Visibility::Public.as_str(), "", ""),
            Self::Member => (members, "", ""),
            Self::Account(login) => (members, login.as_str(), ""),
            Self::Verifier(pod) => (members, "", pod.as_str()),
        }
    }
}

impl fmt::Display for Viewer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Stranger => f.write_str("stranger"),
            Self::Member => f.write_str("member"),
            Self::Account(login) => write!(f, "account:{login}"),
            Self::Verifier(pod) => write!(f, "verifier:{pod}"),
        }
    }
}

/// The condition on `projects` that a [`Viewer`] can see the pod.
macro_rules! visible_to {
    ($viewer:expr) => {{
        use $crate::schema::{guests, projects};
        let (narrowest, login, own_pod) = $viewer.credentials();
        let invitations = guests::table.filter(guests::account.eq(login)).select(guests::project);
        projects::visibility
            .eq(hotpod_wire::access::Visibility::Public.as_str())
            .or(projects::visibility.eq(narrowest))
            .or(projects::slug.eq(own_pod))
            .or(projects::slug.eq_any(invitations))
    }};
}
pub(super) use visible_to;

/// [`visible_to`] in plain SQL, for the account in `column` and the `project` of `given`.
pub(super) fn sees_given_project(column: &str) -> String {
    format!(
        "(NOT EXISTS (SELECT 1 FROM projects WHERE slug = (SELECT project FROM given) AND visibility = '{}')
        OR {column} IN (SELECT guests.account FROM guests WHERE guests.project = (SELECT project FROM given)))",
        Visibility::Invited
    )
}

impl Tx<'_> {
    /// The viewer that an account is.
    pub fn viewer(&mut self, account: &Login) -> Result<Viewer> {
        let invitations = guests::table
            .inner_join(projects::table.on(projects::slug.eq(guests::project)))
            .filter(guests::account.eq(account.as_str()))
            .filter(projects::visibility.eq(Visibility::Invited.as_str()));
        let is_guest: bool = query!(self, |c| diesel::select(exists(invitations)).get_result(c))?;
        Ok(if is_guest { Viewer::Account(account.clone()) } else { Viewer::Member })
    }

    /// False too if there is no such pod.
    pub fn can_see(&mut self, viewer: &Viewer, slug: &Slug) -> Result<bool> {
        let seen = projects::table.filter(projects::slug.eq(slug.as_str()));
        let seen = seen.filter(visible_to!(viewer));
        query!(self, |c| diesel::select(exists(seen)).get_result(c))
    }

    /// Whether a pod is launched and public.
    pub fn is_open_to_all(&mut self, slug: &Slug) -> Result<bool> {
        let public = projects::visibility.eq(Visibility::Public.as_str());
        let open = projects::table
            .find(slug.as_str())
            .filter(public.and(projects::launched_at.is_not_null()));
        query!(self, |c| diesel::select(exists(open)).get_result(c))
    }

    /// None if there is no such pod.
    pub fn visibility(&mut self, slug: &Slug) -> Result<Option<Visibility>> {
        let found = projects::table.find(slug.as_str()).select(projects::visibility);
        query!(self, |c| found.get_result::<String>(c).optional())?.map(parse).transpose()
    }

    pub fn set_visibility(&mut self, slug: &Slug, visibility: Visibility) -> Result<()> {
        let change = projects::visibility.eq(visibility.as_str());
        query!(self, |c| update(projects::table.find(slug.as_str())).set(change).execute(c))
            .map(drop)
    }

    pub fn guests(&mut self, slug: &Slug) -> Result<BTreeSet<Login>> {
        let own = guests::table.filter(guests::project.eq(slug.as_str())).select(guests::account);
        query!(self, |c| own.load::<String>(c))?.into_iter().map(parse).collect()
    }

    /// The only accounts that can see a pod, if it is for those invited.
    pub(super) fn guest_list(&mut self, slug: &Slug) -> Result<Option<BTreeSet<Login>>> {
        if self.visibility(slug)? == Some(Visibility::Invited) {
            return self.guests(slug).map(Some);
        }
        Ok(None)
    }

    /// The guests of each pod that is for those invited and has a round that is not closed.
    pub fn live_guest_lists(&mut self) -> Result<HashMap<Slug, BTreeSet<Login>>> {
        let live = projects::table
            .inner_join(rounds::table.on(rounds::round.nullable().eq(projects::current_round)))
            .inner_join(guests::table.on(guests::project.eq(projects::slug)))
            .filter(rounds::status.ne("closed"))
            .filter(projects::visibility.eq(Visibility::Invited.as_str()))
            .select((guests::project, guests::account));
        let mut lists = HashMap::<_, BTreeSet<_>>::new();
        for (pod, account) in query!(self, |c| live.load::<(String, String)>(c))? {
            lists.entry(parse(pod)?).or_default().insert(parse(account)?);
        }
        Ok(lists)
    }

    /// The launched pods of which an account is a guest, the latest first.
    pub fn latest_pods_of_guest(&mut self, account: &Login, limit: usize) -> Result<Vec<Slug>> {
        let latest = guests::table
            .inner_join(projects::table.on(projects::slug.eq(guests::project)))
            .filter(guests::account.eq(account.as_str()))
            .filter(projects::launched_at.is_not_null())
            .order(projects::launched_at.desc())
            .limit(big(limit))
            .select(projects::slug);
        query!(self, |c| latest.load::<String>(c))?.into_iter().map(parse).collect()
    }

    pub fn add_guest(&mut self, slug: &Slug, account: &Login) -> Result<()> {
        let row = (guests::project.eq(slug.as_str()), guests::account.eq(account.as_str()));
        query!(self, |c| insert_into(guests::table).values(row).on_conflict_do_nothing().execute(c))
            .map(drop)
    }

    pub fn remove_guest(&mut self, slug: &Slug, account: &Login) -> Result<()> {
        let row = guests::table.find((slug.as_str(), account.as_str()));
        query!(self, |c| delete(row).execute(c)).map(drop)
    }

    /// Ends the watches and standing orders of those who can no longer see a pod.
    pub fn dismiss_outsiders(&mut self, slug: &Slug) -> Result<()> {
        let Some(guests) = self.guest_list(slug)? else { return Ok(()) };
        let guests: Vec<_> = guests.iter().map(Login::as_str).collect();
        let watching = watches::table
            .filter(watches::project.eq(slug.as_str()))
            .filter(watches::account.ne_all(&guests));
        query!(self, |c| delete(watching).execute(c))?;
        let ordered = standing_orders::table
            .filter(standing_orders::project.eq(slug.as_str()))
            .filter(standing_orders::account.ne_all(&guests));
        query!(self, |c| delete(ordered).execute(c)).map(drop)
    }
}
