//! Runs ffprobe and ffmpeg, each allowed only the protocols, demuxers and decoders that it needs.

use std::io::{self, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::{fs, thread};

use rustix::fs::{CWD, FileType, Mode, mknodat};

use crate::Fault;
use crate::files::File;
use crate::pictures::Pictures;

const CONTAINERS: &str = "mov,matroska,avi";
/// Sound video files that are not opened here, whatever their name ends in.
const OTHER_CONTAINERS: &str = "mpegts mpeg h264 hevc m4v flv ivf obu mxf ogg asf yuv4mpegpipe";
const CODECS: &str = "h264 hevc av1 vp8 vp9 mpeg4 mjpeg png ffv1 prores rawvideo";
/// Each holds frames of its own, and the sandbox bounds their memory.
const MOST_THREADS: usize = 8;
const LAST_WORDS_BYTES: u64 = 4096;

pub enum Source<'a> {
    /// With the number of one of its video tracks.
    File(&'a File, usize),
    Pictures(Pictures<'a>),
    /// A picture of our own.
    Trial,
}

/// Which frames to decode, by their number, and into what.
#[derive(Clone, Copy)]
pub struct Selection {
    pub first: usize,
    pub step: usize,
    pub count: usize,
    /// Width and height.
    pub size: [usize; 2],
    pub pixels: Pixels,
}

#[derive(Clone, Copy)]
pub enum Pixels {
    Grey,
    /// Grey, from one point for each pixel, which costs next to nothing.
    Sampled,
    /// As `yuv420p`.
    Colour,
    /// The same, with its levels stretched, since a depth camera uses few of them.
    Stretched,
}

impl Selection {
    fn frame_bytes(self) -> usize {
        let [width, height] = self.size;
        match self.pixels {
            Pixels::Grey | Pixels::Sampled => width * height,
            Pixels::Colour | Pixels::Stretched => width * height * 3 / 2,
        }
    }

    /// Gives `each` these frames as ffmpeg writes them, and counts them.
    fn read(self, output: &mut dyn Read, mut each: impl FnMut(&[u8])) -> usize {
        let mut frame = vec![0; self.frame_bytes()];
        let mut count = 0;
        while output.read_exact(&mut frame).is_ok() {
            each(&frame);
            count += 1;
        }
        count
    }

    /// Adds an output of these frames. Its address comes next.
    fn add_to(self, command: &mut Command, source: &Source) {
        let Self { first, step, count, size: [width, height], pixels } = self;
        let scaling = match pixels {
            Pixels::Grey => "area,format=gray",
            Pixels::Sampled => "neighbor,format=gray",
            Pixels::Colour => "area,format=yuv420p",
            Pixels::Stretched => "area,normalize=smoothing=30,format=yuv420p",
        };
        let track = if let Source::File(_, track) = source { *track } else { 0 };
        // A rate of our own numbers the frames, so that ffmpeg neither repeats nor drops any.
        let chosen = format!("select='gte(n,{first})*not(mod(n-{first},{step}))',setpts=N/25/TB");
        command.args(["-map", &format!("0:V:{track}"), "-frames:v", &count.to_string()]);
        command.args(["-vf", &format!("{chosen},scale={width}:{height}:flags={scaling}")]);
        command.args(["-threads", "1", "-f", "rawvideo"]);
    }
}

/// Fails unless ffprobe runs, and ffmpeg decodes a picture of ours.
pub fn trial() -> io::Result<()> {
    if !Command::new("ffprobe").arg("-version").output()?.status.success() {
        return Err(io::Error::other("ffprobe does not run"));
    }
    let one = Selection { first: 0, step: 1, count: 1, size: [2, 2], pixels: Pixels::Grey };
    match frames(&Source::Trial, one, |_| {}) {
        Ok(1) => Ok(()),
        Ok(_) => Err(io::Error::other("ffmpeg decodes nothing")),
        Err(Fault::Broken(why) | Fault::Unread(why)) => Err(io::Error::other(why)),
    }
}

pub fn is_allowed(codec: &str) -> bool {
    CODECS.split(' ').any(|allowed| allowed == codec)
}

/// Whether this machine's ffmpeg was built to decode a codec.
pub fn has_decoder(codec: &str) -> bool {
    let decodes = |line: &str| {
        let mut words = line.split_whitespace();
        words.next().is_some_and(|abilities| abilities.starts_with('D'))
            && words.next() == Some(codec)
            // ffmpeg's own AV1 decoder works only with a graphics card.
            && (codec != "av1" || line.contains("libdav1d") || line.contains("libaom"))
    };
    let listed = Command::new("ffmpeg").args(["-hide_banner", "-codecs"]).output();
    listed.is_ok_and(|listed| String::from_utf8_lossy(&listed.stdout).lines().any(decodes))
}

/// Gives `each` the selected frames, and counts them.
pub fn frames(
    source: &Source,
    selection: Selection,
    each: impl FnMut(&[u8]),
) -> Result<usize, Fault> {
    run(decoder(source, selection), source, |output| selection.read(output, each))
}

/// Like [`frames`], while another thread takes a second selection from the same decoding.
pub fn frames_twice(
    source: &Source,
    first: Selection,
    each_first: impl FnMut(&[u8]),
    second: Selection,
    each_second: impl FnMut(&[u8]) + Send,
) -> Result<usize, Fault> {
    let dir = tempfile::tempdir()?;
    let pipe = dir.path().join("pipe");
    mknodat(CWD, &pipe, FileType::Fifo, Mode::RUSR | Mode::WUSR, 0).map_err(io::Error::from)?;
    // While this is open, the reader neither waits for ffmpeg to open the pipe nor finds its end.
    let held_open = fs::File::options().read(true).write(true).open(&pipe)?;
    let mut reader = fs::File::open(&pipe)?;
    let mut command = decoder(source, first);
    second.add_to(&mut command, source);
    command.arg(pipe);
    thread::scope(|scope| {
        scope.spawn(move || second.read(&mut reader, each_second));
        let count = run(command, source, |output| first.read(output, each_first));
        drop(held_open);
        count
    })
}

fn decoder(source: &Source, selection: Selection) -> Command {
    let mut command = command("ffmpeg", source);
    command.args(["-filter_threads", "1", "-y"]);
    selection.add_to(&mut command, source);
    command.arg("pipe:1");
    command
}

pub fn command(program: &str, source: &Source) -> Command {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut command = Command::new(program);
    command.args(["-v", "error", "-threads", &(cores * 2).min(MOST_THREADS).to_string()]);
    if program == "ffmpeg" {
        command.args(["-nostdin", "-xerror", "-noautorotate", "-r", "25"]);
    }
    let piped = ["-protocol_whitelist", "pipe"];
    match source {
        Source::File(file, _) => command
            .args(["-protocol_whitelist", "file", "-format_whitelist", CONTAINERS, "-i"])
            .arg(file.place()),
        Source::Pictures(pictures) => {
            let demuxer = pictures.encoding.demuxer.split_whitespace();
            command.args(piped).args(demuxer).args(["-i", "pipe:0"])
        }
        Source::Trial => command.args(piped).args(["-f", "pgm_pipe", "-i", "pipe:0"]),
    };
    command
}

pub fn run<T>(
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
            Source::Pictures(pictures) => drop((pictures.pour)(&mut input)),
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
    let speaks = |container: &&str| first.starts_with(&format!("[{container} @"));
    if let Some(container) = OTHER_CONTAINERS.split(' ').find(speaks)
        && first.contains("Format not on whitelist")
    {
        return Err(Fault::Unread(format!("the checker does not open {container} files")));
    }
    let words = first.split_once("] ").or(first.split_once(": ")).map_or(first, |(_, words)| words);
    Err(Fault::Broken(words.into()))
}
