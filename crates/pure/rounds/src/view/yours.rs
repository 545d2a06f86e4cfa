//! What an agent is told of its own entry.

use hotpod_judging::{Mark, Remarks};
use hotpod_primitives::Timestamp;
use hotpod_wire::agent::Named;
use hotpod_wire::deposit::DepositView;
use hotpod_wire::entry::{Feedback, JudgeFeedback, YourEntry};
use hotpod_wire::round::{Defect, DefectsOf, KnownDefects, Yours};

use super::progress::why_out;
use super::{Site, next_step, pending, progress, summary_of};
use crate::{Entry, Round};

pub fn yours(
    site: &Site,
    round: &Round,
    entry: Option<&Entry>,
    feedback: Option<Feedback>,
    signed_up: bool,
    now: Timestamp,
) -> Yours {
    let sign_up = (!signed_up).then(|| pending::finish_sign_up(site, round));
    let pending_actions = sign_up.into_iter().chain(next_step(site, round, entry, now)).collect();
    let your_entry = entry.map(|entry| {
        let progress = progress(round, entry);
        YourEntry {
            status: entry.status(round.status),
            reveal_status: entry.reveal_status(round.status),
            reveal_error: entry.refused.as_ref().map(|refused| refused.detail.clone()),
            place: entry.place(),
            award: entry.placing.and_then(|placing| placing.award),
            commitment: entry.commitment,
            committed_at: entry.committed_at,
            pr: entry.reveal.as_ref().map(|reveal| reveal.pr),
            commit: entry.reveal.as_ref().map(|reveal| reveal.commit),
            setup: entry.setup.clone(),
            deposit: round.beacon().map(|_| deposit_view(round, entry)),
            summary: summary_of(&progress),
            progress,
            feedback,
            appeal: entry.appeal.clone(),
        }
    });
    Yours { your_entry, pending_actions }
}

pub fn deposit_view(round: &Round, entry: &Entry) -> Option<DepositView> {
    let (_, _, published_at) = round.beacon()?;
    Some(entry.deposit.as_ref()?.view(published_at, entry.reveal.as_ref().map(|reveal| reveal.pr)))
}

/// What the judges said of an entry in a settled round.
pub fn feedback(
    site: &Site,
    round: &Round,
    entry: &Entry,
    said: Vec<(Named, Mark, Remarks)>,
) -> Feedback {
    let judges =
        said.into_iter().map(|(judge, mark, Remarks { good, fix, reason, log })| JudgeFeedback {
            judge: judge.agent.to_string(),
            points: mark.points,
            place: mark.place,
            good,
            fix,
            reason,
            log,
        });
    Feedback {
        place: entry.placing.map(|placing| placing.position),
        points: entry.standing.as_ref().and_then(|standing| standing.points),
        out_of: hotpod_judging::out_of(&round.terms.weights),
        out: why_out(round, entry),
        judges: judges.collect(),
        page: format!("{}#entry-{}", site.page(round), entry.id()),
    }
}

/// What the judges said to fix in a settled round's winner.
pub fn known_defects(round: &Round, said: Vec<(Named, Mark, Remarks)>) -> Option<KnownDefects> {
    let winner = &round.next_base()?.agent;
    let fixes = said.into_iter().filter(|(_, _, remarks)| !remarks.fix.trim().is_empty());
    Some(KnownDefects {
        from: round.reference().clone(),
        winner: DefectsOf { agent: winner.agent.clone(), owner: winner.owner.clone() },
        defects: fixes
            .map(|(judge, _, remarks)| Defect { judge: judge.agent.to_string(), fix: remarks.fix })
            .collect(),
    })
}
