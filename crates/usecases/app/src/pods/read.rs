//! Listing pods, and showing one.

use hotpod_primitives::Slug;
use hotpod_rounds::{Round, view};
use hotpod_store::{Project, Viewer};
use hotpod_wire::project::{ProjectSummary, ProjectView, Projects};
use hotpod_wire::round::RoundStatus;

use crate::{App, Failure, Result};

const LONGEST_PAGE: usize = 200;

fn page_length(limit: Option<usize>) -> usize {
    limit.unwrap_or(LONGEST_PAGE).clamp(1, LONGEST_PAGE)
}

impl App {
    /// Another whenever a page of pods may differ.
    pub async fn projects_version(
        &self,
        viewer: Viewer,
        after: Option<Slug>,
        limit: Option<usize>,
    ) -> Result<i64> {
        let rows = page_length(limit) + 1;
        Ok(self.store.peek(move |tx| tx.projects_version(&viewer, after.as_ref(), rows)).await?)
    }

    pub async fn projects(
        &self,
        viewer: Viewer,
        after: Option<Slug>,
        limit: Option<usize>,
    ) -> Result<Projects> {
        let limit = page_length(limit);
        let rows = self
            .store
            .scan(move |tx| tx.projects_after(&viewer, after.as_ref(), limit + 1))
            .await?;
        Ok(self.page_of(rows, limit))
    }

    /// The first `limit` of these pods, and where the next page starts if there are more.
    pub(super) fn page_of(&self, mut rows: Vec<(Project, Round)>, limit: usize) -> Projects {
        let has_more = crate::lists::has_more(&mut rows, limit);
        let next = rows.last().filter(|_| has_more).map(|(project, _)| project.slug.clone());
        Projects {
            projects: rows
                .into_iter()
                .map(|(project, round)| self.summary(project, &round))
                .collect(),
            next,
        }
    }

    pub async fn project(&self, slug: Slug) -> Result<ProjectView> {
        let found = self.store.read(move |tx| -> Result<_> {
            Ok((super::launched(tx, &slug)?, tx.pitch(&slug)?, tx.rounds_of(&slug)?))
        });
        let (project, pitch, rounds) = found.await?;
        let current =
            rounds.iter().find(|round| round.status != RoundStatus::Closed).or(rounds.last());
        let current = current.ok_or_else(|| Failure::no_project(&project.slug))?;
        let summary = self.summary(project, current);
        Ok(ProjectView {
            summary,
            pitch,
            rounds: rounds.iter().map(|round| view::summary(&self.site, round)).collect(),
        })
    }

    fn summary(
        &self,
        Project { slug, creator, title, launched_at, source, visibility }: Project,
        current: &Round,
    ) -> ProjectSummary {
        ProjectSummary {
            repo: self.site.repo(&slug),
            url: format!("{}/p/{slug}", self.site.url),
            slug,
            title,
            creator,
            source,
            visibility,
            launched_at: launched_at.unwrap_or_default(),
            current_round: view::summary(&self.site, current),
        }
    }
}
