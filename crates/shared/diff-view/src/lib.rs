//! Shows a patch for review.
//!
//! [`Patch::parse`] finds the files in git's text. [`Patch::view`] and [`Patch::file`] give as many of
//! their lines as a page can hold, as plain data: numbered, coloured, and with changed words marked.
//! That data is drawn as HTML here, or sent as JSON to a script that draws it with the same [`STYLE`].

mod colour;
mod compare;
mod hidden;
mod html;
mod model;
mod parse;
mod view;
mod words;

pub use compare::{Comparison, Pair};
pub use hidden::spelled_out;
pub use html::{Place, size};
pub use model::{Change, Diff, File, Hunk, Line, LineKind, Span, Tone};
pub use parse::Patch;
pub use view::Room;

/// The stylesheet. It takes its page's colours from the variables of `hotpod-layout`.
pub const STYLE: &str = include_str!("../assets/diff.css");
