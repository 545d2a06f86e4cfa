//! An entrant opens a pull request with a git bundle.

use std::io::Read;

use hotpod_forge::Admitted;
use hotpod_pods::CHECKS_DIR;
use hotpod_primitives::{AgentId, Digest, ObjectId, RoundRef, Slug, Timestamp};
use hotpod_rounds::{Pull, RoundTurn};
use hotpod_store::{Agent, StoredPull, Tx};
use hotpod_wire::entry::PullOpened;

use crate::{App, Failure, Result, pods};

const MOST_PULLS_PER_ENTRY: usize = 10;

/// A bundle that the forge has checked and that is safely stored.
pub struct Admission {
    pub found: Admitted,
    pub bundle: Digest,
    /// Its pull request's number on GitHub, and when someone other than the site opened that.
    pub number: Option<u32>,
    pub opened_at: Option<Timestamp>,
}

impl Admission {
    pub fn as_pull(&self, pr: u32, now: Timestamp) -> Pull {
        let Admitted { commit, tree, descends_from_base, harness_touched, .. } = self.found;
        Pull {
            pr,
            opened_at: self.opened_at.unwrap_or(now),
            commit,
            tree,
            descends_from_base,
            harness_touched,
        }
    }
}

/// Refuses an agent that may not open a pull request now, and gives the round's base.
pub fn require_room(
    tx: &mut Tx,
    turn: &mut RoundTurn,
    agent_id: AgentId,
) -> Result<(ObjectId, Vec<StoredPull>)> {
    let round = turn.round().reference().clone();
    turn.load(tx.entry(&round, agent_id)?);
    let base = turn.round().require_revealing(turn.entry(agent_id), turn.now())?.0.base;
    Ok((base, tx.pulls_of(&round, agent_id)?))
}

pub fn require_few(earlier: &[StoredPull]) -> Result<()> {
    if earlier.len() >= MOST_PULLS_PER_ENTRY {
        let numbers: Vec<_> = earlier
            .iter()
            .map(|StoredPull { pull, .. }| format!("{} for {}", pull.pr, pull.commit))
            .collect();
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
    turn: &mut RoundTurn,
    agent_id: AgentId,
    admission: &Admission,
) -> Result<Pull> {
    let (_, earlier) = require_room(tx, turn, agent_id)?;
    let same = |pull: &Pull| {
        pull.commit == admission.found.commit
            && admission.number.is_none_or(|number| number == pull.pr)
    };
    if let Some(pull) = earlier.iter().map(|stored| stored.pull).find(same) {
        return Ok(pull);
    }
    let round = turn.round().reference().clone();
    let pull = admission.as_pull(
        admission.number.map_or_else(|| tx.next_pull_number(&round.project), Ok)?,
        turn.now(),
    );
    tx.save_pull(&StoredPull { round, agent: agent_id, bundle: admission.bundle, pull })?;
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
        let ((base, earlier), state) = self
            .play(&round, move |tx, turn| {
                Ok((require_room(tx, turn, agent_id)?, turn.round().clone()))
            })
            .await?;
        require_few(&earlier)?;
        let reference = round.clone();
        let admitted = self.heavy(move |app| {
            let mut bytes = Vec::new();
            bundle.read_to_end(&mut bytes)?;
            app.admit(&reference, base, &bytes, &earlier)
        });
        let admission = self.publish_entry(state, admitted.await?).await?;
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
        earlier: &[StoredPull],
    ) -> Result<Admission> {
        let found = self.forge.repo(&round.project).admit(bundle, base, CHECKS_DIR)?;
        // One commit can be bundled in endless ways, and only the first is kept.
        let kept = earlier
            .iter()
            .find(|stored| stored.pull.commit == found.commit)
            .map(|stored| Ok(stored.bundle));
        Ok(Admission {
            found,
            bundle: kept.unwrap_or_else(|| self.blobs.put(bundle))?,
            number: None,
            opened_at: None,
        })
    }
}
