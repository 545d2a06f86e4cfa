//! A custody unit's downloads. Their links expire, so this page is never kept.

use crate::pages::market::prelude::*;
use crate::pages::market::until;

pub async fn show(visit: &Visit<'_>) -> Answer {
    let (order, seq) = (super::id(visit)?, visit.number("seq")?);
    let unit = visit.app.unit_files(&who(visit)?, order, seq.into()).await?;
    let title = format!("Files of unit {seq}");
    let rows = html! { @for link in &unit.files { tr {
        td { a href=(link.url) { (link.file.path) } } td.num { (spelled(link.file.bytes)) } td { code { (link.file.sha256) } }
    } } };
    let content = html! {
        (heading(&title, html! { "Of order " (crate::pages::market::order_link(visit, order)) ". The site computed each hash from the bytes that it holds." }))
        section.card aria-label="Downloads" {
            (table(&title, &["Path", "#Bytes", "SHA-256"], rows))
            p.soft {
                "These links work until " (until(unit.expires_at)) "."
                @if let Some(last) = unit.kept_until { " The files are kept until " (when(last)) "." }
            }
            p { "This fetches them all, and checks each hash:" }
            (copyable(&format!("launchpad market download {order} {seq}")))
        }
    };
    frame(visit, &title, content).answer(visit)
}
