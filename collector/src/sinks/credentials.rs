//! Reading a sink's Secret, with errors that name the Secret and the key but no value.

use kollect_shared::api::Reason;

use super::{SecretData, SinkConfig, SinkError};

impl SinkConfig {
    /// The Secret of a sink that cannot do without one.
    pub fn required_credentials(&self) -> Result<&SecretData, SinkError> {
        self.credentials.as_ref().ok_or_else(|| SinkError::Refused {
            reason: Reason::SecretNotFound,
            message: format!("a {} sink needs a Secret, and names none", self.spec.r#type),
        })
    }
}

impl SecretData {
    /// The text under the first of `keys` that the Secret has, less the line end that `echo` adds.
    pub fn text(&self, keys: &[&str]) -> Result<Option<&str>, SinkError> {
        let Some(value) = self.expose(keys) else { return Ok(None) };
        match str::from_utf8(value) {
            Ok(text) if !text.contains('\0') => Ok(Some(text.trim_end_matches(['\r', '\n']))),
            _ => Err(SinkError::refused(format!(
                "the key {} of the Secret {} is not text",
                keys.join(" or "),
                self.name
            ))),
        }
    }

    /// Like [`Self::text`], but one of the keys must be there.
    pub fn required_text(&self, keys: &[&str]) -> Result<&str, SinkError> {
        self.text(keys)?.ok_or_else(|| self.lacks(keys))
    }

    /// Like [`Self::required_text`], with the line ends that OpenSSH needs: not those of Windows,
    /// and one after the last line.
    pub fn required_lines(&self, keys: &[&str]) -> Result<String, SinkError> {
        Ok(self.required_text(keys)?.trim().replace('\r', "") + "\n")
    }

    /// The refusal for a Secret that has none of `keys`.
    pub fn lacks(&self, keys: &[&str]) -> SinkError {
        SinkError::Refused {
            reason: Reason::SecretNotFound,
            message: format!("the Secret {} has no key {}", self.name, keys.join(" or ")),
        }
    }
}
