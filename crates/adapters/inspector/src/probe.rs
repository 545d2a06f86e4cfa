//! What ffprobe says of a video, without decoding it.

use std::io::{BufReader, Read};

use serde::Deserialize;

use crate::Fault;
use crate::ffmpeg::{self, Source};

const OF_STREAMS: &str = "format=format_name:stream=index,codec_type,codec_name,pix_fmt,width,height,duration\
    :stream_disposition=attached_pic:stream_tags";
const OF_PACKETS: &str = ":packet=stream_index,pts_time,dts_time,flags";

pub struct Probe {
    /// As ffmpeg names it.
    pub container: String,
    /// Only those of video.
    pub tracks: Vec<Track>,
    pub has_sound: bool,
}

#[derive(Clone)]
pub struct Track {
    pub codec: Option<String>,
    pub pixel_format: Option<String>,
    /// Width and height.
    pub size: [usize; 2],
    /// When each frame of a file is shown, in order.
    pub times: Vec<f64>,
    /// The length that the file declares.
    pub seconds: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    format: Container,
    streams: Vec<Stream>,
    packets: Vec<Packet>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    format_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stream {
    index: usize,
    codec_type: String,
    codec_name: Option<String>,
    pix_fmt: Option<String>,
    width: usize,
    height: usize,
    duration: Option<String>,
    disposition: Disposition,
    tags: Tags,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Disposition {
    attached_pic: u8,
}

#[derive(Default, Deserialize)]
struct Tags {
    /// Matroska's, as `00:00:06.000000000`.
    #[serde(rename = "DURATION")]
    duration: Option<String>,
}

#[derive(Deserialize)]
struct Packet {
    stream_index: usize,
    pts_time: Option<String>,
    dts_time: Option<String>,
    flags: String,
}

impl Probe {
    pub fn of(source: &Source) -> Result<Self, Fault> {
        let packets = if let Source::File(..) = source { OF_PACKETS } else { "" };
        let mut command = ffmpeg::command("ffprobe", source);
        command.args(["-of", "json=compact=1", "-show_entries", &format!("{OF_STREAMS}{packets}")]);
        let read = |said: &mut dyn Read| serde_json::from_reader(BufReader::new(said));
        let Answer { format, streams, packets } =
            ffmpeg::run(command, source, read)?.map_err(|why| Fault::Unread(why.to_string()))?;
        let is_video = |it: &&Stream| it.codec_type == "video" && it.disposition.attached_pic == 0;
        Ok(Self {
            container: format.format_name,
            tracks: streams.iter().filter(is_video).map(|stream| stream.track(&packets)).collect(),
            has_sound: streams.iter().any(|stream| stream.codec_type == "audio"),
        })
    }

    pub fn track(&self, number: usize) -> Result<&Track, Fault> {
        self.tracks.get(number).ok_or(Fault::Broken("it has no video track".into()))
    }
}

impl Stream {
    fn track(&self, packets: &[Packet]) -> Track {
        let own = packets.iter().filter(|packet| packet.stream_index == self.index);
        let mut times = Vec::from_iter(own.filter_map(Packet::shown_at));
        times.sort_by(f64::total_cmp);
        Track {
            codec: self.codec_name.clone(),
            pixel_format: self.pix_fmt.clone(),
            size: [self.width, self.height].map(|side| side.max(1)),
            seconds: self.seconds(times.first().copied().unwrap_or(0.0)),
            times,
        }
    }

    /// Matroska gives the time of a track's end, and other containers its length.
    fn seconds(&self, starts: f64) -> Option<f64> {
        let ends = |clock: &String| {
            clock.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))
        };
        let length = self.duration.as_ref().and_then(|seconds| seconds.parse().ok());
        length.or_else(|| Some(ends(self.tags.duration.as_ref()?)? - starts))
    }
}

impl Packet {
    /// None for one that the container says to discard.
    fn shown_at(&self) -> Option<f64> {
        let time = self.pts_time.as_ref().or(self.dts_time.as_ref())?;
        time.parse().ok().filter(|_| !self.flags.contains('D'))
    }
}
