//! Labelled form fields.

use maud::{Markup, html};

pub fn hidden(name: &str, value: impl std::fmt::Display) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// What a field is called, to the server and to its reader.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    name: &'a str,
    label: &'a str,
    hint: &'a str,
    required: bool,
}

pub fn field<'a>(name: &'a str, label: &'a str) -> Field<'a> {
    Field { name, label, hint: "", required: true }
}

impl<'a> Field<'a> {
    pub fn name(self) -> &'a str {
        self.name
    }

    pub fn hint(self, hint: &'a str) -> Self {
        Self { hint, ..self }
    }

    pub fn optional(self) -> Self {
        Self { required: false, ..self }
    }

    fn around(self, control: Markup) -> Markup {
        html! { label.field { span { (self.label) } (control) @if !self.hint.is_empty() { small { (self.hint) } } } }
    }

    pub fn text(self, value: &str) -> Markup {
        self.around(html! { input name=(self.name) value=(value) required[self.required]; })
    }

    /// HTML drops a newline that opens the text, so one is always added.
    pub fn area(self, rows: u32, value: &str) -> Markup {
        self.around(html! { textarea name=(self.name) rows=(rows) required[self.required] { "\n" (value) } })
    }

    /// Each option is its value and its words.
    pub fn choice(
        self,
        options: impl IntoIterator<Item = (String, String)>,
        chosen: &str,
    ) -> Markup {
        self.around(html! { select name=(self.name) {
            @for (value, words) in options { option value=(value) selected[value == chosen] { (words) } }
        } })
    }
}
