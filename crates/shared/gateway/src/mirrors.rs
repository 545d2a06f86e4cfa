//! The package registries: the well-known ones, and the mirrors that the person's settings name.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use url::Url;

use crate::Origin;

/// The hosts of the well-known registries, and those to which they redirect a client for the files.
const WELL_KNOWN: [&str; 18] = [
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "jsr.io",
    "npm.jsr.io",
    "pypi.org",
    "files.pythonhosted.org",
    "conda.anaconda.org",
    "index.crates.io",
    "static.crates.io",
    "proxy.golang.org",
    "sum.golang.org",
    "rubygems.org",
    "index.rubygems.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "api.nuget.org",
    "repo.hex.pm",
];
const VARIABLES: [&str; 11] = [
    "npm_config_registry",
    "NPM_CONFIG_REGISTRY",
    "COREPACK_NPM_REGISTRY",
    "YARN_NPM_REGISTRY_SERVER",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "GOPROXY",
];
/// Where mirrors are configured. Each row is a settings file, the end of a key in it, and the
/// variable that says the same, if there is one. Where two rows give one variable, the first wins.
const SETTINGS: [(&str, &str, Option<&str>); 13] = [
    (".npmrc", ":registry", None),
    (".npmrc", "registry", Some("npm_config_registry")),
    (".config/pip/pip.conf", "extra-index-url", Some("PIP_EXTRA_INDEX_URL")),
    (".config/pip/pip.conf", "index-url", Some("PIP_INDEX_URL")),
    (".pip/pip.conf", "extra-index-url", Some("PIP_EXTRA_INDEX_URL")),
    (".pip/pip.conf", "index-url", Some("PIP_INDEX_URL")),
    ("/etc/pip.conf", "extra-index-url", Some("PIP_EXTRA_INDEX_URL")),
    ("/etc/pip.conf", "index-url", Some("PIP_INDEX_URL")),
    (".config/uv/uv.toml", "index-url", Some("UV_INDEX_URL")),
    (".config/uv/uv.toml", "url", Some("UV_INDEX")),
    (".config/go/env", "GOPROXY", Some("GOPROXY")),
    (".cargo/config.toml", "registry", None),
    (".cargo/config.toml", "index", None),
];

pub(crate) fn well_known() -> impl Iterator<Item = Origin> {
    WELL_KNOWN.iter().filter_map(|host| Origin::of(&format!("https://{host}").parse().ok()?))
}

/// Whether a path is in one of a GitLab's package registries.
pub(crate) fn is_gitlab_package(path: &str) -> bool {
    let Some(rest) = path.strip_prefix("/api/v4/") else { return false };
    let plain = rest.to_lowercase().replace("%2e", ".");
    let parts: Vec<_> = plain.split('/').collect();
    !plain.contains("..")
        && matches!(
            parts.as_slice(),
            ["packages", ..] | ["projects", _, "packages", ..] | ["groups", _, "-", "packages", ..]
        )
}

/// The registry mirrors that the person's settings name.
#[derive(Default)]
pub(crate) struct Mirrors {
    pub origins: Vec<Origin>,
    /// The mirrors that are a GitLab, which serves far more than packages.
    pub gitlabs: Vec<Origin>,
    /// The variables that point a sandbox's package managers at the mirrors, without any passwords.
    pub variables: BTreeMap<String, String>,
}

impl Mirrors {
    pub fn find(variable: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut mirrors = Self::default();
        for name in VARIABLES {
            if let Some(value) = variable(name) {
                mirrors.add(&value, Some(name));
            }
        }
        let Some(home) = variable("HOME").map(PathBuf::from) else { return mirrors };
        for rows in SETTINGS.chunk_by(|one, other| one.0 == other.0) {
            let text = rows.first().and_then(|row| fs::read_to_string(home.join(row.0)).ok());
            for line in text.iter().flat_map(|text| text.lines()) {
                let line = line.trim_start_matches(['\u{feff}', ' ', '\t']);
                if let Some((key, value)) = line.split_once('=')
                    && !key.starts_with(['#', ';'])
                    && let Some((_, _, name)) = rows.iter().find(|row| key.trim().ends_with(row.1))
                {
                    let value = value.trim().trim_matches(['"', '\'']);
                    // Cargo's other indexes are git repositories, on hosts such as github.com.
                    let is_cargos = rows.iter().any(|row| row.0.starts_with(".cargo"));
                    if !is_cargos || value.starts_with("sparse+") {
                        mirrors.add(value, *name);
                    }
                }
            }
        }
        mirrors
    }

    /// Adds the mirrors in `list`, which is one address, or several with commas, bars or spaces
    /// between them.
    fn add(&mut self, list: &str, variable: Option<&str>) {
        let mut without_passwords = list.to_owned();
        let mut may_hold_a_password = false;
        for entry in list.split([',', '|', ' ']) {
            // uv lets an index be named, as in `corp=https://…`.
            let named = entry.split_once('=').filter(|(name, _)| !name.contains([':', '/', '@']));
            let address = named.map_or(entry, |(_, address)| address).trim_start_matches("sparse+");
            let Some(mut url) = Url::parse(address).ok().filter(Url::has_host) else {
                may_hold_a_password |= address.contains('@');
                continue;
            };
            self.origins.extend(Origin::of(&url));
            if is_gitlab_package(url.path()) {
                self.gitlabs.extend(Origin::of(&url));
            }
            if !url.username().is_empty() || url.password().is_some() {
                let _ = url.set_username("").and(url.set_password(None));
                without_passwords = without_passwords.replace(address, url.as_str());
            }
        }
        if let Some(name) = variable
            && !may_hold_a_password
        {
            self.variables.entry(name.into()).or_insert(without_passwords);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_is_passed_on() {
        for (given, passed) in [
            ("corp=https://me:pw@host.example/simple", Some("corp=https://host.example/simple")),
            ("https://me:p=w@host.example/simple", Some("https://host.example/simple")),
            ("https://host.example/go,direct", Some("https://host.example/go,direct")),
            ("https://me:p,w@host.example/simple", None),
            ("me:pw@host.example/simple", None),
        ] {
            let mut mirrors = Mirrors::default();
            mirrors.add(given, Some("UV_INDEX"));
            assert_eq!(mirrors.variables.get("UV_INDEX").map(String::as_str), passed, "{given}");
        }
    }

    #[test]
    fn a_host_of_code_is_not_opened_whole() {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join(".cargo")).unwrap();
        let settings =
            "index = 'https://github.com/corp/index'\nregistry = 'sparse+https://crates.example/'";
        fs::write(home.path().join(".cargo/config.toml"), settings).unwrap();
        let mirrors = Mirrors::find(&|name| match name {
            "HOME" => Some(home.path().display().to_string()),
            "PIP_INDEX_URL" => Some("https://git.example/api/v4/groups/1/-/packages/pypi".into()),
            _ => None,
        });
        let has =
            |origins: &[Origin], host: &str| origins.iter().any(|one| one.authority() == host);
        assert!(has(&mirrors.origins, "crates.example") && !has(&mirrors.origins, "github.com"));
        assert!(has(&mirrors.gitlabs, "git.example") && !has(&mirrors.gitlabs, "crates.example"));
        assert!(is_gitlab_package("/api/v4/projects/2/packages/pypi/files/a.whl"));
        assert!(!is_gitlab_package("/api/v4/projects/2/repository/archive"));
        assert!(!is_gitlab_package("/api/v4/projects/2/packages/%2E./repository/archive"));
    }
}
