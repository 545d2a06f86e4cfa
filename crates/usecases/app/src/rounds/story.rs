//! All that a round's pages tell: its state and its entries.

use hotpod_pods::{CHECKS_DIR, Harness, advice};
use hotpod_primitives::{Login, RoundRef};
use hotpod_rounds::{Entry, Round, view};
use hotpod_wire::round::{PublicRound, RoundStatus};

use crate::{App, Failure, Result};

pub struct Story {
    pub version: i64,
    pub round: Round,
    pub public: PublicRound,
    /// In the order of `public.commitments`. What these hold beyond that is public only once settled.
    pub entries: Vec<Entry>,
}

impl App {
    pub async fn round_version(&self, round: &RoundRef) -> Result<i64> {
        let reference = round.clone();
        self.store
            .peek(move |tx| tx.round_version(&reference))
            .await?
            .ok_or_else(|| Failure::no_round(round))
    }

    pub async fn story(&self, reference: RoundRef) -> Result<Story> {
        let app = self.clone();
        let story = self.store.scan(move |tx| {
            let round = super::load(tx, &reference)?;
            let built = round.status > RoundStatus::Open;
            let entries = if built { tx.entries(&reference)? } else { vec![] };
            let facts = view::facts(&app.site, &round, tx.papers(&reference)?, built);
            let public = view::public_round(facts, &round, &entries);
            Ok(Story {
                version: tx.round_version(&reference)?.unwrap_or(0),
                round,
                public,
                entries,
            })
        });
        story.await
    }

    /// An account's entries in a round that has not settled.
    pub async fn own_entries(&self, owner: Login, round: RoundRef) -> Result<Vec<Entry>> {
        let now = self.now();
        let all = self.store.peek(move |tx| tx.entries_of(&owner, now)).await?;
        Ok(all
            .into_iter()
            .filter(|(entered, ..)| *entered == round)
            .map(|(.., entry)| entry)
            .collect())
    }

    /// How an entry's code gets into the process of one of an opened round's checks, if it does.
    pub async fn exposure(&self, round: &Round) -> Result<Option<String>> {
        let Some(frozen) = round.frozen.clone() else { return Ok(None) };
        let reference = round.reference().clone();
        self.heavy(move |app| {
            let harness = Harness::from_files(
                app.forge.repo(&reference.project).files_under(frozen.base, CHECKS_DIR)?,
            );
            Ok(harness
                .checks(reference.number)
                .iter()
                .find_map(|check| advice::exposure(&harness, check)))
        })
        .await
    }
}
