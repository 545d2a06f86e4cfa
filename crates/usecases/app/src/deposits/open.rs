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
                let waiting = entries.iter().map(Entry::id).collect();
                return self.delay_deposits(round, waiting, failure).await;
            }
        };
        // Small ones first: a large or hostile deposit then keeps the fewest waiting.
        entries.sort_by_key(|entry| entry.deposit.as_ref().map(|deposit| deposit.announced.bytes));
        let shared = Arc::new((state, beacon));
        let opened: Vec<_> =
            entries.into_iter().map(|entry| self.open_deposit(shared.clone(), entry)).collect();
        join_all(opened).await.into_iter().collect()
    }

    /// Notes why these deposits are not open yet, and fails, so that the job comes back to them.
    /// They hold the reveal open meanwhile, and their agents may reveal by themselves.
    async fn delay_deposits(
        &self,
        round: &RoundRef,
        agents: Vec<AgentId>,
        failure: Failure,
    ) -> Result<()> {
        let why = match failure.kind {
            Kind::Bug => "the site has a fault".to_owned(),
            _ => failure.message.trim_end_matches(": try again shortly").to_owned(),
        };
        let noted = self.play(round, move |tx, turn| {
            for agent_id in agents {
                turn.load(tx.entry(turn.round().reference(), agent_id)?);
                turn.open_deposit(agent_id, DepositResult::Delayed(why.clone()));
            }
            Ok(())
        });
        noted.await.and(Err(failure))
    }

    async fn open_deposit(&self, shared: Arc<(Round, Beacon)>, entry: Entry) -> Result<()> {
        let round = shared.0.reference().clone();
        let agent_id = entry.id();
        match self.unseal_and_publish(shared, entry).await {
            Ok(unsealed) => self.reveal_deposit(&round, agent_id, unsealed).await,
            // GitHub would ask the agent for the same pause, so it is told nothing.
            Err(pause @ Failure { kind: Kind::Throttled, .. }) => Err(pause),
            Err(failure) => self.delay_deposits(&round, vec![agent_id], failure).await,
        }
    }

    /// Fails on any fault that may pass.
    async fn unseal_and_publish(
        &self,
        shared: Arc<(Round, Beacon)>,
        entry: Entry,
    ) -> Result<Unsealed> {
        let round = shared.0.clone();
        let unsealed = self.heavy(move |app| app.unseal(&shared.0, &shared.1, &entry)).await?;
        let Ok((header, admission)) = unsealed else { return Ok(unsealed) };
        let reference = round.reference().clone();
        match self.publish_entry(round, admission).await {
            Ok(published) => Ok(Ok((header, published))),
            Err(Failure { kind: Kind::Unusable, message, .. }) => {
                tracing::warn!(round = %reference, why = message, "a deposit's pull request was refused");
                let why = format!("the site could not open its pull request: {message}");
                Ok(Err(DepositResult::Unpublished(why)))
            }
            Err(failure) => Err(failure),
        }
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
        // Chunks that seem gone may be on a disk that is not mounted yet.
        let armored = self.assemble(reference, entry.id(), &chunks, deposit.announced.sha256)?;
        let armored =
            armored.ok_or_else(|| Failure::unavailable("the site cannot find its chunks"))?;
        let plaintext = match hotpod_tlock::open(&armored, chain, beacon) {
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
            Err(failure) => Err(failure),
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
