//! A run's change as the diff viewer's lines, for the console to draw.

use hotpod_diff_view::{Patch, Room};
use hotpod_workbench::answers::run::{Diff, Files};
use hotpod_workbench_app::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::route::Call;

/// The files of a change, with their lines.
#[derive(Serialize, JsonSchema)]
pub struct Lines {
    #[serde(flatten)]
    files: Files,
    /// The start of every file, or with `file` one page of that file's lines from `from`.
    #[schemars(with = "Vec<serde_json::Value>")]
    shown: Vec<hotpod_diff_view::File>,
    /// Whether these are only the start of a longer change.
    cut: bool,
}

pub fn of_run(call: &Call) -> Result<Lines> {
    let place = |name| -> Result<Option<usize>> {
        Ok(call.query.integer(name)?.map(|number| number.try_into().unwrap_or(usize::MAX)))
    };
    let file = place("file")?;
    let from = place("from")?.unwrap_or(0);
    let Diff { files, patch, cut } = call.workspace()?.diff(call.part("run"))?;
    let patch = Patch::parse(&patch);
    let shown = match file {
        Some(index) => patch.file(index, from).into_iter().collect(),
        None => patch.view(Room::PAGE).files,
    };
    Ok(Lines { files, shown, cut })
}
