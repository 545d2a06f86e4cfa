//! What a LeRobot dataset says of itself. Both layouts are read into one shape.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::statistics::Claimed;
use crate::files::{File, Files};
use crate::table::{Row, each_row};
use crate::{Fault, ensure};

pub const INFO: &str = "meta/info.json";

#[derive(Deserialize)]
pub struct Info {
    pub codebase_version: String,
    pub fps: f64,
    pub total_episodes: usize,
    pub total_frames: usize,
    pub total_tasks: Option<usize>,
    pub total_videos: Option<usize>,
    #[serde(default)]
    pub splits: Value,
    pub features: BTreeMap<String, Feature>,
    chunks_size: Option<usize>,
    data_path: String,
    video_path: Option<String>,
}

#[derive(Deserialize)]
pub struct Feature {
    pub dtype: String,
    pub shape: Vec<usize>,
    /// A list, a list under one key, or null.
    #[serde(default)]
    names: Value,
    /// A video's size, codec and rate.
    #[serde(default)]
    info: Value,
    /// The same, as early v2 datasets call it.
    #[serde(default)]
    video_info: Value,
}

pub struct Episode {
    pub index: usize,
    pub length: usize,
    pub tasks: Vec<String>,
    /// The path of the table that has its rows.
    pub table: String,
    /// What their `index` column counts through. Only v3 says.
    pub rows: Option<Range<usize>>,
    /// By camera.
    pub clips: BTreeMap<String, Clip>,
    /// By feature.
    pub statistics: BTreeMap<String, Claimed>,
}

/// An episode's part of a video file.
pub struct Clip {
    pub path: String,
    pub from_s: f64,
    /// Only v3 says.
    pub to_s: Option<f64>,
}

pub struct Dataset<'a> {
    files: &'a Files,
    /// The folder that holds `meta`, with its slash.
    root: &'a str,
    pub info: Info,
    pub episodes: Vec<Episode>,
    /// Each task's text by its number. pandas keeps it in the index, under any name.
    pub tasks: BTreeMap<usize, Vec<String>>,
}

impl Feature {
    pub fn is_numeric(&self) -> bool {
        ["float", "int", "uint"].iter().any(|kind| self.dtype.starts_with(kind))
    }

    /// How many numbers one value has.
    pub fn size(&self) -> usize {
        self.shape.iter().fold(1, |size: usize, side| size.saturating_mul(*side))
    }

    /// The name of each of those numbers, where it has any.
    pub fn names(&self) -> &[Value] {
        let names = self.names.as_object().and_then(|lists| lists.values().next());
        names.unwrap_or(&self.names).as_array().map_or(&[], Vec::as_slice)
    }

    /// One thing that it says of its video, such as `video.codec`.
    pub fn says(&self, name: &str) -> Option<&Value> {
        self.info.get(name).or(self.video_info.get(name)).filter(|said| !said.is_null())
    }
}

/// The `meta/info.json` that lies highest, and the folder above `meta`.
fn info_file(files: &Files) -> Option<(&str, &File)> {
    let found = files.all().filter_map(|file| Some((file.path.strip_suffix(INFO)?, file)));
    let found = found.filter(|(root, _)| root.is_empty() || root.ends_with('/'));
    found.min_by_key(|(root, _)| root.len())
}

/// The layout that the files say they have, if they are a LeRobot dataset.
pub fn version(files: &Files) -> Option<String> {
    let info: Value = json_values(info_file(files)?.1).ok()?.pop()?;
    Some(info.get("codebase_version")?.as_str()?.into())
}

/// The values of a JSON or a JSON Lines file.
pub fn json_values<T: DeserializeOwned>(file: &File) -> Result<Vec<T>, Fault> {
    let text = fs::read(file.place())?;
    let text = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&text);
    let values = serde_json::Deserializer::from_slice(text).into_iter().collect::<Result<_, _>>();
    values.map_err(|why| Fault::Broken(format!("{}: {why}", file.path)))
}

impl<'a> Dataset<'a> {
    pub fn open(files: &'a Files) -> Result<Self, Fault> {
        let (root, file) = info_file(files).ok_or(Fault::Broken(format!("{INFO} is missing")))?;
        let is_read_here =
            |version: &String| version.starts_with("v2.") || version.starts_with("v3.");
        if let Some(version) = version(files).filter(|version| !is_read_here(version)) {
            return Err(Fault::Unread(format!("LeRobot's {version} layout is not read here")));
        }
        let info: Info =
            json_values(file)?.pop().ok_or(Fault::Broken(format!("{INFO} is empty")))?;
        ensure(info.fps > 0.0, || format!("{INFO}: `fps` must be above 0"))?;
        let mut dataset = Self { files, root, info, episodes: vec![], tasks: BTreeMap::new() };
        if dataset.info.codebase_version.starts_with("v2.") {
            dataset.read_v2()?;
        } else {
            dataset.read_v3()?;
        }
        let numbers = BTreeSet::from_iter(dataset.episodes.iter().map(|episode| episode.index));
        ensure(numbers.len() == dataset.episodes.len(), || "two episodes have one number".into())?;
        Ok(dataset)
    }

    /// With each one's path within the dataset.
    pub fn all_files(&self) -> impl Iterator<Item = (&'a str, &'a File)> + use<'a> {
        let root = self.root;
        self.files.all().filter_map(move |file| Some((file.path.strip_prefix(root)?, file)))
    }

    pub fn file(&self, wanted: &str) -> Option<&'a File> {
        self.all_files().find(|(path, _)| *path == wanted).map(|(_, file)| file)
    }

    pub fn require(&self, path: &str) -> Result<&'a File, Fault> {
        self.file(path).ok_or_else(|| Fault::Broken(format!("{}{path} is missing", self.root)))
    }

    /// The features of one `dtype`, with their keys.
    pub fn features(&self, dtype: &str) -> impl Iterator<Item = (&String, &Feature)> {
        self.info.features.iter().filter(move |(_, feature)| feature.dtype == dtype)
    }

    fn video_path(&self, key: &str, numbers: [(&str, usize); 2]) -> Result<String, Fault> {
        let template = self.info.video_path.as_ref();
        let template = template.ok_or(Fault::Broken(format!("{INFO} has no `video_path`")))?;
        Ok(fill(template, numbers).replace("{video_key}", key))
    }

    fn read_v3(&mut self) -> Result<(), Fault> {
        let is_list = |path: &str| path.starts_with("meta/episodes/") && path.ends_with(".parquet");
        for (path, file) in self.all_files().filter(|(path, _)| is_list(path)) {
            let add = |row| {
                let episode = self.v3_episode(&row)?;
                self.episodes.push(episode);
                Ok(())
            };
            each_row(&file.place(), add).map_err(|fault| fault.within(path))?;
        }
        let file = self.require("meta/tasks.parquet")?;
        let add = |row: Row| {
            self.tasks.insert(row.count("task_index")?, row.texts(|_| true).cloned().collect());
            Ok(())
        };
        each_row(&file.place(), add).map_err(|fault| fault.within(&file.path))
    }

    fn v3_episode(&self, row: &Row) -> Result<Episode, Fault> {
        let numbers = |columns: &str| -> Result<_, Fault> {
            let number = |name| Ok::<_, Fault>((name, row.count(&format!("{columns}/{name}"))?));
            Ok([number("chunk_index")?, number("file_index")?])
        };
        let mut clips = BTreeMap::new();
        for (key, _) in self.features("video") {
            let clip = Clip {
                path: self.video_path(key, numbers(&format!("videos/{key}"))?)?,
                from_s: row.number(&format!("videos/{key}/from_timestamp"))?,
                to_s: row.number(&format!("videos/{key}/to_timestamp")).ok(),
            };
            clips.insert(key.clone(), clip);
        }
        let [from, to] =
            ["dataset_from_index", "dataset_to_index"].map(|name| row.count(name).ok());
        let claimed = |key: &String| (key.clone(), Claimed::in_row(row, key));
        Ok(Episode {
            index: row.count("episode_index")?,
            length: row.count("length")?,
            tasks: row.texts(|column| column == "tasks").cloned().collect(),
            table: fill(&self.info.data_path, numbers("data")?),
            rows: from.zip(to).map(|(from, to)| from..to),
            clips,
            statistics: self.info.features.keys().map(claimed).collect(),
        })
    }

    fn read_v2(&mut self) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Listed {
            episode_index: usize,
            length: usize,
            #[serde(default)]
            tasks: Vec<String>,
        }
        #[derive(Deserialize)]
        struct Task {
            task_index: usize,
            task: String,
        }
        #[derive(Deserialize)]
        struct Statistics {
            episode_index: usize,
            stats: BTreeMap<String, Claimed>,
        }
        // Python writes `NaN` there, which is no JSON. Statistics that cannot be read claim nothing.
        let statistics = self.file("meta/episodes_stats.jsonl").and_then(|it| json_values(it).ok());
        let statistics = statistics.into_iter().flatten();
        let mut statistics =
            BTreeMap::from_iter(statistics.map(|it: Statistics| (it.episode_index, it.stats)));
        let chunk_size = self.info.chunks_size.unwrap_or(1000).max(1);
        for Listed { episode_index, length, tasks } in
            json_values(self.require("meta/episodes.jsonl")?)?
        {
            let numbers =
                [("episode_chunk", episode_index / chunk_size), ("episode_index", episode_index)];
            let mut clips = BTreeMap::new();
            for (key, _) in self.features("video") {
                let clip = Clip { path: self.video_path(key, numbers)?, from_s: 0.0, to_s: None };
                clips.insert(key.clone(), clip);
            }
            self.episodes.push(Episode {
                index: episode_index,
                length,
                tasks,
                table: fill(&self.info.data_path, numbers),
                rows: None,
                clips,
                statistics: statistics.remove(&episode_index).unwrap_or_default(),
            });
        }
        let tasks = json_values(self.require("meta/tasks.jsonl")?)?.into_iter();
        self.tasks = tasks.map(|Task { task_index, task }| (task_index, vec![task])).collect();
        Ok(())
    }
}

/// Fills a Python template, such as `data/chunk-{chunk_index:03d}/…`.
fn fill(template: &str, numbers: [(&str, usize); 2]) -> String {
    let mut path = template.to_owned();
    for (name, number) in numbers {
        path = path.replace(&format!("{{{name}}}"), &number.to_string());
        for width in 1..10 {
            path = path.replace(&format!("{{{name}:0{width}d}}"), &format!("{number:0width$}"));
        }
    }
    path
}
