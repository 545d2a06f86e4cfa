//! Which variables and settings of the person's shell reach checks and agents without being named.

use crate::is_among;

const NAMES: &str = "PATH LANG LANGUAGE TZ USER LOGNAME VIRTUAL_ENV CC CXX AR CFLAGS CXXFLAGS CPPFLAGS \
    LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH MAKEFLAGS CLASSPATH JAVA_HOME M2_HOME \
    GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOFLAGS GOTOOLCHAIN GOEXPERIMENT GOWORK GOENV GOPROXY \
    GOPRIVATE GONOSUMDB GOSUMDB GODEBUG XDG_CACHE_HOME XDG_DATA_HOME XDG_CONFIG_HOME DJANGO_SETTINGS_MODULE \
    PLAYWRIGHT_BROWSERS_PATH";
const PREFIXES: &str = "LC_ PYTHON PYTEST_ PYENV_ CONDA_ UV_ PIP_ POETRY_ PDM_ HATCH_ NODE_ npm_config_ NPM_CONFIG_ NVM_ PNPM_ YARN_ \
    COREPACK_ BUN_ DENO_ VOLTA_ CARGO_ RUST NEXTEST_ CGO_ GRADLE_ MAVEN_ GEM_ BUNDLE_ RBENV_ ASDF_ \
    MISE_ DOTNET_ OPENBLAS_";
/// Variables that are never passed on: those in which Cargo describes the package that it runs, and
/// those that name files which stay outside.
const NOT_PASSED: &str = "CARGO_PKG_ CARGO_MANIFEST_ CARGO_BIN_ CARGO_MAKEFLAGS NODE_EXTRA_CA_CERTS \
    PIP_CERT npm_config_local_prefix PYTHONSTARTUP RUST_RECURSION_COUNT";
const CREDENTIAL_SIGNS: &str = "token secret passw auth credential _key apikey";

/// Variables that make tools use what they have, instead of asking a registry for updates.
pub const OFFLINE: [(&str, &str); 7] = [
    ("CARGO_NET_OFFLINE", "true"),
    ("UV_OFFLINE", "1"),
    ("GOPROXY", "off"),
    ("npm_config_offline", "true"),
    ("npm_config_fetch_retries", "0"),
    ("npm_config_update_notifier", "false"),
    ("COREPACK_ENABLE_NETWORK", "0"),
];

/// Tools' settings, as paths from the home folder. They are shown [`without_credentials`].
pub const SETTINGS: [&str; 14] = [
    ".cargo/config.toml",
    ".cargo/config",
    ".config/go/env",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".config/uv/uv.toml",
    ".config/pnpm/rc",
    ".config/mise/config.toml",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".tool-versions",
    ".python-version",
    ".nvmrc",
];

/// Files in a toolchain's own folder that hold its user's logins.
pub const CREDENTIAL_FILES: [&str; 6] =
    ["credentials", "credentials.toml", ".credentials.json", "auth.json", ".npmrc", ".env"];

/// Whether a variable steers a toolchain, and holds no credential.
pub fn is_passed_on(name: &str, value: &str) -> bool {
    let starts = |list: &str| list.split_whitespace().any(|start| name.starts_with(start));
    (is_among(name, NAMES) || starts(PREFIXES))
        && !starts(NOT_PASSED)
        && !is_credential(name, value)
}

/// A settings file without the lines that hold a login.
pub fn without_credentials(text: &str) -> String {
    let is_safe = |line: &&str| {
        let (name, value) = line.split_once(['=', ' ']).unwrap_or((line, ""));
        !is_credential(name, value) && !is_credential(line.trim_start(), "")
    };
    text.lines().filter(is_safe).map(|line| format!("{line}\n")).collect()
}

fn is_credential(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    let has_login = |url: &str| url.split('/').next().is_some_and(|host| host.contains('@'));
    CREDENTIAL_SIGNS.split_whitespace().any(|sign| name.contains(sign))
        || value.split("://").skip(1).any(has_login)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toolchains_settings_pass_and_logins_do_not() {
        for (name, value, passes) in [
            ("RUSTFLAGS", "-Dwarnings", true),
            ("VIRTUAL_ENV", "/home/a/venv", true),
            ("PIP_INDEX_URL", "https://mirror.example/simple", true),
            ("PIP_INDEX_URL", "https://me:pw@mirror.example/simple", false),
            ("CARGO_REGISTRY_TOKEN", "abc", false),
            ("NODE_AUTH_TOKEN", "abc", false),
            ("GOOGLE_API_KEY", "abc", false),
            ("DATABASE_URL", "postgres://localhost", false),
        ] {
            assert_eq!(is_passed_on(name, value), passes, "{name}={value}");
        }
        let settings = "registry=https://r.example/\r\n//r.example/:_authToken=abc\r\n  npmAuthToken: abc\r\nindex-url = https://a:b@c.example\r\n";
        assert_eq!(without_credentials(settings), "registry=https://r.example/\n");
    }
}
