//! `cargo xtask demo market`: one order from its hold to its reviews, played with curl.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::site::{Site, User};
use crate::workspace::output;

const PROVIDER: &str = "axol-cell";
const PLATFORM: &str = "Almond Axol";

/// One side of the order.
struct Party<'a> {
    user: User<'a>,
    site: &'a Site<'a>,
}

fn at<'a>(answer: &'a Value, pointer: &str) -> Result<&'a Value> {
    answer.pointer(pointer).with_context(|| format!("no {pointer} in {answer}"))
}

impl<'a> Party<'a> {
    fn new(site: &'a Site<'a>, login: &'a str) -> Result<Self> {
        Ok(Self { user: site.trader(login)?, site })
    }

    /// Shows the call, with its key left as a variable. A call with no `body` is a GET.
    fn curl(&self, path: &str, body: Option<Value>) -> Result<Value> {
        let url = format!("{}/api/{path}", self.site.url);
        let text = body.map(|body| body.to_string());
        let shown = text.as_ref().map(|text| {
            if text.len() > 400 { " -d @unit.json".into() } else { format!(" -d '{text}'") }
        });
        let name = self.user.name.to_uppercase();
        println!(
            "  curl {url} -H \"Authorization: Bearer ${name}_KEY\"{}",
            shown.unwrap_or_default()
        );
        let mut curl = self.site.tools.command("curl");
        curl.args(["--disable", "--silent", "--show-error", "--noproxy", "*", &url]);
        curl.args(["-H", &format!("Authorization: Bearer {}", self.user.key)]);
        curl.args(
            text.iter()
                .flat_map(|text| ["-H", "Content-Type: application/json", "--data-binary", text]),
        );
        let answer: Value = serde_json::from_str(&output(&mut curl)?)?;
        ensure!(at(&answer, "/ok")? == true, "{path} was refused: {answer}");
        Ok(answer)
    }

    fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.curl(path, Some(body))
    }

    /// Stands in for a robot: writes a take's folder, and has `launchpad` hash it.
    fn record(&self, order: &str, seed: &Value) -> Result<Value> {
        let name = at(seed, "/episode_id")?.as_str().context("an episode has no id")?;
        let dir = self.user.dir.join(name);
        fs::create_dir_all(&dir)?;
        for stream in ["overview", "wrist"] {
            fs::write(
                dir.join(format!("{stream}.txt")),
                format!("In place of the {stream} video of {name}\n"),
            )?;
        }
        let details = json!({
            "storage_uri": format!("https://files.example.com/{name}/"),
            "episode": {
                "operator_id": "operator-1", "robot_id": "robot-1", "station_id": "station-1",
                "start_timestamp": at(seed, "/issued_at")?, "duration_s": 42.5, "camera_count": 2,
            },
            "intervention": { "takeover_start_s": 12, "takeover_end_s": 36, "failure_class": "grasp_miss" },
        });
        fs::write(dir.join("manifest.json"), details.to_string())?;
        self.user.json(&format!("market manifest {order} {name}"))
    }
}

/// Gives the account to sign in as, and the page to see.
pub fn play(site: &Site) -> Result<(&'static str, String)> {
    let buyer = Party::new(site, "buyer")?;
    let provider = Party::new(site, "provider")?;
    println!(
        "\nA provider makes a profile and a listing. The operator lists it, and grants the buyer 20,000 credits."
    );
    provider.post(
        "market/provider",
        json!({ "slug": PROVIDER, "name": "Axol cell", "platforms": [PLATFORM] }),
    )?;
    provider.post("market/provider/listings", json!({ "unit_type": "intervention", "platform": PLATFORM, "price_units": 2500, "min_qty": 4 }))?;
    site.admin(&["provider", "list-publicly", PROVIDER], "slug")?;
    site.admin(&["credits", "grant", "buyer", "20000"], "login")?;

    println!("\n1. The buyer checks its balance.");
    println!("  {}", at(&buyer.curl("v1/credits", None)?, "/balance")?);

    println!("\n2. It orders four interventions at 2,500 credits each.");
    let terms = json!({ "instruction": "Pass the cup across the counter.", "required_streams": ["overview", "wrist"], "min_active_s": 20 });
    let asked = json!({ "provider_slug": PROVIDER, "unit_type": "intervention", "quantity": 4, "idempotency_key": "batch-1", "terms": terms });
    let placed = buyer.post("v1/orders", asked)?;
    let id = at(&placed, "/order/order_id")?.as_str().context("the order has no id")?;
    let order = format!("v1/orders/{id}");

    println!("\n3. The provider accepts.");
    provider.post(&format!("{order}/respond"), json!({ "decision": "accept" }))?;

    println!("\n4. It draws a seed for each recording.");
    let issued = provider.post(&format!("{order}/seeds"), json!({ "count": 4 }))?;

    println!("\n5. It records, and delivers each unit with a manifest.");
    for seed in at(&issued, "/seeds")?.as_array().into_iter().flatten() {
        provider
            .post(&format!("{order}/deliver"), json!({ "manifest": provider.record(id, seed)? }))?;
    }

    println!("\n6. The buyer accepts three, and rejects one.");
    for seq in 1..=3 {
        buyer.post(&format!("{order}/units/{seq}/decide"), json!({ "decision": "accept" }))?;
    }
    let reject = json!({ "decision": "reject", "reject_code": "takeover_late", "reason": "The cup had already fallen." });
    buyer.post(&format!("{order}/units/4/decide"), reject)?;

    println!("\n7. The order is complete.");
    let ended = buyer.curl(&order, None)?;
    ensure!(at(&ended, "/order/status")? == "completed", "the order did not complete: {ended}");
    for (name, field, right) in [
        ("Held at first", "hold_units", 10_000),
        ("Charged", "charged_units", 7500),
        ("Released", "released_units", 2500),
        ("The provider earned", "provider_units", 6375),
        ("The site's fee", "fee_units", 1125),
    ] {
        let credits = at(&ended, &format!("/order/{field}"))?;
        ensure!(credits == right, "{field} is {credits}, and should be {right}");
        println!("  {name:20} {:>6}", credits.to_string());
    }

    println!("\n8. Both write a review, and the buyer checks the whole record.");
    buyer.post(
        &format!("market/orders/{id}/reviews"),
        json!({ "overall": 4, "body": "Three good takeovers out of four." }),
    )?;
    provider.post(
        &format!("market/orders/{id}/reviews"),
        json!({ "overall": 5, "body": "Clear terms, and quick decisions." }),
    )?;
    println!("  launchpad market verify {id}");
    buyer.user.run(&format!("market verify {id}"))?.lines().for_each(|line| println!("  {line}"));
    Ok(("buyer", format!("/market/orders/{id}")))
}
