//! Holds a dataset's video files against its metadata: their size, codec, rate and frames.

use std::collections::BTreeMap;

use hotpod_inspection::numbers::real;
use hotpod_inspection::timing::{MOST_LOSS, median_gap};
use hotpod_inspection::{Observed, is_same_codec};
use serde_json::Value;

use super::metadata::{Clip, Dataset, Episode, Feature, INFO};
use crate::ffmpeg::Source;
use crate::probe::{Probe, Track};
use crate::video::{self, Camera};
use crate::{Fault, Found, ensure};

/// The share by which a measured rate may differ from the dataset's.
const RATE_SLACK: f64 = 0.1;

/// Finds the videos of the unit's `own` episode, which are decoded, and those of the others, which are not.
pub fn find_cameras<'a>(
    dataset: &Dataset<'a>,
    own: &Episode,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let others = dataset.episodes.iter().filter(|episode| episode.index != own.index);
    let clips = others.flat_map(|episode| episode.clips.values());
    found.other_episodes.extend(clips.filter_map(|clip| Some(dataset.file(&clip.path)?.number)));
    let mut all_there = Ok(());
    for (key, clip) in &own.clips {
        match dataset.require(&clip.path) {
            Ok(file) => found.cameras.push(Camera {
                name: key.clone(),
                source: Source::File(file, 0),
                episode: Some(part(dataset, own, clip)),
            }),
            Err(missing) => all_there = Err(missing),
        }
    }
    all_there
}

fn part(dataset: &Dataset, episode: &Episode, clip: &Clip) -> video::Episode {
    video::Episode { from_s: clip.from_s, frames: episode.length, fps: dataset.info.fps }
}

pub fn check(dataset: &Dataset, seen: &mut Observed) -> Result<(), Fault> {
    for (key, feature) in dataset.features("video") {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for episode in &dataset.episodes {
            if let Some(clip) = episode.clips.get(key) {
                by_file.entry(&clip.path).or_default().push((episode, clip));
            }
        }
        for (path, clips) in by_file {
            let Some(file) = dataset.file(path) else {
                seen.doubt(format!("{path}, of another episode, is missing"));
                continue;
            };
            let probe = file.probe().map_err(|fault| fault.within(path))?;
            let track = probe.track(0).map_err(|fault| fault.within(path))?;
            check_frames(dataset, path, track, &clips, seen)?;
            check_description(feature, path, (probe, track), seen)?;
        }
    }
    Ok(())
}

/// Fails unless frames at these `times` usually come `fps` a second.
pub fn keeps_rate(times: &[f64], fps: f64, path: &str) -> Result<(), Fault> {
    let rate = median_gap(times).map_or(fps, |gap| 1.0 / gap);
    ensure((rate / fps - 1.0).abs() <= RATE_SLACK, || {
        format!("{path} has {rate:.1} frames a second, but {INFO} says {fps}")
    })
}

/// A few frames more or fewer than `said` are a doubt, and more than may be lost break the dataset.
fn compare(
    said: usize,
    found: f64,
    seen: &mut Observed,
    words: impl Fn() -> String,
) -> Result<(), Fault> {
    let difference = (found - real(said)).abs();
    ensure(difference <= (real(said) * MOST_LOSS).max(1.0), &words)?;
    if difference > 0.5 {
        seen.doubt(words());
    }
    Ok(())
}

fn check_frames(
    dataset: &Dataset,
    path: &str,
    track: &Track,
    clips: &[(&Episode, &Clip)],
    seen: &mut Observed,
) -> Result<(), Fault> {
    let fps = dataset.info.fps;
    keeps_rate(&track.times, fps, path)?;
    let mut stretches = vec![];
    for (episode, clip) in clips {
        let Episode { index, length, .. } = **episode;
        let own = part(dataset, episode, clip).among(&track.times);
        let present = own.len();
        compare(length, real(present), seen, || {
            format!("{path} has {present} frames of episode {index}, whose length is {length}")
        })?;
        if let Some(spanned) = clip.to_s.map(|to_s| (to_s - clip.from_s) * fps) {
            compare(length, spanned, seen, || {
                format!(
                    "episode {index} spans {spanned:.0} frames of {path}, but its length is {length}"
                )
            })?;
        }
        stretches.push(own);
    }
    stretches.sort_by_key(|own| own.start);
    let mut neighbours = stretches.iter().zip(stretches.iter().skip(1));
    ensure(neighbours.all(|(one, next)| one.end <= next.start + 1), || {
        format!("two episodes claim the same frames of {path}")
    })?;
    let claimed = stretches.iter().map(ExactSizeIterator::len).sum();
    let all = track.times.len();
    compare(claimed, real(all), seen, || {
        format!("{path} has {all} frames, but its episodes have {claimed}")
    })
}

fn check_description(
    feature: &Feature,
    path: &str,
    (probe, track): (&Probe, &Track),
    seen: &mut Observed,
) -> Result<(), Fault> {
    let [width, height] = track.size;
    let has =
        |name, found: usize| feature.says(name).is_none_or(|it| it.as_f64() == Some(real(found)));
    // The channels come first in some datasets, and last in others.
    let has_its_shape = feature.shape.windows(2).any(|sides| sides == [height, width]);
    ensure(has_its_shape && has("video.width", width) && has("video.height", height), || {
        format!("{path} is {width} by {height} pixels, which is not what {INFO} says")
    })?;
    if let Some(fps) = feature.says("video.fps").and_then(Value::as_f64) {
        keeps_rate(&track.times, fps, path)?;
    }
    let said_and_found = |name, found: &Option<String>| {
        Some((feature.says(name)?.as_str()?.to_owned(), found.clone()?))
    };
    if let Some((said, codec)) = said_and_found("video.codec", &track.codec) {
        ensure(is_same_codec(&said, &codec), || {
            format!("{path} is {codec}, but {INFO} says {said}")
        })?;
    }
    // `yuvj` is `yuv` with the full range of levels, and ffmpeg's versions differ on the name.
    if let Some((said, pixels)) = said_and_found("video.pix_fmt", &track.pixel_format)
        && said.replace("yuvj", "yuv") != pixels.replace("yuvj", "yuv")
    {
        seen.doubt(format!("{path} has {pixels} pixels, but {INFO} says {said}"));
    }
    if feature.says("has_audio").and_then(Value::as_bool) == Some(!probe.has_sound) {
        seen.doubt(format!("{INFO} is wrong about whether {path} has sound"));
    }
    Ok(())
}
