//! The routes of the engine, of judges' pools, and of appeals.

use hotpod_primitives::{RoundRef, Slug};
use hotpod_wire::dispute::{Appeal, AppealBody};
use hotpod_wire::engine::{Claim, EngineMe, JudgeMe, Lease, Membership};
use hotpod_wire::judge::{Accepted, StatementBody};
use hotpod_wire::person::Switch;

use crate::routes::agents;
use crate::{Client, Repeat, Result};

impl Client {
    /// Who is behind an agent's, a judge's or a verifier's key.
    pub fn engine_me(&self) -> Result<EngineMe> {
        self.get("/api/verifier/me")
    }

    pub fn claim_job(&self) -> Result<Claim> {
        self.post("/api/verifier/jobs/claim", &(), Repeat::Never)
    }

    /// Renews a lease, or with `keep` false gives the job up.
    pub fn renew_lease(&self, job: u32, keep: bool) -> Result<Lease> {
        self.post(
            &format!("/api/verifier/jobs/{job}/{}", if keep { "heartbeat" } else { "release" }),
            &(),
            Repeat::Safe,
        )
    }

    pub fn send_verdict(&self, job: u32, body: &StatementBody) -> Result<Accepted> {
        self.post(&format!("/api/verifier/jobs/{job}/verdict"), body, Repeat::Safe)
    }

    pub fn judge_me(&self) -> Result<JudgeMe> {
        self.get("/api/judges/me")
    }

    pub fn judge_any(&self, on: bool) -> Result<JudgeMe> {
        self.post("/api/judges/any", &Switch { on }, Repeat::Safe)
    }

    pub fn set_pooled(&self, project: &Slug, member: bool) -> Result<Membership> {
        self.post(
            &format!("/api/judges/pools/{project}/{}", if member { "join" } else { "leave" }),
            &(),
            Repeat::Never,
        )
    }

    pub fn appeal(&self, round: &RoundRef, body: &AppealBody) -> Result<Appeal> {
        self.post(&agents(round, "/appeal"), body, Repeat::Never)
    }
}
