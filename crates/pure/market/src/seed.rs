//! Seeds: one is issued before each recording, which it dates and binds to one order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{HOUR, Id, Time};

pub const LIFETIME: Time = 72 * HOUR;
pub const HOW_TO_USE: &str = "A seed serves one unit of this order, for 72 hours. Record after it is issued, \
    show its card as the episode starts, and copy its seed_id and nonce into the manifest.";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Seed {
    pub seed_id: Id,
    pub order_id: Id,
    pub provider_id: Id,
    pub nonce: String,
    pub episode_id: String,
    pub instruction: String,
    pub objects: Vec<String>,
    pub layout: Map<String, Value>,
    pub issued_at: Time,
    pub expires_at: Time,
    pub used_by_unit: Option<Id>,
    /// The robot that drew it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell_id: Option<Id>,
}

impl Seed {
    /// A QR code of its nonce, and nothing else, as SVG.
    pub fn card(&self) -> Result<String, qrcode::types::QrError> {
        let code = qrcode::QrCode::new(&self.nonce)?;
        Ok(code.render::<qrcode::render::svg::Color>().min_dimensions(600, 600).build())
    }

    /// The last second in which it can be used.
    pub fn open_until(&self) -> Option<Time> {
        self.used_by_unit.is_none().then_some(self.expires_at)
    }

    /// Its place among its order's seeds, from 1.
    pub fn number(&self) -> i64 {
        self.episode_id.rsplit('-').next().and_then(|number| number.parse().ok()).unwrap_or(0)
    }
}
