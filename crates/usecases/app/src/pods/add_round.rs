//! A pod's creator adds a round after its last, and the site commits that round's checks.

use hotpod_forge::Edit;
use hotpod_pods::{CHECKS_DIR, Harness, starter};
use hotpod_primitives::{Login, RoundRef, Slug};
use hotpod_rounds::{Round, view};
use hotpod_store::{Account, Tx};
use hotpod_wire::person::{NewChecks, NewRoundBody};
use hotpod_wire::plan::{Brief, MOST_ROUNDS, check_prizes};
use hotpod_wire::round::PublicRound;
use hotpod_wire::source::{RepoName, Source};

use crate::{App, Body, Failure, Json, Result};

/// What a creator needs to know to add a round.
#[derive(Debug, Clone)]
pub struct NextRound {
    pub reference: RoundRef,
    /// The brief of the pod's last round.
    pub last_brief: Brief,
    /// Whether the default branch has its checks already.
    pub has_checks: bool,
    /// The rounds that closed with no winner, and whose checks are still in force.
    pub unmet: Vec<u32>,
    /// The GitHub repository that the pod lives on, where the site commits nothing.
    pub github: Option<RepoName>,
}

/// Refuses briefs that cannot follow a pod's rounds.
fn require_room(rounds: &[Round], briefs: &[Brief]) -> Result<()> {
    if rounds.len() + briefs.len() > MOST_ROUNDS {
        return Err(Failure::conflict(format!(
            "a pod has at most {MOST_ROUNDS} rounds: launch a new one from its repository"
        )));
    }
    briefs.iter().try_for_each(Brief::validate)?;
    let prizes = rounds.iter().map(|round| round.terms.prize);
    Ok(check_prizes(prizes.chain(briefs.iter().map(|brief| brief.prize)))?)
}

/// Adds upcoming rounds from `first` on. False if the pod has that round already.
pub(super) fn append_rounds(
    tx: &mut Tx,
    creator: &Login,
    first: &RoundRef,
    briefs: &[Brief],
) -> Result<bool> {
    let missing = || Failure::no_project(&first.project);
    // Two additions must not both pass the limits, and a settlement must not miss the new round.
    tx.lock_account(creator)?;
    let mut last = tx.lock_round(&first.previous().ok_or_else(missing)?)?.ok_or_else(missing)?;
    if tx.round_version(first)?.is_some() {
        return Ok(false);
    }
    require_room(&tx.rounds_of(&first.project)?, briefs)?;
    let defects = match last.winner() {
        Some(winner) => {
            view::known_defects(&last, tx.remarks_on(last.reference(), winner.agent.agent_id)?)
        }
        None => None,
    };
    for brief in briefs {
        last = last.successor(brief);
        tx.add_round(&last, brief)?;
    }
    if let Some(defects) = defects {
        tx.set_known_defects(first, &defects)?;
    }
    tx.update_current_round(&first.project)?;
    tx.change_board()?;
    Ok(true)
}

fn not_next(asked: u32, slug: &Slug) -> Failure {
    Failure::conflict(format!(
        "round {asked} is not the next round of {slug}: see the pod's page for those that it has"
    ))
}

impl App {
    pub async fn next_round(&self, account: &Account, slug: Slug) -> Result<NextRound> {
        Ok(self.rounds_and_next(account, slug).await?.1)
    }

    async fn rounds_and_next(
        &self,
        account: &Account,
        slug: Slug,
    ) -> Result<(Vec<Round>, NextRound)> {
        let login = account.login.clone();
        let found = self.store.read(move |tx| -> Result<_> {
            let source = super::own(tx, &slug, &login)?.source;
            let rounds = tx.rounds_of(&slug)?;
            let last = rounds.last().ok_or_else(|| Failure::no_project(&slug))?.reference();
            Ok((source, last.next(), tx.papers(last)?.brief, rounds))
        });
        let (source, reference, last_brief, rounds) = found.await?;
        let checked = self.rounds_with_checks(&reference.project).await?;
        let unmet = rounds.iter().filter(|round| round.is_unmet());
        let unmet = unmet.map(|round| round.reference().number);
        let next = NextRound {
            has_checks: checked.contains(&reference.number),
            unmet: unmet.filter(|number| checked.contains(number)).collect(),
            github: match source {
                Some(Source::GitHub { repo, .. }) => Some(repo),
                _ => None,
            },
            reference,
            last_brief,
        };
        Ok((rounds, next))
    }

    /// The numbers of the rounds that have a `check.json` on the default branch.
    pub(super) async fn rounds_with_checks(&self, slug: &Slug) -> Result<Vec<u32>> {
        let repo = self.forge.repo(slug);
        self.heavy(move |_| {
            let Some(head) = repo.head()? else { return Ok(Vec::new()) };
            let harness = Harness::from_files(repo.files_under(head.commit, CHECKS_DIR)?);
            Ok(harness.checks(u32::MAX).iter().map(|check| check.round).collect())
        })
        .await
    }

    pub async fn add_round(
        &self,
        account: &Account,
        slug: Slug,
        body: Body<NewRoundBody>,
    ) -> Result<Json<PublicRound>> {
        let (rounds, next) = self.rounds_and_next(account, slug.clone()).await?;
        super::git::require_signed_up(account)?;
        let body = body.fields()?;
        let number = next.reference.number;
        if let Some(asked) = body.round.filter(|asked| *asked != number) {
            return Err(not_next(asked, &slug));
        }
        require_room(&rounds, std::slice::from_ref(&body.brief))?;
        self.commit_checks(&next, &body).await?;

        let login = account.login.clone();
        let first = next.reference.clone();
        let added = self.store.write(move |tx| append_rounds(tx, &login, &first, &[body.brief]));
        if !added.await? {
            return Err(not_next(number, &slug));
        }
        self.public_round(&next.reference).await
    }

    /// Makes the changes to the pod's checks that a new round asks for, if any.
    async fn commit_checks(&self, next: &NextRound, body: &NewRoundBody) -> Result<()> {
        let RoundRef { project: slug, number } = &next.reference;
        let mut edit = Edit { message: format!("Prepare round {number}"), ..Edit::default() };
        if let Some(checks) = &body.checks {
            edit.written = super::scripts::files_of(checks, *number)?;
        }
        if body.drop_unmet_checks {
            edit.deleted = next.unmet.iter().copied().map(starter::checks_folder).collect();
        }
        if edit.written.is_empty() && edit.deleted.is_empty() {
            return Ok(());
        }
        self.commit_to_checks(slug, edit).await
    }

    /// Commits new checks for an upcoming round, in place of those that it has.
    pub async fn replace_checks(
        &self,
        account: &Account,
        round: RoundRef,
        checks: NewChecks,
    ) -> Result<()> {
        let login = account.login.clone();
        let wanted = round.clone();
        let allowed = self.store.read(move |tx| -> Result<_> {
            super::own(tx, &wanted.project, &login)?;
            Ok(crate::rounds::load(tx, &wanted)?.require_upcoming("edit it")?)
        });
        allowed.await?;
        let edit = Edit {
            message: format!("Change the checks of round {}", round.number),
            written: super::scripts::files_of(&checks, round.number)?,
            deleted: vec![starter::checks_folder(round.number)],
        };
        self.commit_to_checks(&round.project, edit).await
    }

    async fn commit_to_checks(&self, slug: &Slug, edit: Edit) -> Result<()> {
        if let Some(Source::GitHub { repo, .. }) = self.source(slug).await? {
            return Err(Failure::conflict(format!(
                "this pod lives on GitHub: change its checks in {repo}"
            )));
        }
        // On the last winner, so that the branch needs no merge commit.
        self.finish_merges(slug).await?;
        let repo = self.forge.repo(slug);
        self.blocking(move |app| Ok(repo.commit(&edit, app.now())?)).await?;
        self.review_proofs(slug).await
    }
}
