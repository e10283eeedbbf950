//! XML, which is searched rather than parsed, since it is often a fragment or a template.

use super::mention::{Mention, last_word};
use crate::redact::placeholder::{self, Syntax};

/// The elements that hold the value of the element before or around them.
const VALUE_TAGS: [&str; 4] = ["<value>", "<string>", "<param-value>", "<env-entry-value>"];

pub(super) fn has_credential(mention: &Mention) -> bool {
    let Mention { before, after, .. } = *mention;
    // `<name>password</name><value>x</value>`
    if before.ends_with('>') && after.starts_with("</") {
        let next = mention.near_after().find('>').map(|end| after[end + 1..].trim_start());
        let next = next.map(skip_description);
        return next.is_some_and(|next| is_value_tag(next) && is_content(mention, next));
    }
    let Some((_, tag_start)) = mention.near_before().rsplit_once('<') else { return false };
    let Some(tag_end) = mention.near_after().find('>').filter(|_| !tag_start.contains('>')) else {
        return false;
    };
    let (attributes, content) = (&after[..tag_end], &after[tag_end + 1..]);
    // `<password>` or `<ns:password>`, and `<property name="password">`.
    let is_tag =
        tag_start.is_empty() || tag_start.strip_suffix(':').is_some_and(|it| last_word(it) == it);
    let attribute =
        tag_start.strip_suffix(['"', '\'']).and_then(|it| it.trim_end().strip_suffix('='));
    let is_named = attribute.is_some_and(|it| {
        ["name", "key"].iter().any(|key| last_word(it.trim_end()).eq_ignore_ascii_case(key))
    });
    if !(is_tag || (is_named && after.starts_with(['"', '\'']))) {
        return false;
    }
    let has_value = |part: &str| {
        part.match_indices('=').any(|(at, _)| {
            last_word(part[..at].trim_end()).eq_ignore_ascii_case("value")
                && mention.is_given(part[at + 1..].trim_start(), Syntax::Data)
        })
    };
    has_value(tag_start)
        || has_value(attributes)
        || (!attributes.ends_with('/') && is_content(mention, content))
}

fn skip_description(text: &str) -> &str {
    let rest = text.strip_prefix("<description>").and_then(|it| it.split_once('<'));
    rest.and_then(|(_, it)| it.strip_prefix("/description>")).map_or(text, str::trim_start)
}

fn is_value_tag(text: &str) -> bool {
    VALUE_TAGS.iter().any(|tag| text.starts_with(tag))
}

/// Whether the text starts with a credential that an end tag follows.
fn is_content(mention: &Mention, text: &str) -> bool {
    let text = text.trim_start();
    let text =
        VALUE_TAGS.iter().find_map(|tag| text.strip_prefix(tag)).unwrap_or(text).trim_start();
    if let Some(data) = text.strip_prefix("<![CDATA[") {
        let end = placeholder::bracketed(data).map_or(0, |it| it.length);
        return !data[end..].starts_with("]]>") || mention.holds(&data[..end], Syntax::Data);
    }
    // `<password>` also stands for a value in a usage text, where nothing closes it.
    (text.split_once('<'))
        .is_some_and(|(value, rest)| rest.starts_with('/') && mention.holds(value, Syntax::Data))
}
