//! The pod's title and settings, between the two `---` lines that open its file.

use hotpod_wire::plan::{Settings, Windows};

use super::field::{Field, Fields};
use super::{Line, Notes, PodError};
use crate::text::{known_key, quoted, unknown_key};

const KEYS: &[&str] = &[
    "title",
    "payout",
    "pick",
    "build_hours",
    "reveal_hours",
    "rank_hours",
    "pick_hours",
    "opens_at",
    "open_next",
    "runner",
    "memory",
    "timeout",
    "mode",
];

/// The front matter's lines, and those after it.
pub(super) fn split<'a>(lines: &'a [Line]) -> Result<(&'a [Line<'a>], &'a [Line<'a>]), PodError> {
    let mut parts = lines.splitn(3, |line| line.text.trim() == "---");
    match (parts.next(), parts.next(), parts.next()) {
        (Some(before), Some(front), Some(body)) if before.iter().all(Line::is_blank) => {
            Ok((front, body))
        }
        _ => Err(PodError::whole(
            "the file must start with its front matter: a `---` line, `title: …`, and another `---` line",
        )),
    }
}

pub(super) fn read(lines: &[Line], notes: &mut Notes) -> Result<(String, Settings), PodError> {
    let mut fields = Fields::default();
    for &line in lines.iter().filter(|line| !line.is_blank() && !line.text.trim().starts_with('#'))
    {
        let field = Field::of(line).ok_or_else(|| {
            line.error(format!("{} must be `key: value`, on one line", quoted(line.text)))
        })?;
        match known_key(field.key, KEYS) {
            Some(name) => fields.add(name, field)?,
            None => notes.add(line, unknown_key(field.key, KEYS)),
        }
    }
    fields.read("mode", |mode| {
        if mode.word().eq_ignore_ascii_case("orchestrated") {
            return Err(mode.line.error(
                "`mode: orchestrated` is not supported: here every agent builds the whole round. Remove the line to run the pod as a contest",
            ));
        }
        notes.add(mode.line, "`mode` is ignored: every pod runs as a contest");
        Ok(())
    })?;
    let title = fields.read("title", |title| Ok(title.value.to_owned()))?;
    let title = title.ok_or(PodError::whole("the front matter needs a line `title: …`"))?;
    let usual = Windows::default();
    let settings = Settings {
        payout: fields.read("payout", Field::parsed)?.unwrap_or_default(),
        pick_rule: fields.read("pick", Field::parsed)?.unwrap_or_default(),
        windows: Windows {
            build: fields.read("build_hours", Field::hours)?.unwrap_or(usual.build),
            reveal: fields.read("reveal_hours", Field::hours)?.unwrap_or(usual.reveal),
            rank: fields.read("rank_hours", Field::hours)?.unwrap_or(usual.rank),
            pick: fields.read("pick_hours", Field::hours)?.unwrap_or(usual.pick),
        },
        opens_at: fields.read("opens_at", Field::instant)?,
        open_next: fields.read("open_next", Field::switch)?.unwrap_or_default(),
        runner: fields.read("runner", |runner| Ok(runner.word().to_ascii_lowercase()))?,
        memory: fields.read("memory", |memory| Ok(memory.memory()))?,
        timeout_seconds: fields.read("timeout", Field::seconds)?,
    };
    Ok((title, settings))
}
