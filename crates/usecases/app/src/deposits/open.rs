//! The scheduler opens a round's deposits, side by side, and reveals each as its agent would have.

use std::sync::Arc;

use futures_util::future::join_all;
use hotpod_deposits::Header;
use hotpod_primitives::{AgentId, RoundRef};
use hotpod_rounds::{DepositResult, Entry, Refusal, RevealAttempt, Round};
use hotpod_tlock::Beacon;
use hotpod_wire::round::RevealMode;

use crate::rounds::{self, Admission, file_pull};
use crate::{App, Failure, Kind, Result};

/// A deposit's header and its admitted bundle, or why it has neither.
type Unsealed = Result<(Header, Admission), DepositResult<'static>>;

impl App {
    pub(crate) async fn open_deposits(&self, round: &RoundRef) -> Result<()> {
        let reference = round.clone();
        let found = self.store.scan(move |tx| -> Result<_> {
            Ok((rounds::load(tx, &reference)?, tx.entries(&reference)?))
        });
        let (state, mut entries) = found.await?;
        entries.retain(Entry::has_pending_deposit);
        let Some((chain, number, _)) = state.beacon().filter(|_| state.has_pending_deposits())
        else {
            return Ok(());
        };
        let beacon = match self.beacon(chain, number).await {
            Ok(beacon) => beacon,
            Err(failure) => {
                let why = failure.message.clone();
                let waiting = self.play(round, move |tx, turn| {
                    turn.load(tx.entries(turn.round().reference())?);
                    for entry in entries {
                        turn.open_deposit(entry.id(), DepositResult::NoBeacon(why.clone()));
                    }
                    Ok(())
                });
                return waiting.await.and(Err(failure));
            }
        };
        // Small ones first: a large or hostile deposit then keeps the fewest waiting.
        entries.sort_by_key(|entry| entry.deposit.as_ref().map(|deposit| deposit.announced.bytes));
        let shared = Arc::new((state, beacon));
        let opened: Vec<_> =
            entries.into_iter().map(|entry| self.open_deposit(shared.clone(), entry)).collect();
        join_all(opened).await.into_iter().collect()
    }

    async fn open_deposit(&self, shared: Arc<(Round, Beacon)>, entry: Entry) -> Result<()> {
        let (round, agent_id) = (shared.0.reference().clone(), entry.id());
        let state = shared.0.clone();
        let unsealed = match self.heavy(move |app| app.unseal(&shared.0, &shared.1, &entry)).await?
        {
            Ok((header, admission)) => match self.publish_entry(state, admission).await {
                Ok(published) => Ok((header, published)),
                // The job comes back to it, and it holds the reveal open meanwhile.
                Err(pause @ Failure { kind: Kind::Throttled, .. }) => return Err(pause),
                Err(failure) => Err(DepositResult::Unpublished(format!(
                    "the site could not open its pull request: {}",
                    failure.message
                ))),
            },
            unusable => unusable,
        };
        self.reveal_deposit(&round, agent_id, unsealed).await
    }

    fn unseal(&self, round: &Round, beacon: &Beacon, entry: &Entry) -> Result<Unsealed> {
        let unusable = |why: String| Ok(Err(DepositResult::Unusable(why)));
        let reference = round.reference();
        let (Some(deposit), Some(frozen), Some((chain, ..))) =
            (&entry.deposit, &round.frozen, round.beacon())
        else {
            return Err(Refusal::NoDeposits.into());
        };
        let chunks: Vec<_> = deposit.received.values().copied().collect();
        let plaintext =
            match self.assemble(reference, entry.id(), &chunks, deposit.announced.sha256) {
                Ok(Some(armored)) => hotpod_tlock::open(&armored, chain, beacon),
                _ => {
                    return Ok(Err(DepositResult::Unpublished(
                        "the site could not read its chunks".into(),
                    )));
                }
            };
        let plaintext = match plaintext {
            Ok(plaintext) => plaintext,
            Err(error) => return unusable(error.to_string()),
        };
        let (header, bundle) = match Header::split(&plaintext) {
            Ok(parts) => parts,
            Err(error) => return unusable(error.to_string()),
        };
        if (&header.project, header.round, header.agent_id)
            != (&reference.project, reference.number, entry.id())
        {
            return unusable("its header names another project, round or agent".into());
        }
        match self.admit(reference, frozen.base, bundle, &[]) {
            Ok(admission) if admission.found.commit == header.commit => {
                // Checked before any pull request is opened for it.
                let attempt = RevealAttempt {
                    pull: Some(admission.as_pull(0, self.now())),
                    salt: header.salt,
                    transcript: &header.transcript,
                };
                match round.examine(frozen, entry, attempt, RevealMode::Platform) {
                    Ok(_) => Ok(Ok((header, admission))),
                    Err(refused) => unusable(refused.detail),
                }
            }
            Ok(_) => unusable("its bundle does not end at the commit that its header names".into()),
            Err(Failure { kind: Kind::Unusable, message, .. }) => unusable(message),
            Err(failure) => {
                tracing::error!(%failure, round = %reference, "a deposit's pull request could not be opened");
                Ok(Err(DepositResult::Unpublished(
                    "the site could not open its pull request".into(),
                )))
            }
        }
    }

    async fn reveal_deposit(
        &self,
        round: &RoundRef,
        agent_id: AgentId,
        unsealed: Unsealed,
    ) -> Result<()> {
        let reference = round.clone();
        self.play(round, move |tx, turn| {
            turn.load(tx.entry(&reference, agent_id)?);
            if turn.round().require_revealing(turn.entry(agent_id), turn.now()).is_err() {
                return Ok(());
            }
            let result = match &unsealed {
                Ok((Header { salt, transcript, .. }, admission)) => {
                    let pull = Some(file_pull(tx, turn, agent_id, admission)?);
                    DepositResult::Opened(RevealAttempt { pull, salt: *salt, transcript })
                }
                Err(result) => result.clone(),
            };
            match turn.open_deposit(agent_id, result) {
                Some(transcript) => {
                    Ok(tx.add_transcript(&reference, agent_id, &transcript.text())?)
                }
                None => Ok(()),
            }
        })
        .await
    }
}
