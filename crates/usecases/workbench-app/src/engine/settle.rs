//! What a merge sets off, in its own transaction: dependants become ready, and follow-ups settle.

use hotpod_workbench::config::Config;
use hotpod_workbench::records::{FollowUp, Gap, Suggestion};
use hotpod_workbench::{Column, Draft, FollowUpKind, Run, cut, one_line};
use hotpod_workbench_store::{Among, Tx};

use crate::{Failure, Result, now};

pub(crate) fn release_dependants(tx: &mut Tx, key: &String) -> Result<()> {
    for mut ticket in tx.open_tickets()?.into_iter().filter(|ticket| ticket.waits_on.contains(key))
    {
        ticket.dependency_merged(key);
        ticket.written_ms = now();
        tx.save_ticket(&ticket)?;
    }
    Ok(())
}

pub(crate) fn after_merge(tx: &mut Tx, config: &Config, run: &Run) -> Result<()> {
    release_dependants(tx, &run.key)?;
    run.work.follow_ups.iter().try_for_each(|suggestion| settle(tx, config, run, suggestion))
}

/// A feature's draft. The agent's words are quoted, so that none of them reads as a section.
fn draft(run: &Run, Suggestion { text, path, line, .. }: &Suggestion) -> Draft {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let place =
        path.as_deref().map(|path| format!(", at {}{line}", one_line(path))).unwrap_or_default();
    let text = one_line(text);
    Draft::read(
        &format!(
            "# {}\n\n## Summary\n\n> {text}\n\nA follow-up from {}{place}.\n",
            cut(&text, 70),
            run.key
        ),
        &[],
    )
}

fn settle(tx: &mut Tx, config: &Config, run: &Run, suggestion: &Suggestion) -> Result<()> {
    let same =
        tx.among::<FollowUp>(Among { tag: Some(&suggestion.fingerprint()), ..Among::default() })?;
    let duplicate_of =
        same.iter().rfind(|earlier| earlier.item.error.is_none()).map(|earlier| earlier.id);
    let (state, filed_as, error) = match (duplicate_of, suggestion.kind) {
        (Some(_), _) => ("duplicate", None, None),
        (None, FollowUpKind::Guardrail) => ("ledger", None, None),
        (None, FollowUpKind::Feature) => match crate::board::file(
            tx,
            config,
            draft(run, suggestion),
            Column::Backlog,
            "implementer",
            |_| {},
        ) {
            Ok(ticket) => ("filed", Some(ticket.key), None),
            Err(refused @ Failure::Problems(_)) => ("unfiled", None, Some(refused.to_string())),
            Err(failure) => return Err(failure),
        },
    };
    let mut log = tx.log(now())?;
    let ticket = Some(run.ticket);
    let run = Some(run.id);
    if state == "ledger" {
        log.add(
            ticket,
            run,
            Gap { text: suggestion.text.clone(), layer: None, found_by: "implementer".into() },
        );
    }
    log.add(
        ticket,
        run,
        FollowUp {
            suggestion: suggestion.clone(),
            state: state.into(),
            filed_as,
            duplicate_of,
            error,
        },
    );
    Ok(tx.save_log(log)?)
}
