//! `launchpad market key`: the Ed25519 key that signs this machine's deliveries.

use hotpod_client::{Market, Repeat};
use hotpod_market::cell_key::{CellKeyAnswer, CellKeys, KeyStatus};
use hotpod_recordings::OwnKey;
use serde_json::json;

use super::access::keyed;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::headed;

/// As a provider, register, list and revoke the keys that sign deliveries
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    act: Act,
}

#[derive(clap::Subcommand)]
enum Act {
    /// Make a key on this machine; once you activate it in the console, `deliver` signs with it
    Register {
        /// What the console calls it
        #[arg(long)]
        name: Option<String>,
    },
    /// List your cell keys
    List,
    /// Revoke a cell key, for good
    Revoke { key_id: String },
}

/// This machine's key for a site, if it has one.
pub fn saved(context: &Context, market: &Market) -> Outcome<Option<OwnKey>> {
    Ok(context.home().ok().map_or(Ok(None), |home| OwnKey::saved(&home, market))?)
}

pub fn run(context: &Context, Arguments { act }: Arguments) -> Outcome {
    let market = keyed(context)?;
    let own = saved(context, &market)?.map(|own| own.key_id);
    let is_own = |id: &String| own.as_ref() == Some(id);
    match act {
        Act::List => {
            let all: CellKeys = market.get("v1/cell-keys")?;
            let rows = all.keys.iter().map(|key| {
                let name = format!(
                    "{}{}",
                    key.name,
                    if is_own(&key.key_id) { " (this machine)" } else { "" }
                );
                [
                    key.key_id.clone(),
                    key.kind.to_string(),
                    key.status.to_string(),
                    format!("{:.16}", key.fingerprint),
                    name,
                ]
            });
            let none = "You have no cell keys. `launchpad market key register` makes one.";
            context.ui.result(&all, || {
                headed(["KEY", "KIND", "STATUS", "FINGERPRINT", "NAME"], rows, none)
            })
        }
        Act::Revoke { key_id } => {
            let id = key_id.trim().to_ascii_lowercase();
            if !id
                .strip_prefix("ck_")
                .is_some_and(|rest| rest.chars().all(|c| c.is_ascii_hexdigit()))
            {
                return Err(Failure::usage("A cell key's id starts with ck_.")
                    .hint("`launchpad market key list` gives them."));
            }
            let revoked: CellKeyAnswer =
                market.post(&format!("v1/cell-keys/{id}/revoke"), &json!({}), Repeat::Safe)?;
            if is_own(&id) {
                OwnKey::forget(&context.home()?, &market);
            }
            context.ui.result(&revoked, || format!("Revoked {id}."))
        }
        Act::Register { name } => {
            let CellKeys { keys } = market.get("v1/cell-keys")?;
            if let Some(live) =
                keys.iter().find(|key| is_own(&key.key_id) && key.status != KeyStatus::Revoked)
            {
                let said = format!("This machine has a key, which is {}.", live.status);
                let hint = format!(
                    "To replace it, first run `launchpad market key revoke {}`.",
                    live.key_id
                );
                return Err(Failure::refused("cell_key_exists", said).hint(hint));
            }
            register(context, &market, name)
        }
    }
}

fn register(context: &Context, market: &Market, name: Option<String>) -> Outcome {
    let (own, made) = OwnKey::register(&context.home()?, market, name)?;
    let fingerprint = own.fingerprint()?;
    context.ui.result(&made, || {
        format!(
            "Registered {}, with the fingerprint {}.\nIt is pending. Activate it at {}/market/provider/keys",
            made.key.key_id, fingerprint, market.0.url()
        )
    })
}
