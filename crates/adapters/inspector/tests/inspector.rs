//! Real videos, and datasets from their formats' own libraries, inspected in the real sandbox.
#![cfg(test)]

use std::collections::BTreeMap;
use std::time::Duration;

use hotpod_checker::{Checker, Folder, NotRun, Report};
use hotpod_inspection::likeness::{Fingerprint, similarity};
use hotpod_inspection::playback::{Playback, VideoFile};
use hotpod_inspection::{Brief, Check, Expected, Format, Level, Observed, Profile, Row, judge};
use hotpod_testkit::take::{H264, Take, transcode, unit_files};
use hotpod_testkit::{binary, workspace};

const NONCE: &str = "3b9d2f6e8a1c4d7e9f0a1b2c3d4e5f60";
const OTHER: &str = "00112233445566778899aabbccddeeff";
const WRIST: &str = "videos/observation.images.wrist/chunk-000/file-000.mp4";
const DATA: &str = "data/chunk-000/file-000.parquet";

#[derive(Clone)]
struct Unit {
    files: BTreeMap<String, Vec<u8>>,
    brief: Brief,
    duration_s: f64,
    excluded: Vec<String>,
}

fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(workspace().join("fixtures/units").join(path)).unwrap()
}

fn checker() -> Checker {
    Checker::find(&binary("hotpod-server")).unwrap()
}

impl Unit {
    fn of(format: Format, files: impl IntoIterator<Item = (&'static str, Vec<u8>)>) -> Self {
        let files = files.into_iter().map(|(path, bytes)| (path.into(), bytes)).collect();
        let [overview, wrist] = ["overview", "wrist"].map(|name| Some(name.into()));
        let stereo = Some(["left".into(), "right".into()]);
        let profile = (format != Format::Other).then_some(Profile { overview, wrist, stereo });
        let brief = Brief { format, episode_index: 1, profile };
        Self { files, brief, duration_s: 6.0, excluded: vec![] }
    }

    fn video(path: &'static str, bytes: Vec<u8>) -> Self {
        Self::of(Format::Other, [(path, bytes)])
    }

    /// A folder of the fixtures.
    fn folder(format: Format, name: &str) -> Self {
        Self { files: unit_files(name).into_iter().collect(), ..Self::of(format, []) }
    }

    fn lerobot() -> Self {
        Self::folder(Format::LeRobotV3, "lerobot")
    }

    fn playback(&self) -> (Playback, Vec<Vec<u8>>) {
        let Report { seen, previews } = self.report(&checker()).unwrap();
        (Playback::of(&seen, NONCE), previews)
    }

    fn changed(mut self, path: &str, change: impl FnOnce(&mut Vec<u8>)) -> Self {
        change(self.files.get_mut(path).unwrap());
        self
    }

    fn inspect(&self, checker: &Checker) -> Result<Observed, NotRun> {
        self.report(checker).map(|report| report.seen)
    }

    fn report(&self, checker: &Checker) -> Result<Report, NotRun> {
        let folder = Folder::within(&std::env::temp_dir(), 0).unwrap();
        for (number, bytes) in self.files.values().enumerate() {
            std::fs::write(folder.place(number), bytes).unwrap();
        }
        checker.inspect(&folder, &self.files.keys().cloned().collect::<Vec<_>>(), &self.brief)
    }

    fn rows(&self) -> Vec<Row> {
        let Self { brief, duration_s, excluded, .. } = self;
        let expected =
            Expected { brief, nonce: NONCE, duration_s: *duration_s, excluded_codecs: excluded };
        judge(expected, &self.inspect(&checker()).unwrap(), None)
    }

    /// Each wanted result is a check, a level, and words of its message.
    #[track_caller]
    fn gets(&self, wanted: &[&str]) {
        let rows = self.rows();
        let said: Vec<_> = rows
            .iter()
            .map(|it| format!("{} {} {}", it.check_code, it.level, it.message))
            .collect();
        for wanted in wanted {
            let mut words = wanted.splitn(3, ' ');
            let start = format!("{} {} ", words.next().unwrap(), words.next().unwrap());
            let rest = words.next().unwrap_or_default();
            let found = said.iter().any(|said| said.starts_with(&start) && said.contains(rest));
            assert!(found, "no `{wanted}` in {said:#?}");
        }
        let fails = wanted.iter().any(|wanted| wanted.split(' ').nth(1) == Some("fail"));
        assert_eq!(rows.iter().any(|row| row.pauses), fails, "{said:#?}");
    }
}

fn replace(bytes: &mut Vec<u8>, from: &str, to: &str) {
    let at = bytes.windows(from.len()).position(|it| it == from.as_bytes()).unwrap();
    bytes.splice(at..at + from.len(), to.bytes());
}

#[test]
fn the_card_counts_only_if_it_is_this_seeds_and_comes_early() {
    let with = |card: Option<(&str, usize)>| {
        let card = card.map(|(text, second)| (text.into(), second));
        Unit::video("top.mp4", Take { card, ..Take::new(1) }.mp4())
    };
    with(Some((NONCE, 4))).gets(&[
        "seed_card pass",
        "decode pass",
        "frame_loss pass 80 of 80",
        "recorded_length pass 8.0 s",
        "task_code unchecked",
        "joints_video unchecked no cell profile",
    ]);
    with(Some((OTHER, 0))).gets(&["seed_card fail another seed"]);
    for card in [None, Some((NONCE, 5)), Some(("https://example.test/asset/17", 0))] {
        with(card).gets(&["seed_card warn"]);
    }
}

#[test]
fn a_tilted_card_is_read_in_a_large_noisy_picture() {
    let small = Take { seconds: 1, ..Take::new(1).showing(NONCE) }.mp4();
    for (width, noise) in [(330, 8), (720, 25)] {
        let filmed = format!(
            "scale={width}:-2,pad=1920:1080:400:100:gray,rotate=0.2:fillcolor=gray,gblur,noise=alls={noise}"
        );
        let video = transcode(&small, "", &format!("-vf {filmed} -frames:v 1 {H264}"));
        Unit::video("top.mp4", video).gets(&["seed_card pass"]);
    }
}

#[test]
fn dropped_frames_pause_above_a_fifth() {
    let dropping = |every: u8, path, format: &str| {
        let options = format!(
            "-vf select=not(eq(mod(n\\,{every})\\,1)) -fps_mode vfr -pix_fmt yuv420p {format}"
        );
        Unit::video(path, Take::new(1).encode(&options))
    };
    dropping(10, "top.mp4", "-f mp4").gets(&["frame_loss pass 72 of 80"]);
    dropping(3, "top.mp4", "-f mp4").gets(&["frame_loss fail 53 of", "decode pass"]);
    dropping(4, "TOP.MKV", "-f matroska").gets(&["frame_loss fail 60 of 80"]);
}

#[test]
fn a_video_that_is_cut_off_or_no_video_fails() {
    let halved = |path, options: &str| {
        Unit::video(path, Take::new(1).encode(options))
            .changed(path, |it| it.truncate(it.len() / 2))
    };
    let undecoded = ["decode fail", "frame_loss unchecked", "seed_card unchecked"];
    halved("top.mp4", H264).gets(&undecoded);
    halved("top.mp4", "-pix_fmt yuv420p -f mp4").gets(&["decode fail moov atom not found"]);
    halved("top.mkv", "-c:v mjpeg -f matroska")
        .gets(&["frame_loss fail of 80", "recorded_length warn"]);
    // A playlist would have ffmpeg open other files.
    Unit::video("top.mp4", b"ffconcat version 1.0\nfile brief.json\n".into()).gets(&undecoded);
    Unit { duration_s: 20.0, ..Unit::video("top.mp4", Take::new(1).mp4()) }
        .gets(&["recorded_length warn"]);
}

#[test]
fn an_excluded_codec_fails_and_an_unknown_one_is_unchecked() {
    let excluding = |codec: &str, unit| Unit { excluded: vec![codec.into()], ..unit };
    let unit = Unit::video("top.mp4", Take::new(1).mp4());
    excluding("H.264", unit.clone()).gets(&["codec fail h264"]);
    excluding("av1", unit).gets(&["codec pass"]);
    let rare = Unit::video("top.avi", Take::new(1).encode("-c:v huffyuv -f avi"));
    rare.gets(&["decode unchecked huffyuv", "frame_loss unchecked", "seed_card unchecked"]);
    Unit::video("notes.txt", b"x".into()).gets(&["decode unchecked no video"]);
}

#[test]
fn a_reencoded_take_resembles_its_source_and_other_takes_of_the_cell_do_not() {
    let take = |seed, card| Take { seconds: 12, ..Take::new(seed).showing(card) }.mp4();
    let source = take(1, NONCE);
    let copy =
        |reading, filter| transcode(&source, reading, &format!("-vf {filter} -crf 33 {H264}"));
    let files = [
        ("0.mp4", source.clone()),
        ("1.mp4", copy("", "scale=128:96,eq=brightness=0.1:contrast=0.9,fps=15")),
        ("2.mp4", copy("-ss 2.2", "null")),
        ("3.mp4", take(1, OTHER)),
        ("4.mp4", take(2, NONCE)),
        ("5.mp4", take(3, OTHER)),
        ("6.mp4", take(4, OTHER)),
    ];
    let unit = Unit::of(Format::Other, files);
    let seen = unit.inspect(&checker()).unwrap();
    let prints: Vec<&Fingerprint> = seen.fingerprints().collect();
    let level = |other: &&Fingerprint| {
        let expected =
            Expected { brief: &unit.brief, nonce: NONCE, duration_s: 1.0, excluded_codecs: &[] };
        let rows = judge(expected, &seen, Some(similarity(prints[0], other)));
        let row = rows.into_iter().find(|row| row.check_code == Check::NearDuplicate).unwrap();
        assert!(!row.pauses && !row.calibrated);
        row.level.as_str()
    };
    assert_eq!(
        prints[1..].iter().map(level).collect::<Vec<_>>().join(" "),
        "warn warn warn pass pass pass"
    );
    let distances: Vec<_> =
        prints.iter().map(|it| prints[0].sketch().distance(&it.sketch())).collect();
    assert!(distances[..4].iter().max() < distances[4..].iter().min(), "{distances:?}");
    let still = transcode(
        &source,
        "",
        &format!("-vf trim=end_frame=1,tpad=stop=60:stop_mode=clone {H264}"),
    );
    Unit::video("top.mp4", still).gets(&["near_duplicate unchecked"]);
}

#[test]
fn a_stereo_pair_of_a_flat_screen_warns() {
    let pair = |disparity| {
        let right = Take { disparity, ..Take::new(1) };
        Unit::of(Format::Rlds, [("left.mp4", Take::new(1).mp4()), ("right.mp4", right.mp4())])
    };
    pair([2, 9]).gets(&["stereo_depth pass", "dataset unchecked"]);
    pair([5, 5]).gets(&["stereo_depth warn"]);
}

const SOUND: [&str; 8] = [
    "dataset pass",
    "decode pass 2 videos",
    "frame_loss pass 60 of 60",
    "task_code pass",
    "seed_card pass",
    "joints_video pass",
    "imu pass",
    "torque pass",
];

#[test]
fn a_dataset_that_lerobot_wrote_is_read_episode_by_episode() {
    let mut unit = Unit::lerobot().changed("meta/info.json", |it| replace(it, "{", "\u{feff}{"));
    unit.files = unit.files.into_iter().map(|(path, it)| (format!("take/{path}"), it)).collect();
    unit.gets(&SOUND);
    unit.brief.episode_index = 0;
    unit.gets(&["dataset pass", "task_code fail", "seed_card fail"]);
    unit.brief.episode_index = 2;
    unit.gets(&["dataset fail no episode 2"]);
}

#[test]
fn a_lerobot_dataset_whose_parts_disagree_is_flagged() {
    let info = |from, to| Unit::lerobot().changed("meta/info.json", |it| replace(it, from, to));
    info("\"fps\": 10", "\"fps\": 30").gets(&["dataset fail 10.0 frames a second"]);
    info("128,", "256,").gets(&["dataset fail 192 by 128"]);
    info("\"av1\"", "\"h264\"").gets(&["dataset fail is av1"]);
    info("\"total_tasks\": 2", "\"total_tasks\": 3").gets(&["dataset warn 3 tasks"]);
    info("\"total_frames\": 120", "\"total_frames\": 121").gets(&["dataset fail 121"]);
    info("\"action\"", "\"actions\"").gets(&["dataset fail no column is `actions`"]);
    Unit::lerobot().changed(DATA, |it| it.truncate(5000)).gets(&["dataset fail data/chunk-000"]);
    let mut unit = Unit::lerobot();
    unit.files.remove(WRIST);
    unit.gets(&["dataset fail file-000.mp4 is missing"]);
    let wrist =
        |seconds| Unit::lerobot().changed(WRIST, |it| *it = Take { seconds, ..Take::new(5) }.mp4());
    wrist(10).gets(&["frame_loss fail 40 of 60", "dataset fail 40 frames of episode 1"]);
    wrist(12).gets(&["dataset fail is h264", "imu warn", "joints_video pass"]);
    wrist(15).gets(&["dataset fail 150 frames, but its episodes have 120"]);
}

#[test]
fn what_the_files_have_and_the_metadata_lacks_is_flagged() {
    let take = |number: u8| Unit::folder(Format::LeRobotV3, &format!("take-{number}"));
    let unnamed = take(1).changed("meta/info.json", |it| {
        let mut info: serde_json::Value = serde_json::from_slice(it).unwrap();
        info["features"].as_object_mut().unwrap().remove("action");
        *it = info.to_string().into();
    });
    unnamed.gets(&["dataset fail the column `action` is no feature"]);
    take(1)
        .changed(DATA, |it| *it = take(2).files[DATA].clone())
        .gets(&["dataset warn statistics"]);
    take(1)
        .changed(DATA, |it| *it = Unit::lerobot().files[DATA].clone())
        .gets(&["dataset fail no episode 1"]);
    let mut stray = take(1);
    stray.files.insert("data/chunk-000/file-001.parquet".into(), take(2).files[DATA].clone());
    stray.gets(&["dataset warn no episode names data/chunk-000/file-001.parquet"]);
}

#[test]
fn lerobots_older_layout_and_its_tables_of_pictures_are_read() {
    let older = Unit::folder(Format::LeRobotV3, "lerobot-v2");
    // Episode 0 shows another seed's card, in files of its own.
    Unit { brief: Brief { format: Format::Other, ..older.brief.clone() }, ..older.clone() }
        .gets(&SOUND);
    older.gets(&["dataset warn the v2.1 layout", "seed_card pass"]);
    older
        .changed("meta/episodes.jsonl", |it| replace(it, "Hand", "Pass"))
        .gets(&["dataset fail task 0"]);
    Unit::folder(Format::LeRobotV3, "lerobot-pictures").gets(&[
        "dataset pass",
        "decode pass 2 videos",
        "frame_loss pass 10 of 10",
        "seed_card pass",
    ]);
}

#[test]
fn a_format_that_is_not_read_is_unchecked_and_never_broken() {
    let newer = Unit::folder(Format::LeRobotV3, "take-1");
    newer
        .changed("meta/info.json", |it| replace(it, "v3.0", "v4.0"))
        .gets(&["dataset unchecked v4.0"]);
    for path in ["take.mcap.gz", "take_0.db3", "take.bag"] {
        Unit::of(Format::Mcap, [(path, b"?".into())]).gets(&["dataset unchecked not read here"]);
    }
    let stream = Take { seconds: 1, ..Take::new(1) }.encode("-c:v mpeg4 -f mpegts");
    Unit::video("top.mp4", stream).gets(&["decode unchecked mpegts"]);
}

#[test]
fn compressed_bags_of_usual_cameras_are_decoded_through_a_jump_of_their_clock() {
    let bag = Unit { duration_s: 2.0, ..Unit::folder(Format::Mcap, "bag") };
    let Report { seen, previews } = bag.report(&checker()).unwrap();
    assert_eq!((seen.decoded().count(), previews.len()), (8, 8), "{:?}", seen.streams);
    for (topic, decoded) in seen.decoded() {
        assert_eq!([decoded.frames.present, decoded.frames.expected], [20, 20], "{topic}");
        // Only pixels that were unpacked rightly give the card.
        assert_eq!(
            decoded.codes.iter().any(|it| it.text == NONCE),
            !topic.contains("depth"),
            "{topic}"
        );
    }
    let playback = Playback::of(&seen, NONCE);
    let sources = Vec::from_iter(playback.plots[0].lines.iter().map(|line| &*line.source));
    assert_eq!(
        (&*playback.plots[0].joint, sources),
        ("shoulder", vec!["/joint_states", "/joint_commands"])
    );
    let jump = playback.marks.iter().find(|mark| mark.words.contains("clock of /usb")).unwrap();
    assert!((jump.during.from_s - 1.0).abs() < 0.01 && (playback.seconds - 2.0).abs() < 0.01);

    let sound = ["dataset pass", "decode pass", "frame_loss pass 20 of 20", "seed_card pass"];
    Unit::folder(Format::Mcap, "bag-by-message").gets(&sound);
    Unit::of(Format::Other, [("take.mcap", fixture("foxglove-raw.mcap"))]).gets(&sound);
    bag.changed("bag.mcap.zstd", |it| it.truncate(it.len() / 2))
        .gets(&["dataset fail bag.mcap.zstd"]);
}

#[test]
fn a_browser_gets_the_file_itself_or_a_copy_that_keeps_its_time() {
    let (playback, previews) = Unit::lerobot().playback();
    let footage = playback.cameras[1].footage.unwrap();
    assert_eq!((footage.file, footage.from_s, previews.len()), (VideoFile::Delivered(6), 6.0, 0));
    let joints = Vec::from_iter(playback.plots.iter().map(|plot| (&*plot.joint, plot.lines.len())));
    assert_eq!(joints, [("shoulder.pos", 2), ("shoulder.torque", 2)]);

    let options = "-vf select=not(between(n\\,30\\,39)) -fps_mode vfr -c:v mjpeg -f matroska";
    let (playback, mut previews) = Unit::video("top.mkv", Take::new(1).encode(options)).playback();
    assert_eq!(playback.cameras[0].footage.unwrap().file, VideoFile::Preview(0));
    let [hole] = playback.marks.as_slice() else { panic!("{:?}", playback.marks) };
    assert_eq!([hole.during.from_s, hole.during.to_s], [2.9, 4.0]);
    let copy = Unit::video("copy.mp4", previews.remove(0)).inspect(&checker()).unwrap();
    assert_eq!(copy.streams[0].footage.unwrap().file, VideoFile::Delivered(0));
    assert_eq!(copy.streams[0].sound().unwrap().frames.present, 80);
}

#[test]
fn recordings_from_mcaps_own_libraries_are_read() {
    let unit = |name| Unit::of(Format::Mcap, [("take.mcap", fixture(name))]);
    unit("ros2.mcap").gets(&SOUND);
    unit("ros1.mcap").gets(&SOUND);
    Unit { excluded: vec!["avc".into()], ..unit("foxglove.mcap") }.gets(&[
        "dataset pass",
        "decode pass 2 videos",
        "codec fail /overview uses h264",
        "frame_loss fail /wrist has 38 of 57",
        "task_code pass",
        "seed_card pass",
        "torque unchecked",
    ]);
    let spoilt = |change: fn(&mut Vec<u8>)| unit("ros2.mcap").changed("take.mcap", change);
    spoilt(|it| it.truncate(it.len() - 9)).gets(&["dataset fail take.mcap"]);
    spoilt(|it| it[3000] ^= 1).gets(&["dataset fail"]);
    spoilt(|it| it[9..17].fill(0x7f)).gets(&["dataset fail"]);
}

#[test]
fn an_inspection_that_is_stopped_or_cannot_start_is_no_result() {
    let mut hurried = checker();
    hurried.limits.time = Duration::ZERO;
    let stopped = Unit::lerobot().inspect(&hurried).unwrap_err();
    assert!(stopped.level == Level::Error && stopped.why.contains("time limit"), "{stopped:?}");
    let absent = Checker::find("/nowhere/hotpod-server".as_ref()).err().unwrap();
    assert_eq!(absent.level, Level::Unchecked);
}

#[test]
fn damage_anywhere_in_a_table_leaves_the_videos_checked() {
    let video = Take { seconds: 1, ..Take::new(1) }.mp4();
    let checker = checker();
    let size = fixture(&format!("lerobot/{DATA}")).len();
    for at in (4..size).step_by(size / 4) {
        let mut unit = Unit::lerobot().changed(DATA, |it| it[at..][..40.min(size - at)].fill(0xff));
        unit.files.retain(|path, _| !path.ends_with(".mp4"));
        unit = unit.changed("meta/info.json", |it| {
            let mut info: serde_json::Value = serde_json::from_slice(it).unwrap();
            info["features"].as_object_mut().unwrap().retain(|_, it| it["dtype"] != "video");
            *it = info.to_string().into();
        });
        unit.files.insert("top.mp4".into(), video.clone());
        assert_eq!(unit.inspect(&checker).unwrap().decoded().count(), 1, "at {at}");
    }
}

#[test]
fn sound_videos_of_the_usual_kinds_lose_no_frame() {
    let take = Take { seconds: 3, ..Take::new(1) };
    let with = |options: &str| take.encode(&format!("{options} -pix_fmt yuv420p"));
    let b_frames = with("-f mp4");
    let sound = "-f lavfi -i sine=d=5 -c:a flac";
    let files = [
        ("cut.mp4", transcode(&b_frames, "-ss 1.25", "-c copy -f mp4")),
        ("fragments.mp4", with("-g 5 -movflags frag_keyframe+empty_moov -f mp4")),
        ("late.mp4", with("-output_ts_offset 20 -f mp4")),
        ("late.mkv", with("-output_ts_offset 20 -f matroska")),
        ("sound.mkv", with(&format!("{sound} -f matroska"))),
        ("live.webm", with("-c:v libvpx -live 1 -f webm")),
        ("ntsc.mov", with("-r 30000/1001 -c:v libx265 -x265-params log-level=0 -f mov")),
        ("old.avi", with("-f avi")),
        ("remuxed.avi", transcode(&b_frames, "", "-c copy -f avi")),
    ];
    let seen = Unit::of(Format::Other, files).inspect(&checker()).unwrap();
    for stream in seen.streams {
        let frames = stream.sound().map(|decoded| decoded.frames);
        assert!(frames.is_some_and(|it| it.loss() < 0.1), "{}: {frames:?}", stream.name);
    }
}

#[test]
fn no_video_passes_unopened_and_sound_alone_is_no_video() {
    let top = Take { seconds: 1, ..Take::new(1) }.mp4();
    let beside = |path, bytes| Unit {
        excluded: vec!["mpeg4".into()],
        ..Unit::of(Format::Other, [("top.mp4", top.clone()), (path, bytes)])
    };
    let two = transcode(&top, "", "-map 0 -map 0 -c:v:0 copy -c:v:1 mpeg4 -f mp4");
    beside("two.mp4", two).gets(&["codec fail two.mp4, track 2", "decode pass 3 videos"]);
    let stream = transcode(&top, "", "-c:v mpeg4 -f mpegts");
    beside("wrist.ts", stream).gets(&["codec unchecked", "decode unchecked wrist.ts"]);
    let sound = transcode(&top, "", "-f lavfi -i sine=d=1 -map 1 -f mp4");
    beside("mic.mp4", sound).gets(&["codec pass", "decode pass 1 video"]);
}

#[test]
fn a_copy_that_would_fill_the_disk_is_not_begun() {
    let refused = Folder::within(&std::env::temp_dir(), u64::MAX).err().unwrap();
    assert_eq!(refused.kind(), std::io::ErrorKind::StorageFull);
}

#[test]
fn frames_dropped_from_an_unsteady_clock_pause() {
    let filter = "settb=1/90000,setpts=(N/10+(random(0)-0.5)*0.024)/TB,select=gt(random(1)\\,0.5)";
    let options = format!("-vf {filter} -fps_mode vfr -enc_time_base 1/90000 {H264}");
    let video = Take { seconds: 18, ..Take::new(1) }.encode(&options);
    Unit::video("top.mp4", video).gets(&["frame_loss fail"]);
}
