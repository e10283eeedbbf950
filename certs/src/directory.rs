//! Following `tls.crt` and `tls.key` in a folder.
//!
//! The kubelet updates a mounted Secret by swapping a symlink above the files, which a watch of
//! the files would miss. Reading them again by name sees that and every other way of writing.

use std::{convert::Infallible, fs, path::PathBuf, sync::Arc, time::Duration};

use crate::{Error, Serving, serving::Pair};

const POLL: Duration = Duration::from_secs(1);

/// A folder whose certificate is being served.
pub struct Directory {
    path: PathBuf,
    serving: Arc<Serving>,
    served: Option<Pair>,
}

impl Directory {
    /// Serves the pair that `path` holds now.
    pub fn open(path: PathBuf, serving: Arc<Serving>) -> Result<Self, Error> {
        let mut directory = Self { path, serving, served: None };
        directory.reload()?;
        Ok(directory)
    }

    /// Serves each later pair that is whole, and the last good one meanwhile.
    pub async fn follow(mut self) -> Infallible {
        let mut reported = None;
        loop {
            tokio::time::sleep(POLL).await;
            let fault = self.reload().err().map(|error| error.to_string());
            if let Some(error) = fault.as_ref().filter(|_| fault != reported) {
                tracing::warn!(error, "keeping the last good certificate");
            }
            reported = fault;
        }
    }

    fn reload(&mut self) -> Result<(), Error> {
        let read = |name| {
            let path = self.path.join(name);
            fs::read(&path).map_err(|error| Error::Read(path, error))
        };
        let pair = Pair { cert: read("tls.crt")?, key: read("tls.key")? };
        if self.served.as_ref() != Some(&pair) {
            self.serving.offer(&pair)?;
            self.served = Some(pair);
        }
        Ok(())
    }
}
