//! What the store has to tell a lead: its subject, the digest of findings, and earlier scouts.

use hotpod_workbench::records::{Defect, Gap, Log};
use hotpod_workbench::scout::{Covered, Offer, Proposal, Scout, ScoutKind, Subject, SubjectKind};
use hotpod_workbench::shortened;
use hotpod_workbench::{Refusal, Status};
use hotpod_workbench_store::{Among, Tx};

use crate::Result;

const MOST_ROWS: usize = 200;
const LOOKED_BACK: u32 = 200;

/// The subject in words, and the ticket that the lead may rewrite. Refused if there is no such thing.
pub(super) fn subject(tx: &mut Tx, scout: &Scout, pulls: &str) -> Result<(String, Option<String>)> {
    let Some(Subject { kind, reference }) = &scout.subject else { return Ok(Default::default()) };
    let (ticket, run) = match kind {
        SubjectKind::Run | SubjectKind::Defect => {
            let run = tx.run(reference.parse().unwrap_or_default())?;
            (run.as_ref().map(|run| tx.ticket(run.ticket)).transpose()?.flatten(), run)
        }
        SubjectKind::Ticket => (tx.ticket_named(reference)?, None),
        // The port in an address changes from one start to the next.
        SubjectKind::Pull => {
            match pulls.split_once('#').and_then(|(_, own)| reference.split_once(own)) {
                Some((_, number)) => (tx.ticket(number.parse().unwrap_or_default())?, None),
                None => return Ok((format!("The pull request at {reference}"), None)),
            }
        }
    };
    let ticket = ticket
        .ok_or_else(|| Refusal(format!("the subject {kind}:{reference} is not in this project")))?;
    let run =
        run.map_or(ticket.last_run, |run| Some(run.id)).map(|id| tx.run(id)).transpose()?.flatten();
    let mut lines = vec![format!(
        "Ticket {}, which is {}:\n{}",
        ticket.key, ticket.status, ticket.current.body
    )];
    lines.extend(
        ticket
            .problems
            .iter()
            .chain(&ticket.question)
            .map(|why| format!("It is stopped by: {why}")),
    );
    if let Some(run) = run {
        lines.push(format!(
            "Run {} is {}. {}",
            run.id,
            run.phase,
            run.outcome_reason.as_deref().unwrap_or_default()
        ));
        lines.extend(run.work.candidate.map(|commit| format!("Its work is commit {commit}.")));
        let findings = run.rounds.iter().flat_map(|round| &round.review.findings);
        lines.extend(findings.map(|one| {
            format!("A review found: {} {}", one.path.as_deref().unwrap_or_default(), one.message)
        }));
    }
    let may_revise = *kind == SubjectKind::Defect
        || (*kind == SubjectKind::Ticket && ticket.status == Status::NeedsSpec);
    Ok((lines.join("\n"), may_revise.then_some(ticket.key)))
}

/// Open gaps (`G…`), tickets' defects (`D…`) and reviews' findings (`R…`) that no filed guardrail covers.
fn digest(tx: &mut Tx) -> Result<Vec<(String, String)>> {
    let recent = Among { limit: Some(LOOKED_BACK), ..Among::default() };
    let mut rows = Vec::new();
    rows.extend(
        tx.among::<Gap>(recent)?.into_iter().map(|gap| (format!("G{}", gap.id), gap.item.text)),
    );
    rows.extend(
        tx.among::<Defect>(recent)?
            .into_iter()
            .map(|one| (format!("D{}", one.id), one.item.reason)),
    );
    for run in tx.reviewed_runs(0, LOOKED_BACK)? {
        for (n, one) in (1..).zip(run.rounds.iter().flat_map(|round| &round.review.findings)) {
            let path = one.path.as_deref().unwrap_or_default();
            rows.push((
                format!("R{}.{n}", run.id),
                format!("[{}] {path} {}", one.severity, one.message),
            ));
        }
    }
    let mut open = Vec::new();
    for (id, text) in rows {
        if open.len() < MOST_ROWS
            && tx.among::<Covered>(Among { tag: Some(&id), ..recent })?.is_empty()
        {
            open.push((id, shortened(&text, 400)));
        }
    }
    Ok(open)
}

pub(super) fn of(tx: &mut Tx, scout: &Scout, pulls: &str) -> Result<Offer> {
    let (subject, revises) = subject(tx, scout, pulls)?;
    let digest = if scout.kind == ScoutKind::Guardrails { digest(tx)? } else { vec![] };
    Ok(Offer { subject, revises, digest, prior: vec![] })
}

/// This grows during a pass, as its tasks name paths.
pub(super) fn prior(tx: &mut Tx, scout: &Scout, subject: &str) -> Result<Vec<(i64, u32, String)>> {
    Ok(scout.prior_among(&super::newest(tx, LOOKED_BACK)?, subject))
}

/// Takes a filed guardrail's rows out of the digest, and gives their gaps its layer.
pub(super) fn cover(tx: &mut Tx, log: &mut Log, guardrail: &Proposal) -> Result<()> {
    for row in guardrail.covers.iter().flatten() {
        log.add(None, None, Covered { row: row.clone() });
        let id = row.strip_prefix('G').and_then(|id| id.parse().ok());
        if let Some(mut gap) = id.map(|id| tx.record::<Gap>(id)).transpose()?.flatten() {
            gap.item.layer = guardrail.layer.map(|layer| layer.to_string());
            log.keep(&gap);
        }
    }
    Ok(())
}
