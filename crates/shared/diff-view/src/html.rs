//! Draws the model as HTML that needs no script.

use maud::{Markup, html};

use crate::{Change, Comparison, Diff, File, Line, LineKind, Pair, Span, Tone, spelled_out};

/// A longer list of files starts folded.
const FILES_LISTED_OPEN: usize = 25;

/// Where a diff is drawn.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// What its elements' ids start with. Each diff on a page needs its own.
    pub id: &'a str,
    /// The page that shows more lines, given `file=INDEX&from=LINE`, if there is one.
    pub address: Option<&'a str>,
}

impl Place<'_> {
    fn lines_from(self, file: &File, from: usize) -> Option<String> {
        let address = self.address?;
        let joint = if address.contains('?') { '&' } else { '?' };
        Some(format!("{address}{joint}file={}&from={from}", file.index))
    }
}

/// A number of bytes as people say it: `812 B`, `4.2 kB`, `5.0 MB`.
pub fn size(bytes: usize) -> String {
    match bytes {
        0..1000 => format!("{bytes} B"),
        1000..1_000_000 => format!("{}.{} kB", bytes / 1000, bytes % 1000 / 100),
        _ => format!("{}.{} MB", bytes / 1_000_000, bytes % 1_000_000 / 100_000),
    }
}

fn counts(added: usize, deleted: usize) -> Markup {
    html! { b.plus { "+" (added) } " " b.minus { "−" (deleted) } }
}

fn files_changed(count: usize) -> Markup {
    html! { (count) @if count == 1 { " file" } @else { " files" } " changed" }
}

impl Diff {
    /// The list of files, then each file that has lines to show.
    pub fn html(&self, place: Place) -> Markup {
        let id = |file: &File| format!("{}-{}", place.id, file.index);
        html! { div.patch { @if self.files.is_empty() { p.empty { "Nothing is changed." } } @else {
            details.patch-list open[self.files.len() <= FILES_LISTED_OPEN] {
                summary { (files_changed(self.files.len())) " " span.patch-size { (counts(self.added, self.deleted)) } }
                ul { @for file in &self.files { li {
                    @let link = if file.is_shown() { Some(format!("#{}", id(file))) } else { place.lines_from(file, 0) };
                    a href=[link] { (file.name) } " " (file.sizes())
                } } }
            }
            @for file in self.files.iter().filter(|file| file.is_shown()) { div id=(id(file)) { (file.html(place)) } }
            (unshown(self.files.iter().filter(|file| !file.is_shown()).count(), place))
        } } }
    }

    /// Whether every line of every file is given.
    pub fn is_whole(&self) -> bool {
        self.files.iter().all(|file| file.next.is_none())
    }
}

fn unshown(count: usize, place: Place) -> Markup {
    html! { @if count > 0 { p.patch-more {
        (count) @if count == 1 { " more file does" } @else { " more files do" } " not fit on this page."
        @if place.address.is_some() { " Open each from the list of files." }
    } } }
}

impl File {
    fn is_shown(&self) -> bool {
        !self.hunks.is_empty() || self.length == 0
    }

    fn sizes(&self) -> Markup {
        let change = match self.change {
            Change::Added => "new ",
            Change::Deleted => "deleted ",
            Change::Renamed => "renamed ",
            Change::Copied => "copied ",
            Change::Modified => "",
        };
        html! { span.patch-size { (change) (counts(self.added, self.deleted)) " " (size(self.bytes)) } }
    }

    /// The file's changes, under a heading that folds them.
    pub fn html(&self, place: Place) -> Markup {
        html! { details.patch-file open {
            summary { code { (self.name) } " " (self.sizes()) }
            @for note in &self.notes { p.patch-note { (note) } }
            div.patch-lines { @for hunk in &self.hunks {
                div.patch-hunk { (hunk.header) }
                @for line in &hunk.lines { div data-old=[line.old] data-new=[line.new] { (code(line)) } }
            } }
            (self.more(place))
        } }
    }

    /// A file from [`File::source`]. Its line 12 has the id `L12`, after the place's.
    pub fn source_html(&self, place: Place) -> Markup {
        html! { div.patch-file.source {
            div.patch-lines { @for line in self.hunks.iter().flat_map(|hunk| &hunk.lines) {
                div id=[line.new.map(|number| format!("{}L{number}", place.id))] data-new=[line.new] { (code(line)) }
            } }
            (self.more(place))
        } }
    }

    fn more(&self, place: Place) -> Markup {
        html! { @if let Some(next) = self.next { p.patch-more {
            @let left = self.length - next;
            (left) @if left == 1 { " more line is" } @else { " more lines are" } " not shown. "
            @if let Some(address) = place.lines_from(self, next) { a href=(address) { "Read on" } }
        } } }
    }
}

fn code(line: &Line) -> Markup {
    let spans = html! { @for one in &line.spans { (span(one)) } };
    html! { @match line.kind {
        LineKind::Added => ins { (spans) },
        LineKind::Deleted => del { (spans) },
        LineKind::Same => span { (spans) },
        LineKind::Note => span.t-comment { (spans) },
    } }
}

fn span(Span { text, tone, changed }: &Span) -> Markup {
    let class = tone.map(|tone| match tone {
        Tone::Comment => "t-comment",
        Tone::String => "t-string",
        Tone::Constant => "t-constant",
        Tone::Keyword => "t-keyword",
        Tone::Function => "t-function",
        Tone::Type => "t-type",
        Tone::Hidden => "t-hidden",
    });
    html! {
        @if *changed { mark class=[class] { (text) } }
        @else if class.is_some() { span class=[class] { (text) } }
        @else { (text) }
    }
}

impl Comparison {
    /// The list of files, then each file's two changes side by side. Each side has a name and a place.
    pub fn html(&self, sides: [(&str, Place); 2]) -> Markup {
        let [(_, first), _] = sides;
        let is_shown = |pair: &Pair| pair.sides.iter().flatten().any(File::is_shown);
        let pairs = || self.pairs.iter().enumerate();
        html! { div.patch {
            details.patch-list open[self.pairs.len() <= FILES_LISTED_OPEN] {
                summary { (files_changed(self.pairs.len())) " by either" }
                table {
                    thead { tr { th scope="col" { "File" } @for (name, _) in sides { th scope="col" { (name) } } } }
                    tbody { @for (index, pair) in pairs() { tr {
                        td { a href=[is_shown(pair).then(|| format!("#{}-{index}", first.id))] { (spelled_out(&pair.path)) } }
                        @for (files, (_, place)) in pair.sides.iter().zip(sides) { td {
                            @if files.is_empty() { span.patch-size { "unchanged" } }
                            @for file in files { a href=[place.lines_from(file, 0)] { (file.sizes()) } }
                        } }
                    } } }
                }
            }
            @for (index, pair) in pairs().filter(|(_, pair)| is_shown(pair)) {
                div.patch-pair id={ (first.id) "-" (index) } { (pair.html(sides)) }
            }
            (unshown(self.pairs.iter().filter(|pair| !is_shown(pair)).count(), first))
        } }
    }
}

impl Pair {
    fn html(&self, sides: [(&str, Place); 2]) -> Markup {
        let columns = if self.is_same { 1 } else { 2 };
        html! { @for (files, (name, place)) in self.sides.iter().zip(sides).take(columns) { div {
            p.patch-side { @if self.is_same { "Both make the same change" } @else { (name) } }
            @if files.is_empty() { p.empty { "Leaves " code { (spelled_out(&self.path)) } " alone." } }
            @for file in files { (file.html(place)) }
        } } }
    }
}
