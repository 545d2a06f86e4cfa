//! The `[market]` table of the settings.

use hotpod_market::custody::Limits;
use hotpod_market::document::LARGEST;
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(default)]
pub struct MarketSettings {
    /// Opens the admin routes to `X-Admin-Token`. Without it, only operators' sessions do.
    pub admin_token: Option<String>,
    pub cron_token: Option<String>,
    pub respond_sec: u32,
    pub json_bytes: usize,
    pub keys_per_account: usize,
    /// For each address, and for each account.
    pub reads_per_minute: u32,
    pub writes_per_minute: u32,
    /// The RFC 3161 services that timestamp each anchor.
    #[serde(deserialize_with = "crate::settings::list")]
    pub timestamp_authorities: Vec<crate::anchor::Authority>,
    /// How many in a hundred units in custody are audited.
    pub audit_percent: u8,
    /// Whether providers may upload their files, and how much.
    pub custody: bool,
    pub file_bytes: u64,
    pub upload_bytes: u64,
    pub provider_bytes: u64,
    pub practice_bytes: u64,
    /// How long a link to a file works.
    pub link_sec: u32,
    /// A PEM file, from the data folder, of the security key vendors to trust.
    pub attestation_roots: Option<std::path::PathBuf>,
}

impl Default for MarketSettings {
    fn default() -> Self {
        Self {
            admin_token: None,
            cron_token: None,
            respond_sec: 3 * 86_400,
            json_bytes: 1 << 20,
            keys_per_account: 20,
            reads_per_minute: 240,
            writes_per_minute: 60,
            timestamp_authorities: Vec::new(),
            audit_percent: 5,
            custody: true,
            file_bytes: 2 << 30,
            upload_bytes: 10 << 30,
            provider_bytes: 100 << 30,
            practice_bytes: 1 << 30,
            link_sec: 900,
            attestation_roots: None,
        }
    }
}

impl MarketSettings {
    pub(super) fn storage(&self) -> Limits {
        let [file_bytes, upload_bytes, provider_bytes, practice_bytes] =
            [self.file_bytes, self.upload_bytes, self.provider_bytes, self.practice_bytes]
                .map(|bytes| bytes.try_into().unwrap_or(LARGEST).min(LARGEST));
        Limits { file_bytes, upload_bytes, provider_bytes, practice_bytes }
    }
}
