use url::Url;

use super::{Invalid, bare_host, is_word, parse_url};

const FORMS: &str = "must be https://host/repo, http://host/repo, ssh://user@host/repo, \
                     user@host:repo or file:///path";

/// The address of a Git repository, in a form that names no transport helper and no option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitRemote {
    url: Url,
    /// `user@host:repo` is relative to the user's home, which no URL says to every server.
    short_form: Option<String>,
}

/// How a Git repository is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum GitTransport {
    Https,
    Http,
    Ssh,
    File,
}

impl GitRemote {
    /// Parses a sink's `endpoint`.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let short_form = !text.contains("://");
        let url = if short_form { parse_url(&expand(text)?)? } else { parse_url(text)? };
        let url = without_azure_organisation(url);
        let remote = Self { url, short_form: short_form.then(|| text.into()) };
        let (user, host) = (remote.url.username(), remote.host());
        match remote.url.scheme() {
            "file" if !host.is_empty() => Invalid::because("must be file:///path, with no host"),
            "ssh" if host.is_empty() => Invalid::because("has no host"),
            "ssh" if !is_word(user) => Invalid::because("must name a user, as in git@host:repo"),
            "http" | "https" if !user.is_empty() => Invalid::because(
                "holds a user name or token; put it in a Secret, and name that in secretRef",
            ),
            "file" | "ssh" | "http" | "https" if remote.path().is_empty() => {
                Invalid::because("names no repository")
            }
            "file" | "ssh" | "http" | "https" => Ok(remote),
            _ => Invalid::because(FORMS),
        }
    }

    /// The address, for git.
    pub fn as_str(&self) -> &str {
        self.short_form.as_deref().unwrap_or(self.url.as_str())
    }

    /// The address as a URL.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// How the repository is reached.
    pub fn transport(&self) -> GitTransport {
        match self.url.scheme() {
            "https" => GitTransport::Https,
            "http" => GitTransport::Http,
            "ssh" => GitTransport::Ssh,
            _ => GitTransport::File,
        }
    }

    /// The server's name or address; empty for a file.
    pub fn host(&self) -> &str {
        bare_host(&self.url)
    }

    /// The server's port.
    pub fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or(22)
    }

    /// The repository's path, without slashes at its ends.
    pub fn path(&self) -> &str {
        self.url.path().trim_matches('/')
    }
}

/// Azure DevOps hands out `https://org@dev.azure.com/org/project/_git/repo`. That user name only
/// repeats the path, so it is no token.
fn without_azure_organisation(mut url: Url) -> Url {
    let organisation = url.path_segments().and_then(|mut segments| segments.next());
    let is_azure = url.scheme() == "https" && url.host_str() == Some("dev.azure.com");
    if is_azure && organisation.is_some_and(|name| name.eq_ignore_ascii_case(url.username())) {
        // It fails only for a URL without a host.
        let _ = url.set_username("");
    }
    url
}

/// Turns `user@host:repo` into a URL.
fn expand(text: &str) -> Result<String, Invalid> {
    let parts = text.split_once('@').and_then(|(user, rest)| Some((user, rest.split_once(':')?)));
    match parts {
        Some((user, (host, path))) if is_word(user) && is_word(host) && !path.starts_with('-') => {
            Ok(format!("ssh://{user}@{host}/{path}"))
        }
        _ => Invalid::because(FORMS),
    }
}

/// Checks a branch name by the rules of `git check-ref-format --branch`.
pub fn check_branch(name: &str) -> Result<(), Invalid> {
    let bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    if name.is_empty() || name.len() > 200 {
        Invalid::because("must be 1 to 200 bytes long")
    } else if name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c)) {
        Invalid::because("must hold no space, control character or any of ~^:?*[\\")
    } else if name.starts_with("refs/") {
        Invalid::because("must be a branch's name, without refs/heads/")
    } else if matches!(name, "HEAD" | "@")
        || name.starts_with('-')
        || name.ends_with('.')
        || name.contains("..")
        || name.contains("@{")
        || name.split('/').any(bad_part)
    {
        Invalid::because("is not a name that Git allows for a branch")
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_forms() {
        for (text, transport, host, port) in [
            ("https://git.example/a/b.git", GitTransport::Https, "git.example", 443),
            ("http://[::1]:8080/b", GitTransport::Http, "::1", 8080),
            ("ssh://git@git.example:2222/b", GitTransport::Ssh, "git.example", 2222),
            ("git@git.example:a/b.git", GitTransport::Ssh, "git.example", 22),
        ] {
            let remote = GitRemote::parse(text).unwrap();
            assert_eq!((remote.transport(), remote.host(), remote.port()), (transport, host, port));
            assert_eq!(remote.as_str(), text);
        }
    }

    #[test]
    fn refuses_helpers_options_paths_and_credentials() {
        for text in [
            "ext::sh",
            "ext::git@git.example:b",
            "helper::https://git.example/b",
            "git://git.example/b",
            "/srv/b.git",
            "--upload-pack=x@git.example:b",
            "git@-oProxyCommand=x:b",
            "ssh://git@-oProxyCommand=x/b",
            "ssh://-x@git.example/b",
            "git@git.example:--b",
            "https://me:hunter2@git.example/b",
            "https://hunter2@git.example/b",
            "https://hunter2@dev.azure.com/org/p/_git/r",
            "https://org:hunter2@dev.azure.com/org/p/_git/r",
            "https://hunter2@git.example/hunter2/b",
            "https://git.example/b\n",
            "https://git.example/",
        ] {
            let error = GitRemote::parse(text).expect_err(text);
            assert!(!error.to_string().contains("hunter2"));
        }
    }

    #[test]
    fn drops_the_organisation_that_azure_repeats_as_the_user() {
        let remote = GitRemote::parse("https://org@dev.azure.com/org/p/_git/r").unwrap();
        assert_eq!(remote.as_str(), "https://dev.azure.com/org/p/_git/r");
    }

    #[test]
    fn checks_branch_names() {
        assert_eq!(check_branch("audit/prod-1.2"), Ok(()));
        for name in ["", "-f", "a..b", "a b", "a:b", "a/", "a/.b", "a.lock", "HEAD", "a\nb", "a*"] {
            assert!(check_branch(name).is_err(), "{name:?}");
        }
    }
}
