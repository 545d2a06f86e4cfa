//! Chooses the lines that fit on a page, and cuts each into spans.

use std::time::{Duration, Instant};

use crate::colour::{Colourer, Tones};
use crate::hidden::{is_hidden, name_of, spelled_out};
use crate::parse::{FilePatch, Row};
use crate::words::{Changed, changed_words};
use crate::{Change, Diff, File, Hunk, Line, LineKind, Patch, Span, Tone};

/// A longer line is shown whole, but with no colour and no changed words.
pub(crate) const LONGEST_MARKED_LINE_BYTES: usize = 1000;
/// A long line takes the room of one more line for each so many bytes.
const BYTES_A_LINE: usize = 160;
/// The room that a file's heading takes.
const HEADING_LINES: usize = 3;
/// Grammars are slow on some inputs. What is left after this long stays plain.
const MARKING_TIME: Duration = Duration::from_secs(3);

/// How many lines to give.
#[derive(Debug, Clone, Copy)]
pub struct Room {
    pub lines: usize,
    /// The most for one file, so that a generated file does not crowd out the rest.
    pub lines_a_file: usize,
}

impl Room {
    /// What a browser lays out at once, on a page that can ask for the rest.
    pub const PAGE: Self = Self { lines: 3000, lines_a_file: 600 };
}

/// Hands out a page's room, and its time, to one file after another.
pub(crate) struct Viewer {
    room: Room,
    deadline: Instant,
}

impl Viewer {
    pub fn new(room: Room) -> Self {
        Self { room, deadline: Instant::now() + MARKING_TIME }
    }

    /// A file with as many of its first lines as still fit.
    pub fn start_of(&mut self, index: usize, patch: &FilePatch) -> File {
        let room = self.room.lines.min(self.room.lines_a_file);
        let rows = fitting(patch.rows(), room);
        if !rows.is_empty() {
            let taken = HEADING_LINES + rows.iter().map(height).sum::<usize>();
            self.room.lines = self.room.lines.saturating_sub(taken);
        }
        self.fill(summary(index, patch), patch.rows(), &rows, 0)
    }

    /// A page of a file's lines, from the one at `from`. However long that one is, it is given.
    fn page_of<'a>(file: File, all: impl Iterator<Item = Row<'a>> + Clone, from: usize) -> File {
        let rest = all.clone().skip(from);
        let first = rest.clone().next().map_or(0, |row| height(&row));
        let rows = fitting(rest, Room::PAGE.lines.max(first));
        Self::new(Room::PAGE).fill(file, all, &rows, from)
    }

    fn fill<'a>(
        &self,
        mut file: File,
        all: impl Iterator<Item = Row<'a>>,
        shown: &[Row],
        from: usize,
    ) -> File {
        let mut carriage_returns = 0;
        let mut notes = 0;
        for row in all {
            file.length += 1;
            carriage_returns += usize::from(row.text.ends_with('\r'));
            match row.kind {
                LineKind::Added => file.added += 1,
                LineKind::Deleted => file.deleted += 1,
                LineKind::Note => notes += 1,
                LineKind::Same => {}
            }
        }
        // Line ends matter to a reader only where they differ. The line above a note has no end.
        let ends_alike = carriage_returns + 2 * notes >= file.length;
        let hunks = shown.chunk_by(|one, next| one.header == next.header);
        file.hunks = hunks.map(|rows| self.hunk(&file.path, rows, ends_alike)).collect();
        file.next = Some(from.saturating_add(shown.len())).filter(|next| *next < file.length);
        file
    }

    fn hunk(&self, path: &str, rows: &[Row], ends_alike: bool) -> Hunk {
        let mut colourer = Colourer::for_hunk(path, rows);
        // Deleted lines are read from where the kept ones stop, and do not affect those that follow.
        let mut aside = None;
        let mut lines = Vec::with_capacity(rows.len());
        for (row, changed) in rows.iter().zip(changed_words(rows, self.deadline)) {
            let text = match row.kind {
                LineKind::Note => row.text.trim(),
                _ if ends_alike => row.text.strip_suffix('\r').unwrap_or(row.text),
                _ => row.text,
            };
            let reader = match row.kind {
                LineKind::Note => None,
                LineKind::Deleted => aside.get_or_insert_with(|| colourer.clone()).as_mut(),
                LineKind::Same | LineKind::Added => {
                    aside = None;
                    colourer.as_mut()
                }
            };
            let is_marked =
                text.len() <= LONGEST_MARKED_LINE_BYTES && Instant::now() < self.deadline;
            let tones = reader.filter(|_| is_marked).map(|reader| reader.line(text));
            let spans = spans(text, &tones.unwrap_or_default(), &changed);
            lines.push(Line { kind: row.kind, old: row.old, new: row.new, spans });
        }
        let header = rows.first().map_or("", |row| row.header);
        Hunk { header: spelled_out(header.trim_end()), lines }
    }
}

fn height(row: &Row) -> usize {
    1 + row.text.len() / BYTES_A_LINE
}

fn fitting<'a>(rows: impl Iterator<Item = Row<'a>>, room: usize) -> Vec<Row<'a>> {
    let mut taken = 0;
    rows.take_while(|row| {
        taken += height(row);
        taken <= room
    })
    .collect()
}

/// A file with no lines, counted or given.
fn blank(path: &str, bytes: usize) -> File {
    File {
        index: 0,
        path: path.to_owned(),
        name: spelled_out(path),
        change: Change::Modified,
        notes: Vec::new(),
        added: 0,
        deleted: 0,
        bytes,
        length: 0,
        hunks: Vec::new(),
        next: None,
    }
}

fn summary(index: usize, patch: &FilePatch) -> File {
    let mut file = File { index, change: patch.change, ..blank(&patch.path, patch.text.len()) };
    file.notes = patch.notes.iter().map(|note| (*note).to_owned()).collect();
    if let Some(source) = &patch.source {
        file.name = format!("{} → {}", spelled_out(source), file.name);
    }
    file
}

/// Cuts a line wherever its tone changes, a changed word starts or ends, or a character is hidden.
fn spans(text: &str, tones: &Tones, changed: &Changed) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    let mut tones = tones.iter().peekable();
    let mut changed = changed.iter().peekable();
    let mut tone = None;
    let mut previous = None;
    for (at, letter) in text.char_indices() {
        while let Some((_, next)) = tones.next_if(|(start, _)| *start <= at) {
            tone = *next;
        }
        while changed.next_if(|range| range.end <= at).is_some() {}
        let changed = changed.peek().is_some_and(|range| range.contains(&at));
        let tone = if is_hidden(letter, previous) { Some(Tone::Hidden) } else { tone };
        if spans.last().is_none_or(|last| last.tone != tone || last.changed != changed) {
            spans.push(Span { text: String::new(), tone, changed });
        }
        match spans.last_mut() {
            Some(last) if tone == Some(Tone::Hidden) => last.text.push_str(&name_of(letter)),
            Some(last) => last.text.push(letter),
            None => {}
        }
        previous = Some(letter);
    }
    spans
}

impl Patch<'_> {
    /// Every file, with the first lines of as many as there is room for.
    pub fn view(&self, room: Room) -> Diff {
        let mut viewer = Viewer::new(room);
        let files = self.files.iter().enumerate();
        let files: Vec<File> = files.map(|(index, file)| viewer.start_of(index, file)).collect();
        Diff {
            added: files.iter().map(|file| file.added).sum(),
            deleted: files.iter().map(|file| file.deleted).sum(),
            files,
        }
    }

    /// The file at `index`, with a page of its lines from the one at `from`.
    pub fn file(&self, index: usize, from: usize) -> Option<File> {
        let patch = self.files.get(index)?;
        Some(Viewer::page_of(summary(index, patch), patch.rows(), from))
    }
}

impl File {
    /// A file to read as it stands, with a page of its lines from the one at `from`.
    pub fn source(path: &str, text: &str, from: usize) -> Self {
        let rows = text.split_terminator('\n').zip(1..).map(|(text, number)| Row {
            header: "",
            kind: LineKind::Same,
            old: None,
            new: Some(number),
            text,
        });
        Viewer::page_of(blank(path, text.len()), rows, from)
    }
}
