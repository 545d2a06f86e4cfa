//! Rounds, their briefs and their records.

use hotpod_rounds::Round;
use hotpod_rounds::record::Link;
use hotpod_rounds::view::Papers;
use hotpod_wire::plan::Brief;
use hotpod_wire::round::{KnownDefects, RoundStatus};

use super::operators::TAKEN_DOWN;
use super::prelude::*;
use crate::schema::{briefs, projects, records, rounds};

/// An upcoming round's opening is a job, not a wake-up.
fn wake_at(round: &Round) -> Option<i64> {
    round.wake_at().filter(|_| round.status != RoundStatus::Upcoming).map(Timestamp::millis)
}

impl Tx<'_> {
    pub fn add_round(&mut self, round: &Round, brief: &Brief) -> Result<()> {
        let reference = round.reference();
        let row = (
            rounds::round.eq(reference.to_string()),
            rounds::project.eq(reference.project.as_str()),
            rounds::number.eq(i64::from(reference.number)),
            rounds::status.eq(round.status.as_str()),
            rounds::wake_at.eq(wake_at(round)),
            rounds::version.eq(1),
            rounds::state.eq(encode(round)?),
        );
        query!(self, |c| insert_into(rounds::table).values(row).execute(c))?;
        let row = (briefs::round.eq(reference.to_string()), briefs::brief.eq(encode(brief)?));
        query!(self, |c| insert_into(briefs::table).values(row).execute(c)).map(drop)
    }

    /// A number that changes whenever anything shown of the round does.
    pub fn round_version(&mut self, round: &RoundRef) -> Result<Option<i64>> {
        query!(self, |c| rounds::table
            .find(round.to_string())
            .filter(rounds::status.ne(TAKEN_DOWN))
            .select(rounds::version)
            .get_result(c)
            .optional())
    }

    pub fn round(&mut self, round: &RoundRef) -> Result<Option<Round>> {
        let state = rounds::table
            .find(round.to_string())
            .filter(rounds::status.ne(TAKEN_DOWN))
            .select(rounds::state);
        one!(self, state)
    }

    pub fn lock_round(&mut self, round: &RoundRef) -> Result<Option<Round>> {
        let state: QueryResult<String> = locking!(self, rounds::table.find(round.to_string()).filter(rounds::status.ne(TAKEN_DOWN)).select(rounds::state) => get_result);
        state.optional()?.map(decode).transpose()
    }

    /// `rescheduled` says whether its status or wake-up changed; the usual save touches no index.
    pub fn save_round(&mut self, round: &Round, rescheduled: bool) -> Result<()> {
        let row = rounds::table.find(round.reference().to_string());
        let changes = (rounds::state.eq(encode(round)?), rounds::version.eq(rounds::version + 1));
        execute!(self, update(row.clone()).set(changes))?;
        if rescheduled {
            let changes =
                (rounds::status.eq(round.status.as_str()), rounds::wake_at.eq(wake_at(round)));
            query!(self, |c| update(row).set(changes).execute(c))?;
            self.signal();
        }
        Ok(())
    }

    pub fn rounds_of(&mut self, project: &Slug) -> Result<Vec<Round>> {
        let own = rounds::table.filter(rounds::project.eq(project.as_str())).order(rounds::number);
        all!(self, own.select(rounds::state))
    }

    /// The nearest deadline first.
    pub fn rounds_in(&mut self, status: RoundStatus, limit: usize) -> Result<Vec<Round>> {
        let found = rounds::table
            .filter(rounds::status.eq(status.as_str()))
            .order(rounds::wake_at)
            .limit(big(limit));
        all!(self, found.select(rounds::state))
    }

    /// The rounds that want waking at or before `until`, soonest first.
    pub fn rounds_due(&mut self, until: Timestamp, limit: usize) -> Result<Vec<RoundRef>> {
        let due = rounds::table
            .filter(rounds::wake_at.le(until.millis()))
            .order(rounds::wake_at)
            .limit(big(limit));
        query!(self, |c| due.select(rounds::round).load::<String>(c))?
            .into_iter()
            .map(parse)
            .collect()
    }

    pub fn next_wake(&mut self) -> Result<Option<Timestamp>> {
        let soonest = rounds::table.select(diesel::dsl::min(rounds::wake_at));
        Ok(query!(self, |c| soonest.get_result::<Option<i64>>(c))?.map(Timestamp::from_millis))
    }

    pub fn papers(&mut self, round: &RoundRef) -> Result<Papers> {
        let found = briefs::table
            .inner_join(projects::table.on(projects::slug.eq(round.project.as_str())))
            .filter(briefs::round.eq(round.to_string()))
            .select((projects::title, briefs::brief, briefs::known_defects));
        let (project_title, brief, defects) =
            query!(self, |c| found.get_result::<(String, String, Option<String>)>(c))?;
        Ok(Papers {
            project_title,
            brief: decode(brief)?,
            known_defects: defects.map(decode).transpose()?,
        })
    }

    /// The caller saves the round too.
    pub fn set_brief(&mut self, round: &RoundRef, brief: &Brief) -> Result<()> {
        let change = briefs::brief.eq(encode(brief)?);
        query!(self, |c| update(briefs::table.find(round.to_string())).set(change).execute(c))
            .map(drop)
    }

    /// Does nothing if the pod has no such round.
    pub fn set_known_defects(&mut self, round: &RoundRef, defects: &KnownDefects) -> Result<()> {
        let bump = rounds::version.eq(rounds::version + 1);
        query!(self, |c| update(rounds::table.find(round.to_string())).set(bump).execute(c))?;
        let change = briefs::known_defects.eq(encode(defects)?);
        query!(self, |c| update(briefs::table.find(round.to_string())).set(change).execute(c))
            .map(drop)
    }

    pub fn append_record(&mut self, round: &RoundRef, link: &Link) -> Result<()> {
        let row = (
            records::round.eq(round.to_string()),
            records::seq.eq(big(link.seq)),
            records::link.eq(encode(link)?),
        );
        execute!(self, insert_into(records::table).values(row))
    }

    pub fn record(&mut self, round: &RoundRef) -> Result<Vec<Link>> {
        let links = records::table.filter(records::round.eq(round.to_string())).order(records::seq);
        all!(self, links.select(records::link))
    }
}
