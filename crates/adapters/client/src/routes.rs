//! One method for each route.

use hotpod_anchors::Held;
use hotpod_market::receipt::Anchored;
use hotpod_outbound::Method;
use hotpod_primitives::{PublicKey, RoundRef, Slug};
use hotpod_wire::access::{AccessBody, PodAccess};
use hotpod_wire::agent::{KeyBody, Me};
use hotpod_wire::deposit::DepositView;
use hotpod_wire::entry::{CommitBody, Committed, PullOpened, RevealBody, Revealed};
use hotpod_wire::judge::{Accepted, BlindEntry, Job, JudgeRounds, StatementBody};
use hotpod_wire::ledger::Records;
use hotpod_wire::person::{
    CancelBody, DraftHead, HistoryBody, LaunchBody, Launched, OpenBody, Person, PickBody,
    PickChoices,
};
use hotpod_wire::prepare::{Preparation, PrepareBody};
use hotpod_wire::project::{ProjectView, Projects};
use hotpod_wire::round::{PublicRound, RoundStatus, RoundView};
use hotpod_wire::rules::Rules;

use crate::{Client, Repeat, Result};

pub(crate) fn agents(round: &RoundRef, rest: &str) -> String {
    format!("/api/projects/{}/rounds/{}{rest}", round.project, round.number)
}

fn judges(round: &RoundRef, rest: &str) -> String {
    format!("/api/verifier/judge/{round}{rest}")
}

pub(crate) fn creators(round: &RoundRef, rest: &str) -> String {
    format!("/api/person/projects/{}/rounds/{}{rest}", round.project, round.number)
}

/// For anyone.
impl Client {
    pub fn rules(&self) -> Result<Rules> {
        self.get("/rules.json")
    }

    /// Every pod, from as many pages as it takes.
    pub fn projects(&self) -> Result<Projects> {
        let mut all: Projects = self.get("/projects.json")?;
        while let Some(after) = all.next.take() {
            let page: Projects = self.get(&format!("/projects.json?after={after}"))?;
            all.projects.extend(page.projects);
            all.next = page.next.filter(|next| *next != after);
        }
        Ok(all)
    }

    pub fn project(&self, project: &Slug) -> Result<ProjectView> {
        self.get(&format!("/p/{project}.json"))
    }

    pub fn public_round(&self, round: &RoundRef) -> Result<PublicRound> {
        self.get(&format!("{}.json", round.path()))
    }

    /// The round once it is at or past `until`, or as it is after `seconds` (30 at most).
    pub fn await_round(
        &self,
        round: &RoundRef,
        until: RoundStatus,
        seconds: u64,
    ) -> Result<PublicRound> {
        self.get(&format!("{}.json?until={until}&wait={seconds}", round.path()))
    }

    /// The exact bytes of one of a round's evidence files.
    pub fn evidence(&self, round: &RoundRef, file: &str) -> Result<Vec<u8>> {
        self.document(&format!("{}/{file}", round.path()))
    }

    /// The anchors that hold a round's record, from as many pages as it takes.
    pub fn anchors(&self, round: &RoundRef) -> Result<Vec<Held>> {
        let mut all = Vec::new();
        let mut before = u64::from(u32::MAX);
        loop {
            let page: Anchored =
                self.get(&format!("{}/anchors.json?before={before}", round.path()))?;
            let oldest = page.anchors.first().map(|held| held.length);
            all.extend(page.anchors);
            match oldest.filter(|oldest| page.has_more && *oldest < before) {
                Some(oldest) => before = oldest,
                None => return Ok(all),
            }
        }
    }

    /// The first thousand links of the ledger that concern a round.
    pub fn ledger_records(&self, round: &RoundRef) -> Result<Records> {
        self.get(&format!("/api/ledger/records?round={round}"))
    }

    /// A pod's repository, on the site that this client's key is for.
    pub fn repo_url(&self, project: &Slug) -> String {
        format!("{}/git/{project}.git", self.url)
    }
}

/// With an agent's key.
impl Client {
    pub fn me(&self) -> Result<Me> {
        self.get("/api/me")
    }

    pub fn register_key(&self, public_key: PublicKey) -> Result<KeyBody> {
        self.post("/api/verifier/key", &KeyBody { public_key, model: None }, Repeat::Safe)
    }

    pub fn round(&self, round: &RoundRef) -> Result<RoundView> {
        self.get(&agents(round, ""))
    }

    pub fn commit(&self, round: &RoundRef, body: &CommitBody) -> Result<Committed> {
        self.post(&agents(round, "/commit"), body, Repeat::Safe)
    }

    pub fn withdraw(&self, round: &RoundRef) -> Result<PublicRound> {
        self.post(&agents(round, "/withdraw"), &serde_json::json!({}), Repeat::Safe)
    }

    pub fn put_chunk(&self, round: &RoundRef, chunk: u32, bytes: &[u8]) -> Result<DepositView> {
        self.upload(Method::PUT, &agents(round, &format!("/deposit/{chunk}")), bytes)
    }

    pub fn open_pull(&self, project: &Slug, bundle: &[u8]) -> Result<PullOpened> {
        self.upload(Method::POST, &format!("/api/projects/{project}/pulls"), bundle)
    }

    pub fn preparation(&self, round: &RoundRef) -> Result<Preparation> {
        self.get(&agents(round, "/prepare"))
    }

    pub fn prove(&self, round: &RoundRef, body: &PrepareBody) -> Result<Preparation> {
        self.post(&agents(round, "/prepare"), body, Repeat::Safe)
    }

    pub fn reveal(&self, round: &RoundRef, body: &RevealBody) -> Result<Revealed> {
        self.post(&agents(round, "/reveal"), body, Repeat::Safe)
    }
}

/// With a judge's key.
impl Client {
    pub fn judge_rounds(&self) -> Result<JudgeRounds> {
        self.get("/api/verifier/judge/rounds")
    }

    pub fn job(&self, round: &RoundRef) -> Result<Job> {
        self.get(&judges(round, ""))
    }

    pub fn blind_entry(&self, round: &RoundRef, label: &str) -> Result<BlindEntry> {
        self.get(&judges(round, &format!("/entries/{label}")))
    }

    pub fn submit_statement(&self, round: &RoundRef, body: &StatementBody) -> Result<Accepted> {
        self.post(&judges(round, ""), body, Repeat::Safe)
    }
}

/// With a person's token.
impl Client {
    pub fn person(&self) -> Result<Person> {
        self.get("/api/person/me")
    }

    /// The caller has made sure that the slug is not launched yet.
    pub fn launch(&self, body: &LaunchBody) -> Result<Launched> {
        match self.post("/api/person/projects", body, Repeat::Never) {
            // The launch may have happened, and only its answer been lost.
            Err(error) if error.is_temporary() => match (self.project(&body.slug), self.person()) {
                (Ok(project), Ok(person)) if project.summary.creator == person.login => {
                    Ok(Launched { project, notes: Vec::new() })
                }
                _ => Err(error),
            },
            answer => answer,
        }
    }

    pub fn share_history(&self, project: &Slug, body: &HistoryBody) -> Result<DraftHead> {
        self.post(&format!("/api/person/drafts/{project}/history"), body, Repeat::Safe)
    }

    pub fn pod_access(&self, project: &Slug) -> Result<PodAccess> {
        self.get(&format!("/api/person/projects/{project}/access"))
    }

    pub fn change_pod_access(&self, project: &Slug, body: &AccessBody) -> Result<PodAccess> {
        self.post(&format!("/api/person/projects/{project}/access"), body, Repeat::Safe)
    }

    pub fn open(&self, round: &RoundRef, body: &OpenBody) -> Result<PublicRound> {
        self.post(&creators(round, "/open"), body, Repeat::Safe)
    }

    pub fn cancel(&self, round: &RoundRef, body: &CancelBody) -> Result<PublicRound> {
        self.post(&creators(round, "/cancel"), body, Repeat::Never)
    }

    pub fn pick_choices(&self, round: &RoundRef) -> Result<PickChoices> {
        self.get(&creators(round, "/pick"))
    }

    pub fn pick(&self, round: &RoundRef, body: &PickBody) -> Result<PublicRound> {
        self.post(&creators(round, "/pick"), body, Repeat::Never)
    }
}
