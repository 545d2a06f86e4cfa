//! Frame loss on made-up clocks, and what each audience learns from a unit's rows.
#![cfg(test)]

use hotpod_inspection::plot::Plotter;
use hotpod_inspection::timing::{CameraClock, Frames, holes};
use hotpod_inspection::{
    Audience, Brief, Check, Code, Decoded, Expected, Finding, Format, Level, Observed, Profile,
    Row, Status, Stream, judge, not_run, shown, status,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const NONCE: &str = "3b9d2f6e8a1c4d7e9f0a1b2c3d4e5f60";

fn rows(present: usize, change: Vec<f64>, joint_speed: Vec<f64>) -> Vec<Row> {
    let frames = Frames { present, expected: 100, seconds: 10.0, irregular: present == 99 };
    let codes = vec![Code { text: NONCE.to_uppercase(), seconds: 0.0 }];
    let decoded = Finding::Sound(Decoded { frames, codes, change, ..Decoded::default() });
    let mut seen = Observed { dataset: Some(Finding::Sound(())), ..Observed::default() };
    seen.streams.push(Stream { decoded, ..Stream::unread("top", "") });
    seen.motion.joint_speed = joint_speed;
    let profile = Some(Profile { overview: Some("top".into()), ..Profile::default() });
    let brief = Brief { format: Format::Mcap, episode_index: 0, profile };
    judge(
        Expected { brief: &brief, nonce: NONCE, duration_s: 10.0, excluded_codecs: &[] },
        &seen,
        None,
    )
}

#[test]
fn loss_pauses_only_above_a_fifth() {
    let pauses = |present| rows(present, vec![], vec![]).iter().any(|row| row.pauses);
    assert_eq!([100, 80, 79].map(pauses), [false, false, true]);
}

#[test]
fn frames_that_keep_to_no_rate_do_not_pass() {
    assert_eq!(
        [100, 99].map(|it| status(&rows(it, vec![], vec![]))),
        [Status::Pass, Status::Unchecked]
    );
}

#[test]
fn a_heuristics_warning_reaches_the_buyer_without_values_and_never_the_provider() {
    let rising: Vec<f64> = (0..50).map(f64::from).collect();
    let rows = rows(100, rising.clone(), rising.into_iter().rev().collect());
    let seen_by = |audience| {
        let rows = shown(&rows, audience);
        let row = rows.iter().find(|row| row.check_code == Check::JointsVideo);
        (status(&rows), row.map(|row| (row.level, row.value, row.calibrated, row.pauses)))
    };
    assert_eq!(
        seen_by(Audience::Staff),
        (Status::Warn, Some((Level::Warn, Some(-1.0), false, false)))
    );
    assert_eq!(seen_by(Audience::Buyer), (Status::Warn, Some((Level::Warn, None, false, false))));
    assert_eq!(seen_by(Audience::Provider), (Status::Pass, None));
}

#[test]
fn checks_that_did_not_run_neither_pass_nor_pause() {
    for (level, wanted) in [(Level::Unchecked, Status::Unchecked), (Level::Error, Status::Error)] {
        let rows = not_run(level, "why\0\n");
        assert!(rows.iter().all(|row| row.level == level && !row.pauses && row.message == "why  "));
        assert_eq!(status(&rows), wanted);
    }
}

#[test]
fn a_long_log_is_thinned_evenly_and_what_is_no_number_is_left_out() {
    let mut plotter = Plotter::default();
    for step in 0..100_000 {
        plotter.add("elbow", "state", f64::from(step) / 1e3, f64::from(step));
        plotter.add("elbow", "action", f64::from(step) / 1e3, f64::NAN);
    }
    let plots = plotter.finish();
    let [line] = plots[0].lines.as_slice() else { panic!("{plots:?}") };
    assert!((300..=600).contains(&line.points.len()));
    assert!(line.points.iter().enumerate().all(|(at, [ms, _])| *ms == at * 256));
    assert_eq!([line.points[0][1], line.points.last().unwrap()[1]], [0, 1000]);
}

/// Frames at 30 a second. `times` gives each one's stamp and log time, from its number and true time.
fn clock(frames: impl Iterator<Item = i32>, times: impl Fn(i32, f64) -> (f64, f64)) -> CameraClock {
    let mut clock = CameraClock::default();
    for frame in frames {
        let (stamp, logged) = times(frame, f64::from(frame) / 30.0);
        clock.add(1.8e9 + stamp, logged);
    }
    clock
}

#[test]
fn frames_that_a_stalled_recorder_lost_are_no_jump_of_the_clock() {
    // It stalls at 1 s, and at 5 s logs the ten frames that waited, and goes on.
    let kept = (0..180).filter(|frame| !(40..150).contains(frame));
    let clock =
        clock(kept, |frame, time| (time, if (30..40).contains(&frame) { 5.0 } else { time }));
    assert_eq!(Frames::at(&clock.times, None).expected, 180);
    assert_eq!((holes(&clock.times).len(), clock.jumps.len()), (1, 0));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn on_a_steady_clock_the_loss_is_exact(kept in vec(prop::bool::weighted(0.6), 200), fps in 5..60) {
        let frames = (0..).zip([true].iter().chain(&kept).chain(&[true])).filter(|(_, kept)| **kept);
        // Matroska keeps whole milliseconds.
        let time = |(frame, _): (i32, _)| (f64::from(frame) * 1e3 / f64::from(fps)).round() / 1e3;
        let counted = Frames::at(&frames.map(time).collect::<Vec<_>>(), None);
        prop_assert!(counted.expected.abs_diff(202) <= 2, "{counted:?}");
    }

    #[test]
    fn a_jump_in_a_cameras_stamps_loses_no_frame(at in 1..179, size in 0.3..1e6f64, back: bool) {
        let jump = if back { -size } else { size };
        let clock = clock(0..180, |frame, time| (time + if frame >= at { jump } else { 0.0 }, time));
        prop_assert_eq!(Frames::at(&clock.times, None).expected, 180);
        prop_assert_eq!(clock.jumps.len(), 1);
    }

    #[test]
    fn jitter_hides_no_loss(frames in vec((any::<bool>(), -1.0..1.0), 180), jitter in 0.0..0.016) {
        let time = |(frame, (_, off)): (i32, &(bool, f64))| f64::from(frame) / 30.0 + off * jitter;
        let whole = Frames::at(&(0..).zip(&frames).map(time).collect::<Vec<_>>(), None);
        prop_assert!(whole.loss() < 0.1 && (jitter > 0.007 || !whole.irregular), "{whole:?}");
        let kept = (0..).zip(&frames).filter(|(_, (kept, _))| *kept);
        let half = Frames::at(&kept.map(time).collect::<Vec<_>>(), None);
        prop_assert!(half.loss() > 0.2 || (jitter > 0.005 && half.irregular), "{half:?}");
    }

    #[test]
    fn late_frames_are_not_lost_ones(delays in vec(0.0..1.0, 200), most in 0.0..3.0f64) {
        let late = |(frame, delay): (i32, &f64)| (f64::from(frame) + delay * most) / 30.0;
        let mut times: Vec<f64> = (0..).zip(&delays).map(late).collect();
        times.sort_by(f64::total_cmp);
        prop_assert!(Frames::at(&times, None).loss() < 0.15);
        times.drain(50..150);
        prop_assert!(Frames::at(&times, None).loss() > 0.4);
    }

    #[test]
    fn frames_that_come_in_bursts_are_not_lost(size in 2..8, apart in 1e-5..2e-3) {
        let time = |frame: i32| f64::from(frame / size * size) / 30.0 + f64::from(frame % size) * apart;
        prop_assert!(Frames::at(&(0..300).map(time).collect::<Vec<_>>(), None).loss() < 0.1);
    }

    #[test]
    fn no_numbers_upset_a_rule(a in vec(prop::num::f64::ANY, 0..40), b in vec(prop::num::f64::ANY, 0..40)) {
        prop_assert!((0.0..=1.0).contains(&Frames::at(&a, b.first().copied()).loss()));
        prop_assert!(rows(100, a, b).iter().all(|row| !row.pauses && row.value.is_none_or(f64::is_finite)));
    }
}
