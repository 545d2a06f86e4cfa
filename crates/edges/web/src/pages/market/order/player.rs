//! A unit's cameras side by side, its joints' plots and its marks. `market.js` puts them on one clock.

use hotpod_inspection::Level;
use hotpod_inspection::numbers::real;
use hotpod_inspection::playback::{Camera, Mark, Playback};
use hotpod_inspection::plot::{HEIGHT, Line, Plot};
use hotpod_market::custody::place_of;

use crate::market::{Purpose, file_response};
use crate::pages::audits::tone;
use crate::pages::market::prelude::*;

/// A plot's width in its own units, as `market.js` has it too.
const WIDTH: f64 = 1000.0;
const SPEEDS: [&str; 4] = ["0.5", "1", "2", "4"];
/// So many sources get a line of their own kind.
const LINE_STYLES: usize = 3;

pub async fn video(visit: &Visit<'_>) -> Answer {
    let order = super::id(visit)?;
    let seq = visit.number("seq")?;
    let place = visit.number("place")?;
    let (sending, kind) =
        visit.app.send_video(&who(visit)?, order, seq.into(), place.into()).await?;
    file_response(visit, sending, Purpose::Playing(kind)).await
}

fn camera(unit_url: &str, Camera { name, footage }: &Camera) -> Markup {
    let unplayable = "Download the files to watch this camera.";
    html! { figure {
        @if let Some(footage) = footage {
            @let (from, to) = (footage.from_s, footage.from_s + footage.seconds);
            video controls muted playsinline preload="metadata" aria-label=(name) data-from=(from) data-seconds=(footage.seconds)
                src={ (unit_url) "/videos/" (place_of(footage.file)) "#t=" (from) @if from > 0.0 { "," (to) } } {}
            p.notice.hot role="status" hidden { "This browser cannot play it. " (unplayable) }
        } @else { (empty(unplayable)) }
        figcaption { (name.trim_start_matches("observation.images.")) }
    } }
}

/// How far across a plot a moment lies.
fn across(playback: &Playback, seconds: f64) -> f64 {
    (seconds / playback.seconds.max(1e-3) * WIDTH).clamp(0.0, WIDTH)
}

/// A drawing over the take's time, with a band for each of `marks` and a line for now.
fn over_time<'a>(
    playback: &Playback,
    label: &str,
    marks: impl Iterator<Item = &'a Mark>,
    lines: Option<Markup>,
) -> Markup {
    let margin = HEIGHT / 20;
    html! { svg.over-time.strip[lines.is_none()] role="img" aria-label=(label) preserveAspectRatio="none"
        viewBox={ "0 -" (margin) " " (WIDTH) " " (HEIGHT + 2 * margin) } {
        @for mark in marks {
            @let (from, to) = (across(playback, mark.during.from_s), across(playback, mark.during.to_s));
            rect class=(tone(mark.level)) x=(format!("{:.0}", from.min(WIDTH - 6.0))) width=(format!("{:.0}", (to - from).max(6.0))) y={ "-" (margin) } height="100%" {}
        }
        (lines.unwrap_or_default())
        line.now y1={ "-" (margin) } y2=(HEIGHT + margin) {}
    } }
}

/// A value to about three digits.
fn rounded(value: f64) -> String {
    match value.abs() {
        1e6.. => format!("{value:.1e}"),
        100.0.. => format!("{value:.0}"),
        _ => format!("{value:.2}"),
    }
}

fn plot(playback: &Playback, plot: &Plot, sources: &[&str]) -> Markup {
    let points = |line: &Line| {
        let point = |[ms, height]: &[usize; 2]| {
            format!("{:.1},{} ", across(playback, real(*ms) / 1e3), HEIGHT.saturating_sub(*height))
        };
        String::from_iter(line.points.iter().map(point))
    };
    let style =
        |line: &Line| sources.iter().position(|it| *it == line.source).unwrap_or(0) % LINE_STYLES;
    let lines = html! { @for line in &plot.lines { polyline class={ "source-" (style(line)) } points=(points(line)) {} } };
    let range = format!("{} to {}", rounded(plot.lowest), rounded(plot.highest));
    let faults = playback.marks.iter().filter(|mark| mark.level != Level::Pass);
    html! { figure {
        figcaption { strong { (plot.joint) } span { (range) } }
        (over_time(playback, &format!("{} over time, from {range}", plot.joint), faults, Some(lines)))
    } }
}

fn plots(playback: &Playback) -> Markup {
    let mut sources = vec![];
    for line in playback.plots.iter().flat_map(|plot| &plot.lines) {
        if !sources.contains(&line.source.as_str()) {
            sources.push(line.source.as_str());
        }
    }
    html! {
        h2 { "Joints and actions" }
        ul.legend.row { @for (number, source) in sources.iter().enumerate() { li {
            svg width="24" height="8" aria-hidden="true" { line class={ "source-" (number % LINE_STYLES) } x2="24" y1="4" y2="4" {} } " " (source)
        } } }
        div.joints { @for one in &playback.plots { (plot(playback, one, &sources)) } }
    }
}

/// `unit_url` is the address of the unit's page.
pub fn show(unit_url: &str, playback: &Playback) -> Markup {
    html! { section.card.player aria-label="Recording" data-seconds=(playback.seconds) {
        @if playback.cameras.is_empty() { (empty("No video was found in its files.")) }
        div.cameras { @for one in &playback.cameras { (camera(unit_url, one)) } }
        div.transport hidden {
            div.row {
                button type="button" data-play { "Play" }
                select aria-label="Speed" { @for speed in SPEEDS { option value=(speed) selected[speed == "1"] { (speed) "×" } } }
                span.soft data-clock {}
            }
            input type="range" aria-label="Time in the recording" min="0" step="any" value="0";
        }
        @if !playback.marks.is_empty() {
            (over_time(playback, "Where the checks found something", playback.marks.iter(), None))
            ul.marks { @for mark in &playback.marks { li {
                button class=(tone(mark.level)) type="button" data-at=(mark.during.from_s) disabled { (format!("{:.1} s", mark.during.from_s)) } " " (mark.words)
            } } }
        }
        @if !playback.plots.is_empty() { (plots(playback)) }
    } }
}
