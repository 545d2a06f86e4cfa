//! Verifiers' re-runs, and the leases that keep two engines from doing one job.

use hotpod_judging::Mark;
use hotpod_wire::engine::{Authority, Lease};

use super::StoredStatement;
use super::prelude::*;
use crate::schema::{leases, verifications};

#[derive(Debug, Clone)]
pub struct HeldLease {
    pub lease: Lease,
    pub round: RoundRef,
    pub holder: AgentId,
}

impl Tx<'_> {
    pub fn add_verification(
        &mut self,
        round: &RoundRef,
        authority: Authority,
        statement: &StoredStatement,
    ) -> Result<()> {
        let marks: Vec<_> = statement.marks.iter().map(|(mark, _)| mark).collect();
        let row = (
            verifications::round.eq(round.to_string()),
            verifications::authority.eq(authority.as_str()),
            verifications::hash.eq(statement.hash.to_string()),
            verifications::signed.eq(statement.signed),
            verifications::marks.eq(encode(&marks)?),
            verifications::text.eq(&statement.text),
        );
        query!(self, |c| insert_into(verifications::table).values(row).execute(c)).map(drop)
    }

    /// The hash of an authority's verdict, and whether it was signed.
    pub fn verification_of(
        &mut self,
        round: &RoundRef,
        authority: Authority,
    ) -> Result<Option<(Digest, bool)>> {
        let own = verifications::table.find((round.to_string(), authority.as_str()));
        let row = query!(self, |c| own
            .select((verifications::hash, verifications::signed))
            .get_result::<(String, bool)>(c)
            .optional())?;
        row.map(|(hash, signed)| Ok((parse(hash)?, signed))).transpose()
    }

    pub fn verified_marks(&mut self, round: &RoundRef, authority: Authority) -> Result<Vec<Mark>> {
        let marks = verifications::table
            .find((round.to_string(), authority.as_str()))
            .select(verifications::marks);
        decode(query!(self, |c| marks.get_result::<String>(c))?)
    }

    pub fn verification_texts(&mut self, round: &RoundRef) -> Result<Vec<String>> {
        query!(self, |c| verifications::table
            .filter(verifications::round.eq(round.to_string()))
            .select(verifications::text)
            .load(c))
    }

    /// Leases a party's job in a round, unless a lease on it is still running.
    pub fn take_lease(
        &mut self,
        round: &RoundRef,
        party: &str,
        holder: AgentId,
        now: Timestamp,
        ends: Timestamp,
    ) -> Result<Option<Lease>> {
        self.lock("leases")?;
        let own =
            leases::table.filter(leases::round.eq(round.to_string()).and(leases::party.eq(party)));
        let held = query!(self, |c| own
            .select((leases::id, leases::ends_at))
            .get_result::<(i64, i64)>(c)
            .optional())?;
        if held.is_some_and(|(_, ends_at)| ends_at > now.millis()) {
            return Ok(None);
        }
        // A new number each time, so that the engine that lost a lease cannot act on the next.
        let id = query!(self, |c| leases::table
            .select(diesel::dsl::max(leases::id))
            .get_result::<Option<i64>>(c))?
        .unwrap_or(0)
            + 1;
        let terms = (
            leases::id.eq(id),
            leases::holder.eq(holder.to_string()),
            leases::ends_at.eq(ends.millis()),
        );
        let row = (terms.clone(), leases::round.eq(round.to_string()), leases::party.eq(party));
        query!(self, |c| insert_into(leases::table)
            .values(row)
            .on_conflict((leases::round, leases::party))
            .do_update()
            .set(terms)
            .execute(c))?;
        Ok(Some(Lease { id: u32::try_from(id).unwrap_or(u32::MAX), lease_ends: ends }))
    }

    pub fn lock_lease(&mut self, id: u32) -> Result<Option<HeldLease>> {
        self.lock("leases")?;
        let found = leases::table.find(i64::from(id)).select((
            leases::round,
            leases::holder,
            leases::ends_at,
        ));
        let held = |(round, holder, ends): (String, String, i64)| {
            Ok(HeldLease {
                lease: Lease { id, lease_ends: Timestamp::from_millis(ends) },
                round: parse(round)?,
                holder: parse(holder)?,
            })
        };
        query!(self, |c| found.get_result(c).optional())?.map(held).transpose()
    }

    pub fn save_lease(&mut self, lease: Lease) -> Result<()> {
        let change = leases::ends_at.eq(lease.lease_ends.millis());
        query!(self, |c| update(leases::table.find(i64::from(lease.id))).set(change).execute(c))
            .map(drop)
    }
}
