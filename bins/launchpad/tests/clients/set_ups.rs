//! Clients as people have them: with gateways, clouds, helpers, settings and flags of their own.

use std::fs;

use hotpod_testkit::output_of;
use serde_json::{Value, json};

use crate::api::{Asked, json_answer};
use crate::person::{Person, SEARCHES_AND_BUILDS, User, assert_all_passed, isolated};

/// Plays a bake-off whose every request must go to `host`, with `header`.
#[track_caller]
fn goes_to(person: &Person, seat: &str, host: &str, header: &str) -> Vec<Asked> {
    assert_all_passed(&person.bakeoff(&["--agent", seat]));
    let asked = person.inference();
    for one in &asked {
        assert!(one.host == host && one.headers.contains(header), "{}\n{}", one.host, one.headers);
    }
    asked
}

fn log_in_to_claude(person: &Person) {
    let login = json!({ "accessToken": "real-secret-personal", "expiresAt": 4_000_000_000_000_u64, "scopes": ["user:inference"], "subscriptionType": "max" });
    person.write(".claude/.credentials.json", json!({ "claudeAiOauth": login }));
}

#[test]
fn claude_with_a_gateway_a_helper_or_a_key_of_any_kind() {
    isolated(User::AsIs, |mut person| {
        person.api.builders_run(SEARCHES_AND_BUILDS);
        person.write(".claude.json", json!({ "primaryApiKey": "real-secret-console" }));
        goes_to(&person, "claude", "api.anthropic.com", "x-api-key: real-secret-console");

        log_in_to_claude(&person);
        let variables = json!({ "ANTHROPIC_BASE_URL": "https://gateway.example/llm", "ANTHROPIC_CUSTOM_HEADERS": "X-Team-Key: real-secret-team" });
        person.write(
            ".claude/settings.json",
            json!({ "env": variables, "model": "claude-opus-4-6" }),
        );
        person.export(&["ANTHROPIC_AUTH_TOKEN=real-secret-gateway"]);
        let asked = goes_to(
            &person,
            "claude --effort low",
            "gateway.example",
            "Bearer real-secret-gateway",
        );
        let body: Value = serde_json::from_str(&asked[0].body).unwrap();
        assert_eq!([&body["model"], &body["output_config"]["effort"]], ["claude-opus-4-6", "low"]);
        assert!(
            asked[0].path == "/llm/v1/messages"
                && asked[0].headers.contains("x-team-key: real-secret-team")
        );

        person.export(&[]);
        person.write(
            ".claude/settings.json",
            "\u{feff}{\"env\": {\"ANTHROPIC_API_KEY\": \"real-secret-settings\"}}\r\n",
        );
        goes_to(&person, "claude", "api.anthropic.com", "x-api-key: real-secret-settings");

        person.write("vault", "real-secret-helper");
        person.write(".claude/settings.json", json!({ "apiKeyHelper": "cat ~/vault" }));
        goes_to(&person, "claude", "api.anthropic.com", "real-secret-helper");
    });
}

#[test]
fn claude_on_a_cloud_although_it_has_a_personal_login() {
    isolated(User::AsIs, |mut person| {
        log_in_to_claude(&person);
        person.export(&[
            "CLAUDE_CODE_USE_FOUNDRY=1",
            "ANTHROPIC_FOUNDRY_RESOURCE=team",
            "ANTHROPIC_FOUNDRY_API_KEY=real-secret-foundry",
        ]);
        goes_to(&person, "claude", "team.services.ai.azure.com", "real-secret-foundry");

        person.install("gcloud", "echo real-secret-vertex");
        person.export(&[
            "CLAUDE_CODE_USE_VERTEX=1",
            "CLOUD_ML_REGION=europe-west1",
            "ANTHROPIC_VERTEX_PROJECT_ID=project",
        ]);
        goes_to(
            &person,
            "claude",
            "europe-west1-aiplatform.googleapis.com",
            "Bearer real-secret-vertex",
        );

        // The script does not speak Bedrock's binary stream. It is enough to see who is asked, and how.
        person.api.meddle(|_| Some(json_answer(402, &json!({ "message": "Seen by Bedrock." }))));
        person.export(&[
            "CLAUDE_CODE_USE_BEDROCK=1",
            "AWS_REGION=eu-west-1",
            "AWS_ACCESS_KEY_ID=AKIDEXAMPLE",
            "AWS_SECRET_ACCESS_KEY=real-secret-aws",
        ]);
        let result = person.bakeoff(&["--agent=claude"]);
        assert!(result.to_string().contains("Seen by Bedrock"), "{result:#}");
        for one in person.inference() {
            assert_eq!(one.host, "bedrock-runtime.eu-west-1.amazonaws.com");
            assert!(
                one.headers.contains("AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/"),
                "{}",
                one.headers
            );
        }
    });
}

#[test]
fn codex_from_its_install_script_on_azure() {
    isolated(User::AsIs, |mut person| {
        // The script unpacks a release in the client's own folder, and links to the program in it.
        let packages =
            fs::read_dir(person.clients.join("@openai")).unwrap().map(|one| one.unwrap().path());
        let vendor =
            packages.map(|package| package.join("vendor")).find(|path| path.exists()).unwrap();
        let release = vendor.read_dir().unwrap().next().unwrap().unwrap().path();
        let installed = person.path(".codex/packages/standalone/current");
        fs::create_dir_all(installed.parent().unwrap()).unwrap();
        let copy = "cp -al \"$0\" \"$1\" || { rm -rf \"$1\"; cp -a \"$0\" \"$1\"; }; ln -sf \"$1/bin/codex\" \"$2\"";
        output_of(std::process::Command::new("sh").args(["-c", copy]).args([
            release,
            installed,
            person.path("bin/codex"),
        ]));

        let settings = r#"model = "gpt-5.5"
model_provider = "azure"
analytics.enabled = false
mcp_servers.mail.command = "mail"

[model_providers.azure]
name = "Azure"
base_url = "https://team.openai.azure.com/openai/v1"
env_key = "AZURE_OPENAI_API_KEY"
"#;
        person.write(".codex/config.toml", settings);
        let refused = person.bakeoff(&["--agent=codex"]);
        assert!(
            refused["code"] == "not_logged_in" && refused["hint"].to_string().contains("AZURE_"),
            "{refused}"
        );

        person.export(&["AZURE_OPENAI_API_KEY=real-secret-azure"]);
        person.api.builders_run(
            "[[ -n $BASH_VERSION ]] && grep -q 'analytics.*false' ~/.codex/config.toml && ! grep mail ~/.codex/config.toml && \
             printf '*** Begin Patch\\n*** Add File: answer\\n+done\\n*** End Patch\\n' | apply_patch",
        );
        let asked =
            goes_to(&person, "codex --effort high", "team.openai.azure.com", "real-secret-azure");
        let body: Value = serde_json::from_str(&asked[0].body).unwrap();
        assert_eq!([&body["model"], &body["reasoning"]["effort"]], ["gpt-5.5", "high"]);
    });
}

#[test]
fn a_client_behind_a_shim_runs_and_an_old_one_is_refused_at_the_start() {
    isolated(User::AsIs, |mut person| {
        person.export(&[
            "OPENAI_API_KEY=real-secret-openai",
            "ANTHROPIC_API_KEY=real-secret-anthropic",
        ]);
        // As pnpm writes it.
        std::os::unix::fs::symlink(&person.clients, person.path("bin/node_modules")).unwrap();
        person.install("codex", "basedir=$(dirname \"$0\")\nexec node \"$basedir/node_modules/@openai/codex/bin/codex.js\" \"$@\"");
        goes_to(&person, "codex", "api.openai.com", "real-secret-openai");

        let help = "--help --print --output-format --verbose --no-session-persistence --strict-mcp-config --permission-mode";
        person.install("claude", &format!("echo '{help}'"));
        let refused = person.bakeoff(&["--agent=codex", "--judge=claude"]);
        assert_eq!(refused["message"], "claude is too old: it does not know --safe-mode.");
        assert!(person.inference().is_empty());
    });
}

#[test]
fn an_agent_that_pipx_or_uv_installed_runs() {
    isolated(User::AsIs, |person| {
        let install = r#"python3 -m venv --without-pip "$0"
            for site in "$0"/lib/*/site-packages; do echo 'open("answer", "w").write("done")' > "$site/mine.py"; done
            printf '#!%s/bin/python\nimport mine\n' "$0" > "$0/bin/mine"; chmod +x "$0/bin/mine"; ln -s "$0/bin/mine" "$1""#;
        let paths = [".local/share/pipx/venvs/mine", "bin/mine"].map(|name| person.path(name));
        output_of(std::process::Command::new("sh").args(["-ec", install]).args(paths));
        assert_all_passed(&person.bakeoff(&["--agent=mine=mine"]));
    });
}

#[test]
fn doctor_names_each_client_s_provider_model_and_login() {
    isolated(User::AsIs, |mut person| {
        log_in_to_claude(&person);
        person.write(
            ".codex/config.toml",
            "model = 'gpt-5.5'\nopenai_base_url = 'https://gateway.example/v1'",
        );
        person.export(&["OPENAI_API_KEY=real-secret-openai"]);
        ["bin/gemini", "bin/opencode"]
            .iter()
            .for_each(|name| fs::remove_file(person.path(name)).unwrap());
        person.install("gemini", "echo 0.1.0");
        let said =
            String::from_utf8(person.launchpad(&["doctor"]).output().unwrap().stderr).unwrap();
        for words in [
            "Version 2.1.358. Provider: api.anthropic.com. Model: its default. Login: a subscription (max).",
            "Provider: gateway.example. Model: gpt-5.5. Login: the key in OPENAI_API_KEY.",
            "Version 0.1.0. gemini has no saved login or API key. Run `gemini` once",
        ] {
            assert!(said.contains(words), "{said}");
        }
    });
}
