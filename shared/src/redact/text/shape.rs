//! Credentials that need no name: tokens, private keys, and URLs with a password.

use std::sync::LazyLock;

use regex_automata::{meta::Regex, util::syntax};

use crate::redact::{
    literal,
    placeholder::{self, Syntax},
    tables::{LITERAL, SHAPES},
};

/// No shape is shorter than `a:b@/c`.
const MIN_BYTES: usize = 6;

#[expect(clippy::expect_used, reason = "the table is constant, and every test compiles it")]
static ANY_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = SHAPES.iter().map(|(_, shape)| shape.replace("<literal>", LITERAL));
    let syntax = syntax::Config::new().unicode(false).utf8(false);
    Regex::builder()
        .syntax(syntax)
        .build(&Vec::from_iter(shapes).join("|"))
        .expect("a shape is invalid")
});

pub(super) fn has_credential(text: &str) -> bool {
    text.len() >= MIN_BYTES
        && (ANY_SHAPE.is_match(text)
            || (text.contains('@') && text.split("://").skip(1).any(starts_with_credential)))
}

/// Looks at what follows the `://` of a URL.
fn starts_with_credential(url: &str) -> bool {
    let url = url.split(|c: char| c.is_whitespace() || c == '"').next().unwrap_or_default();
    let Some((user_info, host)) = url.split_once('@') else { return false };
    // The colon in `${USER:-app}` does not start the password.
    let skipped = placeholder::bracketed(user_info).map_or(0, |it| it.length);
    let (user, password) = user_info[skipped..].split_once(':').unwrap_or((user_info, ""));
    // People leave `/` unescaped in passwords, so only a number before it is taken for a port.
    let is_port = password.split_once(['/', '?', '#', ';']).is_some_and(|(port, _)| {
        port.parse::<u16>().is_ok() || placeholder::is_placeholder(port, Syntax::Shell)
    });
    if user.contains(['/', '?', '#', '[']) || is_port || host.starts_with("sha256:") {
        return false;
    }
    match password {
        "" => literal::generated_runs(user).any(|run| run == user),
        _ => !placeholder::is_placeholder(password, Syntax::Data),
    }
}
