//! The anchors, and how to check one.

use hotpod_market::timestamp;

use super::prelude::*;

pub async fn show(visit: &Visit<'_>) -> Answer {
    let listed = visit.app.anchors(visit.text("before").parse().ok()).await?;
    let api = |path: String| visit.url(format!("/api/market/anchors/{path}"));
    let lead = "Each hour, the head of every order, round and ledger that changed goes under one Merkle root.";
    visit.page("Transparency", html! {
        (heading("Transparency", lead))
        div.split {
            div { section.card {
                h2 { "Anchors" }
                @if listed.anchors.is_empty() { (empty("Nothing has been anchored yet.")) } @else {
                    (table("Anchors", &["#Anchor", "Made", "Root", "Leaves", "Timestamps"], html! { @for one in &listed.anchors { tr {
                        @let (id, root) = (one.anchor.anchor_id, one.anchor.root);
                        td.num { (id) } td { (time(timestamp(one.anchor.created_at))) }
                        td { code title=(root) { (format!("{root:.16}…")) } }
                        td { a href=(api(format!("{id}/leaves"))) { (thousands(one.anchor.leaf_count)) } }
                        td {
                            @for token in &one.tokens { a href=(api(format!("{id}/tokens/{}", token.n))) { (token.authority) } " " }
                            @if !one.timestamped { (badge("plain", "none")) }
                        }
                    } } }))
                }
                @if let Some(last) = listed.anchors.last().filter(|_| listed.has_more) {
                    a.button href={ "?before=" (last.anchor.anchor_id) } { "Older anchors" }
                }
            } }
            div { section.card {
                h2 { "What an anchor proves" }
                @if listed.authorities.is_empty() {
                    p.notice.hot { "This site asks no timestamp authority, so an anchor's time is only its own word." }
                } @else {
                    p { "Each root is sent to " (listed.authorities.join(", ")) " for a timestamp, so this site cannot backdate it." }
                }
                p { "Anyone who kept a receipt can see a later rewrite of what it holds. A leaf is a hash, and names no order." }
                (copyable("launchpad market receipt ORDER --save receipt.json"))
                p { a href=(visit.url("/docs/receipts")) { "Check a receipt offline" } }
            } }
        }
    })
}
