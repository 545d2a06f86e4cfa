//! Everything the terminal sees. Results go to stdout; progress, warnings and errors to stderr.
//!
//! All of it is made safe here, so a brief or a log cannot move the cursor or hide text.

use std::fmt::{Display, Write as _};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::time::{Duration, SystemTime};

pub use hotpod_primitives::words::one_line;
use hotpod_primitives::{Span, Timestamp};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::failure::{Failure, Outcome};

/// The terminal, and whether results are printed as JSON.
#[derive(Clone, Copy)]
pub struct Ui {
    json: bool,
}

impl Ui {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Whether progress can be redrawn in place.
    pub fn is_live(self) -> bool {
        !self.json && io::stderr().is_terminal()
    }

    pub fn is_json(self) -> bool {
        self.json
    }

    /// The command's one result: `data` with `--json`, else `text`.
    pub fn result<T: Display>(self, data: &impl Serialize, text: impl FnOnce() -> T) -> Outcome {
        print(if self.json { json(data) } else { text().to_string() }).map(drop)
    }

    /// A result that a file or a program must get byte for byte.
    pub fn exact(self, data: &impl Serialize, bytes: &[u8]) -> Outcome {
        if self.json || io::stdout().is_terminal() {
            return self.result(data, || String::from_utf8_lossy(bytes));
        }
        match io::stdout().lock().write_all(bytes) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Prints one of a stream of results. Returns false once nobody reads them.
    pub fn line<T: Display>(
        self,
        data: &impl Serialize,
        text: impl FnOnce() -> T,
    ) -> Outcome<bool> {
        print(if self.json {
            serde_json::to_string(data).unwrap_or_default()
        } else {
            text().to_string()
        })
    }

    /// A line of progress or advice. With `--json`, stderr is kept for the failure.
    pub fn note(self, text: impl Display) {
        if !self.json {
            let _ = writeln!(io::stderr().lock(), "{}", printable(text.to_string().trim_end()));
        }
    }

    pub fn warn(self, text: impl Display) {
        self.note(format_args!("Warning: {text}"));
    }

    /// Prints a failure, and gives its exit code.
    pub fn fail(self, failure: &Failure) -> u8 {
        if self.json {
            let _ = writeln!(io::stderr().lock(), "{}", json(failure));
        }
        self.note(format_args!("Error: {}", failure.message));
        if let Some(hint) = &failure.hint {
            self.note(format_args!("Hint: {hint}"));
        }
        failure.exit
    }

    /// Shows that long work is under way, until the value is dropped. Off a terminal it is one line.
    pub fn working(self, what: impl Display) -> ProgressBar {
        self.bar(what, "{spinner} {msg} {elapsed}", 0)
    }

    /// Like [`Self::working`], with a bar to `inc` by bytes.
    pub fn transferring(self, what: impl Display, total_bytes: u64) -> ProgressBar {
        self.bar(what, "{spinner} {msg} {bar:24} {bytes}/{total_bytes}", total_bytes)
    }

    fn bar(self, what: impl Display, template: &str, length: u64) -> ProgressBar {
        let what = format!("{}…", one_line(&what.to_string()));
        if !self.is_live() {
            self.note(what);
            return ProgressBar::hidden();
        }
        let style =
            ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_spinner());
        let bar = ProgressBar::new(length).with_style(style).with_message(printable(&what));
        bar.enable_steady_tick(Duration::from_millis(100));
        bar.with_finish(ProgressFinish::AndClear)
    }

    /// Asks a question, and returns the answer trimmed and in lower case, or `None` with nobody to
    /// ask.
    pub fn ask(self, question: &str) -> Outcome<Option<String>> {
        if !self.is_live() || !io::stdin().is_terminal() {
            return Ok(None);
        }
        write!(io::stderr(), "{} ", printable(question))?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        Ok(Some(answer.trim().to_lowercase()))
    }

    /// Asks whether to go on, given `warning`. With nobody to ask, it fails and names `flag`.
    pub fn confirm(self, warning: &str, flag: &str) -> Outcome {
        let Some(answer) = self.ask(&format!("{warning} Go on? [y/N]"))? else {
            return Err(Failure::usage(warning).hint(format!("Add {flag} to go on.")));
        };
        match answer.as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Failure::refused("declined", "Stopped. Nothing was changed.")),
        }
    }
}

/// Control characters, and those that reverse the direction of text.
fn is_unsafe(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && c != '\n' && c != '\t')
}

/// Spells unsafe characters as JSON does, so that it serves for both text and JSON.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let _ =
            if is_unsafe(c) { write!(safe, "\\u{:04x}", u32::from(c)) } else { safe.write_char(c) };
    }
    safe
}

/// Prints a line. Returns false if stdout is a pipe that has been closed.
fn print(output: String) -> Outcome<bool> {
    match writeln!(io::stdout().lock(), "{}", printable(&output).trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        written => Ok(written.is_ok()),
    }
}

fn json(data: &impl Serialize) -> String {
    printable(&serde_json::to_string_pretty(data).unwrap_or_default())
}

/// Rows in aligned columns.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| one_line(&cell))).collect();
    let mut widths = [0; N];
    for row in &rows {
        widths
            .iter_mut()
            .zip(row)
            .for_each(|(width, cell)| *width = cell.chars().count().max(*width));
    }
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.chars().count())));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// A table under its headings, or `none` if it has no rows.
pub fn headed<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    none: &str,
) -> String {
    let mut rows = rows.peekable();
    match rows.peek() {
        Some(_) => table([headings.map(String::from)].into_iter().chain(rows)),
        None => none.into(),
    }
}

/// Each name beside its fact, unless that is empty.
pub fn facts<const N: usize>(facts: [(&str, String); N]) -> String {
    table(
        facts
            .into_iter()
            .filter(|(_, fact)| !fact.is_empty())
            .map(|(name, fact)| [name.into(), fact]),
    )
}

pub fn now() -> Timestamp {
    SystemTime::now().into()
}

/// A time with how far off it is: `2027-03-01 09:00:00 UTC (in 1h30m)`.
pub fn moment(at: Timestamp) -> String {
    let text = format!("{:.19} UTC", at.to_utc().naive_utc().to_string());
    let left = at - now();
    let unit = if left < Span::minutes(10) { 1000 } else { 60_000 };
    match left.millis() / unit {
        ..=0 => text,
        units => format!("{text} (in {})", Span::from_millis(units * unit)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_cannot_drive_the_terminal() {
        let hostile = "a\u{1b}[2J\rb\u{9b}\u{202e}\r\n\té";
        assert_eq!(printable(hostile), "a\\u001b[2J\\u000db\\u009b\\u202e\n\té");
        let document = json(&hostile);
        assert!(!document.contains(is_unsafe));
        assert_eq!(serde_json::from_str::<String>(&document).unwrap(), hostile);
        let rows = [["a\nb", "1"], ["é", "2"]].map(|row| row.map(str::to_owned));
        assert_eq!(table(rows), "a b  1\né    2\n");
    }
}
