//! The console's files, which are in the binary and need no token.

use std::collections::BTreeMap;

use actix_web::http::{StatusCode, header};
use actix_web::{HttpRequest, HttpResponse};
use hotpod_workbench::plain_words::PLAIN_WORDS;

use crate::answer::{JSON, typed, with_header};

macro_rules! embedded {
    ($($name:literal)+) => { &[$(($name, include_str!(concat!("../console/", $name)))),+] };
}

const FILES: &[(&str, &str)] = embedded! {
    "index.html" "console.css" "actions.js" "daemon.js" "dialog.js" "dom.js" "editor.js"
    "format.js" "main.js" "pages/board.js" "pages/daemons.js" "pages/findings.js"
    "pages/history.js" "pages/overview.js" "pages/pull.js" "pages/pulls.js" "pages/report.js" "pages/run.js"
    "pages/scout.js" "pages/scouts.js" "pages/settings.js" "pages/stories.js" "pages/ticket.js"
    "parts.js" "place.js" "views/bakeoff.js"
    "views/diff.js" "views/log.js" "views/needs.js" "views/plots.js"
    "views/markdown.js" "views/progress.js" "views/tests.js" "views/review.js" "views/turns.js"
};

/// With no Trusted Types policy allowed, a browser that knows them refuses to parse any string as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'; connect-src 'self'";

fn file(name: &str) -> Option<HttpResponse> {
    let shared = || {
        let name = name.strip_prefix("assets/")?;
        hotpod_layout::ASSETS.iter().find(|(asset, ..)| *asset == name).map(|(.., text)| *text)
    };
    let text = FILES.iter().find(|(own, _)| *own == name).map(|(_, text)| *text).or_else(shared)?;
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript",
    };
    Some(typed(StatusCode::OK, kind, text))
}

/// `peers` are the other daemons, which the page may call.
pub fn page(http: &HttpRequest, peers: &[String]) -> Option<HttpResponse> {
    match http.path() {
        "/next.html" | "/classic.html" => {
            let location = match http.query_string() {
                "" => "/".into(),
                query => format!("/?{query}"),
            };
            let moved = typed(StatusCode::MOVED_PERMANENTLY, "text/plain", "");
            Some(with_header(moved, header::LOCATION, location))
        }
        "/" | "/index.html" => {
            let policy = peers.iter().fold(POLICY.to_owned(), |policy, peer| policy + " " + peer);
            let page = with_header(file("index.html")?, header::CONTENT_SECURITY_POLICY, policy);
            let page = with_header(page, header::CROSS_ORIGIN_OPENER_POLICY, "same-origin");
            Some(with_header(page, header::REFERRER_POLICY, "same-origin"))
        }
        "/diff.css" => Some(typed(StatusCode::OK, "text/css", hotpod_diff_view::STYLE)),
        "/words.json" => {
            let words: BTreeMap<_, _> = PLAIN_WORDS.iter().copied().collect();
            Some(typed(StatusCode::OK, JSON, serde_json::json!(words).to_string()))
        }
        path => file(path.strip_prefix('/')?),
    }
}
