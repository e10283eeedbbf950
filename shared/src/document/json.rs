//! Compact JSON as tokens, and indented.

/// Splits valid JSON without white space into punctuation and scalars. `{}` and `[]` are scalars.
pub(super) fn tokens(mut json: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = match json {
            [] => return None,
            [b'{', b'}', ..] | [b'[', b']', ..] => 2,
            [b'{' | b'}' | b'[' | b']' | b',' | b':', ..] => 1,
            [b'"', ..] => string_length(json),
            _ => json.iter().position(|byte| b",]}".contains(byte)).unwrap_or(json.len()),
        };
        json.split_off(..length)
    })
}

fn string_length(json: &[u8]) -> usize {
    let mut at = 1;
    while let Some(next) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[at + next] == b'"' {
            return at + next + 1;
        }
        at += next + 2;
    }
    json.len()
}

/// Valid JSON without the white space between its tokens.
pub(super) fn compact(mut json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    while let Some(start) = json.find('"') {
        let end = start + string_length(&json.as_bytes()[start..]);
        out.extend(json[..start].split_ascii_whitespace().chain([&json[start..end]]));
        json = &json[end..];
    }
    out.extend(json.split_ascii_whitespace());
    out
}

pub(super) fn pad(depth: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + 2 * depth, b' ');
}

/// Appends `json` with one value per line, as it would stand `depth` levels down.
pub(super) fn indent(json: &[u8], mut depth: usize, out: &mut Vec<u8>) {
    let new_line = |depth, out: &mut Vec<u8>| {
        out.push(b'\n');
        pad(depth, out);
    };
    for token in tokens(json) {
        if matches!(token, b"}" | b"]") {
            depth = depth.saturating_sub(1);
            new_line(depth, out);
        }
        out.extend_from_slice(token);
        match token {
            b"{" | b"[" => {
                depth += 1;
                new_line(depth, out);
            }
            b"," => new_line(depth, out),
            b":" => out.push(b' '),
            _ => {}
        }
    }
}
