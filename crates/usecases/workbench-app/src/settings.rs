//! Reading and replacing a project's configuration.

use hotpod_primitives::Digest;
use hotpod_workbench::answers::host::ConfigView;
use hotpod_workbench::asked::ConfigBody;
use serde_json::{Map, Value};
use toml_edit::{Item, Table, TableLike};

use crate::watched::text_of;
use crate::{Failure, Result, Workspace};

fn revision(text: &str) -> String {
    format!("{:.16}", Digest::of(text).to_string())
}

fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(yes) => (*yes).into(),
        Value::Number(number) => {
            number.as_i64().map(Into::into).or(number.as_f64().map(Into::into))?
        }
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(to_toml).collect::<Option<_>>()?,
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| Some((key, to_toml(value)?))).collect::<Option<_>>()?
        }
    })
}

/// Keeps the file's comments and layout.
fn patched(text: &str, patch: &Map<String, Value>) -> Result<String> {
    let mut whole = crate::home::document(text)?;
    for (dotted, value) in patch {
        let mut table: &mut dyn TableLike = whole.as_table_mut();
        let mut keys: Vec<_> = dotted.splitn(3, '.').collect();
        let last = keys.pop().unwrap_or_default();
        for key in keys {
            let inner = table.entry(key).or_insert(Item::Table(Table::new())).as_table_like_mut();
            table =
                inner.ok_or_else(|| Failure::Invalid(format!("{dotted}: {key} is not a table")))?;
        }
        match (value, to_toml(value)) {
            (Value::Null, _) => drop(table.remove(last)),
            (_, Some(value)) => *table.entry(last).or_insert(Item::None) = value.into(),
            (_, None) => return Err(Failure::Invalid(format!("{dotted}: TOML has no null"))),
        }
    }
    Ok(whole.to_string())
}

impl Workspace {
    pub fn configuration(&self) -> Result<ConfigView> {
        let path = &self.project.config.path;
        let secrets = self.secrets();
        let text = text_of(path)?;
        let values = serde_json::to_string(&self.project.parse_config(&text)?).unwrap_or_default();
        Ok(ConfigView {
            text: secrets.redact(&text),
            values: serde_json::from_str(&secrets.redact(&values)).unwrap_or_default(),
            path: path.display().to_string(),
            revision: revision(&text),
            applies: "next_claim",
        })
    }

    /// The file that it replaces stays beside it, as `config.toml.bak`.
    pub fn configure(&self, read_at: &str, body: ConfigBody) -> Result<ConfigView> {
        let _turn = self.project.merge_lock.lock();
        let path = &self.project.config.path;
        let old = text_of(path)?;
        if revision(&old) != read_at {
            return Err(Failure::Moved(revision(&old).into()));
        }
        let new = match body {
            ConfigBody { text: Some(text), patch: None } => text,
            ConfigBody { text: None, patch: Some(patch) } => patched(&old, &patch)?,
            _ => return Err(Failure::Invalid("send either text or patch".into())),
        };
        if new.contains(hotpod_agents::REDACTED) {
            return Err(Failure::Invalid("the text holds a redaction in place of a secret: write the value out, or send a patch".into()));
        }
        self.project.parse_config(&new)?;
        hotpod_durable::write(&path.with_extension("toml.bak"), old.as_bytes())?;
        hotpod_durable::write(path, new.as_bytes())?;
        self.project.wake();
        self.project.workspace()?.configuration()
    }
}
