//! Which of the values that an agent is given are credentials, and where they show up.

/// Words in a name that mark its value as a credential, however short.
const SIGNS: [&str; 9] =
    ["KEY", "TOKEN", "SECRET", "PASS", "PWD", "AUTH", "CREDENTIAL", "WEBHOOK", "DSN"];
/// Endings of a name that mark its value as a setting, however long.
const SETTINGS: [&str; 8] = ["MODEL", "HOST", "REGION", "PATH", "DIR", "FILE", "HOME", "AUTHOR"];

/// What stands in a text in place of a credential.
pub const REDACTED: &str = "[credential]";

/// Credentials, each with the name of where it came from. The longest is first.
#[derive(Clone, Default)]
pub struct Secrets(Vec<(String, String)>);

impl Secrets {
    /// Keeps what is secret of a variable.
    pub fn add(&mut self, name: &str, value: &str) {
        self.keep(name, secret_part(name, value.trim()));
    }

    /// Keeps a value that is known to be a key or a token, whatever its name.
    pub(crate) fn add_credential(&mut self, name: &str, value: &str) {
        self.keep(name, secret_part("KEY", value.trim()));
    }

    /// Keeps what is secret of a file of `NAME=value` lines, of JSON or YAML, or of a bare key.
    pub fn add_file(&mut self, file: &str, text: &str) {
        let bare = |c: char| c.is_whitespace() || "\"',;{}[]\u{feff}".contains(c);
        for line in text.lines() {
            let parts = line.split(", \"").flat_map(|part| part.split(",\""));
            for part in parts.map(|part| part.trim_matches(bare)) {
                let named = part
                    .split_once(['=', ':'])
                    .filter(|(_, value)| !value.starts_with("//") && !matches!(*value, "=" | "\""))
                    .filter(|(name, value)| !value.is_empty() || name.contains('_'));
                let (name, value) = named.unwrap_or(("", part));
                let name = name.trim_start_matches("export ").trim_matches(bare);
                let value = value.split(" #").next().unwrap_or_default().trim_matches(bare);
                let source = format!("{name} in {file}");
                if is_credential(name) || !value.contains(' ') {
                    self.keep(
                        if name.is_empty() { file } else { &source },
                        secret_part(name, value),
                    );
                }
            }
        }
    }

    /// Keeps what a command spells out as `API_KEY=value`, `--token=value` or `--token value`.
    pub fn add_command(&mut self, command: &[String]) {
        let words = command.iter().flat_map(|word| word.split_whitespace());
        let words: Vec<_> = words.map(|word| word.trim_matches(['"', '\'', ';'])).collect();
        let flagged = words.iter().zip(words.iter().skip(1)).map(|(flag, value)| (*flag, *value));
        let flagged = flagged.filter(|(flag, value)| {
            flag.starts_with("--") && !flag.contains('=') && !value.starts_with('-')
        });
        for (name, value) in words.iter().filter_map(|word| word.split_once('=')).chain(flagged) {
            let value = value.trim_matches(['"', '\'']);
            if is_credential(name) && !value.starts_with(['$', '/']) {
                self.add(name, value);
            }
        }
    }

    pub fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, value)| self.keep(name, Some(value)));
    }

    fn keep(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value.filter(|value| self.values().all(|kept| kept != *value)) {
            let place = self.0.partition_point(|(_, kept)| kept.len() >= value.len());
            self.0.insert(place, (name.into(), value.into()));
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, value)| value.as_str())
    }

    /// Drops the values that `public` holds, since those are no secrets.
    pub fn forget(&mut self, public: &str) {
        self.0.retain(|(_, value)| !public.contains(value));
    }

    /// The name of a secret that `text` quotes.
    pub fn found_in(&self, text: &str) -> Option<&str> {
        self.0.iter().find(|(_, value)| text.contains(value)).map(|(name, _)| name.as_str())
    }

    pub fn redact(&self, text: &str) -> String {
        self.values().fold(text.into(), |text, value| text.replace(value, REDACTED))
    }
}

pub(crate) fn is_credential(name: &str) -> bool {
    SIGNS.iter().any(|sign| name.to_uppercase().replace("AUTHOR_", "").contains(sign))
}

fn secret_part<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    // A short word, such as `password`, turns up in honest work.
    let is_rare = |text: &&str| {
        text.len() >= 12 || text.len() >= 8 && !text.chars().all(|c| c.is_ascii_lowercase())
    };
    let upper = name.to_uppercase();
    if let Some((_, rest)) = value.split_once("://") {
        let login = rest.rsplit_once('@').map(|(login, _)| login);
        return match login.map(|login| login.split_once(':')) {
            Some(Some((_, password))) => Some(password).filter(is_rare).or(Some(value)),
            Some(None) if login.is_some_and(|token| token.len() >= 20) => login,
            _ => {
                let in_query = rest.split_once('?').is_some_and(|(_, query)| is_credential(query));
                (in_query || is_credential(&upper.replace("AUTH", ""))).then_some(value)
            }
        };
    }
    let is_setting = SETTINGS.iter().any(|end| upper.ends_with(end));
    Some(value)
        .filter(is_rare)
        .filter(|_| !is_setting && (is_credential(name) || value.len() >= 20))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_told_from_settings() {
        for (name, value, is_secret) in [
            ("DB_PASSWORD", "hunter2hunter2", true),
            ("DB_PASSWORD", "password", false),
            ("MODEL", "a-model-with-a-long-name-1", false),
            ("ANTHROPIC_BASE_URL", "https://gateway.example.com/v1", false),
            ("DATABASE_URL", "postgres://app:pw@db.example.com/app", true),
            ("ANYTHING", "0123456789abcdefghij", true),
        ] {
            let mut variable = Secrets::default();
            let mut file = Secrets::default();
            variable.add(name, value);
            file.add_file(".env", &format!("\u{feff}export {name}=\"{value}\" # note\r\n"));
            assert_eq!(variable.found_in(value), is_secret.then_some(name));
            assert_eq!(file.redact(value) != value, is_secret, "{name}");
        }
    }
}
