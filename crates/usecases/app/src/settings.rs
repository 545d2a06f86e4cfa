//! The operator's settings: `hotpod.toml` in the data folder, then `HOTPOD_*` variables, then flags.

use std::collections::HashMap;
use std::net::IpAddr;
use std::num::NonZeroU8;
use std::path::PathBuf;

use config::{Config, Environment, File, FileFormat};
use hotpod_primitives::Login;
use hotpod_wire::deposit::ChainName;
use hotpod_wire::rules::{Access, Limits};
use hotpod_wire::transcript::Runner;
use ipnet::IpNet;
use serde::{Deserialize, Deserializer};

use crate::{Failure, Result};

pub const FILE: &str = "hotpod.toml";

/// The flags that say where a site's data is.
#[derive(Debug, Clone, clap::Args)]
pub struct Place {
    /// The folder that holds the site's settings and data
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        env = "HOTPOD_DATA",
        default_value = "hotpod-data"
    )]
    pub data: PathBuf,
    /// postgres://… or sqlite://PATH [default: SQLite in the data folder]
    #[arg(long, global = true, value_name = "URL")]
    pub database: Option<String>,
}

hotpod_primitives::keywords! {
    #[derive(Default)]
    pub enum SignUp {
        #[default]
        Invitation = "invitation",
        /// Any user of the provider may join.
        Open = "open",
    }
}

/// The GitHub App that people sign in through, and that works on their repositories.
#[derive(Debug, Clone, Deserialize)]
#[serde(default)]
pub struct Github {
    pub client_id: String,
    pub client_secret: String,
    pub url: String,
    pub api_url: String,
    pub app_id: String,
    /// A PEM file, from the data folder.
    pub app_key: Option<PathBuf>,
}

impl Github {
    pub fn signs_in(&self) -> bool {
        !self.client_id.is_empty()
    }
}

impl Default for Github {
    fn default() -> Self {
        let url = "https://github.com".into();
        let api_url = "https://api.github.com".into();
        Self {
            client_id: String::new(),
            client_secret: String::new(),
            url,
            api_url,
            app_id: String::new(),
            app_key: None,
        }
    }
}

/// The OpenID Connect provider that people sign in through.
#[derive(Debug, Clone, Deserialize)]
pub struct Oidc {
    pub issuer: String,
    pub client_id: String,
    /// None for a public client.
    pub client_secret: Option<String>,
    /// What pages call it.
    #[serde(default = "Oidc::usual_name")]
    pub name: String,
    #[serde(default, deserialize_with = "word")]
    pub sign_up: SignUp,
    /// Verified addresses, and `@domain`s of them, that may join without an invitation.
    #[serde(default, deserialize_with = "list")]
    pub allow_emails: Vec<String>,
}

impl Oidc {
    fn usual_name() -> String {
        "single sign-on".into()
    }
}

hotpod_primitives::keywords! {
    pub enum Scheduler {
        /// The server wakes for each deadline.
        Internal = "internal",
        /// `hotpod-cron` or `/api/cron/tick` does the work.
        External = "external",
    }
}

/// A proxy's address, or the range that a load balancer's addresses come from.
#[derive(Debug, Clone, Copy)]
pub struct Proxy(IpNet);

impl std::str::FromStr for Proxy {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, &'static str> {
        let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        range.map(Self).or(Err("must be an IP address, or a range such as 10.0.0.0/16"))
    }
}

impl Proxy {
    pub fn has(self, address: IpAddr) -> bool {
        self.0.contains(&address)
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(skip)]
    pub data: PathBuf,
    pub database: Option<String>,
    /// Where blobs go, in place of the data folder.
    pub s3: Option<hotpod_blobs::S3Settings>,
    /// With no slash at the end.
    pub public_url: Option<String>,
    #[serde(deserialize_with = "word")]
    pub access: Access,
    /// Whether GitHub's users need an invitation.
    #[serde(deserialize_with = "word")]
    pub sign_up: SignUp,
    /// GitHub users who may join without an invitation.
    #[serde(deserialize_with = "list")]
    pub allow_logins: Vec<Login>,
    pub github: Github,
    pub oidc: Option<Oidc>,
    #[serde(deserialize_with = "word")]
    pub beacon: ChainName,
    /// Quicknet relays to use in place of drand's own.
    #[serde(deserialize_with = "list")]
    pub beacon_relays: Vec<String>,
    pub platform_reveal: bool,
    /// Whether judges are drawn from pools, and how many for a round.
    pub judge_draw: bool,
    pub judge_seats: NonZeroU8,
    pub disputes: bool,
    pub rate_limits: bool,
    /// Proxies whose `X-Forwarded-For` is believed.
    #[serde(deserialize_with = "list")]
    pub trusted_proxies: Vec<Proxy>,
    #[serde(deserialize_with = "word")]
    pub scheduler: Scheduler,
    pub cron_secret: Option<String>,
    /// The key of `/metrics`, which is closed without one.
    pub metrics_token: Option<String>,
    pub log_json: bool,
    /// Whether to log every request, and not only those that fail or are slow.
    pub log_requests: bool,
    /// For pods that name none.
    pub runner: String,
    pub limits: Limits,
    pub webhooks: Webhooks,
    pub market: crate::market::MarketSettings,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Webhooks {
    /// Each `host:port` here may be private, and may use plain HTTP.
    #[serde(deserialize_with = "list")]
    pub allow: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            data: PathBuf::new(),
            database: None,
            public_url: None,
            access: Access::Public,
            sign_up: SignUp::Invitation,
            allow_logins: vec![],
            github: Github::default(),
            oidc: None,
            beacon: ChainName::Quicknet,
            beacon_relays: vec![],
            platform_reveal: true,
            judge_draw: false,
            judge_seats: NonZeroU8::MIN.saturating_add(2),
            disputes: false,
            rate_limits: true,
            trusted_proxies: vec![],
            scheduler: Scheduler::Internal,
            cron_secret: None,
            metrics_token: None,
            log_json: false,
            log_requests: false,
            s3: None,
            runner: Runner::HOST.into(),
            limits: Limits::default(),
            webhooks: Webhooks::default(),
            market: Default::default(),
        }
    }
}

/// The variables that the API's contract names, and the settings they stand for.
const CONTRACT_NAMES: [(&str, &str); 5] = [
    ("MARKET_ADMIN_TOKEN", "HOTPOD_MARKET__ADMIN_TOKEN"),
    ("MARKET_CRON_TOKEN", "HOTPOD_MARKET__CRON_TOKEN"),
    ("LAUNCHPAD_JUDGE_DRAW", "HOTPOD_JUDGE_DRAW"),
    ("CRON_SECRET", "HOTPOD_CRON_SECRET"),
    ("LAUNCHPAD_PLATFORM_REVEAL", "HOTPOD_PLATFORM_REVEAL"),
];

fn word<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: std::fmt::Display>>(
    from: D,
) -> Result<T, D::Error> {
    String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
}

/// An array in the file, or text with commas in a variable.
pub(crate) fn list<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: std::fmt::Display>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a list, or text with commas between its items")]
    enum Written {
        Text(String),
        Items(Vec<String>),
    }
    let text = match Written::deserialize(from)? {
        Written::Text(text) => text,
        Written::Items(items) => items.join(","),
    };
    let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
    items
        .map(|item| {
            item.parse().map_err(|error| serde::de::Error::custom(format!("{item}: {error}")))
        })
        .collect()
}

/// TOML's errors quote the line, which may hold a secret, between its place and its cause.
fn unreadable(error: config::ConfigError) -> Failure {
    let said = error.to_string();
    let unquoted =
        Vec::from_iter(said.lines().filter(|line| !line.is_empty() && !line.contains(" |")));
    Failure::invalid(format!("the settings cannot be read: {}", unquoted.join(": ")))
}

/// The settings, and the names among them that mean nothing.
fn read(
    sources: config::ConfigBuilder<config::builder::DefaultState>,
) -> Result<(Settings, Vec<String>)> {
    let mut unknown = Vec::new();
    let settings = sources.build().and_then(|config| {
        serde_ignored::deserialize(config, |path| unknown.push(path.to_string()))
    });
    Ok((settings.map_err(unreadable)?, unknown))
}

impl Settings {
    /// Whether anyone can get an account, by GitHub or by the OpenID Connect provider.
    pub fn is_open_to_strangers(&self) -> bool {
        let by_provider = self.oidc.as_ref().is_some_and(|oidc| oidc.sign_up == SignUp::Open);
        self.access == Access::Public && (self.sign_up == SignUp::Open || by_provider)
    }

    /// Reads the settings of the site at `place`, under this process's variables.
    pub fn load(place: &Place) -> Result<Self> {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        Self::load_with(place, std::env::vars_os().filter_map(text).collect())
    }

    pub fn load_with(place: &Place, mut variables: HashMap<String, String>) -> Result<Self> {
        variables.retain(|name, value| !value.is_empty() && name != "HOTPOD_DATA");
        for (name, own) in CONTRACT_NAMES {
            if let Some(value) = variables.remove(name) {
                variables.entry(own.into()).or_insert(value);
            }
        }
        let path = place.data.join(FILE);
        let file = Config::builder()
            .add_source(File::from(path.as_path()).format(FileFormat::Toml).required(false));
        // A mistyped name in the file would silently leave a default in force.
        if let Some(name) = read(file.clone())?.1.first() {
            let problem = format!(
                "{} sets `{name}`, which is not a setting: docs/hosting.md lists them",
                path.display()
            );
            return Err(Failure::invalid(problem));
        }
        let variables = Environment::with_prefix("HOTPOD")
            .prefix_separator("_")
            .separator("__")
            .source(Some(variables));
        let (mut settings, unknown) = read(file.add_source(variables))?;
        for name in unknown {
            tracing::warn!(
                "HOTPOD_{} is not a setting, and is ignored",
                name.replace('.', "__").to_uppercase()
            );
        }
        settings.data = std::path::absolute(&place.data)?;
        settings.database = place.database.clone().or(settings.database);
        settings.public_url = settings.public_url.as_deref().map(public_url).transpose()?;
        let Settings { cron_secret, metrics_token, market, .. } = &mut settings;
        for secret in [cron_secret, metrics_token, &mut market.admin_token, &mut market.cron_token]
        {
            secret.take_if(|secret| secret.is_empty());
        }
        let bounds = [
            (market.audit_percent <= 100, "`market.audit_percent` must be from 0 to 100"),
            (market.link_sec > 0, "`market.link_sec` must be above 0, or no link would work"),
            (
                market.respond_sec > 0,
                "`market.respond_sec` must be above 0, or no order would last",
            ),
        ];
        if let Some((_, problem)) = bounds.into_iter().find(|(holds, _)| !holds) {
            return Err(Failure::invalid(problem));
        }
        Runner { image: settings.runner.clone(), ..Runner::default() }.validate()?;
        Ok(settings)
    }
}

fn public_url(text: &str) -> Result<String> {
    let plain = |url: &url::Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.query().or(url.fragment()).is_none()
    };
    let url = url::Url::parse(text.trim()).ok().filter(plain);
    let url = url.ok_or_else(|| {
        Failure::invalid("`public_url` must be an address such as https://example.org/hotpod")
    })?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, variables: &[(&str, &str)]) -> Result<Settings> {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("hotpod.toml"), file).unwrap();
        let variables =
            variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Settings::load_with(&Place { data: dir.path().into(), database: None }, variables)
    }

    #[test]
    fn variables_override_the_file() {
        let file = "\u{feff}public_url = 'https://example.org/pods/'\r\n[limits]\r\nentries_per_round = 9\r\njson_bytes = 5\r\n";
        let variables = [
            ("HOTPOD_RATE_LIMITS", "off"),
            ("HOTPOD_BEACON", "Local"),
            ("HOTPOD_LIMITS__ENTRIES_PER_ROUND", "7"),
            ("HOTPOD_TRUSTED_PROXIES", "10.0.0.0/16, ::1"),
            ("HOTPOD_NO_SUCH", "1"),
            ("LAUNCHPAD_PLATFORM_REVEAL", "0"),
            ("CRON_SECRET", "0123"),
        ];
        let settings = load(file, &variables).unwrap();
        assert_eq!(settings.public_url.unwrap(), "https://example.org/pods");
        assert_eq!((settings.limits.entries_per_round, settings.limits.json_bytes), (7, 5));
        assert_eq!((settings.rate_limits, settings.platform_reveal), (false, false));
        assert_eq!((settings.beacon, settings.trusted_proxies.len()), (ChainName::Local, 2));
        let is_proxy =
            |at: &str| settings.trusted_proxies.iter().any(|proxy| proxy.has(at.parse().unwrap()));
        assert_eq!(
            ["10.0.9.9", "::1", "10.1.0.0", "::2"].map(is_proxy),
            [true, true, false, false]
        );
        assert_eq!(settings.cron_secret.unwrap(), "0123");
    }

    #[test]
    fn a_wrong_setting_is_named() {
        let said = load("cron_secret = \"hush", &[]).unwrap_err().message;
        assert!(said.contains("line 1") && !said.contains("hush"), "{said}");
        for (name, value) in [("audit_percent", 101), ("link_sec", 0), ("respond_sec", 0)] {
            let said = load(&format!("market.{name} = {value}"), &[]).unwrap_err().message;
            assert!(said.contains(name), "{said}");
        }
        assert!(load("becon = 'local'", &[]).unwrap_err().message.contains("`becon`"));
        assert!(
            load("", &[("HOTPOD_SCHEDULER", "sometimes")])
                .unwrap_err()
                .message
                .contains("`internal` `external`")
        );
        assert!(
            load("public_url = 'example.org'", &[]).unwrap_err().message.contains("public_url")
        );
    }
}
