//! Which blob holds each of a settled round's evidence files.

use super::prelude::*;
use crate::schema::{evidence, pulls};

impl Tx<'_> {
    /// A file that is already stored stays as it is.
    pub fn add_evidence(
        &mut self,
        round: &RoundRef,
        edition: u64,
        name: &str,
        hash: Digest,
    ) -> Result<()> {
        let row = (
            evidence::round.eq(round.to_string()),
            evidence::edition.eq(big(edition)),
            evidence::name.eq(name),
            evidence::hash.eq(hash.to_string()),
        );
        query!(self, |c| insert_into(evidence::table)
            .values(row)
            .on_conflict_do_nothing()
            .execute(c))
        .map(drop)
    }

    pub fn bundles_and_evidence(&mut self) -> Result<Vec<Digest>> {
        let hashes =
            evidence::table.select(evidence::hash).union(pulls::table.select(pulls::bundle));
        query!(self, |c| hashes.load::<String>(c))?.into_iter().map(parse).collect()
    }

    pub fn evidence(
        &mut self,
        round: &RoundRef,
        edition: u64,
        name: &str,
    ) -> Result<Option<Digest>> {
        let hash =
            evidence::table.find((round.to_string(), big(edition), name)).select(evidence::hash);
        query!(self, |c| hash.get_result::<String>(c).optional())?.map(parse).transpose()
    }
}
