//! The frame, look and script that every page shares. Pages work without the script, and hold no
//! inline script or style, so that [`POLICY`] can forbid both.

pub mod forms;
pub mod markdown;
mod parts;
pub mod refill;
mod tables;
mod tags;

use std::sync::LazyLock;

use hotpod_primitives::Digest;
use maud::{DOCTYPE, Markup, html};
pub use parts::*;

/// The content security policy. It ends with `form-action`, so a page can add a source to that.
pub const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'";

/// Each file to serve at `<root>/assets/<name>`: its name, type and text.
pub const ASSETS: [(&str, &str, &str); 3] = [
    ("site.css", "text/css; charset=utf-8", include_str!("../assets/site.css")),
    ("site.js", "text/javascript; charset=utf-8", include_str!("../assets/site.js")),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

/// In each asset's address, so that browsers may keep it for good.
static EDITION: LazyLock<String> =
    LazyLock::new(|| format!("{:.10}", Digest::of_parts(ASSETS.map(|(.., text)| text))));

/// The stylesheet and the script that only the market's pages load: each one's name, type and text.
pub const MARKET_ASSETS: [(&str, &str, &str); 2] = [
    ("market.css", "text/css; charset=utf-8", include_str!("../assets/market.css")),
    ("market.js", "text/javascript; charset=utf-8", include_str!("../assets/market.js")),
];

/// Loads those, from within a page's content.
pub fn market_assets(root: &str) -> Markup {
    static EDITION: LazyLock<Digest> =
        LazyLock::new(|| Digest::of_parts(MARKET_ASSETS.map(|(.., text)| text)));
    let asset = |name| format!("{root}/assets/{name}?{:.10}", *EDITION);
    html! { link rel="stylesheet" href=(asset("market.css")); script type="module" src=(asset("market.js")) {} }
}

pub struct Frame<'a> {
    /// The path that the site is served below, with no slash at the end.
    pub root: &'a str,
    pub title: &'a str,
    pub navigation: Markup,
    pub footer: Markup,
    /// On a page that keeps itself fresh: a number that changes when the page does.
    pub live: Option<i64>,
}

impl Frame<'_> {
    pub fn around(self, content: Markup) -> Markup {
        let asset = |name| format!("{}/assets/{name}?{}", self.root, *EDITION);
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · Hotpod" }
                    link rel="stylesheet" href=(asset("site.css"));
                    link rel="icon" href=(asset("icon.svg"));
                    script defer src=(asset("site.js")) {}
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    header.top { div.wide {
                        a.brand href={ (self.root) "/" } { img src=(asset("icon.svg")) alt="" width="26" height="26"; "Hotpod" }
                        (self.navigation)
                    } }
                    main #main .wide data-live=[self.live] { (content) }
                    footer.wide { (self.footer) }
                }
            }
        }
    }
}
