//! Holds a dataset's tables against its metadata: each row's columns, and each episode's rows.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use hotpod_inspection::numbers::{real, whole};
use hotpod_inspection::timing::{self, Frames};
use hotpod_inspection::{Observed, Stream};

use super::logs::{Logs, Reading};
use super::metadata::{Dataset, Episode, INFO, json_values};
use super::statistics::{Claimed, Measured};
use super::videos::keeps_rate;
use crate::ffmpeg::Source;
use crate::files::File;
use crate::pictures::{Encoding, Pictures};
use crate::table::{Row, each_row};
use crate::video::Camera;
use crate::{Fault, Found, ensure};

/// LeRobot's own columns. Its tools renumber them, and leave their statistics as they were.
const BOOKKEEPING: [&str; 5] = ["timestamp", "frame_index", "episode_index", "index", "task_index"];

/// The measures of each feature that has statistics worth checking.
#[derive(Default)]
struct Measures<'d>(BTreeMap<&'d str, Measured>);

/// What has been read of one episode's rows.
struct Tally<'d> {
    episode: &'d Episode,
    times: Vec<f64>,
    tasks: BTreeSet<usize>,
    measures: Measures<'d>,
    is_misnumbered: bool,
}

pub fn check<'a>(
    dataset: &Dataset<'a>,
    own: &Episode,
    seen: &mut Observed,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let own_table = dataset.require(&own.table)?;
    let mut tables = BTreeMap::<_, BTreeMap<_, _>>::new();
    for episode in &dataset.episodes {
        tables.entry(&episode.table).or_default().insert(episode.index, Tally::new(episode));
    }
    let mut logs = Logs::default();
    let mut all_rows = Measures::default();
    let mut encodings = BTreeMap::new();
    let mut is_whole = true;
    for (path, mut tallies) in tables {
        let Some(file) = dataset.file(path) else {
            seen.doubt(format!("{path}, of another episode, is missing"));
            is_whole = false;
            continue;
        };
        let add = |row: Row| {
            let index = row.count("episode_index")?;
            let unlisted = || Fault::Broken(format!("the metadata puts no episode {index} here"));
            let tally = tallies.get_mut(&index).ok_or_else(unlisted)?;
            let readings = readings(dataset, &row)?;
            let time = tally.add(&row, &readings)?;
            all_rows.add(&readings);
            if index == own.index {
                logs.add(time, &readings);
                for (key, _) in dataset.features("image") {
                    let encoding = || Encoding::compressed("", row.picture(key)?);
                    encodings.entry(key).or_insert_with(encoding);
                }
            }
            Ok(())
        };
        each_row(&file.place(), add).map_err(|fault| fault.within(path))?;
        if let Some(Tally { times, tasks, .. }) = tallies.get(&own.index) {
            seen.tasks
                .extend(tasks.iter().filter_map(|task| dataset.tasks.get(task)).flatten().cloned());
            seen.log = Some(frames(times, dataset.info.fps));
            seen.log_holes = timing::holes(times);
            for (key, encoding) in std::mem::take(&mut encodings) {
                match encoding {
                    Some(encoding) => {
                        found.cameras.push(camera(
                            own_table,
                            own.index,
                            key,
                            encoding,
                            times.clone(),
                        ));
                    }
                    None => {
                        seen.streams.push(Stream::unread(key, "its table holds no picture of it"))
                    }
                }
            }
            std::mem::take(&mut logs).report(seen);
        }
        tallies.values().try_for_each(|tally| tally.check(dataset, seen))?;
    }
    let claims = dataset.file("meta/stats.json").and_then(|file| statistics_in(file, seen));
    if let Some(key) = claims.filter(|_| is_whole).and_then(|claims| all_rows.contradicted(&claims))
    {
        seen.doubt(format!("meta/stats.json does not describe the values of `{key}`"));
    }
    for (key, feature) in dataset.info.features.iter().filter(|(_, feature)| feature.is_numeric()) {
        let names = feature.names().len();
        let size = feature.size();
        // A single name may be that of the whole list.
        if feature.shape.len() == 1 && names > 1 && names != size {
            seen.doubt(format!("`{key}` has {names} names for {size} numbers"));
        }
    }
    Ok(())
}

/// What a dataset's `stats.json` claims, if that can be read.
fn statistics_in(file: &File, seen: &mut Observed) -> Option<BTreeMap<String, Claimed>> {
    let claims = json_values(file).ok().and_then(|mut values| values.pop());
    // Python writes these two and reads them back, although JSON has neither.
    let is_pythons = |text: String| text.contains("NaN") || text.contains("Infinity");
    if claims.is_none() && !std::fs::read_to_string(file.place()).is_ok_and(is_pythons) {
        seen.doubt(format!("{} is not a JSON object of statistics", file.path));
    }
    claims
}

/// A row's numbers. Its columns must be the features, and each must have its shape.
fn readings<'d>(dataset: &'d Dataset, row: &Row) -> Result<Vec<Reading<'d>>, Fault> {
    let features = &dataset.info.features;
    let mut readings = vec![];
    for (key, feature) in features.iter().filter(|(_, feature)| feature.dtype != "video") {
        if !feature.is_numeric() {
            row.field(key)?;
            continue;
        }
        let numbers = row.numbers(key)?;
        ensure(numbers.len() == feature.size(), || {
            format!("`{key}` has {} numbers, but its shape holds {}", numbers.len(), feature.size())
        })?;
        let has_its_type = feature.dtype.starts_with("float")
            || numbers.iter().all(|number| number.fract() == 0.0);
        ensure(has_its_type, || format!("`{key}` has fractions, but is {}", feature.dtype))?;
        readings.push(Reading { key, feature, numbers });
    }
    // pandas adds a column of its own, for its index.
    match row.columns().find(|name| !features.contains_key(*name) && !name.starts_with("__")) {
        Some(name) => Err(Fault::Broken(format!("the column `{name}` is no feature in {INFO}"))),
        None => Ok(readings),
    }
}

impl<'d> Measures<'d> {
    fn add(&mut self, readings: &[Reading<'d>]) {
        for reading in readings.iter().filter(|reading| !BOOKKEEPING.contains(&reading.key)) {
            self.0.entry(reading.key).or_default().add(&reading.numbers);
        }
    }

    /// The first feature whose values are not as claimed.
    fn contradicted(&self, claims: &BTreeMap<String, Claimed>) -> Option<&'d str> {
        let mut all = self.0.iter();
        let found =
            all.find(|(key, found)| claims.get(**key).is_some_and(|it| found.contradicts(it)));
        found.map(|(key, _)| *key)
    }
}

impl<'d> Tally<'d> {
    fn new(episode: &'d Episode) -> Self {
        let (times, tasks, measures) = Default::default();
        Self { episode, times, tasks, measures, is_misnumbered: false }
    }

    /// Gives the row's time.
    fn add(&mut self, row: &Row, readings: &[Reading<'d>]) -> Result<f64, Fault> {
        let time = row.number("timestamp")?;
        let frame = self.times.len();
        let rises = self.times.last().is_none_or(|last| *last < time);
        ensure(rises, || format!("`timestamp` does not rise at frame {frame}"))?;
        if let (Some(rows), Ok(index)) = (&self.episode.rows, row.count("index")) {
            let wanted = rows.start.saturating_add(frame);
            ensure(index == wanted, || {
                format!("`index` is {index} where the metadata has {wanted}")
            })?;
        }
        self.is_misnumbered |= row.count("frame_index").is_ok_and(|number| number != frame);
        self.times.push(time);
        self.tasks.insert(row.count("task_index")?);
        self.measures.add(readings);
        Ok(time)
    }

    fn check(&self, dataset: &Dataset, seen: &mut Observed) -> Result<(), Fault> {
        let Episode { index, length, table, rows, .. } = self.episode;
        let present = self.times.len();
        let fps = dataset.info.fps;
        ensure(present == *length && present > 0, || {
            format!("{table} has {present} rows of episode {index}, whose length is {length}")
        })?;
        ensure(rows.as_ref().is_none_or(|rows| rows.len() == present), || {
            format!("`dataset_from_index` and `dataset_to_index` do not span episode {index}")
        })?;
        keeps_rate(&self.times, fps, table)?;
        let mut in_rows = BTreeSet::new();
        for task in &self.tasks {
            let unknown = || Fault::Broken(format!("task {task} is not in the list of tasks"));
            let texts = dataset.tasks.get(task).ok_or_else(unknown)?;
            let is_listed = texts.iter().any(|text| self.episode.tasks.contains(text));
            ensure(is_listed, || {
                format!("episode {index} does not list task {task}, which its rows have")
            })?;
            in_rows.extend(texts);
        }
        if self.episode.tasks.iter().any(|text| !in_rows.contains(text)) {
            seen.doubt(format!("episode {index} lists a task that none of its rows has"));
        }
        // LeRobot finds a row's frame by this time, counted from the episode's start.
        if self.times.first().is_some_and(|first| first.abs() > 1.0 / fps) {
            seen.doubt(format!("`timestamp` does not start at 0 in episode {index}"));
        }
        if self.is_misnumbered {
            seen.doubt(format!("`frame_index` does not count the rows of episode {index} from 0"));
        }
        if let Some(key) = self.measures.contradicted(&self.episode.statistics) {
            seen.doubt(format!("the statistics of episode {index} do not describe its `{key}`"));
        }
        Ok(())
    }
}

/// How many rows an episode has, and should have.
fn frames(times: &[f64], fps: f64) -> Frames {
    let span = times.last().zip(times.first()).map_or(0.0, |(last, first)| last - first);
    let expected = whole((span * fps).round()).saturating_add(1).max(times.len());
    Frames { present: times.len(), expected, seconds: real(expected) / fps, irregular: false }
}

/// A camera whose pictures are in a table's column.
fn camera<'a>(
    table: &'a File,
    episode: usize,
    key: &str,
    encoding: Encoding,
    times: Vec<f64>,
) -> Camera<'a> {
    let column = key.to_owned();
    let pour = move |output: &mut dyn Write| {
        each_row(&table.place(), |row| match row.picture(&column) {
            Some(picture) if row.count("episode_index")? == episode => {
                Ok(output.write_all(picture)?)
            }
            _ => Ok(()),
        })
    };
    let pictures = Pictures { encoding, times, clock_jumps: vec![], pour: Box::new(pour) };
    Camera { name: key.into(), source: Source::Pictures(pictures), episode: None }
}
