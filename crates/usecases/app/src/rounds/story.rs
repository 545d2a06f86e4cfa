//! All that a round's pages tell: its state, its entries, what the judges said, and the code.

use hotpod_evidence::{Evidence, File, Finding, Verifier};
use hotpod_pods::{CHECKS_DIR, Harness, advice};
use hotpod_primitives::{AgentId, Login, RoundRef};
use hotpod_rounds::{Entry, Round, view};
use hotpod_store::Account;
use hotpod_wire::entry::Feedback;
use hotpod_wire::round::{PublicRound, RoundStatus};

use crate::{App, Failure, Result};

pub struct Story {
    pub version: i64,
    pub round: Round,
    pub public: PublicRound,
    /// In the order of `public.commitments`. What these hold beyond that is public only once settled.
    pub entries: Vec<Entry>,
    /// One for each entry, once settled.
    pub feedback: Vec<Feedback>,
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
            let mut feedback = vec![];
            for entry in entries.iter().filter(|_| round.status == RoundStatus::Closed) {
                let said = tx.remarks_on(&reference, entry.id())?;
                // With their accounts: two judges may have one name.
                let names: Vec<_> = said.iter().map(|(judge, ..)| judge.to_string()).collect();
                let mut told = view::feedback(&app.site, &round, entry, said);
                told.judges.iter_mut().zip(names).for_each(|(one, name)| one.judge = name);
                feedback.push(told);
            }
            let facts = view::facts(&app.site, &round, tx.papers(&reference)?, built);
            let public = view::public_round(facts, &round, &entries);
            Ok(Story {
                version: tx.round_version(&reference)?.unwrap_or(0),
                round,
                public,
                entries,
                feedback,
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
        let (Some(frozen), reference) = (round.frozen.clone(), round.reference().clone()) else {
            return Ok(None);
        };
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

    /// What an entry changed: for the creator from the pick on, and for anyone once settled.
    pub async fn entry_diff(
        &self,
        reader: Option<&Account>,
        reference: RoundRef,
        agent: AgentId,
    ) -> Result<(Entry, String)> {
        let (reader, slug) = (reader.cloned(), reference.project.clone());
        let found = self.store.read(move |tx| -> Result<_> {
            let round = super::load(tx, &reference)?;
            match reader {
                _ if round.status == RoundStatus::Closed => {}
                Some(reader) => super::pick::require_unblinded(&round, &reader)?,
                None => {
                    return Err(Failure::conflict("entries are hidden until the round settles"));
                }
            }
            let found = tx
                .entry(&reference, agent)?
                .and_then(|entry| Some((round.frozen?.base, entry.reveal.as_ref()?.commit, entry)));
            found.ok_or_else(|| {
                Failure::not_found(format!("{reference} has no revealed entry of that agent"))
            })
        });
        let (base, commit, entry) = found.await?;
        let diff = self.heavy(move |app| {
            Ok(app.forge.repo(&slug).diff(base, commit, super::pick::LONGEST_DIFF)?)
        });
        Ok((entry, diff.await?))
    }

    /// Holds a settled round's files to the verifier: what held, and what did not.
    pub async fn verify_round(&self, round: RoundRef) -> Result<(Vec<Finding>, Option<String>)> {
        let mut evidence = Evidence::new();
        for file in File::ALL.iter().rev() {
            evidence.insert(*file, self.evidence(round.clone(), *file).await?);
        }
        self.heavy(move |app| {
            let mut verifier = Verifier::default();
            let broken = verifier.verify(&evidence, Some(app.site_key.public_key()), &[]).err();
            Ok((verifier.held, broken))
        })
        .await
    }
}
