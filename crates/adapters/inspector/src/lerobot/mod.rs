//! Reads a LeRobot dataset, in its v2 or v3 layout, and holds its metadata against its tables and videos.
//!
//! A disagreement that stops the dataset from loading, or gives wrong data, breaks it. Any other is a doubt.

mod logs;
mod metadata;
mod statistics;
mod tables;
mod videos;

use hotpod_inspection::{Brief, Format, Observed};
use metadata::{Dataset, Episode, INFO};

use crate::files::Files;
use crate::{Fault, Found, VIDEO_ENDINGS, ensure};

/// Whether files that are not said to be a LeRobot dataset are one.
pub fn is_among(files: &Files) -> bool {
    metadata::version(files).is_some()
}

pub fn read<'a>(
    files: &'a Files,
    brief: &Brief,
    seen: &mut Observed,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let dataset = Dataset::open(files)?;
    let version = &dataset.info.codebase_version;
    if brief.format == Format::LeRobotV3 && !version.starts_with("v3.") {
        seen.doubt(format!(
            "the manifest says lerobot_v3, but the dataset has the {version} layout"
        ));
    }
    let own = own_episode(&dataset, brief.episode_index)?;
    seen.tasks.extend(own.tasks.iter().cloned());
    // Every part is read, so that one fault spares no camera its checks.
    let cameras = videos::find_cameras(&dataset, own, found);
    let tables = tables::check(&dataset, own, seen, found);
    cameras.and(totals(&dataset, seen)).and(tables).and(videos::check(&dataset, seen))?;
    doubt_unnamed_files(&dataset, seen);
    Ok(())
}

/// The manifest's episode, or the only one.
fn own_episode<'a>(dataset: &'a Dataset, index: u64) -> Result<&'a Episode, Fault> {
    let is_only = dataset.episodes.len() == 1;
    let found =
        dataset.episodes.iter().find(|it| is_only || usize::try_from(index) == Ok(it.index));
    found.ok_or_else(|| Fault::Broken(format!("the dataset has no episode {index}")))
}

fn totals(dataset: &Dataset, seen: &mut Observed) -> Result<(), Fault> {
    let info = &dataset.info;
    let episodes = dataset.episodes.len();
    let frames = dataset.episodes.iter().fold(0_usize, |sum, it| sum.saturating_add(it.length));
    ensure((episodes, frames) == (info.total_episodes, info.total_frames), || {
        format!(
            "{INFO} counts {} episodes of {} frames, but the list of episodes has {episodes} of {frames}",
            info.total_episodes, info.total_frames
        )
    })?;
    let videos = dataset.episodes.iter().map(|episode| episode.clips.len()).sum();
    let counts =
        [("tasks", info.total_tasks, dataset.tasks.len()), ("videos", info.total_videos, videos)];
    for (things, said, listed) in counts {
        if let Some(said) = said.filter(|said| *said != listed) {
            seen.doubt(format!("{INFO} counts {said} {things}, but {listed} are listed"));
        }
    }
    for (name, range) in info.splits.as_object().into_iter().flatten() {
        let end = range.as_str().and_then(|range| range.rsplit(':').next()?.parse::<usize>().ok());
        if end.is_some_and(|end| end > episodes) {
            seen.doubt(format!("the split `{name}` takes more episodes than there are"));
        }
    }
    Ok(())
}

fn doubt_unnamed_files(dataset: &Dataset, seen: &mut Observed) {
    for (path, file) in dataset.all_files() {
        let is_recording = (path.starts_with("data/") && file.has_ending(&[".parquet"]))
            || (path.starts_with("videos/") && file.has_ending(&VIDEO_ENDINGS));
        let names_it =
            |it: &Episode| it.table == path || it.clips.values().any(|it| it.path == path);
        if is_recording && !dataset.episodes.iter().any(names_it) {
            seen.doubt(format!("no episode names {path}"));
        }
    }
}
