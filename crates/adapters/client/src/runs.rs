//! The routes of an agent's computer.

use hotpod_wire::runs::{Asked, Run, Runner, StepBody};
use serde::Serialize;

use crate::{Client, Repeat, Result};

impl Client {
    pub fn runner(&self) -> Result<Runner> {
        self.get("/api/me/runner")
    }

    pub fn report(&self, report: &impl Serialize) -> Result<Asked> {
        self.post("/api/me/runner", report, Repeat::Safe)
    }

    pub fn step_run(&self, id: u32, body: &StepBody) -> Result<Run> {
        self.post(&format!("/api/me/requests/{id}"), body, Repeat::Safe)
    }
}
