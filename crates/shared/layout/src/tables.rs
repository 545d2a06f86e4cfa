//! Tables that a phone can show whole.

use maud::Markup;

use crate::tags;

/// Gives each cell its column's heading, in every table of at least `fewest` columns. On a phone
/// the style then shows each row as a block of labelled values.
pub fn label_cells(html: &str, fewest: usize) -> Markup {
    let mut all = tags::read(html);
    let mut headings = Vec::<String>::new();
    let mut in_head = false;
    let mut column = 0;
    for tag in &mut all {
        match tag.name() {
            "thead" => {
                in_head = true;
                headings.clear();
            }
            "/thead" => in_head = false,
            "th" if in_head => headings.push(String::new()),
            "tr" => column = 0,
            "td" | "th" => {
                let span = tag.get("colspan").and_then(|span| span.parse().ok()).unwrap_or(1_usize);
                if let Some(heading) = headings.get(column).filter(|_| headings.len() >= fewest) {
                    tag.set("data-label", if span == 1 { heading } else { "" });
                }
                column += span;
            }
            _ => {}
        }
        if let Some(heading) = headings.last_mut().filter(|_| in_head) {
            heading.push_str(&tag.text);
        }
    }
    tags::write(&all)
}

#[cfg(test)]
mod tests {
    use maud::html;

    use crate::{markdown, table};

    #[test]
    fn each_cell_names_its_column() {
        let rows = html! { tr { td { "a" } td.num { "1" } td {} } tr { td colspan="3" { "All" } } };
        let labelled = table("Pods", &["Pod & name", "#Prize", "Note"], rows.clone()).0;
        assert!(labelled.contains(r#"<td data-label="Pod &amp; name">a</td>"#), "{labelled}");
        assert!(labelled.contains(r#"<td class="num" data-label="Prize">1</td>"#), "{labelled}");
        assert!(labelled.contains(r#"<td colspan="3" data-label="">All</td>"#), "{labelled}");
        assert!(!table("Pods", &["Pod", "Prize"], rows).0.contains("data-label"));
    }

    #[test]
    fn a_users_heading_stays_text() {
        let text = "| `a` \" onclick=\"b | c |\n|-|-|\n| [d](e '> <td>') | f |";
        let labelled = markdown::user_text(text).0;
        assert!(labelled.contains(r#"data-label="a &quot; onclick=&quot;b""#), "{labelled}");
        assert_eq!(labelled.matches("data-label").count(), 2, "{labelled}");
    }
}
