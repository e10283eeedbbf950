//! Running `git`, cut off from the host's configuration.

use std::{
    env,
    ffi::OsStr,
    fs::File,
    io::ErrorKind,
    path::Path,
    process::{Output, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Command;

use crate::sinks::{SinkError, blocking::local};

const SETTINGS: [(&str, &str); 7] = [
    // The clone is a cache: it is never used after a crash, and it is tidied between exports.
    ("core.fsync", "none"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    // These bound the memory of git, which counts against the pod's.
    ("core.bigFileThreshold", "32m"),
    ("core.deltaBaseCacheLimit", "16m"),
    ("pack.windowMemory", "32m"),
    ("pack.threads", "1"),
];

/// One run of git.
pub struct Git {
    command: Command,
    verb: &'static str,
    settings: usize,
}

impl Git {
    pub fn new(repository: &Path, verb: &'static str) -> Self {
        let mut command = Command::new("git");
        command.arg(verb).env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
        command.env("GIT_DIR", repository).envs([
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_LITERAL_PATHSPECS", "1"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("LC_ALL", "C"),
        ]);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let git = Self { command, verb, settings: 0 };
        SETTINGS.into_iter().fold(git, |git, (key, value)| git.set(key, value))
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Configures git through the environment, which unlike arguments other users cannot read.
    pub fn set(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        let index = self.settings;
        self.settings += 1;
        self.env(&format!("GIT_CONFIG_KEY_{index}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{index}"), value)
            .env("GIT_CONFIG_COUNT", (index + 1).to_string())
    }

    pub fn stdin(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    pub fn stdout(mut self, file: File) -> Self {
        self.command.stdout(file);
        self
    }

    /// Runs a command that only touches the clone, and returns what it printed.
    pub async fn run(self) -> Result<String, SinkError> {
        let verb = self.verb;
        let output = self.output().await?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        // What git says is withheld, since it may quote its input, which is rows.
        let cause = match String::from_utf8_lossy(&output.stderr).contains("No space left") {
            true => "the temporary folder is full".into(),
            false => output.status.to_string(),
        };
        Err(SinkError::transient(format!("git {verb} failed in the collector's clone: {cause}")))
    }

    /// Runs it to its end. Dropping the future kills git and its helpers.
    pub async fn output(mut self) -> Result<Output, SinkError> {
        let child = self.command.process_group(0).spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => SinkError::refused("git is not on the collector's PATH"),
            _ => local(error),
        })?;
        let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let output = child.wait_with_output().await.map_err(local)?;
        group.0 = None;
        Ok(output)
    }
}

/// A process group that is still at work. Killing git alone would leave `ssh` or its HTTP helper
/// to finish a push.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
