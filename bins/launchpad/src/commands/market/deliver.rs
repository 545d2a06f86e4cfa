//! `launchpad market deliver`

use std::path::PathBuf;

use hotpod_market::answers::Delivered;
use hotpod_market::manifest::Level;
use hotpod_recordings::document::{overlay, read_object};
use hotpod_recordings::manifest::{self, Episode};
use hotpod_recordings::{Delivery, earlier_unit};
use serde_json::json;

use super::access::OrderName;
use super::manifest::EpisodeFlags;
use super::{key, show};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::progress::metering;

/// As a provider, deliver one unit: hash a folder, upload it, sign its manifest and send that
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    order: OrderName,
    /// A recording's folder, a finished manifest's file, or - for one on standard input
    #[arg(value_name = "DIR|FILE")]
    source: PathBuf,
    /// For the buyer
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// Run the site's checks, and deliver nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not sign it, though this machine has a cell key
    #[arg(long)]
    unsigned: bool,
    /// Upload, and write the manifest here in place of delivering it, to sign with a security key
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
    save: Option<PathBuf>,
    #[command(flatten)]
    episode: EpisodeFlags,
}

pub fn run(
    context: &Context,
    Arguments { order, source, note, dry_run, unsigned, save, episode }: Arguments,
) -> Outcome {
    let (market, id) = order.open(context)?;
    let episode = Episode::from(episode);
    let progress = &metering(context.ui);
    let body = if source.is_dir() {
        if let Some(save) = &save
            && std::path::absolute(save)?.starts_with(std::path::absolute(&source)?)
        {
            return Err(Failure::usage("--save would change the recording's own folder.")
                .hint("Name a file outside it."));
        }
        let (manifest, seed) = manifest::build(&market, id, &source, &episode, progress)?;
        if let Some(seq) = earlier_unit(&market, &seed, &manifest)? {
            let said = format!("This take was delivered already, as unit {seq}.");
            return Err(Failure::refused("already_delivered", said));
        }
        json!({ "manifest": manifest })
    } else if episode.seed.is_some() {
        return Err(Failure::usage("--seed is for a folder: a finished manifest names its own."));
    } else {
        // The file holds a manifest, or the API's whole body around one.
        let written = read_object(&source)?;
        let body = if written.get("manifest").is_some() {
            written
        } else {
            json!({ "manifest": written })
        };
        let manifest =
            manifest::amended(body.get("manifest").cloned().unwrap_or_default(), &episode)?;
        overlay(body, json!({ "manifest": manifest }))
    };
    let body = overlay(body, json!({ "note": note }));
    let signs = !unsigned && save.is_none();
    let key = if signs { key::saved(context, &market)? } else { None };
    let dir = source.is_dir().then_some(source.as_path());
    let delivery = Delivery { progress, market: &market, order: id, dir, key: key.as_ref() };
    if let Some(path) = save {
        let body = delivery.uploaded(body, &["cell_signature"])?;
        hotpod_durable::write(&path, format!("{body:#}\n").as_bytes())
            .map_err(|error| Failure::file(&path, error))?;
        let page = format!("{}/market/orders/{id}/sign", market.0.url());
        return context
            .ui
            .result(&body, || format!("Wrote {}. Paste it at {page}", path.display()));
    }
    if dry_run {
        let preview = delivery.preview(&body, &[])?;
        let said = || {
            format!(
                "{}It would be taken. Nothing was delivered.",
                show::checks(preview.checks.iter())
            )
        };
        return context.ui.result(&preview, said);
    }
    let delivered = delivery.send(body)?;
    context.ui.result(&delivered, || {
        let Delivered { order, unit, checks } = &delivered;
        let warnings = show::checks(checks.iter().filter(|check| check.level != Level::Pass));
        format!(
            "{warnings}Delivered unit {} of {}: {}.",
            unit.seq,
            order.quantity,
            show::outcome(unit)
        )
    })
}
