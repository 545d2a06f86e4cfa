//! Reads MCAP recordings: their structure and checksums, their cameras, and the robot's logs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hotpod_inspection::physical::Series;
use hotpod_inspection::{Motion, Observed};
use mcap::McapError;
use mcap::records::Record;
use mcap::sans_io::linear_reader::{LinearReadEvent, LinearReader, LinearReaderOptions};

use crate::ffmpeg::Source;
use crate::messages::{self, Message, Picture};
use crate::video::Camera;
use crate::{Fault, Files};

const MOST_RECORD_BYTES: usize = 256 << 20;
const MOST_TASK_BYTES: usize = 1 << 20;

/// One camera's topic, which may run through several files.
pub struct Channel {
    places: Vec<PathBuf>,
    topic: String,
    /// How many messages come before the first that can be decoded by itself.
    skipped: usize,
    pub codec: Option<String>,
    /// ffmpeg's options for reading its pictures. Empty if it cannot.
    pub demuxer: Vec<String>,
    /// From the recording's start.
    pub times: Vec<f64>,
}

enum Item<'a> {
    Message { topic: &'a str, logged: Duration, message: Option<Message<'a>> },
    Note(&'a str),
}

#[derive(Default)]
struct Contents {
    starts: Option<Duration>,
    /// Each with what turns its pictures' stamps into the recording's time.
    channels: BTreeMap<String, (Channel, Option<f64>)>,
    /// Joints, torques and turning, each from the first topic that has it.
    logs: [(Option<String>, Series); 3],
    tasks: Vec<String>,
    task_bytes: usize,
}

pub fn read(files: &Files, seen: &mut Observed, cameras: &mut Vec<Camera>) -> Result<(), Fault> {
    let mut recordings: Vec<_> = files.ending(&[".mcap"]).collect();
    // A split recording's parts are numbered without leading zeros.
    recordings.sort_by_key(|(path, _)| (path.len(), *path));
    let mut contents = Contents::default();
    for (path, place) in &recordings {
        let each = |item: Item| {
            contents.add(item, place);
            Ok(())
        };
        scan(place, each).map_err(|fault| fault.within(path))?;
    }
    if contents.starts.is_none() {
        return Err(Fault::Broken("no `.mcap` file holds a message".into()));
    }
    let [joint_speed, torque_change, turning_speed] = contents.logs.map(|(_, log)| log.finish());
    seen.motion = Motion { joint_speed, torque_change, turning_speed };
    seen.tasks = contents.tasks;
    cameras.extend(contents.channels.into_iter().map(|(name, (channel, _))| Camera {
        name,
        source: Source::Channel(channel),
        episode: None,
    }));
    Ok(())
}

impl Contents {
    fn add(&mut self, item: Item, place: &Path) {
        let (topic, logged, message) = match item {
            Item::Note(text) => return self.note(text),
            Item::Message { topic, logged, message } => (topic, logged, message),
        };
        let time = logged.saturating_sub(*self.starts.get_or_insert(logged)).as_secs_f64();
        let [joints, torque, turning] = self.logs.each_mut();
        match message {
            Some(Message::Joints { positions, efforts }) => {
                for (log, values) in [(joints, positions), (torque, efforts)] {
                    if !values.is_empty() && log.0.get_or_insert_with(|| topic.into()) == topic {
                        log.1.add_change(time, values);
                    }
                }
            }
            Some(Message::Turning(speed))
                if turning.0.get_or_insert_with(|| topic.into()) == topic =>
            {
                turning.1.add(time, speed);
            }
            Some(Message::Text(text))
                if topic.contains("task") || topic.contains("instruction") =>
            {
                self.note(text);
            }
            Some(Message::Picture(picture)) => self.picture(topic, place, time, Some(picture)),
            Some(Message::Opaque) => self.picture(topic, place, time, None),
            _ => {}
        }
    }

    fn note(&mut self, text: &str) {
        if self.task_bytes + text.len() < MOST_TASK_BYTES
            && self.tasks.last().is_none_or(|last| last != text)
        {
            self.task_bytes += text.len() + 1;
            self.tasks.push(text.into());
        }
    }

    fn picture(&mut self, topic: &str, place: &Path, logged: f64, picture: Option<Picture>) {
        let (channel, offset) = self.channels.entry(topic.into()).or_insert_with(|| {
            let (codec, demuxer) = picture.as_ref().and_then(codec_of).unzip();
            let demuxer = demuxer.iter().flat_map(|it| it.split_whitespace()).map(String::from);
            let (codec, demuxer) = (codec.map(String::from), demuxer.collect());
            let (places, times) = Default::default();
            (Channel { places, topic: topic.into(), skipped: 0, codec, demuxer, times }, None)
        });
        if channel.places.last().is_none_or(|last| last != place) {
            channel.places.push(place.into());
        }
        let Some(Picture { stamp, data, .. }) = picture else { return };
        if channel.times.is_empty() && !stands_alone(channel.codec.as_deref(), data) {
            channel.skipped += 1;
        } else if stamp > 0.0 {
            // The camera's own clock is steadier than the recorder's.
            channel.times.push(stamp + *offset.get_or_insert(logged - stamp));
        } else {
            channel.times.push(logged);
        }
    }
}

/// ffmpeg's name for the pictures' codec, and its options for reading them.
fn codec_of(Picture { format, size, data, .. }: &Picture) -> Option<(&'static str, String)> {
    if let Some([width, height]) = size {
        let (pixels, bytes) = match *format {
            "rgb8" => ("rgb24", 3),
            "bgr8" => ("bgr24", 3),
            "rgba8" => ("rgba", 4),
            "bgra8" => ("bgra", 4),
            "mono8" => ("gray", 1),
            "mono16" | "16UC1" => ("gray16le", 2),
            _ => return None,
        };
        let unpadded =
            u32::try_from(data.len()).ok() == width.checked_mul(*height)?.checked_mul(bytes);
        let options = format!("-f rawvideo -pixel_format {pixels} -video_size {width}x{height}");
        return unpadded.then_some(("rawvideo", options));
    }
    let format = format.to_lowercase();
    let known = [
        ("compresseddepth", "png", ""),
        ("jpeg", "mjpeg", "-f jpeg_pipe"),
        ("jpg", "mjpeg", "-f jpeg_pipe"),
        ("png", "png", "-f png_pipe"),
        ("h264", "h264", "-f h264"),
        ("h265", "hevc", "-f hevc"),
        ("hevc", "hevc", "-f hevc"),
        ("av1", "av1", ""),
        ("vp9", "vp9", ""),
    ];
    let (_, codec, options) = known.into_iter().find(|(word, ..)| format.contains(word))?;
    Some((codec, options.into()))
}

/// A recorder may join a stream between key frames, which carry its parameter sets.
fn stands_alone(codec: Option<&str>, data: &[u8]) -> bool {
    let mut units = data.windows(4).filter_map(|it| it.strip_prefix(&[0, 0, 1])?.first());
    match codec {
        Some("h264") => units.any(|header| header & 0x1f == 7),
        Some("hevc") => units.any(|header| header >> 1 == 33),
        _ => true,
    }
}

impl Channel {
    /// Writes the pictures one after another, until `output` closes.
    pub fn pour(&self, output: &mut impl Write) {
        let mut skipped = 0;
        let mut each = |item: Item| match item {
            Item::Message { topic, message: Some(Message::Picture(picture)), .. }
                if topic == self.topic =>
            {
                skipped += 1;
                if skipped > self.skipped { Ok(output.write_all(picture.data)?) } else { Ok(()) }
            }
            _ => Ok(()),
        };
        drop(self.places.iter().try_for_each(|place| scan(place, &mut each)));
    }
}

impl From<McapError> for Fault {
    fn from(error: McapError) -> Self {
        match error {
            McapError::UnsupportedCompression(_) => Self::Unread(error.to_string()),
            other => Self::Broken(other.to_string()),
        }
    }
}

/// Reads a file from magic to magic, checking every checksum that it has.
fn scan(place: &Path, mut each: impl FnMut(Item) -> Result<(), Fault>) -> Result<(), Fault> {
    let mut reader = LinearReader::new_with_options(
        LinearReaderOptions::default()
            .with_validate_chunk_crcs(true)
            .with_validate_data_section_crc(true)
            .with_validate_summary_section_crc(true)
            .with_record_length_limit(MOST_RECORD_BYTES),
    );
    let mut file = BufReader::new(File::open(place)?);
    let size = file.get_ref().metadata()?.len();
    let (mut schemas, mut channels, mut count) = (BTreeMap::new(), BTreeMap::new(), 0);
    while let Some(event) = reader.next_event() {
        let record = match event {
            Ok(LinearReadEvent::ReadRequest(wanted)) => {
                let read = file.read(reader.insert(wanted.min(1 << 20)))?;
                reader.notify_read(read);
                continue;
            }
            Ok(LinearReadEvent::Record { opcode, data }) => mcap::parse_record(opcode, data)?,
            Err(error @ McapError::RecordTooLarge { len, .. }) if len < size => {
                return Err(Fault::Unread(error.to_string()));
            }
            Err(error) => return Err(error.into()),
        };
        match record {
            Record::Schema { header, .. } => drop(schemas.insert(header.id, header.name)),
            Record::Channel(channel) => {
                if channel.schema_id != 0 && !schemas.contains_key(&channel.schema_id) {
                    return Err(McapError::UnknownSchema(channel.topic, channel.schema_id).into());
                }
                channels.insert(channel.id, channel);
            }
            Record::Message { header, data } => {
                let unknown = || McapError::UnknownChannel(header.sequence, header.channel_id);
                let channel = channels.get(&header.channel_id).ok_or_else(unknown)?;
                let schema = schemas.get(&channel.schema_id).map_or("", String::as_str);
                let message = messages::decode(schema, &channel.message_encoding, &data);
                let logged = Duration::from_nanos(header.log_time);
                each(Item::Message { topic: &channel.topic, logged, message })?;
                count += 1;
            }
            Record::Metadata(notes) => {
                notes.metadata.values().try_for_each(|text| each(Item::Note(text)))?;
            }
            Record::Statistics(said) if said.message_count != count => {
                let said = said.message_count;
                return Err(Fault::Broken(format!("it counts {said} messages, but has {count}")));
            }
            _ => {}
        }
    }
    Ok(())
}
