//! Seals a commit as the agent's entry: checks it, saves its salt, and sends the commitment.

use std::path::{Path, PathBuf};

use hotpod_commitments::receipt;
use hotpod_gate::Gate;
use hotpod_git::Git;
use hotpod_primitives::{ObjectId, RoundRef};
use hotpod_wire::agent::Me;
use hotpod_wire::entry::{CommitBody, Committed, Setup};
use hotpod_wire::round::RoundView;
use hotpod_wire::transcript::{GateResult, Transcript};

use crate::clone::{self, TRANSCRIPT_FILE, open_base};
use crate::deposit::{Deposit, DepositChoice, Plan};
use crate::vault::{Sealed, Vault};
use crate::{EnteringError, Entrant, Progress, Result, bundle};

/// The options of sealing an entry.
#[derive(Debug, Clone, Default)]
pub struct CommitOptions {
    /// Seal `HEAD` even if it fails the gate, or if changes are uncommitted.
    pub force: bool,
    pub deposit: DepositChoice,
    /// What built the entry.
    pub setup: Setup,
}

/// An entry that the site has taken.
pub struct SealedEntry {
    /// The round as it was before the commitment.
    pub view: RoundView,
    pub committed: Committed,
    pub transcript: Transcript,
    pub receipt_file: PathBuf,
    /// Why the agent has to come back and reveal, as a clause. `None` when the site will.
    pub must_reveal: Option<String>,
}

/// A clone's `HEAD`, as a would-be entry.
struct Candidate<'a> {
    git: Git,
    view: &'a RoundView,
    base: ObjectId,
    commit: ObjectId,
}

impl Entrant {
    /// Runs the gate on `HEAD` of the clone that holds `dir`, then seals and deposits it. Doing so
    /// twice changes nothing, and finishes what was cut off.
    pub fn commit(
        &self,
        round: &RoundRef,
        dir: &Path,
        gate: &Gate,
        options: CommitOptions,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<SealedEntry> {
        let me = self.site.me()?;
        let view = self.site.round(round)?;
        let candidate = Candidate::find(&view, dir)?;
        let vault = Vault::open(&self.home, me.agent_id, round)?;
        let uncommitted = clone::uncommitted(&candidate.git)?;
        if !uncommitted.is_empty() {
            if !options.force {
                return Err(EnteringError::Uncommitted(uncommitted));
            }
            tell(Progress::LeavingOut(&uncommitted));
        }
        let sealed = self.check_and_save(&vault, &candidate, gate, options.force, tell)?;
        // As `gate` leaves it, for `reveal --transcript`. The reveal does not depend on this copy.
        let copy = candidate.git.dir().join(TRANSCRIPT_FILE);
        drop(hotpod_durable::write(&copy, sealed.transcript.text().as_bytes()));

        let plan = Deposit::plan(&view.facts, options.deposit, me.agent_id, &sealed)?;
        let (mut committed, receipt_file) =
            self.send_commitment(&me, round, &sealed, options.setup, plan.deposit())?;
        let must_reveal = match (plan, committed.deposit.take()) {
            (Plan::Deposit(deposit), Some(announced)) => {
                let uploaded = deposit.upload(&self.site, round, announced, tell);
                committed.deposit = Some(uploaded.map_err(|cause| {
                    EnteringError::DepositIncomplete { round: round.clone(), cause: cause.into() }
                })?);
                (!deposit.offer.automatic_reveal)
                    .then(|| "the site cannot publish this pod's entries".into())
            }
            (Plan::Deposit(_), None) => Some("the site did not take the deposit".into()),
            (Plan::RevealByHand(reason), _) => Some(reason),
        };
        let transcript = sealed.transcript;
        Ok(SealedEntry { view, committed, transcript, receipt_file, must_reveal })
    }

    /// Seals the commit that a ready transcript is of, with no deposit.
    pub fn seal_checked(
        &self,
        git: &Git,
        transcript: Transcript,
        setup: Setup,
    ) -> Result<Committed> {
        let me = self.site.me()?;
        let round = RoundRef::new(transcript.project.clone(), transcript.round);
        let bundle = bundle::acceptable(&self.site, git, transcript.commit, transcript.base)?;
        let sealed = Vault::open(&self.home, me.agent_id, &round)?.add(transcript, &bundle)?;
        Ok(self.send_commitment(&me, &round, &sealed, setup, None)?.0)
    }

    /// Checks the candidate and saves it. What was saved before is taken up again, with its salt.
    fn check_and_save(
        &self,
        vault: &Vault,
        Candidate { git, view, base, commit }: &Candidate,
        gate: &Gate,
        force: bool,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Sealed> {
        let held = view.yours.your_entry.as_ref().map(|entry| entry.commitment);
        let mut earlier = vault.sealing(*commit, *base, held);
        let passed = earlier.iter().position(|sealed| sealed.transcript.result == GateResult::Pass);
        if let Some(passed) = passed {
            tell(Progress::PassedBefore(*commit));
            return Ok(earlier.swap_remove(passed));
        }
        let bundle = bundle::acceptable(&self.site, git, *commit, *base)?;
        let target = clone::target(git, &view.facts, *commit)?;
        let run = gate.run(git, &target, &mut |step| tell(Progress::Gate(step)))?;
        tell(Progress::Checked(&run));
        if run.transcript.result == GateResult::Fail {
            if !force {
                return Err(EnteringError::GateFailed);
            }
            tell(Progress::SealingFailedEntry);
        }
        match earlier.into_iter().find(|sealed| sealed.transcript == run.transcript) {
            Some(same) => Ok(same),
            None => vault.add(run.transcript, &bundle),
        }
    }

    /// Signs and sends the commitment. It gives the answer, and the file that keeps its receipt.
    fn send_commitment(
        &self,
        me: &Me,
        round: &RoundRef,
        sealed: &Sealed,
        setup: Setup,
        deposit: Option<&Deposit>,
    ) -> Result<(Committed, PathBuf)> {
        let body = CommitBody {
            commitment: sealed.commitment,
            signature: Some(self.home.signing_key(&self.site, me)?.sign(&sealed.commitment)),
            setup: Some(setup).filter(|setup| *setup != Setup::default()),
            deposit: deposit.map(|deposit| serde_json::json!(deposit.announcement())),
        };
        let committed = match self.site.commit(round, &body) {
            Err(cause) if cause.is_temporary() => {
                return Err(EnteringError::Unconfirmed { round: round.clone(), cause });
            }
            answer => answer?,
        };
        let receipt_file = sealed.keep_receipt(&committed.receipt)?;
        if !receipt::proves(&committed.receipt, round, me.agent_id, sealed.commitment) {
            return Err(EnteringError::BadReceipt(receipt_file));
        }
        Ok((committed, receipt_file))
    }
}

impl<'a> Candidate<'a> {
    fn find(view: &'a RoundView, dir: &Path) -> Result<Self> {
        let base = open_base(&view.facts)?;
        let round = view.facts.summary.reference.clone();
        let Some(git) = Git::discover(dir)? else {
            return Err(EnteringError::NotARepository { round, dir: dir.into() });
        };
        if let Some(commit) = git.head()?
            && git.commit(&base.to_string())?.is_some()
            && git.descends_from(commit, base)?
        {
            return Ok(Self { git, view, base, commit });
        }
        Err(EnteringError::WrongBase { round, base })
    }
}
