//! Edits to a file's bytes as they were saved.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

/// The text of a file's bytes. A BOM names the encoding; without one it is UTF-8, and a byte that
/// is not, such as Latin-1 in a comment, reads as U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    without_lone_returns(UTF_8.decode(bytes).0)
}

/// A lone CR ends a line, for compilers and editors alike. It becomes LF, which has the same length: no
/// offset moves, and nothing else needs to know of a third kind of line end.
pub(crate) fn without_lone_returns(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.match_indices('\r').all(|(at, _)| text[at..].starts_with("\r\n")) {
        return text;
    }
    let parts: Vec<String> = text.split("\r\n").map(|part| part.replace('\r', "\n")).collect();
    parts.join("\r\n").into()
}

/// Replaces ranges of the decoded text, which are in order and apart. Every other byte stays.
pub fn splice<'a>(bytes: &[u8], edits: impl IntoIterator<Item = (Range<usize>, &'a str)>) -> Vec<u8> {
    let (encoding, bom) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = UTF_8.decode(bytes).0;
    let line_feed = if text.contains('\r') && !text.contains('\n') { "\r" } else { "\n" };
    let encode = |text: &str| -> Vec<u8> {
        let order = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        if encoding == UTF_8 { text.into() } else { text.encode_utf16().flat_map(order).collect() }
    };
    let saved_at = |offset: usize| {
        let within = if encoding == UTF_8 {
            lossy_offset(&bytes[bom..], offset)
        } else {
            encode(text.get(..offset).unwrap_or(&text)).len()
        };
        (bom + within).min(bytes.len())
    };
    let (mut result, mut copied) = (Vec::new(), 0);
    for (range, replacement) in edits {
        result.extend(bytes.get(copied..saved_at(range.start)).unwrap_or_default());
        result.extend(encode(&replacement.replace('\n', line_feed)));
        copied = saved_at(range.end);
    }
    result.extend(&bytes[copied..]);
    result
}

/// Where an offset of the decoded text is in bytes that may not all be UTF-8.
fn lossy_offset(bytes: &[u8], mut offset: usize) -> usize {
    let mut saved = 0;
    for chunk in bytes.utf8_chunks() {
        if offset <= chunk.valid().len() {
            break;
        }
        offset = offset.saturating_sub(chunk.valid().len() + char::REPLACEMENT_CHARACTER.len_utf8());
        saved += chunk.valid().len() + chunk.invalid().len();
    }
    saved + offset
}
