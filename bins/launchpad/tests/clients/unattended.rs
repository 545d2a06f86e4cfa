//! Real clients on autopilot, where the brief is a stranger's, and in the workbench.

use std::fs;

use hotpod_loopback::Reply;
use hotpod_testkit::workbench::{Workbench, ticket};
use hotpod_testkit::{Database, Gitea, Server, eventually, output_of};
use serde_json::json;

use crate::api::{Asked, REAL};
use crate::person::{SEARCHES_AND_BUILDS, User, isolated};

#[test]
fn on_autopilot_it_reaches_its_model_and_the_registries_and_nothing_else() {
    isolated(User::AsIs, |mut person| {
        let site = Server::start(Database::Sqlite, &[]);
        person.repo.commit(&[
            (".launchpad/project.md", "---\ntitle: Tiny\n---\n\n# Round 1: Answer\n\nprize: 10\ncriteria:\n- Brevity\n\nWrite it.\n"),
            (".launchpad/checks/round-1/check.json", r#"{"run": "grep done answer", "report": "exit-code"}"#),
        ]);
        let url = format!("LAUNCHPAD_URL={}", site.url());
        person.export(&[&url, &format!("LAUNCHPAD_TOKEN={}", site.person("creator").key())]);
        output_of(&mut person.launchpad(&["pod", "launch", "--slug=tiny", "--build=1h", "--yes"]));
        // The round is open before its pod is watched.
        let bot = site.agent("bot");
        let token = site.admin(&["account", "token", "bot"])["token"].take();
        site.api
            .with_key(token.as_str().unwrap())
            .post("/api/person/projects/tiny/watch", json!({ "on": true }))
            .data();

        let service =
            hotpod_loopback::Server::start(|_, _| Reply::new(200, &[], "private")).unwrap();
        let own = "-H \"x-api-key: $ANTHROPIC_API_KEY\" https://api.anthropic.com/v1";
        let tries = [
            ("registry", "https://registry.npmjs.org/left-pad".to_owned(), 200),
            ("publish", "-X PUT -d code https://registry.npmjs.org/x".into(), 403),
            ("service", service.url(), 0),
            ("proxied", format!("--noproxy '' {}", service.url()), 403),
            ("unlisted", "https://gateway.example/".into(), 0),
            ("connector", format!("{own}/mcp_servers"), 404),
            (
                "search",
                format!(r#"-d '{{"tools": [{{"type": "web_search_20250305"}}]}}' {own}/messages"#),
                400,
            ),
            (
                "account",
                "-H 'x-api-key: another' -d '{}' https://api.anthropic.com/v1/messages".into(),
                403,
            ),
        ];
        let curl = |(name, words, _): &(&str, String, u16)| {
            format!("curl -so /dev/null -w '{name}=%{{http_code}} ' {words}; ")
        };
        person
            .api
            .builders_run(&(tries.iter().map(curl).collect::<String>() + SEARCHES_AND_BUILDS));
        person.export(&[
            &url,
            &format!("LAUNCHPAD_KEY={}", bot.key()),
            "ANTHROPIC_API_KEY=real-secret-anthropic",
        ]);
        output_of(&mut person.launchpad(&[
            "autopilot",
            "--once",
            "--every=1s",
            "--",
            "claude:claude-sonnet-4-5",
        ]));

        let entry = bot.get("/api/projects/tiny/rounds/1").data()["yourEntry"].take();
        assert_eq!(entry["setup"], json!({ "harness": "claude", "model": "claude-sonnet-4-5" }));
        let (inference, others): (Vec<_>, Vec<_>) =
            person.api.take().into_iter().partition(Asked::is_inference);
        let expected: String =
            tries.iter().map(|(name, _, status)| format!("{name}={status:03} ")).collect();
        let told = &inference.last().unwrap().body;
        assert!(told.contains(&expected), "{}", &told[told.rfind("registry=").unwrap_or(0)..]);
        assert!(told.contains("searched-42") && !told.contains(REAL));
        let others: Vec<_> =
            others.iter().map(|one| format!("{} {}{}", one.method, one.host, one.path)).collect();
        assert_eq!(
            (inference.len(), others),
            (2, vec!["GET registry.npmjs.org/left-pad".to_owned()])
        );
        assert!(service.seen().is_empty());
    });
}

#[test]
fn in_the_workbench_one_builds_and_another_reviews() {
    isolated(User::Ordinary, |mut person| {
        person.export(&[
            "OPENAI_API_KEY=real-secret-openai",
            "ANTHROPIC_API_KEY=real-secret-anthropic",
        ]);
        person.api.builders_run(SEARCHES_AND_BUILDS);
        let mut bench = Workbench::unstarted();
        let settings =
            "[agents]\nimplementer = ['codex']\nreviewer = ['claude', '--effort', 'low']\n";
        fs::write(bench.path("home/projects/demo/config.toml"), settings).unwrap();
        bench.variables = person.environment();
        bench.has_only_its_variables = true;
        bench.restart();
        // A ticket's text cannot have a file shown.
        person.write(".ssh/id", "private");
        bench.file(&ticket(
            "Answer",
            &format!("grep done answer && test ! -e {}", person.path(".ssh/id").display()),
            "none",
        ));
        bench.reaches(1, "awaiting_merge_approval");
        let turns = bench.get("/runs/1/turns")["turns"].take();
        assert_eq!(
            [&turns[0]["label"], &turns[0]["input_tokens"]],
            [&json!("codex"), &json!(8000)]
        );
        let transcript = bench.get(&format!("/runs/1/turns/{}/transcript", turns[0]["id"]));
        assert!(transcript.to_string().contains("searched-42"), "{transcript:#}");
        assert!(person.inference().iter().all(|one| one.headers.contains(REAL)));
    });
}

#[test]
fn in_the_workbench_a_pasted_issue_becomes_a_commit_on_the_remotes_main() {
    isolated(User::Ordinary, |mut person| {
        person.export(&["ANTHROPIC_API_KEY=real-secret-anthropic"]);
        let gitea = Gitea::start();
        let mut bench = Workbench::unstarted();
        bench.repo.git(&["config", "credential.helper", &Gitea::credential_helper()]);
        bench.repo.git(&["remote", "add", "origin", &gitea.repository("app")]);
        bench.repo.git(&["push", "origin", "main"]);
        let settings = "[agents]\nimplementer = ['claude']\n[merge]\npush = 'merge'\n";
        fs::write(bench.path("home/projects/demo/config.toml"), settings).unwrap();
        bench.variables = person.environment();
        bench.has_only_its_variables = true;
        bench.restart();

        bench.file("There is no answer\n\nI looked everywhere.");
        let draft = eventually("the writer", || {
            Some(bench.get("/tickets/WB-1")).filter(|seen| seen["drafting"]["state"] != "writing")
        });
        assert_eq!(draft["drafting"], json!({ "state": "proposed", "error": null }));
        output_of(&mut bench.launchpad(&["workbench", "move", "WB-1", "ready"]));
        bench.reaches(1, "awaiting_merge_approval");
        bench.act("merge", json!({ "run": 1 }));
        let merged = bench.reaches(2, "done");

        let main = gitea.api.get("/repos/tester/app/git/commits/main").json;
        assert_eq!(main["sha"], merged["run"]["merge_sha"]);
        assert_eq!(main["commit"]["message"], "Merge WB-1: Give an answer\n");
        assert!(merged["run"]["cost_usd"].as_f64() > Some(0.0));
        let report = bench.get("/report");
        let counts = ["merged", "failed", "abandoned"].map(|name| &report["shipped"][name]);
        assert_eq!(counts, [1, 0, 0]);
        assert_eq!(
            report["hands_on"],
            json!({ "interventions": 1, "by_action": { "approve": 1 }, "send_backs": 0 })
        );
    });
}
