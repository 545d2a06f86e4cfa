//! The tools: what each takes, as a schema and as a check.

use hotpod_primitives::keywords;
use serde_json::{Map, Value, json};

use super::Arguments;
use crate::Invalid;
use crate::cut;
use crate::errors::require;

keywords! {
    pub enum Name {
        Status = "status",
        Attention = "attention",
        Report = "report",
        Runs = "runs",
        Run = "run",
        Board = "board",
        Ticket = "ticket",
        BoardDiff = "board_diff",
        SweepPreview = "sweep_preview",
        Scouts = "scouts",
        ScoutShow = "scout_show",
        FileTicket = "file_ticket",
        SendBack = "send_back",
        Babysit = "babysit",
        Requeue = "requeue",
        Hold = "hold",
        Steer = "steer",
        Scout = "scout",
        ScoutFile = "scout_file",
        ScoutStop = "scout_stop",
        ScoutAsk = "scout_ask",
        ScoutSteer = "scout_steer",
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Positive,
    Flag,
    /// An optional one is by default the first.
    OneOf(&'static [&'static str]),
}

/// A name, which ends in `?` if it is optional; its kind; and what it means.
type Argument = (&'static str, Kind, &'static str);

#[derive(Clone)]
pub struct Tool {
    pub name: Name,
    pub writes: bool,
    description: &'static str,
    arguments: Vec<Argument>,
}

impl Name {
    #[rustfmt::skip]
    pub fn tool(self) -> Tool {
        use Kind::{Flag, OneOf, Positive, Text};
let ticket = ("ticket", Text, "The ticket's key");
let run = ("run", Positive, "The run's id");
let scout = ("scout", Positive, "The scout's id");
let limit = ("limit?", Positive, "The most rows");
let answers = ("answers?", Positive, "The id of the scout's message that this answers");
        let note = |meaning| ("note", Text, meaning);
        let (description, mut arguments) = match self {
            Self::Status => ("Live runs, the queue and the agents. With several projects and none named, every project in brief.", vec![]),
            Self::Attention => ("What needs a person: questions, pull requests, failures and stuck waits. With none named, in every project.", vec![]),
            Self::Report => ("What shipped, what failed, and how much of it needed a person", vec![("since?", Text, "Nh, Nd or all. By default 7d.")]),
            Self::Runs => ("Ended runs, oldest first", vec![limit]),
            Self::Run => ("One run", vec![run, ("view?", OneOf(&["detail", "files", "ledger", "turns"]), "Which part of it")]),
            Self::Board => ("Open tickets by state, and open stories", vec![]),
            Self::Ticket => ("One ticket, with its body, runs and notes", vec![("key", Text, "The ticket's key")]),
            Self::BoardDiff => ("How the store differs from the board. The board is the store's own, so it never does.", vec![]),
            Self::SweepPreview => ("What a sweep would do to each live run now. It changes nothing.", vec![]),
            Self::Scouts => ("Investigations, newest first", vec![limit]),
            Self::ScoutShow => ("One investigation, with its tasks, reports, action items and thread", vec![scout]),
            Self::FileTicket => ("File a ticket to the backlog, from which only a person can move it", vec![
                ("body", Text, "Markdown: `# Title`, `## Summary`, `## Acceptance criteria`, `## Verify command(s)`, and `## Estimate & dependencies` (`Estimate: 20 min · Depends on: none`)"),
                note("The ticket's first note"),
            ]),
            Self::SendBack => ("Send a run's pull request back to its implementer", vec![run, note("What to change")]),
            Self::Babysit => ("Send a ticket's pull request back to its implementer", vec![ticket, note("What to change")]),
            Self::Requeue => ("Put a failed ticket back in the queue", vec![ticket, note("What its next run should know")]),
            Self::Hold => ("Start no more tickets until a person lifts the hold. Live runs finish.", vec![note("Why")]),
            Self::Steer => ("Amend a ticket for every later prompt, or give a hint", vec![
                ticket, note("The amendment or hint"), ("hint?", Flag, "For one turn only"), ("now?", Flag, "Restart the implementer's turn with it"),
            ]),
            Self::Scout => ("Queue an investigation, in throwaway checkouts of main", vec![
                ("kind", OneOf(&["bug", "research", "recon", "guardrails"]), "What it is for"), note("The ask"),
                ("lead?", Text, "A name in [scout.leads]"), ("helper?", Text, "A name in [scout.helpers]"),
                ("swarm?", Positive, "Helpers at once"), ("minutes?", Positive, "Its time budget"),
                ("subject?", Text, "What it is about: run:ID, defect:RUN, ticket:KEY or pr:URL"),
            ]),
            Self::ScoutFile => ("File a scout's action item to the backlog", vec![scout, ("item", Positive, "The item's position"), note("The ticket's first note")]),
            Self::ScoutStop => ("Stop a scout, or one of its tasks", vec![scout, ("task?", Positive, "A task to stop alone"), ("note?", Text, "Why. It is required without `task`.")]),
            Self::ScoutAsk => ("Ask the lead of a scout that has ended with a report. The answer appears in its thread.", vec![scout, note("The question"), answers]),
            Self::ScoutSteer => ("Have a scout that has ended with a report make another pass", vec![scout, note("Where to look next"), answers]),
        };
let writes = self >= Self::FileTicket;
let must_name = self >= Self::ScoutStop;
if writes { arguments.push(("author", Text, "Who is acting. It is recorded as `AUTHOR via MCP`.")); }
        arguments.push((if must_name { "project" } else { "project?" }, Text, "A project's name, or its repository's path"));
        Tool { name: self, writes, description, arguments }
    }
}

impl Tool {
    /// Each with whether it is required.
    fn arguments(&self) -> impl Iterator<Item = (Argument, bool)> {
        let each = self.arguments.iter();
        each.map(|&(name, kind, meaning)| {
            ((name.trim_end_matches('?'), kind, meaning), !name.ends_with('?'))
        })
    }

    pub(super) fn describe(&self) -> Value {
        let property = |((name, kind, description), is_required): (Argument, bool)| {
            let schema = match kind {
                Kind::Text => {
                    json!({ "type": "string", "minLength": 1, "description": description })
                }
                Kind::Positive => {
                    json!({ "type": "integer", "minimum": 1, "description": description })
                }
                Kind::Flag => {
                    json!({ "type": "boolean", "default": false, "description": description })
                }
                Kind::OneOf(words) if is_required => {
                    json!({ "type": "string", "enum": words, "description": description })
                }
                Kind::OneOf(words) => {
                    json!({ "type": "string", "enum": words, "default": words.first(), "description": description })
                }
            };
            (name.to_owned(), schema)
        };
        let required: Vec<_> = self
            .arguments()
            .filter_map(|((name, ..), is_required)| is_required.then_some(name))
            .collect();
        let properties: Map<_, _> = self.arguments().map(property).collect();
        json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": { "type": "object", "properties": properties, "required": required, "additionalProperties": false },
            "annotations": { "readOnlyHint": !self.writes, "destructiveHint": false },
        })
    }

    /// Null stands for an argument that is left out.
    pub(super) fn check(&self, given: &Arguments) -> Result<(), Invalid> {
        let names: Vec<_> = self.arguments().map(|((name, ..), _)| name).collect();
        if let Some(unknown) = given.keys().find(|name| !names.contains(&name.as_str())) {
            let rule = format!("takes no `{}`: it takes {}", cut(unknown, 100), names.join(", "));
            return Err(Invalid::new(self.name, rule));
        }
        let value = |name| given.get(name).filter(|value| !value.is_null());
        for ((name, kind, _), is_required) in self.arguments() {
            let wanted = match (value(name), kind) {
                (None, _) if is_required && name == "project" => {
                    "given: the `status` tool lists the projects".into()
                }
                (None, _) if is_required => "given".into(),
                (Some(value), Kind::Text)
                    if value.as_str().is_none_or(|text| text.trim().is_empty()) =>
                {
                    "text that is not blank".into()
                }
                (Some(value), Kind::Positive) if value.as_i64() < Some(1) => {
                    "a positive integer".into()
                }
                (Some(value), Kind::Flag) if !value.is_boolean() => "true or false".into(),
                (Some(value), Kind::OneOf(words)) if !words.iter().any(|word| value == word) => {
                    format!("one of {}", words.join(", "))
                }
                _ => continue,
            };
            return Err(Invalid::new(format!("`{name}`"), format!("must be {wanted}")));
        }
        let is_unexplained =
            self.name == Name::ScoutStop && value("task").or(value("note")).is_none();
        require(!is_unexplained, "`note`", "must be given, unless `task` is")
    }
}
