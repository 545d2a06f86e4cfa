//! Who may call: the machine token, and the console tokens that single-use codes buy.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hotpod_primitives::Digest;
use hotpod_workbench::{Actor, DAY_MS, MINUTE_MS};
use parking_lot::Mutex;

use crate::{Home, Result, now};

const CODE_LASTS_MS: i64 = MINUTE_MS;
const TOKEN_LASTS_MS: i64 = 30 * DAY_MS;

/// Hashes, each with its expiry. Only hashes are compared, so timing tells nothing of a token.
type Hashes = BTreeMap<String, i64>;

pub struct Access {
    machine: Digest,
    file: PathBuf,
    consoles: Mutex<Hashes>,
    codes: Mutex<Hashes>,
}

fn issue(hashes: &mut Hashes, prefix: &str, lasts_ms: i64) -> Result<String> {
    let secret = hotpod_random::secret(prefix)?;
    hashes.retain(|_, expiry| *expiry > now());
    hashes.insert(Digest::of(&secret).to_string(), now() + lasts_ms);
    Ok(secret)
}

impl Access {
    /// A new machine token signs every console out, since the file's name depends on it.
    pub(crate) fn open(home: &Home, token: &str) -> Result<Self> {
        let file = home.path(&format!(
            "console-tokens-{:.8}.json",
            Digest::of(format!("consoles {token}")).to_string()
        ));
        let consoles = serde_json::from_str(&crate::watched::text_of(&file)?).unwrap_or_default();
        Ok(Self {
            machine: Digest::of(token),
            file,
            consoles: Mutex::new(consoles),
            codes: Mutex::default(),
        })
    }

    pub fn actor(&self, token: &str) -> Option<Actor> {
        let hash = Digest::of(token);
        if hash == self.machine {
            return Some(Actor::Operator);
        }
        self.consoles
            .lock()
            .get(&hash.to_string())
            .is_some_and(|expiry| *expiry > now())
            .then_some(Actor::Maintainer)
    }

    pub fn new_code(&self) -> Result<String> {
        issue(&mut self.codes.lock(), "", CODE_LASTS_MS)
    }

    /// The console token that a code buys, once.
    pub fn redeem(&self, code: &str) -> Result<Option<String>> {
        if self
            .codes
            .lock()
            .remove(&Digest::of(code).to_string())
            .is_none_or(|expiry| expiry <= now())
        {
            return Ok(None);
        }
        let mut consoles = self.consoles.lock();
        let token = issue(&mut consoles, "wbc_", TOKEN_LASTS_MS)?;
        self.save(&consoles).map(|()| Some(token))
    }

    /// Whether it was a console's token.
    pub fn revoke(&self, token: &str) -> Result<bool> {
        let mut consoles = self.consoles.lock();
        let mut rest = consoles.clone();
        if rest.remove(&Digest::of(token).to_string()).is_none() {
            return Ok(false);
        }
        // If it cannot be saved, the token must still open this route for another try.
        self.save(&rest)?;
        *consoles = rest;
        Ok(true)
    }

    fn save(&self, consoles: &Hashes) -> Result<()> {
        Ok(hotpod_durable::write(&self.file, serde_json::json!(consoles).to_string().as_bytes())?)
    }
}
