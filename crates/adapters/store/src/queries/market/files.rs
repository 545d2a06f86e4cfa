//! The index of every file hash in the market.

use std::collections::BTreeSet;

use diesel::dsl::exists;

use super::schema::file_marks as marks;
use crate::queries::prelude::*;

/// 128 bits that stand for a hash. Each file lands on a page of its own in the index, so the fewer
/// pages that has, the less a commit writes. They are hashed again, since a declared hash need not be random.
fn mark(hash: Digest) -> (i64, i64) {
    let Digest(bytes) = Digest::of(hash.0);
    let half = |at| bytes.as_chunks().0.get(at).map_or(0, |half| i64::from_be_bytes(*half));
    (half(0), half(1))
}

impl Tx<'_> {
    /// Those of `hashes` that a unit has.
    pub fn delivered_hashes(
        &mut self,
        hashes: impl Iterator<Item = Digest>,
    ) -> Result<BTreeSet<Digest>> {
        let mut found = BTreeSet::new();
        for hash in hashes {
            let known = diesel::select(exists(marks::table.find(mark(hash))));
            if query!(self, |c| known.get_result(c))? {
                found.insert(hash);
            }
        }
        Ok(found)
    }

    pub(crate) fn add_file_hash(&mut self, hash: Digest) -> Result<()> {
        let (high, low) = mark(hash);
        let row = (marks::high.eq(high), marks::low.eq(low));
        execute!(self, insert_into(marks::table).values(row).on_conflict_do_nothing())
    }
}
