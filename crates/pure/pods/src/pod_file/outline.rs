//! Cuts a pod file's body at its `# Pitch` and `# Round n` headings.

use super::field::{Field, unquoted};
use super::{Line, Notes, PodError};
use crate::text::known_key;

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub pitch: Vec<Line<'a>>,
    pub rounds: Vec<Section<'a>>,
}

pub(super) struct Section<'a> {
    pub heading: Line<'a>,
    pub title: &'a str,
    pub lines: Vec<Line<'a>>,
}

pub(super) fn read<'a>(lines: &[Line<'a>], notes: &mut Notes) -> Result<Outline<'a>, PodError> {
    let mut outline = Outline::default();
    let mut fence = Fence::default();
    let mut in_pitch = true;
    let mut pitch_headed = false;
    let mut lines = lines.iter().copied();
    while let Some(line) = lines.next() {
        let heading = if fence.covers(line) { None } else { heading(line.text) };
        match (heading, heading.and_then(|(_, text)| round_heading(text))) {
            (Some((1, text)), _) if !pitch_headed && known_key(text, &["pitch"]).is_some() => {
                if let Some(&stray) = outline.pitch.iter().find(|line| !line.is_blank()) {
                    notes.add(stray, "text above `# Pitch` is left out");
                }
                outline.pitch.clear();
                in_pitch = true;
                pitch_headed = true;
            }
            (Some((1, _)), Some((number, title))) => {
                let next = outline.rounds.len() + 1;
                if number != next {
                    return Err(line.error(format!(
                        "this is round {number}, but round {next} comes next; number the rounds 1, 2, 3 in order"
                    )));
                }
                outline.rounds.push(Section { heading: line, title, lines: Vec::new() });
                in_pitch = false;
            }
            (_, Some((number, _))) if opens_with_fields(lines.clone()) => {
                return Err(
                    line.error(format!("a round's heading has one `#`: `# Round {number}: …`"))
                );
            }
            (Some((1, text)), None)
                if text.to_lowercase().starts_with("round") && opens_with_fields(lines.clone()) =>
            {
                let next = outline.rounds.len() + 1;
                return Err(
                    line.error(format!("a round's number is in digits: `# Round {next}: …`"))
                );
            }
            _ => match outline.rounds.last_mut().filter(|_| !in_pitch) {
                Some(round) => round.lines.push(line),
                None => outline.pitch.push(line),
            },
        }
    }
    if let Some((opening, _)) = fence.0 {
        return Err(opening.error(
            "this code fence is never closed, so it would hide every later round; close it",
        ));
    }
    if outline.rounds.is_empty() {
        return Err(PodError::whole("there is no round; start one with `# Round 1: Its title`"));
    }
    Ok(outline)
}

/// Whether a text can stand in a pod file as it is: it names no round in a heading, and closes
/// each of its fences.
pub(super) fn is_plain(text: &str) -> bool {
    let lines = Vec::from_iter(text.lines().zip(1..).map(|(text, number)| Line { number, text }));
    let mut fence = Fence::default();
    let mut rest = lines.iter().copied();
    while let Some(line) = rest.next() {
        if fence.covers(line) {
            continue;
        }
        let Some((level, text)) = heading(line.text) else { continue };
        let is_round = level == 1 && round_heading(text).is_some();
        if is_round || opens_with_fields(rest.clone()) {
            return false;
        }
    }
    fence.0.is_none()
}

fn opens_with_fields<'a>(mut lines: impl Iterator<Item = Line<'a>>) -> bool {
    let field = lines.find(|line| !line.is_blank()).and_then(Field::of);
    field.is_some_and(|field| known_key(field.key, &["prize"]).is_some())
}

/// A heading's level and text. Four spaces or a tab before it make it code.
fn heading(line: &str) -> Option<(usize, &str)> {
    let marked = line.trim_start_matches(' ');
    let text = marked.trim_start_matches('#');
    let level = marked.len() - text.len();
    (level > 0 && line.len() - marked.len() < 4).then_some((level, text.trim()))
}

/// The number and title in `Round 2: Title`.
fn round_heading(text: &str) -> Option<(usize, &str)> {
    let (word, rest) = text.split_at_checked("round".len())?;
    let rest = word.eq_ignore_ascii_case("round").then_some(rest.trim_start())?;
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = rest.strip_suffix(after)?.parse().ok()?;
    let title = after.trim_start();
    Some((number, unquoted(title.strip_prefix([':', '-', '–', '—', '.']).unwrap_or(title))))
}

/// The code fence that is open, if any: its line and its marks.
#[derive(Default)]
struct Fence<'a>(Option<(Line<'a>, &'a str)>);

impl<'a> Fence<'a> {
    /// Takes the next line, and says whether it belongs to a fence.
    fn covers(&mut self, line: Line<'a>) -> bool {
        let text = line.text.trim();
        if let Some((_, marks)) = self.0 {
            if text.starts_with(marks) && text.chars().all(|c| marks.starts_with(c)) {
                self.0 = None;
            }
            return true;
        }
        // A fence may open on a list item's own line.
        let text = text.trim_start_matches(|c: char| c.is_ascii_digit() || "-*+.) ".contains(c));
        self.0 = ['`', '~'].into_iter().find_map(|mark| {
            let info = text.trim_start_matches(mark);
            let marks = text.strip_suffix(info)?;
            (marks.len() >= 3 && !info.contains('`')).then_some((line, marks))
        });
        self.0.is_some()
    }
}
