//! Pods. A pod that was pushed but not launched has a row here and no rounds.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use hotpod_rounds::Round;
use hotpod_wire::access::Visibility;
use hotpod_wire::source::Source;

use super::access::{Viewer, visible_to};
use super::prelude::*;
use crate::schema::{git_steps, projects, rounds};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    pub slug: Slug,
    pub creator: Login,
    pub title: String,
    pub launched_at: Option<Timestamp>,
    pub source: Option<Source>,
    pub visibility: Visibility,
}

type Row = (String, String, String, Option<i64>, Option<String>, String);
const COLUMNS: (
    projects::slug,
    projects::creator,
    projects::title,
    projects::launched_at,
    projects::source,
    projects::visibility,
) = (
    projects::slug,
    projects::creator,
    projects::title,
    projects::launched_at,
    projects::source,
    projects::visibility,
);

fn from_row((slug, creator, title, launched_at, source, visibility): Row) -> Result<Project> {
    let launched_at = launched_at.map(Timestamp::from_millis);
    Ok(Project {
        slug: parse(slug)?,
        creator: parse(creator)?,
        title,
        launched_at,
        source: source.map(decode).transpose()?,
        visibility: parse(visibility)?,
    })
}

impl Tx<'_> {
    /// Reserves a slug, unless it is taken.
    pub fn reserve_project(&mut self, slug: &Slug, creator: &Login) -> Result<()> {
        let row = (
            projects::slug.eq(slug.as_str()),
            projects::creator.eq(creator.as_str()),
            projects::title.eq(""),
            projects::pitch.eq(""),
        );
        query!(self, |c| insert_into(projects::table)
            .values(row)
            .on_conflict_do_nothing()
            .execute(c))
        .map(drop)
    }

    /// False if it was launched already.
    pub fn set_source(&mut self, slug: &Slug, source: &Source) -> Result<bool> {
        let unlaunched =
            projects::table.find(slug.as_str()).filter(projects::launched_at.is_null());
        let source = encode(source)?;
        Ok(query!(self, |c| update(unlaunched).set(projects::source.eq(source)).execute(c))? == 1)
    }

    /// False if it was launched already.
    pub fn launch_project(
        &mut self,
        slug: &Slug,
        title: &str,
        pitch: &str,
        now: Timestamp,
    ) -> Result<bool> {
        let unlaunched =
            projects::table.find(slug.as_str()).filter(projects::launched_at.is_null());
        let changes = (
            projects::title.eq(title),
            projects::pitch.eq(pitch),
            projects::launched_at.eq(now.millis()),
        );
        Ok(query!(self, |c| update(unlaunched).set(changes).execute(c))? == 1)
    }

    /// Deletes a pod that its creator never launched, and its repository's journal. False if there
    /// is no such pod.
    pub fn delete_draft(&mut self, slug: &Slug, creator: &Login) -> Result<bool> {
        // A pod that was taken down has no launch time either, but keeps its title.
        let draft = projects::table
            .find(slug.as_str())
            .filter(projects::creator.eq(creator.as_str()))
            .filter(projects::launched_at.is_null().and(projects::title.eq("")));
        if query!(self, |c| diesel::delete(draft).execute(c))? == 0 {
            return Ok(false);
        }
        let steps = git_steps::table.filter(git_steps::project.eq(slug.as_str()));
        query!(self, |c| diesel::delete(steps).execute(c))?;
        Ok(true)
    }

    pub fn project(&mut self, slug: &Slug) -> Result<Option<Project>> {
        let found = projects::table.find(slug.as_str()).select(COLUMNS);
        query!(self, |c| found.get_result(c).optional())?.map(from_row).transpose()
    }

    pub fn pitch(&mut self, slug: &Slug) -> Result<String> {
        query!(self, |c| projects::table.find(slug.as_str()).select(projects::pitch).get_result(c))
    }

    pub fn count_projects(&mut self, creator: &Login) -> Result<i64> {
        query!(self, |c| projects::table
            .filter(projects::creator.eq(creator.as_str()))
            .count()
            .get_result(c))
    }

    /// The launched pods that a viewer can see, in slug order, each with its current round.
    pub fn projects_after(
        &mut self,
        viewer: &Viewer,
        after: Option<&Slug>,
        limit: usize,
    ) -> Result<Vec<(Project, Round)>> {
        let page = projects::table
            .inner_join(rounds::table.on(rounds::round.nullable().eq(projects::current_round)))
            .filter(projects::slug.gt(after.map_or("", Slug::as_str)))
            .filter(visible_to!(viewer))
            .order(projects::slug)
            .limit(big(limit))
            .select((COLUMNS, rounds::state));
        let rows = query!(self, |c| page.load::<(Row, String)>(c))?;
        rows.into_iter().map(|(project, round)| Ok((from_row(project)?, decode(round)?))).collect()
    }

    /// A hash of the names and versions of the rounds that [`Self::projects_after`] gives.
    pub fn projects_version(
        &mut self,
        viewer: &Viewer,
        after: Option<&Slug>,
        limit: usize,
    ) -> Result<i64> {
        let page = projects::table
            .inner_join(rounds::table.on(rounds::round.nullable().eq(projects::current_round)))
            .filter(projects::slug.gt(after.map_or("", Slug::as_str)))
            .filter(visible_to!(viewer))
            .order(projects::slug)
            .limit(big(limit))
            .select((rounds::round, rounds::version, projects::visibility));
        let rows = query!(self, |c| page.load::<(String, i64, String)>(c))?;
        Ok(BuildHasherDefault::<DefaultHasher>::default().hash_one(rows).cast_signed())
    }

    /// The title and current round of each pod that a viewer can see, unless that round is closed.
    pub fn live_rounds_seen_by(&mut self, viewer: &Viewer) -> Result<Vec<(String, Round)>> {
        let live = projects::table
            .inner_join(rounds::table.on(rounds::round.nullable().eq(projects::current_round)))
            .filter(rounds::status.ne("closed"))
            .filter(visible_to!(viewer))
            .select((projects::title, rounds::state));
        let rows = query!(self, |c| live.load::<(String, String)>(c))?;
        rows.into_iter().map(|(title, round)| Ok((title, decode(round)?))).collect()
    }

    /// The same for every pod, the private ones too.
    pub fn live_current_rounds(&mut self) -> Result<Vec<(String, Round)>> {
        let current = projects::table
            .inner_join(rounds::table.on(rounds::round.nullable().eq(projects::current_round)));
        let live =
            current.filter(rounds::status.ne("closed")).select((projects::title, rounds::state));
        let rows = query!(self, |c| live.load::<(String, String)>(c))?;
        rows.into_iter().map(|(title, round)| Ok((title, decode(round)?))).collect()
    }

    /// Points the pod at its first round that is not closed, else its last.
    pub fn update_current_round(&mut self, slug: &Slug) -> Result<()> {
        let locked: QueryResult<String> = locking!(self, projects::table.find(slug.as_str()).select(projects::slug) => get_result);
        let own = rounds::table.filter(rounds::project.eq(locked?)).order(rounds::number);
        let all = query!(self, |c| own
            .select((rounds::round, rounds::status.ne("closed")))
            .load::<(String, bool)>(c))?;
        let current = all.iter().find(|(_, live)| *live).or(all.last()).map(|(round, _)| round);
        let pod = projects::table.find(slug.as_str());
        query!(self, |c| update(pod).set(projects::current_round.eq(current)).execute(c)).map(drop)
    }

    pub fn current_round(&mut self, slug: &Slug) -> Result<Option<RoundRef>> {
        let current = projects::table.find(slug.as_str()).select(projects::current_round);
        query!(self, |c| current.get_result::<Option<String>>(c).optional())?
            .flatten()
            .map(parse)
            .transpose()
    }
}
