//! What a person would say for the API's fixed words. The console and the command line share it.

/// Each fixed word that does not explain itself, and what is shown in its place.
pub const PLAIN_WORDS: &[(&str, &str)] = &[
    ("addressing", "fixing"),
    ("adjudication", "final review"),
    ("awaiting_merge_approval", "awaiting approval"),
    ("babysit", "marked ready"),
    ("blocked_on_deps", "waiting"),
    ("blocked_on_operator", "needs you"),
    ("budget", "out of time"),
    ("claimed", "starting"),
    ("fix_no_progress", "no progress"),
    ("in_flight", "in progress"),
    ("infra", "setup or machine"),
    ("kill", "stopped"),
    ("killed", "aborted"),
    ("launch_loop", "checked the agents"),
    ("merge_gate", "final checks"),
    ("merge_lock", "merge blocked"),
    ("needs_spec", "incomplete"),
    ("no_commits", "no change"),
    ("operator_note", "sent back"),
    ("park", "question"),
    ("parked", "needs you"),
    ("pr_open", "pull request"),
    ("redirect", "asked"),
    ("release_hold", "hold lifted"),
    ("review_route", "no review"),
    ("story_planned", "plan to approve"),
    ("swept", "stuck"),
    ("synthesizing", "reporting"),
    ("unclassified", "other"),
    ("with_team", "with your team"),
];

/// The words to show for a fixed one. Any other is given back as it is.
pub fn plain(word: &str) -> &str {
    PLAIN_WORDS.iter().find(|(fixed, _)| *fixed == word).map_or(word, |(_, plain)| plain)
}

/// A line of the ledger, with the action that starts an intervention's in plain words.
pub fn plain_ledger_line(line: &str) -> String {
    let Some((who @ ("human" | "supervisor"), rest)) = line.split_once(' ') else {
        return line.into();
    };
    let (action, note) = rest.split_at(rest.find(':').unwrap_or(rest.len()));
    format!("{who} {}{note}", plain(action))
}
