//! The entries of a round whose judging is over: their tests, their judges and their code.

use std::collections::HashMap;

use hotpod_forge::CutPatch;
use hotpod_primitives::{AgentId, RoundRef};
use hotpod_rounds::{Entry, Round, view};
use hotpod_store::{Account, Tx};
use hotpod_wire::judge::Statement;
use hotpod_wire::review::EntryReview;
use hotpod_wire::round::RoundStatus;

use crate::{App, Failure, Result};

/// Pages show a patch a part at a time, so they take a longer one than the API does.
const LONGEST_PATCH_BYTES: u64 = 12 << 20;

/// Each entry's review, in the order of `entries`.
pub(super) fn reviews(tx: &mut Tx, round: &Round, entries: &[Entry]) -> Result<Vec<EntryReview>> {
    let reference = round.reference();
    let mut findings = HashMap::new();
    for text in tx.statement_texts(reference)? {
        let statement: Statement = serde_json::from_str(&text).map_err(Failure::bug)?;
        findings.insert(statement.agent_id, statement.findings);
    }
    let transcripts = tx.transcripts(reference)?;
    let mut reviews = Vec::new();
    for entry in entries {
        let transcript = transcripts.get(&entry.id()).map(String::as_str);
        let said = tx.remarks_on(reference, entry.id())?;
        reviews.push(view::review(round, entry, transcript, said, &findings));
    }
    Ok(reviews)
}

/// Entries are for the creator from the pick on, and for anyone once the round is settled.
pub fn require_reader(round: &Round, reader: Option<&Account>) -> Result<()> {
    match reader {
        _ if round.status == RoundStatus::Closed => Ok(()),
        Some(reader) => super::pick::require_unblinded(round, reader),
        None => Err(Failure::conflict("entries are hidden until the round settles")),
    }
}

impl App {
    /// Every entry's review, earliest commitment first.
    pub async fn reviews(
        &self,
        reader: Option<&Account>,
        reference: RoundRef,
    ) -> Result<Vec<EntryReview>> {
        let reader = reader.cloned();
        let _alone = self.making_evidence.lock().await;
        let found = self.store.scan(move |tx| {
            let round = super::load(tx, &reference)?;
            require_reader(&round, reader.as_ref())?;
            let entries = tx.entries(&reference)?;
            reviews(tx, &round, &entries)
        });
        found.await
    }

    /// Gives `read` what each of these agents' entries changed from the base, off the async threads.
    pub async fn read_changes<T: Send + 'static>(
        &self,
        reader: Option<&Account>,
        reference: RoundRef,
        agents: Vec<AgentId>,
        read: impl FnOnce(Vec<CutPatch>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let reader = reader.cloned();
        let repo = self.forge.repo(&reference.project);
        let found = self.store.read(move |tx| -> Result<_> {
            let round = super::load(tx, &reference)?;
            require_reader(&round, reader.as_ref())?;
            let missing =
                || Failure::not_found(format!("{reference} has no revealed entry of that agent"));
            let mut commits = Vec::new();
            for agent in agents {
                let reveal = tx.entry(&reference, agent)?.and_then(|entry| entry.reveal);
                commits.push(reveal.ok_or_else(missing)?.commit);
            }
            Ok((round.frozen.ok_or_else(missing)?.base, commits))
        });
        let (base, commits) = found.await?;
        self.heavy(move |_| {
            let patch = |commit| repo.patch(base, commit, LONGEST_PATCH_BYTES);
            read(commits.into_iter().map(patch).collect::<Result<_, _>>()?)
        })
        .await
    }
}
