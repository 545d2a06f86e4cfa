//! The fields in which a pod's creator gives an upcoming round its checks.

use hotpod_pods::starter;
use hotpod_wire::person::{NewChecks, TestCommand};

use super::edit::{Filled, SCRIPT_HINT, value};
use super::prelude::*;

/// The choice that commits no checks.
pub const NEITHER: &str = "pushed";

/// `neither` is what the form calls that choice.
pub fn fields(filled: &Filled, neither: &str) -> Markup {
    let kinds = [
        ("command", "The project's own tests, by the command below"),
        ("script", "The Node script below"),
        (NEITHER, neither),
    ];
    let kinds = kinds.map(|(kind, words)| (kind.to_owned(), words.to_owned()));
    let script = filled.get("script").map_or(starter::CHECKS.1, String::as_str);
    html! {
        (field("checks", "What checks an entry").choice(kinds, value(filled, "checks")))
        (field("command", "Test command").optional().hint("Such as npm test. Entries cannot change the existing tests.").text(value(filled, "command")))
        (field("script", "Node script").optional().hint(SCRIPT_HINT).area(14, script))
    }
}

/// The checks that were chosen. What was typed for another choice is refused, and not dropped.
pub fn read(visit: &Visit) -> Result<Option<NewChecks>> {
    let kind = visit.text("checks");
    let run = visit.text("command").trim();
    let script = visit.text("script");
    let has_own_script = !["", starter::CHECKS.1.trim()].contains(&script.trim());
    for (name, is_typed) in [("command", !run.is_empty()), ("script", has_own_script)] {
        if is_typed && kind != name {
            let why = format!("this {name} would not be used: choose it above, or clear it");
            return Err(Failure::invalid(why).at(name));
        }
    }
    Ok(match kind {
        "command" if run.is_empty() => {
            return Err(
                Failure::invalid("give the test command, or choose other checks").at("command")
            );
        }
        "command" => {
            Some(NewChecks::Command(TestCommand { run: run.into(), ..TestCommand::default() }))
        }
        "script" => Some(NewChecks::Script { text: script.into() }),
        _ => None,
    })
}
