//! Reading what a file sink wrote at its default path.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::Place;

impl Place {
    /// The default path of the inventory's folder, or of its document but for the extension.
    pub fn path(&self) -> String {
        let inventory = format!("inventory/{}/{}", self.namespace, self.name);
        match &*self.cluster {
            "" => inventory,
            cluster => format!("clusters/{cluster}/{inventory}"),
        }
    }

    /// Whether a file is the inventory's, in JSON or YAML and in either layout.
    pub fn owns(&self, path: &str) -> bool {
        let rest = path.strip_prefix(&self.path());
        rest.is_some_and(|rest| rest.starts_with('/') || [".json", ".yaml"].contains(&rest))
    }

    /// The inventory's rows among `files`, which are paths and contents.
    pub fn rows_in(&self, files: impl IntoIterator<Item = (String, String)>) -> Result<Vec<Value>> {
        let mut rows = Vec::new();
        for (path, text) in files.into_iter().filter(|(path, _)| self.owns(path)) {
            let mut content: Value = match path.ends_with(".yaml") {
                true => serde_saphyr::from_str(&text).context(path)?,
                false => serde_json::from_str(&text).context(path)?,
            };
            match content.get_mut("items") {
                Some(Value::Array(items)) => rows.append(items),
                _ => rows.push(content),
            }
        }
        Ok(rows)
    }
}
