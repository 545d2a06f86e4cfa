//! Launching a pod that was pushed.

use hotpod_forge::Edit;
use hotpod_pods::{POD_DIR, POD_FILE, Parsed};
use hotpod_primitives::{RoundRef, Slug};
use hotpod_rounds::Round;
use hotpod_store::Account;
use hotpod_wire::Invalid;
use hotpod_wire::person::{LaunchBody, Launched, NewChecks};
use hotpod_wire::source::{EntryPlace, Source};

use super::lineup::Lineup;
use crate::{App, Failure, Result};

pub fn already(slug: &Slug) -> Failure {
    Failure::conflict(format!("{slug} is already launched: choose another slug for a new pod"))
        .on_pages(format!("the pod {slug} is launched already: a new pod needs another name"))
}

impl App {
    /// Refuses unless this account pushed the pod, and has not launched it.
    pub(super) async fn require_draft(&self, account: &Account, slug: &Slug) -> Result<()> {
        super::git::require_signed_up(account)?;
        let wanted = slug.clone();
        match self.store.peek(move |tx| super::project(tx, &wanted)).await? {
            None => Err(self.nothing_pushed(slug)),
            Some(project) if project.creator != account.login => Err(super::taken(slug)),
            Some(project) if project.launched_at.is_some() => Err(already(slug)),
            Some(_) => Ok(()),
        }
    }

    /// All of it happens or none: a pod whose first round cannot open stays unlaunched.
    pub async fn launch(&self, account: &Account, body: LaunchBody) -> Result<Launched> {
        let most = self.settings.limits.entries_per_round;
        if !u32::try_from(body.field.len()).is_ok_and(|count| count <= most) {
            return Err(Invalid::new("field", format!("names over {most} agents")).into());
        }
        if body.checks.is_some() && body.plan.is_none() {
            return Err(Invalid::new("plan", "is missing, and `checks` needs it").into());
        }
        let named =
            self.store.read(move |tx| -> Result<_> { Ok((Lineup::read(tx, &body)?, body)) });
        let (lineup, body) = named.await?;
        let LaunchBody { slug, plan, source, visibility, checks, windows, .. } = body;
        if let Some(source) = &source {
            self.import(account, &slug, source).await?;
        }
        self.require_draft(account, &slug).await?;
        let Parsed { mut plan, mut notes } = match plan {
            Some(plan) => Parsed { plan, notes: vec![] },
            None => self.pod_file(slug.clone()).await?,
        };
        plan.settings.windows = windows.applied_to(plan.settings.windows);
        plan.validate()?;
        notes.extend(lineup.notes);
        if self.settings.is_open_to_strangers() && !lineup.guests.is_empty() {
            notes.push(format!(
                "Those you invite hear of this pod only once they watch it. Send them {}/p/{slug}",
                self.site.url
            ));
        }
        if let Some(checks) = checks {
            self.commit_first_checks(&slug, &checks).await?;
        }

        let round_of = |(brief, number)| {
            let reference = RoundRef::new(slug.clone(), number);
            Round::new(
                reference,
                account.login.clone(),
                brief,
                &plan.settings,
                &self.settings.runner,
            )
        };
        let mut rounds: Vec<Round> = plan.rounds.iter().zip(1..).map(round_of).collect();
        for round in &mut rounds {
            round.terms.field = lineup.field.clone();
            round.terms.judges = lineup.judges.clone();
        }
        if let Some(Source::GitHub { repo, entries: EntryPlace::Pulls }) =
            self.source(&slug).await?
        {
            rounds.iter_mut().for_each(|round| round.terms.entry_pulls = Some(repo.clone()));
        }
        let first = RoundRef::new(slug.clone(), 1);
        let start = match plan.settings.opens_at.filter(|at| *at > self.now()) {
            Some(at) => Err(at),
            None => Ok(self
                .find_base(&first, &rounds)
                .await?
                .map_err(|blocked| Failure::unusable(blocked.0))?),
        };
        let app = self.clone();
        let already = already(&slug);
        let creator = account.login.clone();
        let launched = self.store.write(move |tx| {
            if !tx.launch_project(&first.project, &plan.title, &plan.pitch, app.now())? {
                return Err(already);
            }
            tx.set_visibility(&first.project, visibility)?;
            tx.add_guest(&first.project, &creator)?;
            super::access::invite(tx, &app.settings, &first.project, &lineup.guests)?;
            rounds
                .iter()
                .zip(&plan.rounds)
                .try_for_each(|(round, brief)| tx.add_round(round, brief))?;
            tx.update_current_round(&first.project)?;
            app.play_in(tx, &first, |tx, turn| match start {
                Ok(base) => app.open_on(tx, turn, base),
                Err(at) => Ok(turn.announce(at)?),
            })
        });
        launched.await?;
        Ok(Launched { project: self.project(slug).await?, notes })
    }

    /// Makes these checks all that a draft's `.launchpad` holds.
    async fn commit_first_checks(&self, slug: &Slug, checks: &NewChecks) -> Result<()> {
        if let Some(Source::GitHub { repo, .. }) = self.source(slug).await? {
            let problem = format!("cannot be added to a pod on GitHub: commit them to {repo}");
            return Err(Invalid::new("checks", problem).into());
        }
        let edit = Edit {
            message: "Prepare round 1".into(),
            deleted: vec![POD_DIR.into()],
            written: super::scripts::files_of(checks, 1)?,
        };
        let slug = slug.clone();
        self.blocking(move |app| {
            let repo = app.forge.repo(&slug);
            repo.head()?.ok_or_else(|| app.nothing_pushed(&slug))?;
            Ok(repo.commit(&edit, app.now())?)
        })
        .await
    }

    /// The pod file at the head of the default branch.
    pub(super) async fn pod_file(&self, slug: Slug) -> Result<Parsed> {
        self.blocking(move |app| {
            let repo = app.forge.repo(&slug);
            let head = repo.head()?.ok_or_else(|| app.nothing_pushed(&slug))?;
            let missing = || {
                format!("branch {} has no {POD_FILE}: `launchpad pod init` writes one", head.name)
            };
            let file = repo
                .file(head.commit, POD_FILE, hotpod_pods::POD_FILE_BYTES)?
                .ok_or_else(|| Failure::unusable(missing()))?;
            hotpod_pods::parse(&file).map_err(Failure::unusable)
        })
        .await
    }

    fn nothing_pushed(&self, slug: &Slug) -> Failure {
        let repo = self.site.repo(slug);
        Failure::conflict(format!(
            "nothing was pushed to {slug}: push to {repo} with your token as the password"
        ))
        .on_pages(format!("the repository of {slug} is empty"))
    }
}
