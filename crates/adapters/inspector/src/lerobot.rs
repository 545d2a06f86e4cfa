//! Reads one episode of a LeRobot v3 dataset, and checks that its parts agree.

use std::collections::BTreeMap;
use std::fs;

use hotpod_inspection::numbers::{length, real, whole};
use hotpod_inspection::physical::Series;
use hotpod_inspection::timing::Frames;
use hotpod_inspection::{Motion, Observed};
use serde::Deserialize;
use serde_json::Value;

use crate::ffmpeg::Source;
use crate::table::{Row, each_row};
use crate::video::{Camera, Episode};
use crate::{Fault, Files};

const INFO: &str = "meta/info.json";

#[derive(Deserialize)]
struct Info {
    codebase_version: String,
    fps: f64,
    total_episodes: usize,
    total_frames: usize,
    data_path: String,
    video_path: Option<String>,
    features: BTreeMap<String, Feature>,
}

#[derive(Deserialize)]
struct Feature {
    dtype: String,
    shape: Vec<usize>,
    /// A list, a list under one key, or null.
    #[serde(default)]
    names: Value,
}

struct Dataset<'a> {
    files: &'a Files,
    /// The folder that holds `meta`, with its slash.
    root: &'a str,
    info: Info,
}

fn ensure(sound: bool, fault: impl FnOnce() -> String) -> Result<(), Fault> {
    if sound { Ok(()) } else { Err(Fault::Broken(fault())) }
}

pub fn read(
    files: &Files,
    episode_index: u64,
    seen: &mut Observed,
    cameras: &mut Vec<Camera>,
) -> Result<(), Fault> {
    let dataset = Dataset::open(files)?;
    let episode = dataset.episode(episode_index)?;
    seen.tasks.extend(episode.texts().cloned());
    for (key, _) in dataset.info.features.iter().filter(|(_, feature)| feature.dtype == "video") {
        cameras.push(dataset.camera(key, &episode)?);
    }
    dataset.frames(&episode, seen)
}

impl<'a> Dataset<'a> {
    fn open(files: &'a Files) -> Result<Self, Fault> {
        let roots = files.all().filter_map(|(path, _)| path.strip_suffix(INFO));
        let roots = roots.filter(|root| root.is_empty() || root.ends_with('/'));
        let root = roots.min_by_key(|root| root.len()).unwrap_or_default();
        let text = fs::read(files.require(&format!("{root}{INFO}"))?)?;
        let info: Info =
            serde_json::from_slice(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&text))
                .map_err(|why| Fault::Broken(format!("{INFO}: {why}")))?;
        let version = &info.codebase_version;
        ensure(version.starts_with("v3."), || format!("{INFO} says {version}, not v3"))?;
        ensure(info.fps > 0.0, || format!("{INFO}: `fps` must be above 0"))?;
        Ok(Self { files, root, info })
    }

    fn rows(&self, path: &str, each: impl FnMut(Row) -> Result<(), Fault>) -> Result<(), Fault> {
        let place = self.files.require(&format!("{}{path}", self.root))?;
        each_row(&place, each).map_err(|fault| fault.within(path))
    }

    /// The manifest's episode, or the only one.
    fn episode(&self, index: u64) -> Result<Row, Fault> {
        let paths = self.files.ending(&[".parquet"]).filter_map(|it| it.0.strip_prefix(self.root));
        let (mut episodes, mut frames, mut found) = (0, 0_usize, None);
        for path in paths.filter(|path| path.starts_with("meta/episodes/")) {
            self.rows(path, |row| {
                (episodes, frames) = (episodes + 1, frames.saturating_add(row.count("length")?));
                if Ok(row.count("episode_index")?) == usize::try_from(index)
                    || self.info.total_episodes == 1
                {
                    found = Some(row);
                }
                Ok(())
            })?;
        }
        let Info { total_episodes, total_frames, .. } = self.info;
        ensure((episodes, frames) == (total_episodes, total_frames), || {
            format!(
                "{INFO} counts {total_episodes} episodes of {total_frames} frames, \
                 but meta/episodes has {episodes} of {frames}"
            )
        })?;
        found.ok_or_else(|| Fault::Broken(format!("the dataset has no episode {index}")))
    }

    fn camera(&self, key: &str, episode: &Row) -> Result<Camera, Fault> {
        let template = self.info.video_path.as_ref();
        let template = template.ok_or(Fault::Broken(format!("{INFO} has no `video_path`")))?;
        let path = locate(template, episode, &format!("videos/{key}"))?.replace("{video_key}", key);
        let place = self.files.require(&format!("{}{path}", self.root))?;
        let from_s = episode.number(&format!("videos/{key}/from_timestamp"))?;
        let part = Episode { from_s, frames: episode.count("length")?, fps: self.info.fps };
        Ok(Camera { name: key.into(), source: Source::File(place, 0), episode: Some(part) })
    }

    /// Each task's text by its number. pandas keeps the text in the index, under any name.
    fn tasks(&self) -> Result<BTreeMap<usize, Vec<String>>, Fault> {
        let mut tasks = BTreeMap::new();
        self.rows("meta/tasks.parquet", |row| {
            tasks.insert(row.count("task_index")?, row.texts().cloned().collect());
            Ok(())
        })?;
        Ok(tasks)
    }

    fn frames(&self, episode: &Row, seen: &mut Observed) -> Result<(), Fault> {
        let (index, wanted) = (episode.count("episode_index")?, episode.count("length")?);
        let (path, mut tasks) = (locate(&self.info.data_path, episode, "data")?, self.tasks()?);
        let (mut times, mut logs) = (Vec::new(), Logs::default());
        self.rows(&path, |row| {
            if row.count("episode_index")? != index {
                return Ok(());
            }
            let (time, task) = (row.number("timestamp")?, row.count("task_index")?);
            let rises = times.last().is_none_or(|last| *last < time);
            ensure(rises, || format!("`timestamp` does not rise at frame {}", times.len()))?;
            times.push(time);
            let unknown = || Fault::Broken(format!("task {task} is not in meta/tasks.parquet"));
            seen.tasks.append(tasks.get_mut(&task).ok_or_else(unknown)?);
            logs.add(time, &row, &self.info.features)
        })?;
        let present = times.len();
        ensure(present == wanted && present > 0, || {
            format!("{path} has {present} rows of episode {index}, whose length is {wanted}")
        })?;
        let span = times.last().zip(times.first()).map_or(0.0, |(last, first)| last - first);
        let expected = whole((span * self.info.fps).round()).saturating_add(1).max(present);
        seen.log = Some(Frames {
            present,
            expected,
            seconds: real(expected) / self.info.fps,
            irregular: false,
        });
        seen.motion = Motion {
            joint_speed: logs.joints.finish(),
            torque_change: logs.torque.finish(),
            turning_speed: logs.turning.finish(),
        };
        Ok(())
    }
}

/// Fills a Python template, such as `data/chunk-{chunk_index:03d}/…`, from an episode's columns.
fn locate(template: &str, episode: &Row, columns: &str) -> Result<String, Fault> {
    let mut path = template.to_owned();
    for name in ["chunk_index", "file_index"] {
        let number = episode.count(&format!("{columns}/{name}"))?;
        path = path.replace(&format!("{{{name}}}"), &number.to_string());
        for width in 1..10 {
            path = path.replace(&format!("{{{name}:0{width}d}}"), &format!("{number:0width$}"));
        }
    }
    Ok(path)
}

#[derive(Default)]
struct Logs {
    joints: Series,
    torque: Series,
    turning: Series,
}

impl Logs {
    /// Checks a row against the features, and sorts its observations by what they are called.
    fn add(
        &mut self,
        time: f64,
        row: &Row,
        features: &BTreeMap<String, Feature>,
    ) -> Result<(), Fault> {
        let (mut joints, mut torque, mut turning) = (Vec::new(), Vec::new(), Vec::new());
        for (key, feature) in features.iter().filter(|(_, feature)| feature.dtype != "video") {
            if !["float", "int", "uint"].iter().any(|kind| feature.dtype.starts_with(kind)) {
                row.field(key)?;
                continue;
            }
            let numbers = row.numbers(key)?;
            let size = feature.shape.iter().fold(1, |size: usize, side| size.saturating_mul(*side));
            ensure(numbers.len() == size, || {
                format!("`{key}` has {} numbers, but its shape holds {size}", numbers.len())
            })?;
            let names = feature.names.as_object().and_then(|it| it.values().next());
            let names = names.unwrap_or(&feature.names);
            let observed = numbers.into_iter().filter(|_| key.starts_with("observation."));
            for (at, number) in observed.enumerate() {
                let own = names.get(at).and_then(Value::as_str).unwrap_or_default();
                let name = format!("{key} {own}").to_lowercase();
                let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
                if says(&["gyro", "angular_vel"]) {
                    turning.push(number);
                } else if says(&["torque", "effort"]) {
                    torque.push(number);
                } else if key.starts_with("observation.state") && !says(&["vel", "imu", "accel"]) {
                    joints.push(number);
                }
            }
        }
        self.joints.add_change(time, joints);
        self.torque.add_change(time, torque);
        if !turning.is_empty() {
            self.turning.add(time, length(turning));
        }
        Ok(())
    }
}
