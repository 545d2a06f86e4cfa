//! A run's events as part of a page.

use std::collections::HashMap;

use maud::{Markup, html};

use crate::{Act, Event};

/// The rules that [`transcript`] needs. They take their colours from the page.
pub const TRANSCRIPT_STYLE: &str = "\
.transcript{list-style:none;margin:0;padding:0}\
.transcript>li{display:grid;grid-template-columns:3rem minmax(0,1fr);gap:.5rem;margin:.4rem 0}\
.transcript time{opacity:.7;font-variant-numeric:tabular-nums}\
.transcript p,.transcript pre{margin:0;white-space:pre-wrap;overflow-wrap:anywhere}\
.transcript pre{margin:.3rem 0;max-height:24rem;overflow:auto}\
.transcript summary{cursor:pointer;overflow-wrap:anywhere}";

/// Messages in full, and each use of a tool as a line that opens to its input and result.
pub fn transcript(events: &[Event]) -> Markup {
    let mut results = HashMap::new();
    for event in events {
        if let Act::ToolResult { id, output, failed } = &event.act {
            results.insert(id, (output, *failed, event.is_cut));
        }
    }
    let shown = |event: &Event| match &event.act {
        Act::Message { text } | Act::Output { text } => {
            Some(html! { p { (text) (cut(event.is_cut)) } })
        }
        Act::Error { text } => Some(html! { p { strong { "Error: " } (text) } }),
        Act::FileChanged { path } => Some(html! { p { "Changed " code { (path) } } }),
        Act::ToolUse { id, tool, summary, input } => Some(html! {
            details {
                summary {
                    (tool) " " code { (summary) }
                    @if let Some((_, true, _)) = results.get(id) { " " strong { "failed" } }
                }
                @if input != summary { pre { (input) (cut(event.is_cut)) } }
                @if let Some((output, _, is_cut)) = results.get(id) { pre { (output) (cut(*is_cut)) } }
            }
        }),
        Act::ToolResult { .. } | Act::Usage(_) => None,
    };
    html! {
        ol.transcript {
            @for event in events {
                @if let Some(shown) = shown(event) {
                    li { time { (clock(event.at_ms)) } (shown) }
                }
            }
        }
    }
}

fn cut(is_cut: bool) -> &'static str {
    if is_cut { " […]" } else { "" }
}

fn clock(at_ms: u64) -> String {
    format!("{}:{:02}", at_ms / 60_000, at_ms / 1000 % 60)
}
