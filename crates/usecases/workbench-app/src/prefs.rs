//! The console's preferences, which follow the maintainer from one browser to another.

use hotpod_workbench::answers::host::Prefs;
use serde_json::{Map, Value, json};

use crate::{Failure, Result, Workbench, now};

const PREFS: &str = "console-prefs.json";

impl Workbench {
    /// A file that cannot be read gives empty preferences, and says why.
    pub fn prefs(&self) -> Prefs {
        let path = self.home().path(PREFS);
        let read = hotpod_durable::if_present(std::fs::read(&path)).and_then(|bytes| {
            Ok(bytes.map(|bytes| serde_json::from_slice(&bytes)).transpose()?.unwrap_or_default())
        });
        read.unwrap_or_else(|error| Prefs {
            error: Some(format!("{}: {error}", path.display())),
            ..Prefs::default()
        })
    }

    pub fn set_prefs(&self, changes: Map<String, Value>) -> Result<Prefs> {
        let _turn = self.turn.lock();
        let path = self.home().path(PREFS);
        let prefs = self.prefs().with(&changes, now())?;
        hotpod_durable::write(&path, json!(prefs).to_string().as_bytes())
            .map_err(|error| Failure::Broken(format!("{}: {error}", path.display())))?;
        Ok(prefs)
    }
}
