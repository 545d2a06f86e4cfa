//! `launchpad market seeds`

use hotpod_client::Repeat;
use hotpod_market::answers::{Issued, Seeds};
use hotpod_market::seed::Seed;
use hotpod_recordings::open_seeds;
use serde_json::json;

use super::access::OrderName;
use super::show::when;
use crate::context::Context;
use crate::failure::Outcome;
use crate::ui::headed;

/// As a provider, list an order's open seeds, or draw more; each recording needs one first
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    order: OrderName,
    /// Draw this many, up to 200; each lasts 72 hours
    #[arg(long, value_name = "N")]
    count: Option<u32>,
}

fn describe<'a>(seeds: impl Iterator<Item = &'a Seed>) -> String {
    let rows = seeds.map(|seed| {
        [
            seed.episode_id.clone(),
            seed.nonce.clone(),
            when(seed.expires_at),
            seed.objects.join(", "),
        ]
    });
    headed(
        ["EPISODE", "NONCE", "EXPIRES", "OBJECTS, IN ORDER"],
        rows,
        "No seed is open. Draw some with --count.\n",
    )
}

pub fn run(context: &Context, Arguments { order, count }: Arguments) -> Outcome {
    let (market, id) = order.open(context)?;
    let path = format!("v1/orders/{id}/seeds");
    let cards = format!("{}/market/orders/{id}/seeds", market.0.url());
    let Some(count) = count else {
        let all: Seeds = market.get(&path)?;
        return context.ui.result(&all, || {
            format!(
                "{}There is room for {} more. Cards: {cards}",
                describe(open_seeds(&all)),
                all.room
            )
        });
    };
    let issued: Issued = market.post(&path, &json!({ "count": count }), Repeat::Never)?;
    context.ui.result(&issued, || {
        format!(
            "{}Show each one's card as its episode starts: {cards}",
            describe(issued.seeds.iter())
        )
    })
}
