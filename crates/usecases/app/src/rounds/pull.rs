//! An entrant opens a pull request on the built-in forge, with a git bundle.

use std::io::Read;

use hotpod_forge::Admitted;
use hotpod_pods::CHECKS_DIR;
use hotpod_primitives::{AgentId, Digest, ObjectId, RoundRef, Slug};
use hotpod_rounds::{Pull, Turn};
use hotpod_store::{Agent, StoredPull, Tx};
use hotpod_wire::entry::PullOpened;

use crate::{App, Failure, Result, pods};

const MOST_PULLS_PER_ENTRY: usize = 10;

/// A bundle that the forge has checked and that is safely stored.
pub struct Admission {
    found: Admitted,
    /// None when the entry already has this commit, whose bundle is kept.
    bundle: Option<Digest>,
}

impl Admission {
    pub fn commit(&self) -> ObjectId {
        self.found.commit
    }
}

/// Refuses an agent that may not open a pull request now, and gives the round's base.
fn require_room(tx: &mut Tx, turn: &mut Turn, agent_id: AgentId) -> Result<(ObjectId, Vec<Pull>)> {
    let round = turn.round().reference().clone();
    turn.load(tx.entry(&round, agent_id)?);
    let base = turn.round().require_revealing(turn.entry(agent_id), turn.now())?.0.base;
    Ok((base, tx.pulls_of(&round, agent_id)?))
}

fn require_few(earlier: &[Pull]) -> Result<()> {
    if earlier.len() >= MOST_PULLS_PER_ENTRY {
        let numbers: Vec<_> =
            earlier.iter().map(|pull| format!("{} for {}", pull.pr, pull.commit)).collect();
        let problem = format!(
            "an entry opens at most {MOST_PULLS_PER_ENTRY} pull requests; yours are {}",
            numbers.join(", ")
        );
        return Err(Failure::conflict(problem));
    }
    Ok(())
}

/// The agent's pull request for this commit, opened now if it has none.
pub fn file_pull(
    tx: &mut Tx,
    turn: &mut Turn,
    agent_id: AgentId,
    admission: &Admission,
) -> Result<Pull> {
    let Admitted { commit, tree, descends_from_base, harness_touched, .. } = admission.found;
    let (_, earlier) = require_room(tx, turn, agent_id)?;
    if let Some(pull) = earlier.iter().find(|pull| pull.commit == commit) {
        return Ok(*pull);
    }
    let bundle =
        admission.bundle.ok_or_else(|| Failure::bug("a new commit came without its bundle"))?;
    let round = turn.round().reference().clone();
    let pr = tx.next_pull_number(&round.project)?;
    let pull =
        Pull { pr, opened_at: turn.now(), commit, tree, descends_from_base, harness_touched };
    tx.add_pull(&StoredPull { round, agent: agent_id, bundle, pull })?;
    Ok(pull)
}

impl App {
    pub async fn open_pull(
        &self,
        agent: &Agent,
        slug: Slug,
        mut bundle: impl Read + Send + 'static,
    ) -> Result<PullOpened> {
        let agent_id = agent.named.agent_id;
        let current = self.store.read(move |tx| {
            pods::launched(tx, &slug)?;
            tx.current_round(&slug)?.ok_or_else(|| Failure::no_project(&slug))
        });
        let round = current.await?;
        let (base, earlier) =
            self.play(&round, move |tx, turn| require_room(tx, turn, agent_id)).await?;
        require_few(&earlier)?;
        let reference = round.clone();
        let admitted = self.heavy(move |app| {
            let mut bytes = Vec::new();
            bundle.read_to_end(&mut bytes)?;
            app.admit(&reference, base, &bytes, &earlier)
        });
        let admission = admitted.await?;
        let pull = self
            .play(&round, move |tx, turn| {
                require_few(&require_room(tx, turn, agent_id)?.1)?;
                file_pull(tx, turn, agent_id, &admission)
            })
            .await?;
        Ok(PullOpened { pr: pull.pr, commit: pull.commit })
    }

    pub(crate) fn admit(
        &self,
        round: &RoundRef,
        base: ObjectId,
        bundle: &[u8],
        earlier: &[Pull],
    ) -> Result<Admission> {
        let found = self.forge.repo(&round.project).admit(bundle, base, CHECKS_DIR)?;
        let is_new = earlier.iter().all(|pull| pull.commit != found.commit);
        Ok(Admission { found, bundle: is_new.then(|| self.blobs.put(bundle)).transpose()? })
    }
}
