//! Signs the re-runs and the filled-in sheet, and sends them.

use hotpod_judging::sheet;
use hotpod_wire::judge::{Findings, LONGEST_TEXT, Statement, StatementBody};
use hotpod_wire::transcript::GateResult;

use super::desk::{Desk, SCORES};
use crate::context::Context;
use crate::failure::{Failure, Outcome};

/// It asks the site for no job: judging may have ended with this very statement, whose answer was lost.
pub fn run(context: &Context, desk: &Desk) -> Outcome {
    let findings = findings(desk, true)?;
    let site = context.judge()?;
    let me = site.engine_me()?.me;
    if me.agent_id != desk.agent_id {
        return Err(Failure::refused(
            "folder_in_use",
            "This folder is another judge's, whose labels differ from yours.",
        )
        .hint("Use that judge's key, or judge in a new folder."));
    }
    let statement = Statement::new(desk.round(), me.agent_id, findings);
    let signature = context.signing_key(&site, &me)?.sign(&statement.hash());
    let accepted = site
        .submit_statement(desk.round(), &StatementBody::new(statement.findings, Some(signature)))?;
    context.ui.result(&accepted, || format!("Sent your signed statement on {}.", accepted.round))
}

/// Unless `scored`, it holds the re-runs alone.
pub fn findings(desk: &Desk, scored: bool) -> Outcome<Findings> {
    let mut findings = Findings::default();
    let mut passed = Vec::new();
    for entry in &desk.job.entries {
        let transcript = desk.rerun(entry)?.ok_or_else(|| desk.unfinished(entry))?;
        findings.reruns.insert(entry.label.clone(), transcript.text());
        if transcript.result == GateResult::Pass {
            passed.push(entry.label.as_str());
        } else if let Some(log) = desk.read(&Desk::log_name(entry))? {
            findings.logs.insert(entry.label.clone(), tail(&log));
        }
    }
    if !scored {
        return Ok(findings);
    }
    let file = desk.path(SCORES).display().to_string();
    let bytes = desk.read(SCORES)?.ok_or_else(|| {
        Failure::refused("invalid_scores", format!("There is no {file}."))
            .hint(format!("Get a blank one with: {}", desk.command()))
    })?;
    findings.scores = sheet::read(&bytes, &passed, &desk.job.weights).map_err(|problem| {
        Failure::refused("invalid_scores", format!("{file}: {problem}."))
            .hint("Nothing was sent. Fix it and submit again.")
    })?;
    Ok(findings)
}

/// As much of a log's end as a statement takes.
fn tail(log: &[u8]) -> String {
    let log = String::from_utf8_lossy(log).replace('\0', "");
    hotpod_primitives::words::ending(&log, LONGEST_TEXT).into()
}
