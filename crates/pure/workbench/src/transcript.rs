//! What was said in a turn, as the console shows it.

use hotpod_primitives::keywords;

use crate::{cut, shapes};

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

    /// Redacts first, so that a secret which straddles the cut does not show.
    pub fn fit_to_show(self, redact: impl Fn(&str) -> String) -> Self {
        let whole = redact(&self.text);
        let (text, summary) =
            (cut(&whole, LONGEST_TEXT), self.summary.map(|text| cut(&redact(&text), 200)));
        Self { cut: self.cut || text.len() < whole.len(), text, summary, ..self }
    }
}
