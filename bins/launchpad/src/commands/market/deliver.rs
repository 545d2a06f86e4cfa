//! `launchpad market deliver`

use std::path::{Path, PathBuf};

use hotpod_client::{Market, Repeat};
use hotpod_market::Id;
use hotpod_market::answers::{Delivered, Preview};
use hotpod_market::manifest::{Check, Level, Manifest, status_of};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::OrderName;
use super::key::OwnKey;
use super::manifest::{self, Episode};
use super::{input, show, upload};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::{Ui, one_line};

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
    episode: Episode,
}

pub fn run(
    context: &Context,
    Arguments { order, source, note, dry_run, unsigned, save, episode }: Arguments,
) -> Outcome {
    let (market, id) = order.open(context)?;
    let body = if source.is_dir() {
        if let Some(save) = &save
            && std::path::absolute(save)?.starts_with(std::path::absolute(&source)?)
        {
            return Err(Failure::usage("--save would change the recording's own folder.")
                .hint("Name a file outside it."));
        }
        let (manifest, seed) = manifest::build(context, &market, id, &source, &episode)?;
        if let Some(seq) = upload::earlier_unit(&market, &seed, &manifest)? {
            let said = format!("This take was delivered already, as unit {seq}.");
            return Err(Failure::refused("already_delivered", said));
        }
        json!({ "manifest": manifest })
    } else if episode.seed.is_some() {
        return Err(Failure::usage("--seed is for a folder: a finished manifest names its own."));
    } else {
        // The file holds a manifest, or the API's whole body around one.
        let written = input::object(&source)?;
        let body = if written.get("manifest").is_some() {
            written
        } else {
            json!({ "manifest": written })
        };
        let manifest =
            manifest::amended(body.get("manifest").cloned().unwrap_or_default(), &episode)?;
        input::overlay(body, json!({ "manifest": manifest }))
    };
    let body = input::overlay(body, json!({ "note": note }));
    let signs = !unsigned && save.is_none();
    let key = if signs { OwnKey::saved(context, &market)? } else { None };
    let dir = source.is_dir().then_some(source.as_path());
    let delivery = Delivery { ui: context.ui, market: &market, order: id, dir, key: key.as_ref() };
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
    let delivered = delivery.send(delivery.prepare(body)?)?;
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

/// The steps of one unit's delivery. Each `body` is the API's.
pub struct Delivery<'a> {
    pub ui: Ui,
    pub market: &'a Market,
    pub order: Id,
    /// Where its files are, if they are here.
    pub dir: Option<&'a Path>,
    pub key: Option<&'a OwnKey>,
}

fn manifest_in(body: &Value) -> Manifest {
    Manifest::new(body.get("manifest").cloned().unwrap_or_default())
}

impl Delivery<'_> {
    /// The folder to upload, unless the provider hosts the files.
    fn to_upload(&self, body: &Value) -> Option<&Path> {
        self.dir.filter(|_| manifest_in(body).storage_uri().is_none())
    }

    /// A signature that it has already stays.
    fn signed(&self, body: Value) -> Outcome<Value> {
        let manifest = manifest_in(&body);
        let is_bare = manifest.cell_signature.is_none() && body.get("signature").is_none();
        let signature = self.key.filter(|_| is_bare).map(|key| key.sign(&manifest)).transpose()?;
        Ok(input::overlay(body, json!({ "signature": signature })))
    }

    /// Fails as a delivery would, once it is uploaded and the checks for `later` are met.
    fn preview(&self, body: &Value, later: &[&str]) -> Outcome<Preview> {
        let path = format!("v1/orders/{}/manifest/preview", self.order);
        let mut preview: Preview =
            self.market.post(&path, &self.signed(body.clone())?, Repeat::Safe)?;
        let storage = self.to_upload(body).map_or(&[][..], |_| &["custody", "storage_missing"]);
        preview
            .checks
            .retain(|check| !later.iter().chain(storage).any(|code| *code == check.check_code));
        preview.status = status_of(&preview.checks);
        if preview.status != Level::Fail {
            return Ok(preview);
        }
        let mut failure = Failure::refused("manifest_invalid", "The manifest fails its checks.");
        failure.details =
            Some(Box::new([("checks".to_owned(), json!(preview.checks))].into_iter().collect()));
        Err(explained(failure))
    }

    /// No byte is sent for a manifest that would then be refused.
    fn uploaded(&self, body: Value, later: &[&str]) -> Outcome<Value> {
        let Some(dir) = self.to_upload(&body) else { return Ok(body) };
        self.preview(&body, later)?;
        let upload = upload::run(self.ui, self.market, self.order, dir, &manifest_in(&body))?;
        Ok(input::overlay(body, json!({ "manifest": { "storage_uri": upload.storage_uri } })))
    }

    pub fn prepare(&self, body: Value) -> Outcome<Value> {
        self.signed(self.uploaded(body, &[])?)
    }

    pub fn send(&self, body: Value) -> Outcome<Delivered> {
        let sent =
            self.market.post(&format!("v1/orders/{}/deliver", self.order), &body, Repeat::Never);
        sent.map_err(|error| explained(error.into()))
    }
}

/// Adds the checks that failed to the message.
fn explained(mut failure: Failure) -> Failure {
    let checks = failure
        .details
        .as_ref()
        .and_then(|details| Vec::<Check>::deserialize(details.get("checks")?).ok());
    for check in checks.iter().flatten().filter(|check| check.level == Level::Fail) {
        failure.message += &format!("\n  {}: {}", check.check_code, one_line(&check.message));
    }
    failure
}
