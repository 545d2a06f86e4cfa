//! The checks that state a fact about the bytes. Their failures pause auto-accept.

use hotpod_primitives::words::counted;

use crate::Level::{Fail, Pass, Unchecked, Warn};
use crate::timing::MOST_LOSS;
use crate::{Check, Expected, Finding, Observed, Row};

const LEAST_OF_THE_DURATION: f64 = 0.9;

pub(crate) fn rows(expected: Expected, seen: &Observed) -> Vec<Row> {
    let dataset = seen.dataset.as_ref().map(|found| dataset(found, &seen.doubts));
    let rest = [
        decode(seen),
        codec(expected.excluded_codecs, seen),
        frame_loss(seen),
        recorded_length(expected.duration_s, seen),
        task_code(expected.nonce, seen),
        seed_card(expected.nonce, seen),
    ];
    dataset.into_iter().chain(rest).collect()
}

fn dataset(found: &Finding<()>, doubts: &[String]) -> Row {
    match found {
        Finding::Sound(()) if !doubts.is_empty() => {
            Row::new(Check::Dataset, Warn, doubts.join("; "))
        }
        Finding::Sound(()) => Row::new(Check::Dataset, Pass, "the dataset's structure is sound"),
        Finding::Broken(why) => Row::new(Check::Dataset, Fail, why),
        Finding::Unread(why) => Row::new(Check::Dataset, Unchecked, why),
    }
}

/// Why a check of every video cannot pass.
fn gap(seen: &Observed) -> Option<String> {
    match seen.streams.iter().find(|stream| stream.sound().is_none()) {
        Some(stream) => Some(format!("{} was not decoded", stream.name)),
        None => seen.streams.is_empty().then(|| "no video was found".into()),
    }
}

fn decode(seen: &Observed) -> Row {
    let faults = seen.streams.iter().filter_map(|stream| match &stream.decoded {
        Finding::Sound(_) => None,
        Finding::Broken(why) => Some((Fail, format!("{} cannot be decoded: {why}", stream.name))),
        Finding::Unread(why) => Some((Unchecked, format!("{}: {why}", stream.name))),
    });
    let (level, message) = faults
        .max_by_key(|(level, _)| *level)
        .or(gap(seen).map(|why| (Unchecked, why)))
        .unwrap_or((Pass, format!("{} decoded", counted(seen.streams.len(), "video"))));
    Row::new(Check::Decode, level, message)
}

/// ffmpeg's name for a codec, however people spell it.
fn codec_name(spelled: &str) -> String {
    let name: String = spelled.chars().filter(char::is_ascii_alphanumeric).collect();
    match name.to_ascii_lowercase().as_str() {
        "avc" | "avc1" | "x264" | "libx264" => "h264",
        "h265" | "hvc1" | "hev1" | "x265" | "libx265" => "hevc",
        "av01" | "libsvtav1" | "libaomav1" | "libdav1d" => "av1",
        "jpeg" | "jpg" | "mjpg" | "motionjpeg" => "mjpeg",
        "vp09" => "vp9",
        other => other,
    }
    .into()
}

/// Whether two names, such as `H.264` and `avc1`, mean one codec.
pub fn is_same_codec(one: &str, other: &str) -> bool {
    codec_name(one) == codec_name(other)
}

fn codec(excluded: &[String], seen: &Observed) -> Row {
    let row = |level, message: &str| Row::new(Check::Codec, level, message);
    let is_excluded = |codec: &str| excluded.iter().any(|it| is_same_codec(it, codec));
    let used = || seen.streams.iter().map(|stream| (&stream.name, stream.codec.as_deref()));
    if let Some((name, Some(codec))) = used().find(|(_, codec)| codec.is_some_and(is_excluded)) {
        row(Fail, &format!("{name} uses {codec}, which the order excludes"))
    } else if excluded.is_empty() {
        row(Pass, "the order excludes no codec")
    } else if seen.streams.is_empty() || used().any(|(_, codec)| codec.is_none()) {
        row(Unchecked, "not every video's codec is known")
    } else {
        row(Pass, "no video uses an excluded codec")
    }
}

fn frame_loss(seen: &Observed) -> Row {
    let videos = seen.decoded().map(|(name, decoded)| (name, decoded.frames));
    let all = videos.chain(seen.log.map(|log| ("the joint log", log)));
    let worst = all.max_by(|(_, a), (_, b)| a.loss().total_cmp(&b.loss()));
    let irregular = seen.decoded().find(|(_, decoded)| decoded.frames.irregular);
    let irregular = irregular.map(|(name, _)| format!("the frames of {name} keep to no rate"));
    match (worst, gap(seen).or(irregular)) {
        (Some((name, frames)), gap) if gap.is_none() || frames.loss() > MOST_LOSS => {
            let level = if frames.loss() > MOST_LOSS { Fail } else { Pass };
            let message = format!("{name} has {} of {} frames", frames.present, frames.expected);
            Row::new(Check::FrameLoss, level, message).measuring(frames.loss(), MOST_LOSS)
        }
        (_, gap) => Row::new(Check::FrameLoss, Unchecked, gap.unwrap_or_default()),
    }
}

fn recorded_length(duration_s: f64, seen: &Observed) -> Row {
    if let Some(why) = gap(seen) {
        return Row::new(Check::RecordedLength, Unchecked, why);
    }
    let longest = seen.decoded().map(|(_, decoded)| decoded.frames.seconds).fold(0.0, f64::max);
    let least = duration_s * LEAST_OF_THE_DURATION;
    let message =
        format!("the video lasts {longest:.1} s, and the manifest says {duration_s:.1} s");
    Row::new(Check::RecordedLength, if longest < least { Warn } else { Pass }, message)
        .measuring(longest, least)
}

/// Whether the nonces among `texts` include the unit's own, and any other.
pub(crate) fn own_and_other<'a>(nonce: &str, texts: impl Iterator<Item = &'a str>) -> (bool, bool) {
    let is_nonce = |text: &&str| text.len() == 32 && text.bytes().all(|it| it.is_ascii_hexdigit());
    let own = texts.map(str::trim).filter(is_nonce).map(|it| it.eq_ignore_ascii_case(nonce));
    own.fold((false, false), |(own, other), is_own| (own || is_own, other || !is_own))
}

fn task_code(nonce: &str, seen: &Observed) -> Row {
    let text = seen.tasks.join("\n").to_ascii_lowercase();
    let codes = text.split("[latent:").skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    let (level, message) = match own_and_other(nonce, codes) {
        (_, true) => (Fail, "the task text names another recording code"),
        (true, _) => (Pass, "the task text names this seed's code, which is only a label"),
        _ => (Unchecked, "no task text names a recording code"),
    };
    Row::new(Check::TaskCode, level, message)
}

fn seed_card(nonce: &str, seen: &Observed) -> Row {
    let codes = seen.decoded().flat_map(|(_, decoded)| &decoded.codes).map(|code| &*code.text);
    let row = |level, message: &str| Row::new(Check::SeedCard, level, message);
    match (own_and_other(nonce, codes), gap(seen)) {
        ((_, true), _) => row(Fail, "the video shows another seed's card"),
        ((true, _), _) => row(Pass, "the seed's card is in the first seconds of the video"),
        (_, Some(why)) => row(Unchecked, &why),
        _ => row(Warn, "no seed card could be read in the first 5 seconds"),
    }
}
