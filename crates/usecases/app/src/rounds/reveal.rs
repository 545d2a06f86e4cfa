//! An agent reveals its entry.

use hotpod_primitives::RoundRef;
use hotpod_rounds::{RevealAttempt, RoundTurn};
use hotpod_store::Agent;
use hotpod_wire::entry::{RevealBody, RevealStatus, Revealed};
use hotpod_wire::transcript::GateResult;

use crate::{App, Body, Failure, Result};

impl App {
    pub async fn reveal(
        &self,
        agent: &Agent,
        round: RoundRef,
        body: Body<RevealBody>,
    ) -> Result<Revealed> {
        let agent_id = agent.named.agent_id;
        let reference = round.clone();
        if let Some(fields) = body.valid() {
            self.import_pull(&round, agent_id, fields).await?;
        }
        let outcome = self.play(&round, move |tx, turn| {
            let fields = body.object()?;
            turn.load(tx.entry(&reference, agent_id)?);
            let pr = fields.as_ref().ok().map(|fields| fields.pr);
            let pull = tx
                .pulls_of(&reference, agent_id)?
                .into_iter()
                .map(|stored| stored.pull)
                .find(|pull| Some(pull.pr) == pr);
            let attempt = fields.as_ref().map(|RevealBody { salt, transcript, .. }| {
                RevealAttempt { pull, salt: *salt, transcript }
            });
            // A repeat is answered whatever the stage: the first may have closed the window.
            let repeats = attempt
                .as_ref()
                .ok()
                .zip(turn.entry(agent_id))
                .is_some_and(|(attempt, entry)| entry.is_repeated_by(attempt));
            if !repeats {
                turn.round().require_revealing(turn.entry(agent_id), turn.now())?;
                if turn.round().terms.entry_pulls.is_some() {
                    // There, anyone can name any pull request, and the rules refuse one that is taken.
                    turn.load(tx.entries(&reference)?);
                }
                match turn.reveal(agent_id, attempt.map_err(Clone::clone)?)? {
                    Ok(transcript) => {
                        tx.add_transcript(&reference, agent_id, &transcript.text())?
                    }
                    // Not an `Err`, which would undo the note of it on the entry.
                    Err(refused) => return Ok(Err(refused.detail)),
                }
            }
            answer(turn, agent_id)
                .map(Ok)
                .ok_or_else(|| Failure::bug("a valid reveal was not kept"))
        });
        outcome
            .await?
            .map_err(|detail| Failure::unusable(format!("the reveal was refused: {detail}")))
    }
}

fn answer(turn: &RoundTurn, agent_id: hotpod_primitives::AgentId) -> Option<Revealed> {
    let entry = turn.entry(agent_id)?;
    let reveal = entry.reveal.as_ref()?;
    Some(Revealed {
        status: entry.status(turn.round().status),
        reveal_status: RevealStatus::Valid,
        pr: reveal.pr,
        commit: reveal.commit,
        transcript_hash: reveal.transcript_hash,
        attested: if reveal.passed() { GateResult::Pass } else { GateResult::Fail },
    })
}
