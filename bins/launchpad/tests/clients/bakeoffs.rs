//! Every client as a builder and as a judge, with a key and with a subscription.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::api::{Asked, REAL, RENEWED, chatgpt_claims, json_answer, jwt};
use crate::person::{Person, SEARCHES_AND_BUILDS, User, assert_all_passed, entry, isolated};

const KEYS: [&str; 3] = [
    "ANTHROPIC_API_KEY=real-secret-anthropic",
    "OPENAI_API_KEY=real-secret-openai",
    "GEMINI_API_KEY=real-secret-google",
];

/// Each client builds and judges. Gives the hosts that were asked.
fn play_all(person: &Person, opencodes_model: &str, credential: &str) -> (Value, BTreeSet<String>) {
    person.api.builders_run(SEARCHES_AND_BUILDS);
    let opencode = format!("opencode=opencode:{opencodes_model}");
    let seats =
        ["claude=claude:claude-sonnet-4-5", "codex", "gemini=gemini:gemini-2.5-pro", &opencode];
    let words: Vec<_> = seats.iter().flat_map(|seat| ["--agent", seat, "--judge", seat]).collect();
    let result = person.bakeoff(&words);
    assert_all_passed(&result);
    assert_eq!(result["judges"].as_array().unwrap().len(), 4);

    let asked = person.inference();
    assert!(asked.iter().all(|one| one.headers.contains(credential)));
    let count = |text: &str| {
        asked.iter().filter(|one| one.has_tool_result() && one.body.contains(text)).count()
    };
    assert_eq!((count("searched-42"), count("You are judging")), (4, 4));
    for name in ["claude", "codex", "gemini", "opencode"] {
        let run = &entry(&result, name)["run"];
        assert!(run["tokens"] == 8100 && run["costUsd"].as_f64() > Some(0.0), "{name}: {run:#}");
    }
    (result, asked.into_iter().map(|one| one.host).collect())
}

#[test]
fn with_keys() {
    isolated(User::AsIs, |mut person| {
        person.export(&KEYS);
        let (result, hosts) = play_all(&person, "anthropic/claude-haiku-4-5", REAL);
        let providers =
            ["api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com"];
        assert_eq!(Vec::from_iter(hosts), providers);
        // Twice: 1,000 tokens in at $3, 3,000 cached at $0.30, and 50 out at $15, for a million.
        let cost = entry(&result, "claude")["run"]["costUsd"].as_f64().unwrap();
        assert!((cost - 0.0093).abs() < 1e-9, "{cost}");
        let report = fs::read_to_string(result["report"].as_str().unwrap()).unwrap();
        assert!(report.matches("searched-42").count() >= 4 && report.contains("All done."));
    });
}

#[test]
fn with_subscriptions_that_have_expired() {
    isolated(User::Ordinary, |person| {
        let claude = json!({ "accessToken": "real-secret-old", "refreshToken": "real-secret-claude", "expiresAt": 1, "scopes": ["user:inference", "user:profile"], "subscriptionType": "max" });
        person.write(".claude/.credentials.json", json!({ "claudeAiOauth": claude }));
        let old = jwt(&chatgpt_claims(1), "real-secret-old");
        let tokens = json!({ "id_token": old, "access_token": old, "refresh_token": "real-secret-codex", "account_id": "account" });
        person.write(
            ".codex/auth.json",
            json!({ "tokens": tokens, "last_refresh": "2026-01-01T00:00:00Z" }),
        );
        let google = json!({ "access_token": "real-secret-old", "refresh_token": "real-secret-google", "expiry_date": 1 });
        person.write(".gemini/oauth_creds.json", google);
        person.write(
            ".gemini/settings.json",
            r#"{"security": {"auth": {"selectedType": "oauth-personal"}}} // Mine"#,
        );
        let copilot =
            json!({ "type": "oauth", "access": RENEWED, "refresh": RENEWED, "expires": 0 });
        person.write(".local/share/opencode/auth.json", json!({ "github-copilot": copilot }));

        let (_, hosts) = play_all(&person, "github-copilot/claude-sonnet-5", RENEWED);
        let providers = [
            "api.anthropic.com",
            "api.githubcopilot.com",
            "chatgpt.com",
            "cloudcode-pa.googleapis.com",
        ];
        assert_eq!(Vec::from_iter(hosts), providers);
        for login in [".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json"] {
            assert!(fs::read_to_string(person.path(login)).unwrap().contains(RENEWED), "{login}");
        }
    });
}

#[test]
fn over_acp_with_a_model_on_this_machine() {
    isolated(User::AsIs, |person| {
        let options = json!({ "baseURL": format!("{}/v1", person.api.local.url()), "apiKey": "{file:~/key}" });
        let provider = json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "small": {} } });
        person.write("key", "real-secret-local\n");
        person.write(
            ".config/opencode/opencode.jsonc",
            json!({ "model": "own/small", "provider": { "own": provider } }),
        );
        person.api.builders_run(SEARCHES_AND_BUILDS);
        let result = person.bakeoff(&["--agent=a=acp:opencode acp"]);
        assert_all_passed(&result);
        assert_eq!(entry(&result, "a")["run"]["model"], "small");
        assert!(
            person.inference().iter().all(|one| one.headers.contains("Bearer real-secret-local"))
        );
        let report = fs::read_to_string(result["report"].as_str().unwrap()).unwrap();
        assert!(report.contains("searched-42") && report.contains("All done."));
    });
}

#[test]
fn without_the_sandbox_all_else_is_the_same() {
    isolated(User::AsIs, |mut person| {
        person.export(&KEYS);
        person.write("notes", "real-secret-openai");
        person.api.builders_run("echo done > answer");
        let result = person.bakeoff(&[
            "--no-sandbox",
            "--agent=codex",
            "--agent=other=cat ~/notes; echo done > answer",
            "--env=OPENAI_API_KEY",
            "--judge=claude",
        ]);
        assert_all_passed(&result);
        assert_eq!(entry(&result, "codex")["run"]["tokens"], 8100);
        let report = fs::read_to_string(result["report"].as_str().unwrap()).unwrap();
        assert!(report.contains("[credential]") && !report.contains(REAL));
        let asked = person.inference();
        assert!(asked.iter().all(|one| one.headers.contains(REAL)));
        assert!(!asked.last().unwrap().body.contains("is_error\":true"));
    });
}

#[test]
fn a_provider_s_refusal_is_told_at_once_in_its_own_words() {
    isolated(User::AsIs, |mut person| {
        person.export(&KEYS);
        person.api.meddle(|asked: &Asked| {
            let error = |status, error: Value| Some(json_answer(status, &json!({ "error": error })));
            match serde_json::from_str::<Value>(&asked.body).unwrap()["model"].as_str()? {
                "poor" => error(400, json!({ "message": "Your credit balance is too low." })),
                "unknown" => error(401, json!({ "message": "Incorrect API key: real-secret-openai" })),
                _ => error(429, json!({ "type": "usage_limit_reached", "message": "Slow down.", "resets_at": 4_102_444_800_u32 })),
            }
        });
        let result = person.bakeoff(&[
            "--agent=a=claude:poor",
            "--agent=b=codex:unknown",
            "--agent=c=codex:busy",
        ]);
        for (name, words) in [
            ("a", "no credit: Your credit balance"),
            ("b", "login: Incorrect API key: ***"),
            ("c", "until 2100-01-01"),
        ] {
            let entry = entry(&result, name);
            assert!(entry["notes"].to_string().contains(words), "{entry:#}");
            assert!(
                entry["run"]["trouble"].is_object() && entry["notes"][1].is_null(),
                "{entry:#}"
            );
        }
        assert!(person.inference().len() <= 6);
    });
}

#[test]
fn a_run_that_is_cut_off_keeps_its_work_its_steps_and_its_cost() {
    isolated(User::AsIs, |mut person| {
        person.export(&KEYS);
        // The first answer costs $0.00465, and a second as dear would pass the budget.
        let result = person.bakeoff(&["--agent=a=claude:claude-sonnet-4-5", "--budget=0.008"]);
        let stopped = entry(&result, "a");
        assert!(
            stopped["verdict"] == "passed" && stopped["notes"].to_string().contains("budget"),
            "{stopped:#}"
        );
        assert_eq!(person.inference().len(), 1);

        person.api.builders_run("echo done > answer; tail -f /dev/null # until the time is up");
        let result = person.bakeoff(&["--agent=a=claude", "--timeout=12s"]);
        let late = entry(&result, "a");
        assert!(
            late["notes"].to_string().contains("time limit") && late["run"]["tokens"] == 4050,
            "{late:#}"
        );
        let report = fs::read_to_string(result["report"].as_str().unwrap()).unwrap();
        assert!(report.contains("until the time is up"));
    });
}
