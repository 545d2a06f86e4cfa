//! Seats as people type them.
#![cfg(test)]

use hotpod_agents::{BadSeat, Seat};

#[test]
fn a_seat_is_a_client_with_choices_or_else_a_command() {
    for (text, name, client, model, effort) in [
        (" Claude ", "claude", Some("claude"), None, None),
        (
            "opencode:openai/gpt-5.5",
            "opencode-openai-gpt-5.5",
            Some("opencode"),
            Some("openai/gpt-5.5"),
            None,
        ),
        ("codex --effort=high", "codex-effort-high", Some("codex"), None, Some("high")),
        (
            "deep = claude -m opus --effort max --bare",
            "deep",
            Some("claude"),
            Some("opus"),
            Some("max"),
        ),
        ("own=claude -p --model opus", "own", None, None, None),
        ("piped=cat | codex", "piped", None, None, None),
        ("zed=acp:gemini --acp", "zed", None, None, None),
    ] {
        let seat: Seat = text.parse().unwrap();
        let agent = seat.agent();
        let found = (
            agent.client().map(|client| client.program),
            agent.model.as_deref(),
            agent.effort.as_deref(),
        );
        assert_eq!((seat.name.as_str(), found), (name, (client, model, effort)));
        assert_eq!(agent.clients().len(), 1, "{text}");
    }
    for (text, why) in [
        ("aider", BadSeat::Unknown),
        ("a=acp:", BadSeat::NoCommand),
        ("a..b=x", BadSeat::NotABranch),
    ] {
        assert_eq!(text.parse::<Seat>(), Err(why));
    }
}
