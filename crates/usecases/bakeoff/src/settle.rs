//! From verdicts and scores to an order, by the judges' tally or by the person's pick.

use hotpod_judging::tally_sheets;
use hotpod_primitives::AgentName;
use hotpod_wire::entry::{Feedback, JudgeFeedback};

use crate::{Bakeoff, BakeoffError, Record, Result};

impl Bakeoff<'_> {
    pub(crate) fn settle(&self) -> Result<()> {
        let mut record = self.record();
        let eligible: Vec<_> =
            record.eligible().into_iter().map(|(entry, _)| entry.name.clone()).collect();
        let (order, how) = match eligible.as_slice() {
            [] if record.built().is_empty() => (Vec::new(), "No agent left an entry."),
            [] => (Vec::new(), "No entry passed."),
            _ if !record.complete_judges().is_empty() => match rank(&mut record, &eligible)? {
                order if order.is_empty() => (order, "The judges flagged every entry."),
                order => (order, "The judges ranked the entries blind."),
            },
            [_] if record.has_no_check => (eligible, "It is the only entry."),
            [_] => (eligible, "Only one entry passed."),
            _ => {
                self.write_report()?;
                match self.watcher.pick(&record, &eligible) {
                    Some(name) => (vec![name], "It was picked by the person who ran the bake-off."),
                    None if record.has_no_check => {
                        (Vec::new(), "No judge or person chose among the entries.")
                    }
                    None => (
                        Vec::new(),
                        "Several entries passed, and no judge or person chose among them.",
                    ),
                }
            }
        };
        self.machine.require_going()?;
        let blank = blank_feedback(&record);
        let place = |name: &AgentName| {
            order.iter().zip(1..).find(|(placed, _)| *placed == name).map(|(_, place)| place)
        };
        for entry in &mut record.entries {
            if let Some(place) = place(&entry.name) {
                entry.feedback.get_or_insert(blank.clone()).place = Some(place);
            }
        }
        record.entries.sort_by_key(|entry| (place(&entry.name).unwrap_or(u32::MAX), entry.verdict));
        self.update(|saved| *saved = Record { order, settled: Some(how.into()), ..record })
    }
}

/// Gives each eligible entry the judges' feedback, and returns the order.
fn rank(record: &mut Record, eligible: &[AgentName]) -> Result<Vec<AgentName>> {
    let judges: Vec<_> = record.complete_judges().into_iter().cloned().collect();
    let sheet =
        |judge| eligible.iter().filter_map(|name| crate::Judge::score_of(judge, name)).collect();
    let sheets: Vec<Vec<_>> = judges.iter().map(sheet).collect();
    let blank = blank_feedback(record);
    let mut order = Vec::new();
    for scored in tally_sheets(&sheets, &record.brief.weights).map_err(BakeoffError::BadTask)? {
        let name = eligible.get(scored.entry);
        let Some(entry) = record.entries.iter_mut().find(|entry| Some(&entry.name) == name) else {
            continue;
        };
        let said = judges.iter().zip(scored.by_judge).filter_map(|(judge, (points, place))| {
            let score = judge.score_of(&entry.name)?.clone();
            let judge = judge.name.to_string();
            Some(JudgeFeedback {
                judge,
                points,
                place,
                good: score.good,
                fix: score.fix,
                reason: score.reason,
                log: None,
            })
        });
        let mut feedback =
            Feedback { points: scored.points, judges: said.collect(), ..blank.clone() };
        if scored.rank.is_some() {
            order.push(entry.name.clone());
        } else {
            let flag = judges.iter().find_map(|judge| judge.score_of(&entry.name)?.flag.clone());
            let why = format!(
                "it was disqualified: most judges flagged it ({:.200})",
                flag.unwrap_or_default()
            );
            entry.add_later_note(why.clone());
            feedback.out = Some(why);
        }
        entry.feedback = Some(feedback);
    }
    Ok(order)
}

fn blank_feedback(record: &Record) -> Feedback {
    let out_of = hotpod_judging::out_of(&record.brief.weights);
    Feedback {
        place: None,
        points: None,
        out_of,
        out: None,
        judges: Vec::new(),
        page: String::new(),
    }
}
