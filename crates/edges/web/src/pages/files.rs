//! A pod's folders and files, as they are now or as a round found them.

use std::borrow::Cow;

use hotpod_app::{EntryKind, Found, TreeEntry};
use hotpod_diff_view::{File, Place, size, spelled_out};
use hotpod_primitives::{Slug, path_number};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::prelude::*;
use super::{code, names};

const ESCAPED_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const CHILDREN_A_PAGE: usize = 500;
/// A longer README is only listed.
const LONGEST_README_BYTES: usize = 256 << 10;

/// The top folder of a pod, from which the addresses of its files follow.
#[derive(Clone)]
pub struct Folder {
    address: String,
    round: Option<u32>,
}

impl Folder {
    /// With a round's number, the files are those that the round started from.
    pub fn top(visit: &Visit, slug: &Slug, round: Option<u32>) -> Self {
        Self { address: visit.url(format!("/p/{slug}/files/")), round }
    }

    /// The address of a path. A folder's ends with a slash, so that its README's links work.
    pub fn url(&self, path: &str) -> String {
        let query = self.round.map(|round| format!("?round={round}")).unwrap_or_default();
        format!("{}{}{query}", self.address, utf8_percent_encode(path, ESCAPED_IN_A_PATH))
    }
}

/// A file's text, unless it is binary.
pub fn text_of(bytes: &[u8]) -> Option<Cow<'_, str>> {
    if bytes.contains(&0) {
        return None;
    }
    Some(String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)))
}

fn size_of(entry: &TreeEntry) -> String {
    size(entry.size.try_into().unwrap_or(usize::MAX))
}

/// What to draw: a path, from which of its lines or children on.
struct Asked {
    top: Folder,
    path: String,
    from: usize,
}

impl Asked {
    fn folder(&self, mut children: Vec<TreeEntry>, readme: Option<(String, Vec<u8>)>) -> Markup {
        children.sort_by_key(|child| child.kind != EntryKind::Folder);
        let inside = if self.path.is_empty() { String::new() } else { format!("{}/", self.path) };
        let next = self.from.saturating_add(CHILDREN_A_PAGE);
        let readme =
            readme.filter(|(_, bytes)| self.from == 0 && bytes.len() <= LONGEST_README_BYTES);
        html! {
            div.patch-list { ul { @for child in children.iter().skip(self.from).take(CHILDREN_A_PAGE) { li {
                @let slash = if child.kind == EntryKind::Folder { "/" } else { "" };
                @let name = format!("{}{slash}", child.path.display());
                a href=(self.top.url(&format!("{inside}{name}"))) { (spelled_out(&name)) }
                span.patch-size { @match child.kind {
                    EntryKind::Folder => "folder",
                    EntryKind::Symlink => "link",
                    EntryKind::Submodule => "submodule",
                    EntryKind::File | EntryKind::Executable => (size_of(child)),
                } }
            } } } }
            @if next < children.len() {
                @let joint = if self.top.round.is_some() { '&' } else { '?' };
                p { a.button href={ (self.top.url(&inside)) (joint) "from=" (next) } { (children.len() - next) " more" } }
            }
            @if let Some((name, bytes)) = &readme { @if let Some(text) = text_of(bytes) { section.card.prose {
                h2 { (name) }
                @if name.to_lowercase().ends_with(".md") { (markdown::user_text(&text)) } @else { pre { (text) } }
            } } }
        }
    }

    fn file(&self, entry: &TreeEntry, content: Option<&[u8]>) -> Markup {
        let unshown =
            |why: &str| empty(format!("{why} ({}). Clone the pod to read it.", size_of(entry)));
        match (entry.kind, content.map(text_of)) {
            (EntryKind::Submodule, _) => empty(format!("A submodule, at commit {:.12}.", entry.id)),
            (EntryKind::Symlink, Some(Some(to))) => {
                empty(format!("A link to {}", spelled_out(&to)))
            }
            (_, None) => unshown("This file is too large to show"),
            (_, Some(None)) => unshown("This file is not text"),
            (_, Some(Some(text))) if text.is_empty() => empty("This file is empty."),
            (_, Some(Some(text))) => {
                let file = File::source(&self.path, &text, self.from);
                let address = self.top.url(&self.path);
                html! {
                    p.soft { (counted(file.length, "line")) ", " (size_of(entry)) }
                    (file.source_html(Place { id: "", address: Some(&address) }))
                }
            }
        }
    }
}

/// The path as a heading, in which each folder above it is a link.
fn title(top: &Folder, slug: &Slug, path: &str) -> Markup {
    let mut above = String::new();
    let mut link = |name: &str| {
        above = format!("{above}{name}/");
        top.url(&above)
    };
    let mut names: Vec<&str> = path.split('/').collect();
    let own = names.pop().unwrap_or_default();
    html! { h1.path { @if path.is_empty() { "Files" } @else {
        a href=(top.url("")) { (slug) } " / "
        @for name in names { a href=(link(name)) { (spelled_out(name)) } " / " }
        (spelled_out(own))
    } } }
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let slug = visit.slug()?;
    let round = path_number(visit.text("round"));
    let path = percent_decode_str(visit.param("path")).decode_utf8_lossy();
    let path = path.trim_end_matches('/');
    let revision = visit.app.revision(slug.clone(), round).await?;
    let commit = revision.commit();
    let top = Folder::top(visit, &slug, round);
    let asked = Asked { top: top.clone(), path: path.to_owned(), from: code::first_line(visit) };
    let name = format!("files {slug} {commit} {round:?} {} {path}", asked.from);
    let draw = move |found| match found {
        Found::Folder { children, readme } => (true, asked.folder(children, readme)),
        Found::File { entry, content } => (false, asked.file(&entry, content.as_deref())),
    };
    let make = async || {
        let (is_folder, drawn) = visit.app.read_path(revision, path.to_owned(), draw).await?;
        let bytes = drawn.0.len();
        Ok(((is_folder, drawn), bytes))
    };
    let (is_folder, drawn) = &*visit.cache.get(name, 0, make).await?;
    if *is_folder && !visit.path().ends_with('/') {
        let inside = if path.is_empty() { String::new() } else { format!("{path}/") };
        return Ok(crate::answer::see_other(top.url(&inside)));
    }
    visit.page(if path.is_empty() { "Files" } else { path }, html! {
        p.crumbs { (names::pod(visit, &slug, slug.as_str())) " / Files" }
        (title(&top, &slug, path))
        p.soft {
            @match round {
                Some(number) => { "What " a href=(visit.url(format!("/p/{slug}/m/{number}"))) { "round " (number) } " starts from" }
                None => "The pod as it is now",
            }
            ", at commit " code { (format!("{commit:.12}")) } "."
        }
        (code::stylesheet(visit)) (drawn)
    })
}
