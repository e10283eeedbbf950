//! The dialects of regular expressions, translated into that of `regex-syntax`.

/// How a regular expression is to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::expression) enum Syntax {
    /// RE2's, which CEL specifies and Argo CD's jq uses. Its `\w`, `\d` and `\s` are ASCII.
    Re2,
    /// RFC 9485's, in which `.` matches no line break. It must match the `whole` text, or any part.
    IRegexp { whole: bool },
}

impl Syntax {
    pub(super) fn translate(self, source: &str) -> String {
        match self {
            Self::Re2 => translate(source, "."),
            Self::IRegexp { whole: false } => translate(source, r"[^\n\r]"),
            Self::IRegexp { whole: true } => format!("^(?:{})$", translate(source, r"[^\n\r]")),
        }
    }
}

fn translate(source: &str, dot: &str) -> String {
    let (mut translated, mut chars, mut in_class) = (String::new(), source.chars(), false);
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some('d') => translated.push_str("[[:digit:]]"),
                Some('D') => translated.push_str("[[:^digit:]]"),
                Some('s') => translated.push_str("[[:space:]]"),
                Some('S') => translated.push_str("[[:^space:]]"),
                Some('w') => translated.push_str("[[:word:]]"),
                Some('W') => translated.push_str("[[:^word:]]"),
                Some('b') if !in_class => translated.push_str(r"(?-u:\b)"),
                other => translated.extend([c].into_iter().chain(other)),
            },
            '.' if !in_class => translated.push_str(dot),
            _ => {
                in_class = c == '[' || (in_class && c != ']');
                translated.push(c);
            }
        }
    }
    translated
}
