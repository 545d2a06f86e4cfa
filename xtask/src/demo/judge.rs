//! A scripted judge. It sees only labels, so it scores what each entry does in the sandbox.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::ROUND;
use super::site::User;

/// Texts that the brief refuses, each for another reason.
const BAD_TEXTS: [&str; 3] = ["30m1h", "1h1h", "5 parsecs"];

/// Judges the demo's round. `generosity` is added to every score, so that the judges differ.
pub fn judge(user: &User, generosity: usize) -> Result<()> {
    let start = format!("judge {ROUND} --dir .");
    user.run(&start)?;
    let file = user.dir.join("scores.json");
    let mut sheet: Map<String, Value> = serde_json::from_slice(&fs::read(&file)?)?;
    for (label, row) in &mut sheet {
        let mut accepted = Vec::new();
        let mut messages = BTreeSet::new();
        for text in BAD_TEXTS {
            let mut entry = user.command(&start.split(' ').collect::<Vec<_>>())?;
            let tried = entry
                .args(["--run", label, "--", "node", "duration.mjs", "parse", text])
                .output()?;
            if tried.status.success() {
                accepted.push(text);
            } else {
                messages.insert(tried.stderr);
            }
        }
        let refused = BAD_TEXTS.len() - accepted.len();
        let fix = match (accepted.first(), messages.len()) {
            (Some(text), _) => {
                format!("`parse {text}` prints a number; the brief wants a refusal.")
            }
            (None, 1) => "Every refusal says the same; name the part that is wrong.".into(),
            (None, _) => "A count too large for a double is rounded in silence; refuse it.".into(),
        };
        *row = json!({
            "scores": [2 + 2 * refused + generosity, 1 + 2 * messages.len() + generosity],
            "good": "It reads well-formed durations.",
            "fix": fix,
            "reason": format!("It refused {refused} of {} bad texts.", BAD_TEXTS.len()),
            "flag": null,
        });
    }
    fs::write(file, serde_json::to_vec_pretty(&sheet)?)?;
    user.run(&format!("{start} --submit")).map(drop)
}
