//! Reads an agent's result: the last fenced `json` block of its answer.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::AnswerError;
use crate::records::Suggestion;
use crate::spec::Criterion;
use crate::{Met, Severity, Verdict, cut, shapes};

const MOST_ITEMS: usize = 100;
const LONGEST_TEXT: usize = 4000;

shapes! {
    pub struct Finding {
        path: Option<String>,
        line: Option<u32>,
        severity: Severity,
        criterion: Option<String>,
        message: String,
    }

    pub struct Judged { id: String, n: u32, status: Met, note: String, }

    pub struct Review { verdict: Verdict, criteria: Vec<Judged>, findings: Vec<Finding>, }

    pub struct Contradiction {
        #[serde(default)]
        criteria: Vec<String>,
        reason: String,
    }

    /// What an implementer may add to its work.
    #[derive(Default)]
    pub struct Reply {
        question: Option<String>,
        contradiction: Option<Contradiction>,
        declines: Vec<String>,
        follow_ups: Vec<Suggestion>,
    }
}

pub fn last_block<T: DeserializeOwned>(answer: &str) -> Result<T, AnswerError> {
    let mut last = None;
    let mut open = None::<String>;
    for line in answer.lines() {
        match (&mut open, line.trim().strip_prefix("```").map(|rest| rest.trim_matches(['`', ' '])))
        {
            (_, Some(word)) if word.eq_ignore_ascii_case("json") => open = Some(String::new()),
            (Some(_), Some("")) => last = open.take(),
            (Some(block), _) => block.extend([line, "\n"]),
            (None, _) => {}
        }
    }
    // An unclosed block is still the last, so that an earlier one, perhaps quoted, never stands in.
    let block = open.or(last).ok_or(AnswerError::NoBlock)?;
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&block))
        .map_err(|error| AnswerError::Malformed(cut(&error.to_string(), 300)))
}

impl Finding {
    pub fn blocks(&self) -> bool {
        self.severity <= Severity::P1
    }
}

impl Review {
    /// A criterion that the reviewer leaves out is unwitnessed, so a pass does not stand.
    pub fn read(answer: &str, wanted: &[Criterion]) -> Result<Self, AnswerError> {
        #[derive(Deserialize)]
        struct Said {
            verdict: Verdict,
            #[serde(default)]
            criteria: Vec<Judgement>,
            #[serde(default)]
            findings: Vec<Finding>,
        }
        #[derive(Deserialize)]
        struct Judgement {
            id: String,
            status: Met,
            note: Option<String>,
        }
        let Said { verdict, criteria, mut findings } = last_block(answer)?;
        if verdict == Verdict::Error {
            return Err(AnswerError::NoVerdict);
        }
        let judged = (1..).zip(wanted).map(|(n, Criterion { id, .. })| {
            let said = criteria.iter().filter(|said| said.id.trim().eq_ignore_ascii_case(id));
            let (status, note) = match said.max_by_key(|said| said.status) {
                Some(said) => (said.status, said.note.as_deref().unwrap_or_default()),
                None => (Met::Unwitnessed, "the review does not mention it"),
            };
            Judged { id: id.clone(), n, status, note: cut(note, LONGEST_TEXT) }
        });
        let criteria: Vec<_> = judged.collect();
        if findings.len() > MOST_ITEMS {
            findings.sort_by_key(|finding| finding.severity);
            findings.truncate(MOST_ITEMS);
        }
        findings
            .iter_mut()
            .for_each(|finding| finding.message = cut(&finding.message, LONGEST_TEXT));
        let stands = criteria.iter().all(|one| one.status == Met::Yes)
            && !findings.iter().any(Finding::blocks);
        let verdict = if stands { verdict } else { Verdict::ChangesRequested };
        Ok(Self { verdict, criteria, findings })
    }

    /// Without their lines, which any edit moves.
    pub fn blocking(&self) -> BTreeSet<(Option<&str>, &str)> {
        let blocking = self.findings.iter().filter(|finding| finding.blocks());
        blocking.map(|finding| (finding.path.as_deref(), finding.message.trim())).collect()
    }

    pub fn unmet(&self) -> impl Iterator<Item = &Judged> {
        self.criteria.iter().filter(|one| one.status != Met::Yes)
    }
}

impl Reply {
    /// The block is optional, and one malformed part does not hide the others.
    pub fn read(answer: &str) -> Self {
        let block: Value = last_block(answer).unwrap_or_default();
        let list =
            |name| block.get(name).and_then(Value::as_array).into_iter().flatten().take(MOST_ITEMS);
        let text = |value: &Value| {
            cut(&value.as_str().map_or(value.to_string(), String::from), LONGEST_TEXT)
        };
        let question = block.get("question").and_then(Value::as_str).map(str::trim);
        let suggestions = list("follow_ups").filter_map(|one| Suggestion::deserialize(one).ok());
        Self {
            question: question.filter(|text| !text.is_empty()).map(|text| cut(text, LONGEST_TEXT)),
            contradiction: block
                .get("contradiction")
                .and_then(|one| Contradiction::deserialize(one).ok())
                .map(|one| Contradiction { reason: cut(&one.reason, LONGEST_TEXT), ..one }),
            declines: list("declines").map(text).collect(),
            follow_ups: suggestions
                .filter(|one| !one.text.trim().is_empty())
                .map(|one| Suggestion { text: cut(&one.text, LONGEST_TEXT), ..one })
                .collect(),
        }
    }
}
