//! Reads MCAP recordings: their structure and checksums, their cameras, and the robot's logs.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufReader, Read, Write};
use std::time::Duration;

use hotpod_inspection::physical::Series;
use hotpod_inspection::plot::Plotter;
use hotpod_inspection::timing::CameraClock;
use hotpod_inspection::{Motion, Observed, Stream};
use mcap::McapError;
use mcap::records::Record;
use mcap::sans_io::linear_reader::{LinearReadEvent, LinearReader, LinearReaderOptions};

use crate::ffmpeg::Source;
use crate::files::{File, Files};
use crate::messages::{self, Message, Picture};
use crate::pictures::{Encoding, Pictures};
use crate::video::Camera;
use crate::{Fault, Found};

/// ROS 2 can compress a whole file.
const COMPRESSED: [&str; 2] = [".mcap.zstd", ".mcap.zst"];
const ENDINGS: [&str; 3] = [".mcap", COMPRESSED[0], COMPRESSED[1]];
/// Parts of the names of recordings that are not read here.
const OTHER_RECORDINGS: [&str; 3] = [".mcap.", ".db3", ".bag"];
const ZSTANDARD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const MOST_RECORD_BYTES: usize = 256 << 20;
const MOST_TASK_BYTES: usize = 1 << 20;

/// One camera's topic, which may run through several files.
struct Channel<'a> {
    files: Vec<&'a File>,
    /// That of its first picture.
    encoding: Option<Encoding>,
    /// Whether a later picture has another size or format, or cannot be read.
    varies: bool,
    /// How many pictures come before the first that can be decoded by itself.
    skipped: usize,
    clock: CameraClock,
}

enum Item<'a> {
    Message { topic: &'a str, logged: Duration, message: Option<Message<'a>> },
    Note(&'a str),
}

#[derive(Default)]
struct Contents<'a> {
    starts: Option<Duration>,
    channels: BTreeMap<String, Channel<'a>>,
    /// Joints, torques and turning, each from the first topic that has it.
    logs: [(Option<String>, Series); 3],
    plotter: Plotter,
    tasks: Vec<String>,
    task_bytes: usize,
}

pub fn is_among(files: &Files) -> bool {
    files.ending(&ENDINGS).next().is_some()
}

pub fn read<'a>(files: &'a Files, seen: &mut Observed, found: &mut Found<'a>) -> Result<(), Fault> {
    let mut recordings: Vec<_> = files.ending(&ENDINGS).collect();
    // A split recording's parts are numbered without leading zeros.
    recordings.sort_by_key(|file| (file.path.len(), &file.path));
    let is_other = |file: &&File| {
        let name = file.path.rsplit('/').next().unwrap_or_default().to_lowercase();
        OTHER_RECORDINGS.iter().any(|part| name.contains(part))
    };
    if recordings.is_empty()
        && let Some(other) = files.all().find(is_other)
    {
        return Err(Fault::Unread(format!("{} is in a format that is not read here", other.path)));
    }
    let mut contents = Contents::default();
    for file in recordings {
        let each = |item: Item| {
            contents.add(item, file);
            Ok(())
        };
        scan(file, each).map_err(|fault| fault.within(&file.path))?;
    }
    if contents.starts.is_none() {
        return Err(Fault::Broken("no `.mcap` file holds a message".into()));
    }
    let [joint_speed, torque_change, turning_speed] = contents.logs.map(|(_, log)| log.finish());
    seen.motion = Motion { joint_speed, torque_change, turning_speed };
    seen.plots = contents.plotter.finish();
    seen.tasks = contents.tasks;
    for (topic, channel) in contents.channels {
        match channel.pictures(topic.clone()) {
            Ok(pictures) => {
                let source = Source::Pictures(pictures);
                found.cameras.push(Camera { name: topic, source, episode: None });
            }
            Err(codec) => {
                let unread = Stream::unread(&topic, "the checker cannot decode these messages");
                seen.streams.push(Stream { codec: codec.map(String::from), ..unread });
            }
        }
    }
    Ok(())
}

impl<'a> Contents<'a> {
    fn add(&mut self, item: Item, file: &'a File) {
        let (topic, logged, message) = match item {
            Item::Note(text) => return self.note(text),
            Item::Message { topic, logged, message } => (topic, logged, message),
        };
        let time = logged.saturating_sub(*self.starts.get_or_insert(logged)).as_secs_f64();
        let [joints, torque, turning] = self.logs.each_mut();
        match message {
            Some(Message::Joints { names, positions, efforts }) => {
                for (at, position) in positions.iter().enumerate() {
                    match names.get(at) {
                        Some(name) => self.plotter.add(name, topic, time, *position),
                        None => {
                            self.plotter.add(&format!("{topic} {}", at + 1), topic, time, *position)
                        }
                    }
                }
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
            Some(Message::Picture(picture)) => self.picture(topic, file, time, Some(picture)),
            Some(Message::Opaque) => self.picture(topic, file, time, None),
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

    fn picture(&mut self, topic: &str, file: &'a File, logged: f64, picture: Option<Picture>) {
        // A driver may publish an empty picture while its camera starts, or drops out.
        if picture.as_ref().is_some_and(|picture| picture.data.is_empty()) {
            return;
        }
        let encoding = picture.as_ref().and_then(Encoding::of);
        let channel = self.channels.entry(topic.into()).or_insert_with(|| Channel {
            files: vec![],
            encoding: encoding.clone(),
            varies: false,
            skipped: 0,
            clock: CameraClock::default(),
        });
        if channel.files.last().is_none_or(|last| last.number != file.number) {
            channel.files.push(file);
        }
        channel.varies |= encoding != channel.encoding;
        let Some((picture, encoding)) = picture.zip(encoding) else { return };
        if channel.clock.times.is_empty() && !encoding.stands_alone(picture.data) {
            channel.skipped += 1;
        } else {
            channel.clock.add(picture.stamp, logged);
        }
    }
}

impl<'a> Channel<'a> {
    /// If ffmpeg cannot be given them, the error has their codec, where that is known.
    fn pictures(self, own_topic: String) -> Result<Pictures<'a>, Option<&'static str>> {
        let Self { files, encoding, varies, skipped, clock } = self;
        let encoding = encoding.ok_or(None)?;
        if varies || encoding.demuxer.is_empty() || clock.times.is_empty() {
            return Err(Some(encoding.codec));
        }
        let writer = encoding.clone();
        let pour = move |output: &mut dyn Write| {
            let mut passed = 0;
            let mut each = |item: Item| {
                if let Item::Message { topic, message: Some(Message::Picture(picture)), .. } = item
                    && topic == own_topic
                    && !picture.data.is_empty()
                {
                    passed += 1;
                    if passed > skipped {
                        writer.write(picture.data, output)?;
                    }
                }
                Ok(())
            };
            files.iter().try_for_each(|file| scan(file, &mut each))
        };
        Ok(Pictures {
            encoding,
            times: clock.times,
            clock_jumps: clock.jumps,
            pour: Box::new(pour),
        })
    }
}

/// A message's own bytes. ROS 2 can compress each one, and no serialization of its starts so.
fn unpacked<'a>(encoding: &str, data: &'a [u8]) -> Cow<'a, [u8]> {
    let unpack = || -> io::Result<_> {
        let mut bytes = vec![];
        let most = MOST_RECORD_BYTES.try_into().unwrap_or(0);
        zstd::Decoder::with_buffer(data)?.take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    if encoding == "cdr" && data.starts_with(ZSTANDARD_MAGIC) {
        return unpack().map_or(Cow::Borrowed(data), Cow::Owned);
    }
    Cow::Borrowed(data)
}

/// What it means that a compressed file cannot be unpacked.
fn unpacking_fault(error: io::Error) -> Fault {
    let why = error.to_string();
    let is_beyond_us =
        ["too much memory", "Dictionary", "Unsupported"].iter().any(|it| why.contains(it));
    if is_beyond_us || error.raw_os_error().is_some() {
        Fault::Unread(why)
    } else {
        Fault::Broken(why)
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
fn scan(file: &File, mut each: impl FnMut(Item) -> Result<(), Fault>) -> Result<(), Fault> {
    let mut reader = LinearReader::new_with_options(
        LinearReaderOptions::default()
            .with_validate_chunk_crcs(true)
            .with_validate_data_section_crc(true)
            .with_validate_summary_section_crc(true)
            .with_record_length_limit(MOST_RECORD_BYTES),
    );
    let opened = fs::File::open(file.place())?;
    // How much a compressed file holds is not known before its end.
    let (size, mut input): (_, Box<dyn Read>) = if file.has_ending(&COMPRESSED) {
        (u64::MAX, Box::new(BufReader::new(zstd::Decoder::new(opened)?)))
    } else {
        (opened.metadata()?.len(), Box::new(BufReader::new(opened)))
    };
    let mut schemas = BTreeMap::new();
    let mut channels = BTreeMap::new();
    let mut count = 0;
    while let Some(event) = reader.next_event() {
        let record = match event {
            Ok(LinearReadEvent::ReadRequest(wanted)) => {
                let read =
                    input.read(reader.insert(wanted.min(1 << 20))).map_err(unpacking_fault)?;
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
                let data = unpacked(&channel.message_encoding, &data);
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
