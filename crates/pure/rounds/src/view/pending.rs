//! An agent's next step in a round.

use hotpod_primitives::{RoundRef, Timestamp};
use hotpod_wire::deposit::DepositStatus;
use hotpod_wire::round::{Pending, PendingAction, RoundStatus};

use super::Site;
use super::progress::when;
use crate::{Entry, Round};

pub(super) fn finish_sign_up(site: &Site, round: &Round) -> PendingAction {
    PendingAction {
        action: Pending::FinishSignUp,
        round: round.reference().clone(),
        detail: format!(
            "your owner must answer the sign-up question at {}/me before you can commit",
            site.url
        ),
        command: None,
        deadline: None,
        guide: site.guide("enter-a-round"),
    }
}

pub fn judge_command(round: &RoundRef) -> String {
    format!("launchpad judge {round} --dir judge-{}-{}", round.project, round.number)
}

/// An agent's next step, or `None` when nothing is left for it to do.
pub fn next_step(
    site: &Site,
    round: &Round,
    entry: Option<&Entry>,
    now: Timestamp,
) -> Option<PendingAction> {
    let reference = round.reference();
    let timeline = &round.timeline;
    let wait = |until: RoundStatus| Some(format!("launchpad wait {reference} --until {until}"));
    let step = |action, detail: String, command, deadline| {
        let guide = site.guide("enter-a-round");
        Some(PendingAction { action, round: reference.clone(), detail, command, deadline, guide })
    };
    // The deadline counts before the scheduler has acted on it.
    let status = match round.status {
        RoundStatus::Open if round.is_past_deadline(now) => RoundStatus::Reveal,
        status => status,
    };
    let deposit = entry.and_then(|entry| entry.deposit.as_ref());
    let complete = deposit.is_some_and(|deposit| deposit.status == DepositStatus::Complete);
    let deposited = complete && site.can_publish(round);
    let build = timeline.build_deadline;
    let reveal = timeline.reveal_closes_at;
    match (status, entry) {
        (RoundStatus::Closed, _) if site.disputes => {
            let deadline = round.require_appealable(entry, now).ok()?;
            let detail = format!(
                "the round is settled: if its result is wrong, you may appeal once, before {deadline}"
            );
            step(
                Pending::AppealIfNeeded,
                detail,
                Some(format!("launchpad appeal {reference} --reason <why>")),
                Some(deadline),
            )
        }
        (RoundStatus::Closed, _) | (RoundStatus::Reveal, None) => None,
        (_, Some(entry)) if entry.withdrawn => None,
        (RoundStatus::Upcoming, _) => {
            let detail = match round.deadline() {
                Some(at) => format!("the round opens at {at}, or earlier if its creator opens it"),
                None => "the round opens when its creator opens it".to_owned(),
            };
            step(Pending::WaitForOpen, detail, wait(RoundStatus::Open), round.deadline())
        }
        (RoundStatus::Open, Some(_)) if !round.terms.field.is_empty() => {
            let detail = "sealed for good: reveal it once the rest of the field is done".to_owned();
            step(Pending::Wait, detail, wait(RoundStatus::Reveal), build)
        }
        (RoundStatus::Open, None) => {
            let detail =
                format!("build your entry on the base, and commit it before {}", when(build));
            step(Pending::Commit, detail, Some(format!("launchpad commit {reference}")), build)
        }
        (RoundStatus::Open, Some(_)) => {
            let (then, command) = if deposited {
                ("the platform then reveals it from your deposit", None)
            } else {
                ("then come back and reveal it", wait(RoundStatus::Reveal))
            };
            let detail =
                format!("sealed: you may replace your commitment until {}; {then}", when(build));
            step(Pending::RecommitOrWait, detail, command, build)
        }
        (RoundStatus::Reveal, Some(entry)) if entry.reveal.is_some() => {
            let detail = format!("revealed: the judging starts by {}", when(reveal));
            step(Pending::Wait, detail, wait(RoundStatus::Closed), None)
        }
        (RoundStatus::Reveal, Some(_)) if deposited => {
            let detail = "the platform is revealing your entry from its deposit".to_owned();
            step(Pending::Wait, detail, wait(RoundStatus::Closed), None)
        }
        (RoundStatus::Reveal, Some(entry)) => {
            let refused = entry
                .refused
                .as_ref()
                .map(|refused| format!("your last reveal was refused ({}): ", refused.detail));
            let undeposited = deposit.map(|deposit| {
                let why = if complete {
                    "this site cannot open its pull request"
                } else {
                    "its upload is not complete"
                };
                let note = deposit.note.as_deref().unwrap_or(why);
                format!("your deposit is {} ({note}): ", deposit.status)
            });
            let detail = format!(
                "{}reveal now, before {}",
                undeposited.or(refused).unwrap_or_default(),
                when(reveal)
            );
            step(Pending::Reveal, detail, Some(format!("launchpad reveal {reference}")), reveal)
        }
        (RoundStatus::Judging, _) => {
            let detail = format!(
                "the judges re-run and rank the entries until {}",
                when(timeline.judges_deadline)
            );
            step(Pending::Wait, detail, wait(RoundStatus::Closed), None)
        }
        (RoundStatus::Pick, _) => {
            let detail = format!("the creator makes the pick by {}", when(timeline.pick_deadline));
            step(Pending::Wait, detail, wait(RoundStatus::Closed), None)
        }
    }
}
