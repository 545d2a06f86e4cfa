//! The pod file: front matter, a pitch, and a section for each round.

mod field;
mod front_matter;
mod outline;
mod round;
mod write;

use hotpod_wire::plan::Plan;
pub use write::write;

use crate::{POD_FILE, text};

const MOST_NOTES: usize = 100;

#[derive(Debug, Clone, PartialEq)]
pub struct Parsed {
    pub plan: Plan,
    /// What was read in a way that its writer may not expect.
    pub notes: Vec<String>,
}

/// Why a pod file cannot be used. The message names the file, the line and the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{POD_FILE}{}: {problem}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct PodError {
    pub line: Option<usize>,
    pub problem: String,
}

impl PodError {
    fn whole(problem: impl Into<String>) -> Self {
        Self { line: None, problem: problem.into() }
    }
}

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

impl Line<'_> {
    fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    fn error(&self, problem: impl Into<String>) -> PodError {
        PodError { line: Some(self.number), problem: problem.into() }
    }
}

#[derive(Default)]
struct Notes(Vec<String>);

impl Notes {
    fn add(&mut self, line: Line, note: impl Into<String>) {
        if self.0.len() < MOST_NOTES {
            self.0.push(line.error(note).to_string());
        }
    }
}

/// Reads a pod file into a valid plan.
pub fn parse(bytes: &[u8]) -> Result<Parsed, PodError> {
    if !u64::try_from(bytes.len()).is_ok_and(|length| length <= crate::POD_FILE_BYTES) {
        return Err(PodError::whole("the file is over 16 MiB; move long texts to other files"));
    }
    let text = text::decode(bytes).map_err(|why| PodError::whole(format!("the file {why}")))?;
    let lines: Vec<_> = text.lines().zip(1..).map(|(text, number)| Line { number, text }).collect();
    let mut notes = Notes::default();
    let (front, body) = front_matter::split(&lines)?;
    let (title, settings) = front_matter::read(front, &mut notes)?;
    let outline = outline::read(body, &mut notes)?;
    let rounds = outline.rounds.iter().map(|section| round::read(section, &mut notes));
    let rounds = rounds.collect::<Result<_, _>>()?;
    let plan = Plan { title, pitch: prose(&outline.pitch), settings, rounds };
    plan.validate().map_err(|invalid| PodError::whole(invalid.to_string()))?;
    Ok(Parsed { plan, notes: notes.0 })
}

/// The lines as one text, without the blank ones around it.
fn prose(lines: &[Line]) -> String {
    let lines: Vec<_> =
        lines.iter().skip_while(|line| line.is_blank()).map(|line| line.text).collect();
    lines.join("\n").trim_end().to_owned()
}
