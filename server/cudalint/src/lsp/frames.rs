//! Standard input, made safe for the transport, which stops at the first frame that it cannot read.

use std::io::{self, BufRead, Read};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::runtime::Handle;
use tower_lsp_server::jsonrpc::{Request, Response};

/// The request that stands for an unreadable frame, so that the client gets its error.
pub const UNREADABLE: &str = "cudalint/unreadable";

const PIPE_BYTES: usize = 1 << 16;

pub fn from_stdin(runtime: Handle) -> io::Result<impl AsyncRead + Unpin> {
    let (reader, mut writer) = tokio::io::duplex(PIPE_BYTES);
    std::thread::Builder::new().name("stdin".into()).spawn(move || {
        let mut input = io::stdin().lock();
        let stand_in = || json!({"jsonrpc": "2.0", "id": null, "method": UNREADABLE});
        let bodies = std::iter::from_fn(|| next_body(&mut input));
        // At the end of its input the transport would wait for every request, so it is told to exit.
        let exit = json!({"jsonrpc": "2.0", "method": "exit"});
        for message in bodies.map(|body| message(&body).unwrap_or_else(stand_in)).chain([exit]) {
            let body = message.to_string();
            let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
            if runtime.block_on(writer.write_all(frame.as_bytes())).is_err() {
                break;
            }
        }
    })?;
    Ok(reader)
}

/// None at the end of the input.
fn next_body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
        let line = String::from_utf8_lossy(&line).trim().to_ascii_lowercase();
        match (line.split_once("content-length:"), length) {
            (Some((_, value)), _) => length = value.trim().parse::<u64>().ok(),
            (None, Some(length)) if line.is_empty() => {
                let mut body = Vec::new();
                return input.take(length).read_to_end(&mut body).ok().map(|_| body);
            }
            _ => {}
        }
    }
}

fn message(body: &[u8]) -> Option<Value> {
    let mut message: Value =
        serde_json::from_slice(body).or_else(|_| serde_json::from_str(&mended(body))).ok()?;
    if let Some(Value::String(uri)) = message.pointer_mut("/params/textDocument/uri") {
        *uri = escaped(uri);
    }
    (Request::deserialize(&message).is_ok() || Response::deserialize(&message).is_ok()).then_some(message)
}

/// Replaces what an editor's buffer may hold and JSON text may not: bytes that are not UTF-8, and
/// halves of surrogate pairs. Each keeps its length as the editor counts it.
fn mended(body: &[u8]) -> String {
    let pieces =
        body.utf8_chunks().map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len()));
    let mut text: String = pieces.collect();
    let unit =
        |text: &str, at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut at = 0;
    while let Some(ahead) = text.get(at..).and_then(|rest| rest.find('\\')) {
        at += ahead;
        match (unit(&text, at), unit(&text, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += 6,
            (Some(0xd800..0xe000), _) => text.replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    text
}

/// Some editors leave spaces, brackets and letters outside ASCII as they are in a URI.
fn escaped(uri: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~:/?#@!$&'()*+,;=%".contains(&byte);
    uri.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}
