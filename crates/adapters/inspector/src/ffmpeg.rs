//! Runs ffprobe and ffmpeg, each allowed only the protocols, demuxers and decoders that it needs.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use serde::Deserialize;

use crate::Fault;
use crate::recording::Channel;

const CONTAINERS: &str = "mov,matroska,avi";
const CODECS: &str = "h264 hevc av1 vp8 vp9 mpeg4 mjpeg png ffv1 prores rawvideo";
const LAST_WORDS_BYTES: u64 = 4096;

pub enum Source {
    /// With the number of one of its video tracks.
    File(PathBuf, usize),
    Channel(Channel),
    /// A picture of our own.
    Trial,
}

impl Source {
    fn track(&self) -> usize {
        if let Self::File(_, track) = self { *track } else { 0 }
    }
}

/// Which frames to decode, by their number.
pub struct Selection {
    pub first: usize,
    pub step: usize,
    pub count: usize,
    /// Width and height.
    pub size: [usize; 2],
}

pub struct Ffmpeg {
    /// What `ffmpeg -codecs` printed.
    codecs: String,
}

#[derive(Deserialize)]
pub struct Probe {
    #[serde(default)]
    pub streams: Vec<Track>,
    #[serde(default)]
    pub packets: Vec<Packet>,
}

#[derive(Deserialize)]
pub struct Track {
    pub codec_name: Option<String>,
    pub width: Option<usize>,
    pub height: Option<usize>,
    duration: Option<String>,
    #[serde(default)]
    tags: Tags,
}

#[derive(Default, Deserialize)]
struct Tags {
    /// Matroska's, as `00:00:06.000000000`.
    #[serde(rename = "DURATION")]
    duration: Option<String>,
}

#[derive(Deserialize)]
pub struct Packet {
    pts_time: Option<String>,
    dts_time: Option<String>,
    flags: String,
}

impl Track {
    /// Matroska gives the time of a track's end, and other containers its length.
    pub fn seconds(&self, starts: f64) -> Option<f64> {
        let ends = |clock: &String| {
            clock.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))
        };
        let length = self.duration.as_ref().and_then(|seconds| seconds.parse().ok());
        length.or_else(|| Some(ends(self.tags.duration.as_ref()?)? - starts))
    }
}

impl Packet {
    /// None for one that the container says to discard.
    pub fn shown_at(&self) -> Option<f64> {
        let time = self.pts_time.as_ref().or(self.dts_time.as_ref())?;
        time.parse().ok().filter(|_| !self.flags.contains('D'))
    }
}

impl Ffmpeg {
    /// Fails unless ffmpeg decodes a picture of ours, so that its own faults are blamed on no file.
    pub fn find() -> io::Result<Self> {
        let listed = Command::new("ffmpeg").args(["-hide_banner", "-codecs"]).output()?;
        let found = Self { codecs: String::from_utf8_lossy(&listed.stdout).into() };
        let one = Selection { first: 0, step: 1, count: 1, size: [2, 2] };
        Command::new("ffprobe")
            .arg("-version")
            .output()?
            .status
            .success()
            .then_some(())
            .ok_or_else(|| io::Error::other("ffprobe does not run"))?;
        match found.frames(&Source::Trial, &one, |_| {}) {
            Ok(1) => Ok(found),
            Ok(_) => Err(io::Error::other("ffmpeg decodes nothing")),
            Err(Fault::Broken(why) | Fault::Unread(why)) => Err(io::Error::other(why)),
        }
    }

    pub fn decodes(&self, codec: &str) -> bool {
        let decodes = |line: &str| {
            let mut words = line.split_whitespace();
            words.next().is_some_and(|abilities| abilities.starts_with('D'))
                && words.next() == Some(codec)
                // ffmpeg's own AV1 decoder works only with a graphics card.
                && (codec != "av1" || line.contains("libdav1d") || line.contains("libaom"))
        };
        CODECS.split(' ').any(|allowed| allowed == codec) && self.codecs.lines().any(decodes)
    }

    /// How many video tracks a file has. None if it cannot be opened.
    pub fn tracks(&self, place: &Path) -> Option<usize> {
        let source = Source::File(place.into(), 0);
        let mut command = command("ffprobe", &source);
        command.args(["-select_streams", "V", "-of", "json", "-show_entries", "stream=index"]);
        let read = |said: &mut dyn Read| serde_json::from_reader::<_, Probe>(said);
        Some(run(command, &source, read).ok()?.ok()?.streams.len())
    }

    /// The video track, and for a file its packets.
    pub fn probe(&self, source: &Source) -> Result<Probe, Fault> {
        let packets =
            if let Source::File(..) = source { ":packet=pts_time,dts_time,flags" } else { "" };
        let mut command = command("ffprobe", source);
        command.args([
            "-select_streams",
            &format!("V:{}", source.track()),
            "-of",
            "json=compact=1",
            "-show_entries",
        ]);
        command.arg(format!("stream=codec_name,width,height,duration:stream_tags{packets}"));
        let read = |said: &mut dyn Read| serde_json::from_reader(io::BufReader::new(said));
        run(command, source, read)?.map_err(|why| Fault::Unread(why.to_string()))
    }

    /// Gives `each` the selected frames in grey, and counts them.
    pub fn frames(
        &self,
        source: &Source,
        Selection { first, step, count, size: [width, height] }: &Selection,
        mut each: impl FnMut(&[u8]),
    ) -> Result<usize, Fault> {
        // A rate of our own numbers the frames, so that ffmpeg neither repeats nor drops any.
        let mut command = command("ffmpeg", source);
        let chosen = format!("select='gte(n,{first})*not(mod(n-{first},{step}))',setpts=N/25/TB");
        command.args([
            "-map",
            &format!("0:V:{}", source.track()),
            "-filter_threads",
            "1",
            "-frames:v",
            &count.to_string(),
        ]);
        command.args(["-vf", &format!("{chosen},scale={width}:{height}:flags=area,format=gray")]);
        command.args(["-threads", "1", "-f", "rawvideo", "pipe:1"]);
        let mut frame = vec![0; width * height];
        run(command, source, |said| {
            std::iter::from_fn(|| said.read_exact(&mut frame).ok().map(|()| each(&frame))).count()
        })
    }
}

fn command(program: &str, source: &Source) -> Command {
    let mut command = Command::new(program);
    command.args(["-v", "error", "-threads", "2"]);
    if program == "ffmpeg" {
        command.args(["-nostdin", "-xerror", "-noautorotate", "-r", "25"]);
    }
    let piped = ["-protocol_whitelist", "pipe"];
    match source {
        Source::File(path, _) => command
            .args(["-protocol_whitelist", "file", "-format_whitelist", CONTAINERS, "-i"])
            .arg(path),
        Source::Channel(channel) => {
            command.args(piped).args(&channel.demuxer).args(["-i", "pipe:0"])
        }
        Source::Trial => command.args(piped).args(["-f", "pgm_pipe", "-i", "pipe:0"]),
    };
    command
}

fn run<T>(
    mut command: Command,
    source: &Source,
    read: impl FnOnce(&mut dyn Read) -> T,
) -> Result<T, Fault> {
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?);
    let mut child = command.spawn()?;
    let (mut input, mut output) =
        child.stdin.take().zip(child.stdout.take()).ok_or(io::Error::other("it has no pipes"))?;
    let answer = thread::scope(|scope| {
        // ffmpeg hangs up once it has the frames that it wants.
        scope.spawn(move || match source {
            Source::File(..) => {}
            Source::Channel(channel) => channel.pour(&mut input),
            Source::Trial => drop(input.write_all(b"P5 2 2 255 abcd")),
        });
        let answer = read(&mut output);
        drop(output);
        answer
    });
    let status = child.wait()?;
    if status.success() {
        return Ok(answer);
    }
    log.seek(io::SeekFrom::Start(log.metadata()?.len().saturating_sub(LAST_WORDS_BYTES)))?;
    let mut said = Vec::new();
    log.read_to_end(&mut said)?;
    let said = String::from_utf8_lossy(&said);
    let starved = ["Cannot allocate memory", "Resource temporarily unavailable"];
    if status.code().is_none() || starved.iter().any(|words| said.contains(words)) {
        return Err(Fault::Unread("decoding it takes more than the checker has".into()));
    }
    // Each line starts with the part of ffmpeg that speaks, or with the file's place.
    let first = said.lines().next().unwrap_or("ffmpeg gave up");
    let words = first.split_once("] ").or(first.split_once(": ")).map_or(first, |(_, words)| words);
    Err(Fault::Broken(words.into()))
}
