//! What a failed call to a Git server means.
//!
//! Git's own words are never passed on: they hold timings, and whatever the server chose to say,
//! which for a hook that scans for secrets is a piece of a row.

use crate::sinks::SinkError;

/// Phrases of git, curl and ssh in lower case, and what they mean. The first that fits counts.
const REFUSALS: &[(&[&str], &str)] = &[
    (&["host key verification failed"], "known_hosts does not hold the server's host key"),
    (&["load key"], "the SSH private key cannot be read; it must have no passphrase"),
    (&["no user exists for uid"], "ssh needs an entry in /etc/passwd for the collector's uid"),
    (&["ssh: not found", "ssh: command not found"], "ssh is not on the collector's PATH"),
    (&["permission denied (publickey"], "the Git server refused the SSH key"),
    (
        &["could not read username", "authentication failed", "returned error: 401"],
        "the Git server refused the credentials",
    ),
    (
        &["returned error: 403", "permission to", "not allowed to", "read only", "read-only"],
        "the credentials may not write to the repository",
    ),
    (
        &["certificate verification failed", "ssl certificate", "certificate subject name"],
        "the server's certificate is not trusted; check spec.tls",
    ),
    (
        &["returned error: 30"],
        "the Git server redirects, which is not followed; use the final URL, often with .git",
    ),
    (&["returned error: 413"], "the Git server takes no push of this size"),
    (
        &["' not found", "repository not found", "could not be found", "not appear to be a git"],
        "the repository does not exist, or the credentials may not see it",
    ),
    (
        &["is this a git repository", "dumb http"],
        "the endpoint does not speak Git's smart protocol",
    ),
];

const SETBACKS: &[(&[&str], &str)] = &[
    (&["returned error: 429"], "the Git server limits the rate of requests"),
    (&["returned error: 5", "http 5"], "the Git server has an internal error"),
    (&["timed out"], "the Git server does not answer"),
    (&["failed to connect", "couldn't connect", "connect to host"], "cannot reach the Git server"),
    (&["handshake", "ssl routines"], "the TLS handshake with the Git server failed"),
    (&["hung up", "connection reset", "connection closed"], "the Git server hung up"),
    (&["no space left"], "a disk is full, in the collector or the Git server"),
];

/// The error of a `git <verb>` that ended with this on its standard error.
pub fn of_call(verb: &str, stderr: &[u8]) -> SinkError {
    let said = String::from_utf8_lossy(stderr).to_lowercase();
    let meaning = |table: &[(&[&str], &'static str)]| {
        let fits = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        table.iter().find(|(phrases, _)| fits(phrases)).map(|(_, meaning)| *meaning)
    };
    match (meaning(REFUSALS), meaning(SETBACKS)) {
        (Some(meaning), _) => SinkError::refused(meaning),
        (_, Some(meaning)) => SinkError::transient(meaning),
        _ => SinkError::transient(format!("git {verb} failed; the Git server's log may say why")),
    }
}

/// Why a push failed, or `None` if it lost a race. The outputs are those of `--porcelain`.
pub fn of_push(branch: &str, stdout: &[u8], stderr: &[u8]) -> Option<SinkError> {
    let stdout = String::from_utf8_lossy(stdout);
    let verdict = stdout.lines().find_map(|line| line.strip_prefix("!\t")?.rsplit('\t').next());
    let Some(verdict) = verdict.filter(|verdict| verdict.contains("rejected]")) else {
        return Some(of_call("push", stderr));
    };
    let said = format!("{verdict} {}", String::from_utf8_lossy(stderr)).to_lowercase();
    let raced = ["cannot lock", "failed to lock", "failed to update", "incorrect old", "exists"];
    let cause = if said.contains("exists; cannot create") {
        "its name clashes with another branch's"
    } else if said.contains("protected branch") {
        "the branch is protected"
    } else if verdict.contains("hook") {
        "a hook declined it"
    } else if verdict.starts_with("[rejected]")
        || verdict.contains("shallow")
        || raced.iter().any(|phrase| verdict.contains(phrase))
    {
        return None;
    } else if ["unpack", "missing", "internal server", "migrate"].iter().any(|p| said.contains(p)) {
        return Some(SinkError::transient("the Git server could not store the push"));
    } else if verdict.contains("non-fast-forward") {
        "it allows no forced push; use pushPolicy Commit"
    } else {
        "a rule of the repository forbids it"
    };
    Some(SinkError::refused(format!("the Git server rejected the push to {branch}: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn push(verdict: &str, stderr: &str) -> Option<SinkError> {
        let stdout = format!("To x\n!\tabc:refs/heads/main\t{verdict}\nDone\n");
        of_push("main", stdout.as_bytes(), stderr.as_bytes())
    }

    #[test]
    fn a_race_is_told_from_a_rejection() {
        for verdict in [
            "[rejected] (stale info)",
            "[remote rejected] (failed to update ref)",
            "[remote rejected] (cannot lock ref 'refs/heads/main': is at a but expected b)",
        ] {
            assert_eq!(push(verdict, ""), None, "{verdict}");
        }
        let declined = push("[remote rejected] (pre-receive hook declined)", "remote: hunter2");
        let message = "the Git server rejected the push to main: a hook declined it";
        assert_eq!(declined, Some(SinkError::refused(message)));
        let unknown = push("[remote failure] (remote failed to report status)", "hung up");
        assert_eq!(unknown, Some(SinkError::transient("the Git server hung up")));
    }
}
