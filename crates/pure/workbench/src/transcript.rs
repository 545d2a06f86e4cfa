//! What was said in a turn, as the console shows it.

use hotpod_primitives::keywords;

use crate::{cut, shapes, shortened};

const LONGEST_TEXT: usize = 20_000;

keywords! {
    pub enum Speaker {
        User = "user",
        Assistant = "assistant",
        Command = "command",
        Tool = "tool",
        Error = "error",
    }
}

shapes! {
    pub struct Said {
        speaker: Speaker,
        text: String,
        at_ms: Option<i64>,
        tool: Option<String>,
        call: Option<String>,
        summary: Option<String>,
        failed: bool,
        cut: bool,
    }

    #[derive(Default)]
    pub struct Transcript { entries: Vec<Said>, }
}

impl Said {
    pub fn new(speaker: Speaker, text: impl Into<String>) -> Self {
        let failed = speaker == Speaker::Error;
        Self {
            speaker,
            text: text.into(),
            at_ms: None,
            tool: None,
            call: None,
            summary: None,
            failed,
            cut: false,
        }
    }

    /// One short line on what the agent said or did. A tool's output has none.
    pub fn gist(&self) -> Option<String> {
        let text = match (self.speaker, &self.tool, &self.summary) {
            (Speaker::Tool | Speaker::User, ..) => return None,
            (_, Some(tool), Some(summary)) => format!("{tool}: {summary}"),
            _ => self.text.clone(),
        };
        Some(shortened(&text, 160)).filter(|line| !line.is_empty())
    }

    /// Redacts first, so that a secret which straddles the cut does not show.
    pub fn fit_to_show(self, redact: impl Fn(&str) -> String) -> Self {
        let whole = redact(&self.text);
        let (text, summary) =
            (cut(&whole, LONGEST_TEXT), self.summary.map(|text| cut(&redact(&text), 200)));
        Self { cut: self.cut || text.len() < whole.len(), text, summary, ..self }
    }
}
