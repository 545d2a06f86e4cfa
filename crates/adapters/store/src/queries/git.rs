//! The journals of the pods' repositories.

use hotpod_primitives::ObjectId;

use super::prelude::*;
use crate::schema::{git_steps, pulls};

impl Tx<'_> {
    /// Those at place `from` and later.
    pub fn git_steps(&mut self, project: &Slug, from: usize) -> Result<Vec<String>> {
        let own = git_steps::table.filter(git_steps::project.eq(project.as_str()));
        let own = own.filter(git_steps::place.ge(big(from)));
        query!(self, |c| own.order(git_steps::place).select(git_steps::step).load(c))
    }

    pub fn last_git_step(&mut self, project: &Slug) -> Result<Option<String>> {
        let own = git_steps::table.filter(git_steps::project.eq(project.as_str()));
        query!(self, |c| own
            .order(git_steps::place.desc())
            .select(git_steps::step)
            .first(c)
            .optional())
    }

    pub fn pods_with_git(&mut self) -> Result<Vec<Slug>> {
        let pods = git_steps::table.filter(git_steps::place.eq(0)).select(git_steps::project);
        query!(self, |c| pods.load::<String>(c))?.into_iter().map(parse).collect()
    }

    /// False when the place is taken.
    pub fn add_git_step(&mut self, project: &Slug, place: usize, step: &str) -> Result<bool> {
        let row = (
            git_steps::project.eq(project.as_str()),
            git_steps::place.eq(big(place)),
            git_steps::step.eq(step),
        );
        Ok(query!(self, |c| insert_into(git_steps::table)
            .values(row)
            .on_conflict_do_nothing()
            .execute(c))?
            == 1)
    }

    /// The bundle of a pull request that has this commit or tree.
    pub fn bundle_with(&mut self, project: &Slug, id: ObjectId) -> Result<Option<Digest>> {
        let own =
            pulls::table.filter(pulls::project.eq(project.as_str())).order(pulls::number.desc());
        let found = own.filter(pulls::state.like(format!("%\"{id}\"%"))).select(pulls::bundle);
        query!(self, |c| found.first::<String>(c).optional())?.map(parse).transpose()
    }
}
