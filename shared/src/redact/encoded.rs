//! Base64 within a string, and the archives that it may hold.

use std::{io::Read, iter};

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use crate::fuel;

/// Shorter runs are ordinary words, and too short for a name with its value.
const MIN_BYTES: usize = 16;
/// Encoders wrap their lines at 60 characters or more.
const MIN_WRAPPED_BYTES: usize = 60;
/// An archive that holds more is not examined, and so counts as sensitive.
const MAX_INFLATED_BYTES: usize = 2 << 20;
/// The fuel for setting up a decompressor and its window.
const INFLATE_COST: usize = 2000;
const ZIP_ENTRY: &[u8] = b"PK\x03\x04";

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// What a run of base64 holds.
pub(super) enum Decoded {
    Text(String),
    /// A private key in DER, or an archive that is beyond the limits.
    Sensitive,
}

#[derive(Clone, Copy)]
enum Format {
    Text,
    Gzip,
    Zlib,
    Zip,
    PrivateKey,
}

/// The runs of base64 in a text, in either alphabet. Wrapped lines are one run.
pub(super) fn runs(text: &str) -> impl Iterator<Item = &str> {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
    let mut rest = if text.len() < MIN_BYTES { "" } else { text };
    let all = iter::from_fn(move || {
        rest = &rest[rest.as_bytes().iter().position(is_digit)?..];
        let mut end = 0;
        loop {
            let line = rest.as_bytes()[end..].iter().take_while(|byte| is_digit(byte)).count();
            end += line;
            let is_wrapped = line >= MIN_WRAPPED_BYTES && line.is_multiple_of(4);
            if !is_wrapped || !rest[end..].starts_with(['\r', '\n']) {
                break;
            }
            end = rest.len() - rest[end..].trim_ascii_start().len();
        }
        let run;
        (run, rest) = rest.split_at(end);
        Some(run)
    });
    all.filter(|run| run.len() >= MIN_BYTES)
}

/// None if the run holds neither text, nor an archive, nor a key. Its first bytes tell.
pub(super) fn decode(run: &str) -> Option<Decoded> {
    let mut head = [0; 12];
    let digits: [u8; MIN_BYTES] = std::array::from_fn(|at| standard_digit(run.as_bytes()[at]));
    BASE64.decode_slice(digits, &mut head).ok()?;
    let format = Format::of(&head)?;
    if fuel::spend(fuel::bytes(run.len())).is_err() {
        return Some(Decoded::Sensitive);
    }
    let bytes = bytes(run)?;
    let mut inflated = Vec::new();
    let is_whole = match format {
        Format::PrivateKey => false,
        Format::Text => return Some(Decoded::Text(String::from_utf8_lossy(&bytes).into())),
        Format::Gzip => inflate(MultiGzDecoder::new(&*bytes), &mut inflated),
        Format::Zlib => inflate(ZlibDecoder::new(&*bytes), &mut inflated),
        Format::Zip => memchr::memmem::find_iter(&bytes, ZIP_ENTRY)
            .all(|start| unzip(&bytes[start..], &mut inflated).unwrap_or(true)),
    };
    Some(match is_whole {
        true => Decoded::Text(String::from_utf8_lossy(&inflated).into()),
        false => Decoded::Sensitive,
    })
}

/// Decodes base64 in either alphabet, with or without padding and line breaks.
pub(super) fn bytes(base64: &str) -> Option<Vec<u8>> {
    let digits = base64.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
    let mut digits = Vec::from_iter(digits.map(standard_digit));
    digits.truncate(digits.len() - usize::from(digits.len() % 4 == 1));
    BASE64.decode(digits).ok()
}

fn standard_digit(digit: u8) -> u8 {
    match digit {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    }
}

impl Format {
    fn of(head: &[u8]) -> Option<Self> {
        let is_text = || {
            let is_utf8 = str::from_utf8(head).err().is_none_or(|it| it.error_len().is_none());
            is_utf8 && head.iter().all(|it| !it.is_ascii_control() || it.is_ascii_whitespace())
        };
        Some(match head {
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            [0x78, 0x01 | 0x9c | 0xda, ..] => Self::Zlib,
            _ if head.starts_with(ZIP_ENTRY) => Self::Zip,
            // A sequence that starts with its version: PKCS #1, #8 and #12, and SEC 1.
            [0x30, 0x82, _, _, 2, 1, 0 | 3, ..]
            | [0x30, 0x81, _, 2, 1, 0 | 1, ..]
            | [0x30, _, 2, 1, 0, 0x30, ..]
            | [0x30, _, 2, 1, 1, 4, ..] => Self::PrivateKey,
            _ if is_text() => Self::Text,
            _ => return None,
        })
    }
}

/// Appends what can be read, also of a damaged archive. False if that is beyond the limits.
fn inflate(archive: impl Read, out: &mut Vec<u8>) -> bool {
    if fuel::spend(INFLATE_COST).is_err() {
        return false;
    }
    let start = out.len();
    let _ = archive.take((MAX_INFLATED_BYTES + 1 - start) as u64).read_to_end(out);
    fuel::spend(fuel::bytes(out.len() - start)).is_ok() && out.len() <= MAX_INFLATED_BYTES
}

/// Inflates the zip entry that `entry` starts with. None if its header is cut short.
fn unzip(entry: &[u8], out: &mut Vec<u8>) -> Option<bool> {
    let field = |at: usize| Some(usize::from(u16::from_le_bytes(*entry.get(at..)?.first_chunk()?)));
    let data = entry.get(30 + field(26)? + field(28)?..)?;
    if !out.is_empty() && out.len() < MAX_INFLATED_BYTES {
        out.push(b'\n');
    }
    Some(match field(8)? {
        0 => inflate(&data[..memchr::memmem::find(data, ZIP_ENTRY).unwrap_or(data.len())], out),
        _ => {
            let mut decoder = DeflateDecoder::new(data);
            let is_whole = inflate(&mut decoder, out);
            is_whole && fuel::spend(fuel::bytes(decoder.total_in() as usize)).is_ok()
        }
    })
}
