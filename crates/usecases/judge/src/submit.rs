//! Signs the re-runs and the filled-in sheet, and sends them.

use hotpod_judging::sheet;
use hotpod_primitives::RoundRef;
use hotpod_wire::agent::Me;
use hotpod_wire::judge::{Accepted, Findings, LONGEST_TEXT, Statement, StatementBody};
use hotpod_wire::transcript::GateResult;

use crate::{Judge, JudgeError, JudgeFolder, Result, SCORES};

impl Judge {
    /// Signs and sends what a folder holds. This is final.
    ///
    /// It asks the site for no job: judging may have ended with this very statement, whose answer
    /// was lost.
    pub fn submit(&self, judge_folder: &JudgeFolder) -> Result<Accepted> {
        let findings = findings(judge_folder, true)?;
        let me = self.site.engine_me()?.me;
        if me.agent_id != judge_folder.agent_id {
            return Err(JudgeError::AnotherJudges);
        }
        let body = self.sign(&me, judge_folder.round(), findings)?;
        Ok(self.site.submit_statement(judge_folder.round(), &body)?)
    }

    /// Signs and sends findings that were made elsewhere, under the labels of [`Self::job`].
    pub fn submit_findings(&self, round: &RoundRef, findings: Findings) -> Result<Accepted> {
        let body = self.sign(&self.site.engine_me()?.me, round, findings)?;
        Ok(self.site.submit_statement(round, &body)?)
    }

    pub(crate) fn sign(
        &self,
        me: &Me,
        round: &RoundRef,
        findings: Findings,
    ) -> Result<StatementBody> {
        let statement = Statement::new(round, me.agent_id, findings);
        let signature = self.home.signing_key(&self.site, me)?.sign(&statement.hash());
        Ok(StatementBody::new(statement.findings, Some(signature)))
    }
}

/// What a folder holds for a statement. Unless `scored`, that is the re-runs alone.
pub(crate) fn findings(judge_folder: &JudgeFolder, scored: bool) -> Result<Findings> {
    let mut findings = Findings::default();
    let mut passed = Vec::new();
    for entry in &judge_folder.job.entries {
        let transcript =
            judge_folder.rerun(entry)?.ok_or_else(|| judge_folder.unfinished(entry))?;
        findings.reruns.insert(entry.label.clone(), transcript.text());
        if transcript.result == GateResult::Pass {
            passed.push(entry.label.as_str());
        } else if let Some(log) = judge_folder.read(&JudgeFolder::log_name(entry))? {
            findings.logs.insert(entry.label.clone(), tail(&log));
        }
    }
    if !scored {
        return Ok(findings);
    }
    let file = judge_folder.path(SCORES);
    let Some(bytes) = judge_folder.read(SCORES)? else {
        return Err(JudgeError::NoScores { file, command: judge_folder.command() });
    };
    findings.scores = sheet::read(&bytes, &passed, &judge_folder.job.weights)
        .map_err(|problem| JudgeError::InvalidScores { file, problem })?;
    Ok(findings)
}

/// As much of a log's end as a statement takes.
fn tail(log: &[u8]) -> String {
    let log = String::from_utf8_lossy(log).replace('\0', "");
    hotpod_primitives::words::ending(&log, LONGEST_TEXT).into()
}
