//! Code on a page: the stylesheet that draws it, and which of its lines are asked for.

use std::sync::LazyLock;

use hotpod_primitives::Digest;

use super::prelude::*;

/// The diff viewer's stylesheet as an asset: its name, type and text.
pub const STYLESHEET: (&str, &str, &str) =
    ("diff.css", "text/css; charset=utf-8", hotpod_diff_view::STYLE);

/// In the stylesheet's address, so that browsers may keep it for good.
static EDITION: LazyLock<Digest> = LazyLock::new(|| Digest::of(hotpod_diff_view::STYLE));

/// Goes above the first code on a page.
pub fn stylesheet(visit: &Visit) -> Markup {
    let address = visit.url(format!("/assets/{}?{:.10}", STYLESHEET.0, *EDITION));
    html! { link rel="stylesheet" href=(address); }
}

/// The position of the first line to show.
pub fn first_line(visit: &Visit) -> usize {
    visit.text("from").parse().unwrap_or(0)
}
