//! What opens from the grid: a task's text, or an attempt's changes, tests and transcript.
//!
//! Each is a sheet that shows only while the address names it, so a browser lays out none at first.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use hotpod_diff_view::{Patch, Place, Room};
use hotpod_layout::{badge, sentence};
use hotpod_primitives::words::counted;
use maud::{Markup, html};

use super::words::{dollars, duration};
use super::{Report, Row};
use crate::error::{At, Result};
use crate::records::{Attempt, CHANGES, CHECK_LOG, TRANSCRIPT};

/// The attempts' files share this much of the page, so that it opens at once however many there are.
const ROOM_BYTES: usize = 9 << 20;
const MOST_OF_A_FILE_BYTES: usize = 256 << 10;
/// The room that a line of a patch takes, with its numbers and colours.
const DIFF_LINE_BYTES: usize = 200;
/// More of a patch is read than is shown, so that its list of files is whole.
const MOST_OF_A_PATCH_BYTES: usize = 16 << 20;
/// An address that names nothing: it closes a sheet, and leaves the page where it was.
const CLOSE: &str = "#-";

pub fn task_anchor(place: usize) -> String {
    format!("task{place}")
}

pub fn attempt_anchor(place: usize, attempt: &Attempt) -> String {
    format!("task{place}-{}-{}", attempt.slot.agent, attempt.slot.repeat)
}

/// As much of a file as fits.
struct Excerpt {
    text: String,
    is_whole: bool,
}

#[derive(Clone, Copy)]
enum Keep {
    Start,
    End,
}

impl Excerpt {
    fn read(path: &Path, room_bytes: usize, keep: Keep) -> Result<Self> {
        let Some(mut file) = hotpod_durable::if_present(File::open(path)).at(path)? else {
            return Ok(Self { text: String::new(), is_whole: true });
        };
        let room = u64::try_from(room_bytes).unwrap_or(u64::MAX);
        let over = file.metadata().at(path)?.len().saturating_sub(room);
        if matches!(keep, Keep::End) {
            file.seek(SeekFrom::Start(over)).at(path)?;
        }
        let mut bytes = Vec::new();
        file.take(room).read_to_end(&mut bytes).at(path)?;
        Ok(Self { text: String::from_utf8_lossy(&bytes).into_owned(), is_whole: over == 0 })
    }
}

impl Report {
    pub(super) fn details(&self, attempts: usize) -> Result<Markup> {
        let room_bytes = (ROOM_BYTES / 3 / attempts.max(1)).min(MOST_OF_A_FILE_BYTES);
        Ok(html! { @for (place, row) in self.rows.iter().enumerate() {
            (sheet(&task_anchor(place), &row.task.id, task(row)))
            @for attempt in &row.attempts {
                @let title = format!("{}, attempt {}", attempt.slot.agent, attempt.slot.repeat);
                @let anchor = attempt_anchor(place, attempt);
                (sheet(&anchor, &title, self.attempt(row, attempt, &anchor, room_bytes)?))
            }
        } })
    }

    fn attempt(
        &self,
        row: &Row,
        attempt: &Attempt,
        anchor: &str,
        room_bytes: usize,
    ) -> Result<Markup> {
        let Attempt { record, grade, folder, .. } = attempt;
        let mut changes = Excerpt::read(&folder.path(CHANGES), MOST_OF_A_PATCH_BYTES, Keep::Start)?;
        let lines = room_bytes / DIFF_LINE_BYTES;
        let diff = Patch::parse(&changes.text).view(Room { lines, ..Room::PAGE });
        changes.is_whole &= diff.is_whole();
        let log = Excerpt::read(&folder.path(CHECK_LOG), room_bytes, Keep::End)?;
        let transcript = Excerpt::read(&folder.path(TRANSCRIPT), room_bytes, Keep::End)?;
        // The first line of an excerpt may be the end of an event.
        let events: Vec<_> =
            transcript.text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let rest = |excerpt: &Excerpt, name: &str| {
            let path = folder.path(name);
            let link = path.strip_prefix(&self.folder).unwrap_or(&path).to_string_lossy();
            let link = link.replace('%', "%25").replace('#', "%23").replace('?', "%3F");
            html! { @if !excerpt.is_whole { p.soft { "This is a part. " a href=(link) { "Open all of it" } } } }
        };
        Ok(html! {
            p { (row.task.title()) }
            p {
                (if grade.solved { badge("good", "solved") } else { badge("bad", "not solved") })
                " " (duration(record.time))
                @if record.cost_usd.is_some() { " · " (dollars(record.cost_usd)) }
            }
            @for note in record.notes.iter().chain(&grade.problem) { p.notice.plain { (sentence(note)) } }
            h3 { "Tests" }
            p { (grade.fixed) " of " (counted(grade.hidden, "hidden test")) " passed, and " (counted(grade.broken, "other test")) " broke." }
            @if !grade.failing.is_empty() { pre { (grade.failing.join("\n")) } }
            @if !log.text.is_empty() { details { summary { "Output" } (rest(&log, CHECK_LOG)) pre { (log.text) } } }
            h3 { "Changes" }
            (diff.html(Place { id: &format!("{anchor}.file"), address: None })) (rest(&changes, CHANGES))
            @if !transcript.text.is_empty() {
                h3 { "Transcript" }
                (rest(&transcript, TRANSCRIPT)) (hotpod_agents::transcript(&events))
            }
        })
    }
}

fn task(row: &Row) -> Markup {
    html! {
        @if let Some(writer) = &row.task.writer { p { (badge("cool", "model-written")) " by " (writer) } }
        p.said { (row.task.text) }
        dl {
            dt { "Starts from" } dd { code { (format!("{:.12}", row.task.base)) } }
            dt { "Check" } dd { code { (row.task.recipe.check) } }
        }
    }
}

fn sheet(anchor: &str, title: &str, content: Markup) -> Markup {
    html! { section.sheet id=(anchor) aria-label=(title) { div.card {
        div.row.apart { h2 { (title) } a.button href=(CLOSE) { "Close" } }
        (content)
    } } }
}
