//! Puts what a person typed back into a finished page, with the error at its field. It works on the
//! page's HTML, so that it covers every form, whichever way that was written.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use maud::{Markup, html};

use crate::sentence;
use crate::tags::{self, Tag, escaped, unescaped};

/// A form as a browser sent it.
pub struct Sent<'a> {
    /// The path that it went to.
    pub action: &'a str,
    /// Without the hidden fields that change each time that the form is shown.
    pub fields: &'a HashMap<String, String>,
}

/// Why a form was refused.
#[derive(Default)]
pub struct Fault<'a> {
    /// It may name fields in backticks, as the API does.
    pub message: &'a str,
    /// The field at fault, if the message does not name it.
    pub field: Option<&'a str>,
    /// Whether some field was filled in wrongly. Otherwise the act itself was refused.
    pub is_mistyped: bool,
}

/// A field that a person sees.
struct Control {
    name: String,
    label: String,
    /// The place of its tag in the form.
    place: usize,
}

fn is_control(tag: &Tag) -> bool {
    matches!(tag.name(), "input" | "textarea" | "select") && tag.get("type") != Some("hidden")
}

impl Sent<'_> {
    /// What was sent under a tag's name, escaped.
    fn typed_in(&self, tag: &Tag) -> Option<String> {
        self.fields.get(tag.get("name")?).map(|text| escaped(text))
    }

    /// Whether this tag would have sent what was sent under its name.
    fn agrees_with(&self, tag: &Tag) -> Option<bool> {
        Some(self.typed_in(tag)? == tag.get("value").unwrap_or("on"))
    }

    fn came_from(&self, form: &[Tag]) -> bool {
        let action = form.first().and_then(|tag| tag.get("action"));
        let path = action.and_then(|action| action.split(['?', '#']).next());
        let mut hidden = form.iter().filter(|tag| tag.get("type") == Some("hidden"));
        let has = |name: &String| {
            let mut named = form.iter().filter(|tag| tag.get("name") == Some(name));
            named.any(|tag| is_control(tag) || self.agrees_with(tag) == Some(true))
        };
        !self.fields.is_empty()
            && path.is_none_or(|path| path == escaped(self.action))
            && hidden.all(|tag| self.agrees_with(tag) != Some(false))
            && self.fields.keys().all(has)
    }

    fn find_form(&self, page: &[Tag]) -> Option<Range<usize>> {
        let named = |name| (0..).zip(page).filter(move |(_, tag)| tag.name() == name);
        let mut forms = named("form").zip(named("/form")).map(|((start, _), (end, _))| start..end);
        forms.find(|form| page.get(form.clone()).is_some_and(|form| self.came_from(form)))
    }

    fn fill(&self, form: &mut [Tag]) {
        for tags in form.split_inclusive_mut(|tag| tag.name() == "/select") {
            let select = tags.iter().find(|tag| tag.name() == "select");
            if let Some(chosen) = select.and_then(|select| self.typed_in(select)) {
                choose(tags, &chosen);
            }
        }
        for tag in form {
            match (tag.name(), tag.get("type"), self.typed_in(tag)) {
                ("input", Some("hidden" | "file" | "password"), _) => {}
                ("input", Some("checkbox" | "radio"), _) => {
                    tag.switch("checked", self.agrees_with(tag) == Some(true));
                }
                ("input", _, Some(typed)) => tag.set("value", &typed),
                ("textarea", _, Some(typed)) => tag.text = format!("\n{typed}").into(),
                _ => {}
            }
        }
    }
}

/// Selects the option with this value. If that has gone, the page's own choice stays.
fn choose(tags: &mut [Tag], value: &str) {
    let is_chosen = |tag: &Tag| tag.name() == "option" && tag.get("value") == Some(value);
    if tags.iter().any(is_chosen) {
        for option in tags.iter_mut().filter(|tag| tag.name() == "option") {
            option.switch("selected", is_chosen(option));
        }
    }
}

fn controls(form: &[Tag]) -> Vec<Control> {
    let mut controls = vec![];
    let mut label = String::new();
    for (place, tag) in form.iter().enumerate() {
        if let Some(name) = tag.get("name").filter(|_| is_control(tag)) {
            let label = unescaped(tag.get("aria-label").unwrap_or(label.trim()));
            controls.push(Control { name: name.into(), label, place });
        }
        match tag.name() {
            "label" => label = tag.text.to_string(),
            "span" => label.push_str(&tag.text),
            "/label" => label.clear(),
            _ => {}
        }
    }
    controls
}

/// The control that the API's name for a field stands for. `terms.rubric[0].label` finds `rubric`,
/// and `title` finds `title.2`.
fn named<'a>(controls: &'a [Control], name: &str) -> Option<&'a Control> {
    let mut parts = [name].into_iter().chain(name.split(['.', '[']));
    parts.find_map(|part| {
        let numbered = |control: &&Control| control.name.split('.').next() == Some(part);
        controls.iter().find(|control| control.name == part).or(controls.iter().find(numbered))
    })
}

impl Fault<'_> {
    fn control<'a>(&self, controls: &'a [Control]) -> Option<&'a Control> {
        let quoted = self.message.split('`').skip(1).step_by(2);
        let found = self.field.into_iter().chain(quoted).find_map(|name| named(controls, name));
        match controls {
            [only] if self.is_mistyped => Some(only),
            _ => found,
        }
    }

    /// The message, with each field called by its label.
    fn reworded(&self, controls: &[Control], at_fault: Option<&Control>) -> String {
        let message = self.message.replace(" is not valid: must ", " must ");
        let reword = |(index, part): (usize, &str)| {
            if index % 2 == 0 {
                return part.to_owned();
            }
            let is_subject = index == 1 && message.starts_with('`') && self.is_mistyped;
            let control = if is_subject { at_fault } else { named(controls, part) };
            match control.filter(|control| !control.label.is_empty()) {
                Some(control) => format!("“{}”", control.label),
                None if !is_subject => format!("`{part}`"),
                None if part == "body" => "the form".into(),
                None => part.replace(['_', '.'], " "),
            }
        };
        message.split('`').enumerate().map(reword).collect()
    }
}

/// Marks a control as wrong, and ends its label with the reason.
fn mark(form: &mut [Tag], control: &Control, says: &Markup) {
    let tags = form.get_mut(control.place..).unwrap_or_default();
    let end = |name: &str| tags.iter().position(|tag| tag.name() == name);
    let label_end = end("/label").filter(|at| end("label").is_none_or(|next| *at < next));
    let own_end = tags.first().and_then(|tag| end(&format!("/{}", tag.name())));
    let last = label_end.map(|at| at - 1).or(own_end).unwrap_or(0);
    if let Some(tag) = tags.get_mut(last) {
        tag.text.to_mut().push_str(&html! { strong #fault .fault { (says) } }.0);
    }
    if let Some(tag) = tags.first_mut() {
        tag.set("aria-invalid", "true");
        tag.set("aria-describedby", "fault");
        tag.switch("autofocus", true);
    }
}

/// Opens each `details` that holds the tag which follows these.
fn unfold(before: &mut [Tag]) {
    let mut ended = 0;
    for tag in before.iter_mut().rev() {
        match tag.name() {
            "/details" => ended += 1,
            "details" if ended > 0 => ended -= 1,
            "details" => tag.switch("open", true),
            _ => {}
        }
    }
}

/// Shows the words that were sent with a form that is no longer there, to be copied.
pub fn salvaged<'a>(fields: impl IntoIterator<Item = (&'a String, &'a String)>) -> Markup {
    // Choices, ids and secrets hold no space.
    let written = fields.into_iter().filter(|(_, text)| text.trim().contains(char::is_whitespace));
    let written = BTreeMap::from_iter(written);
    html! { @if !written.is_empty() { div.notice.hot {
        p { "You had typed:" }
        @for text in written.values() { div.copy { pre { code { (text) } } } }
    } } }
}

/// Gives the page with the sent form as it was typed, and the fault in that form's words.
pub fn refill(page: &Markup, sent: &Sent, fault: &Fault) -> (Markup, Markup) {
    let mut all = tags::read(&page.0);
    let found = sent.find_form(&all);
    let lost = if found.is_none() {
        salvaged(sent.fields)
    } else {
        html! {}
    };
    let found = found.unwrap_or_default();
    let form = all.get_mut(found.clone()).unwrap_or_default();
    sent.fill(form);
    let controls = controls(form);
    let at_fault = fault.control(&controls);
    let says = sentence(&fault.reworded(&controls, at_fault));
    if let Some(control) = at_fault {
        mark(form, control, &says);
    }
    let shown = found.start + at_fault.map_or(0, |control| control.place);
    unfold(all.get_mut(..shown).unwrap_or_default());
    (html! { (lost) (tags::write(&all)) }, says)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forms::{field, hidden};

    fn page() -> Markup {
        let options = ["a", "b"].map(|value| (value.to_owned(), value.to_owned()));
        html! {
            @for unit in [1, 2] { details { summary { "Unit " (unit) } form action="/order?units=1" {
                (hidden("about", unit))
                (field("title.1", "Q&A title").text("usual"))
                (field("code", "Why").choice(options.clone(), "b"))
                details { (field("rubric", "Steps").hint("One to a line").area(2, "")) }
                label.check { input type="checkbox" name="ticked" checked; "Ticked" }
                button name="act" value="reject" { "Reject" }
            } } }
            form action="/order" { (field("when", "Ends at").text("")) button name="act" value="shorten" {} }
            form action="/order" { (field("when", "Opens at").text("")) button name="act" value="open" {} }
        }
    }

    fn refused(fields: &[(&str, &str)], message: &str) -> (String, String) {
        let fields =
            fields.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect();
        let fault = Fault { message, field: None, is_mistyped: true };
        let (page, says) = refill(&page(), &Sent { action: "/order", fields: &fields }, &fault);
        (page.0, says.0)
    }

    #[test]
    fn only_the_sent_form_is_filled_and_opened() {
        let typed = "\"></textarea><script>";
        let fields = [
            ("about", "2"),
            ("title.1", typed),
            ("code", "a"),
            ("rubric", typed),
            ("act", "reject"),
        ];
        let (filled, says) =
            refused(&fields, "`terms.rubric[0].label` is not valid: must be short");
        assert_eq!(says, "“Steps” must be short.");
        let (first, second) = filled.split_once("</form></details>").unwrap();
        assert!(page().0.starts_with(first));
        assert_eq!(second.matches(&escaped(typed)).count(), 2);
        assert_eq!(second.matches("<details open>").count(), 2);
        assert!(second.contains(r#"<option value="a" selected>a</option><option value="b">"#));
        assert!(!second.contains("checked") && !second.contains("<script>"));
        let reason =
            r#"</small><strong class="fault" id="fault">“Steps” must be short.</strong></label>"#;
        assert!(second.contains(reason) && second.contains("aria-invalid"), "{second}");
    }

    #[test]
    fn a_message_calls_fields_by_their_labels() {
        let unit = [("about", "1"), ("act", "reject")];
        for (fields, message, says) in [
            (unit.as_slice(), "`title` is too long", "“Q&amp;A title” is too long."),
            (&unit, "give a `code`, or run `help`", "Give a “Why”, or run <code>help</code>."),
            (&unit, "`max_units` is missing", "Max units is missing."),
            (&[("when", ""), ("act", "open")], "`until` is missing", "“Opens at” is missing."),
            (&[("act", "other")], "`body` is not valid", "The form is not valid."),
        ] {
            assert_eq!(refused(fields, message).1, says);
        }
        assert_eq!(refused(&[("act", "other")], "no").0, page().0);
    }
}
