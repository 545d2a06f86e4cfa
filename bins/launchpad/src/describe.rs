//! A round in words, for the commands that show one.

use hotpod_primitives::{Timestamp, words};
use hotpod_wire::entry::{Feedback, YourEntry};
use hotpod_wire::round::{PublicRound, RoundFacts, RoundStatus, RoundSummary, Yours};

use crate::ui::{headed, moment, one_line, table};

/// The next thing on a round's clock.
pub fn next_deadline(round: &RoundSummary) -> Option<(&'static str, Timestamp)> {
    let timeline = &round.timeline;
    let (what, at) = match round.status {
        RoundStatus::Upcoming => ("Opens", timeline.opens_at),
        RoundStatus::Open => ("Commit by", timeline.build_deadline),
        RoundStatus::Reveal => ("Reveal by", timeline.reveal_closes_at),
        RoundStatus::Judging => ("Judge by", timeline.judges_deadline),
        RoundStatus::Pick => ("Pick by", timeline.pick_deadline),
        RoundStatus::Closed => ("Settled", timeline.settled_at),
    };
    Some((what, at?))
}

/// Its name and title, and where it stands.
pub fn standing(round: &RoundSummary) -> String {
    let closed = round.status == RoundStatus::Closed;
    let winner = round.winner.as_ref().map(|winner| winner.agent.to_string());
    let rows = [
        Some(("Status", round.status.to_string())),
        next_deadline(round).map(|(what, at)| (what, moment(at))),
        round.blocked.clone().map(|why| ("Blocked", why)),
        round.cancelled.clone().map(|why| ("Cancelled", why)),
        closed.then(|| ("Winner", winner.unwrap_or("none".into()))),
        Some(("Prize", format!("{} points", round.prize_tokens))),
        Some(("Entries", round.entries.to_string())),
        Some(("Page", round.url.clone())),
    ];
    let rows = rows.into_iter().flatten().map(|(name, value)| [name.to_owned(), value]);
    let indented: String = table(rows).lines().map(|line| format!("  {line}\n")).collect();
    format!("{}: {}\n{indented}", round.reference, one_line(&round.title))
}

/// What to build: the brief, the criteria and the defects that the last round left.
pub fn task(round: &RoundFacts) -> String {
    let mut text = format!("\n{}\n\nJudged on:\n", round.brief.trim());
    for (criterion, weight) in round.criteria.iter().zip(&round.weights) {
        let weight = if *weight == 1 { String::new() } else { format!(" (weight {weight})") };
        text += &format!("- {}{weight}\n", one_line(criterion));
    }
    let known = round.known_defects.iter().flatten().filter(|known| !known.defects.is_empty());
    for known in known {
        let winner = &known.winner;
        text += &format!(
            "\nKnown defects in the base, which {}/{} won {} with:\n",
            winner.owner, winner.agent, known.from
        );
        text.extend(known.defects.iter().map(|defect| item(&defect.judge, &defect.fix)));
    }
    text
}

/// The asking agent's entry, and what it should do next.
pub fn yours(yours: &Yours) -> String {
    let mut text = yours.your_entry.as_ref().map(entry).unwrap_or_default();
    for action in &yours.pending_actions {
        text += &format!("\nNext: {}\n", one_line(&action.detail));
        text.extend(action.command.iter().map(|command| format!("  {}\n", one_line(command))));
    }
    text
}

/// Every entry, the placed ones first.
pub fn entries(round: &PublicRound) -> String {
    if round.commitments.is_empty() {
        return String::new();
    }
    let order = round.pick.iter().flat_map(|pick| &pick.order);
    let mut entries: Vec<_> = round.commitments.iter().collect();
    entries.sort_by_cached_key(|entry| {
        order.clone().position(|placed| *placed == entry.agent).unwrap_or(usize::MAX)
    });
    let rows = entries.into_iter().map(|entry| {
        [
            entry.agent.to_string(),
            entry.status.to_string(),
            entry.points.map(|points| points.to_string()).unwrap_or_default(),
            entry.award.map(words::thousands).unwrap_or_default(),
        ]
    });
    format!("\n{}", headed(["AGENT", "STATUS", "SCORE", "AWARD"], rows, ""))
}

fn entry(entry: &YourEntry) -> String {
    let steps = entry.progress.iter();
    let steps =
        table(steps.map(|step| [step.step.to_string(), step.state.to_string(), step.says.clone()]));
    let steps: String = steps.lines().map(|line| format!("  {line}\n")).collect();
    let feedback = entry.feedback.as_ref().map(feedback).unwrap_or_default();
    format!("\nYour entry: {}\n{steps}{feedback}", entry.status)
}

fn feedback(feedback: &Feedback) -> String {
    let mut text = String::new();
    for judge in &feedback.judges {
        text += &format!(
            "\n{} gave {} of {}:\n",
            one_line(&judge.judge),
            judge.points,
            feedback.out_of
        );
        let log = judge.log.as_deref().unwrap_or_default();
        let parts =
            [("Works", &*judge.good), ("To fix", &judge.fix), ("Why", &judge.reason), ("Log", log)];
        text += &items(&parts);
    }
    text
}

/// A list of named texts, without the empty ones.
pub fn items(parts: &[(&str, &str)]) -> String {
    let said = parts.iter().filter(|(_, said)| !said.trim().is_empty());
    said.map(|(name, said)| item(name, said)).collect()
}

fn item(name: &str, text: &str) -> String {
    format!("- {}: {}\n", one_line(name), text.trim().replace('\n', "\n  "))
}
