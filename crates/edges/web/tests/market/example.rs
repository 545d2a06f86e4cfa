//! The contract's worked example, run by a shell as it is written. Only the address differs.

use std::fs;
use std::process::Command;

use hotpod_testkit::market::{Admin, TOKENS, manifest};
use hotpod_testkit::{Database, output_of, shared_file};
use hotpod_testsite::Site;
use serde_json::{Deserializer, Value, json};

use crate::has;

#[test]
fn the_worked_example_runs_as_written() {
    let Some(contract) = shared_file("spec/market-api.md") else { return };
    let contract = String::from_utf8(contract).unwrap();
    let example = contract
        .split_once("\nBoth sides, end to end\n")
        .unwrap()
        .1
        .split_once("\nAfter step 7")
        .unwrap()
        .0;
    let site = Site::with(Database::Sqlite, &TOKENS);
    let admin = Admin::new(&site.api);
    let buyer = admin.buyer(&site.person("buyer"), 10_000);
    let cell = admin.provider(&site.person("latent-axol-cell"), 2500);
    let dir = tempfile::tempdir().unwrap();
    let mut order = String::new();
    let mut answers = vec![];

    // Between its steps, a reader copies the order's id and records the episodes.
    for (step, script) in (1..).zip(example.trim().split("\n\n")) {
        assert!(script.starts_with(&format!("# {step}.")), "{script}");
        let script = script.replace("https://latentenergy.com", &site.api.url);
        assert_eq!(
            script.matches("://").count(),
            script.matches(&site.api.url).count(),
            "{script}"
        );
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).current_dir(&dir).env("no_proxy", "*").env("ORDER_ID", &order);
        shell.env("LATENT_API_KEY", buyer.key.key()).env("PROVIDER_API_KEY", cell.key.key());
        let printed = output_of(&mut shell);
        answers.extend(Deserializer::from_slice(&printed).into_iter::<Value>().map(Result::unwrap));
        if step == 2 {
            order = answers[1]["order"]["order_id"].as_str().unwrap().into();
        } else if step == 4 {
            let issued: Value =
                serde_json::from_slice(&fs::read(dir.path().join("seeds.json")).unwrap()).unwrap();
            for (unit, seed) in (1..).zip(issued["seeds"].as_array().unwrap()) {
                let body = json!({ "manifest": manifest(seed), "note": "A takeover." });
                fs::write(dir.path().join(format!("unit-{unit}.json")), body.to_string()).unwrap();
            }
        }
    }

    assert_eq!(answers.len(), 12);
    answers.iter().for_each(|answer| has(answer, json!({ "ok": true })));
    let totals = json!({
        "status": "completed", "hold_units": 10_000, "charged_units": 7500, "released_units": 2500,
        "provider_units": 6375, "fee_units": 1125,
    });
    has(
        &answers[11],
        json!({ "order": totals, "units": [{}, {}, {}, { "reject_code": "takeover_late" }] }),
    );
    assert_eq!(buyer.balance(), [2500, 0, 7500]);
}
