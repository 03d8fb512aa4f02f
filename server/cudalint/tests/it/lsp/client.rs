//! An editor, reduced to its side of the protocol. The typing benchmark uses it too.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};
use tower_lsp_server::ls_types::Uri;

/// Only a server that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Client {
    pub server: Child,
    root: PathBuf,
    incoming: Receiver<Value>,
    /// What has come, and was not asked for yet.
    pub unread: Vec<Value>,
    /// Numbers requests and versions.
    counter: i64,
}

impl Client {
    /// `params` are those of `initialize`, less the workspace folder and the forms of answer that every
    /// editor of today takes.
    pub fn start(root: &Path, mut params: Value) -> Client {
        params["workspaceFolders"] = json!([{"uri": Uri::from_file_path(root), "name": "project"}]);
        params["capabilities"]["textDocument"] = json!({
            "hover": {"contentFormat": ["markdown", "plaintext"]},
            "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}},
            "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
            "publishDiagnostics": {"relatedInformation": true, "codeDescriptionSupport": true},
        });
        Client::start_with_only(root, params)
    }

    /// `CUDALINT` names another server.
    pub fn start_with_only(root: &Path, params: Value) -> Client {
        let program = std::env::var_os("CUDALINT").unwrap_or(env!("CARGO_BIN_EXE_cudalint").into());
        let mut command = Command::new(program);
        let mut server =
            command.args(["lsp", "--stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, incoming) = channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read(&mut output)).try_for_each(|message| sender.send(message))
        });

        let mut client = Client { server, root: root.to_owned(), incoming, unread: Vec::new(), counter: 0 };
        client.request("initialize", params);
        client.notify("initialized", json!({}));
        client
    }

    /// Of a file in the workspace folder; a URI is left as it is.
    pub fn uri(&self, name: &str) -> String {
        if name.contains(':') {
            name.to_owned()
        } else {
            Uri::from_file_path(self.root.join(name)).unwrap().as_str().to_owned()
        }
    }

    pub fn send_bytes(&mut self, body: &[u8]) {
        let frame = [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
        self.server.stdin.as_mut().unwrap().write_all(&frame).unwrap();
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_bytes(message.to_string().as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// Sends a request, and gives its id.
    pub fn ask(&mut self, method: &str, params: Value) -> i64 {
        self.counter += 1;
        self.send(json!({"id": self.counter, "method": method, "params": params}));
        self.counter
    }

    pub fn reply_to(&mut self, id: i64) -> Value {
        self.next(|message| message["id"] == id && message["method"].is_null())
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        let mut reply = self.reply_to(id);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    /// Takes the first message that is wanted, and waits for one if need be.
    #[track_caller]
    pub fn next(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.unread.iter().position(&is_wanted) {
            return self.unread.remove(index);
        }
        loop {
            match self.incoming.recv_timeout(PATIENCE) {
                Ok(message) if is_wanted(&message) => return message,
                Ok(message) => self.unread.push(message),
                Err(error) => panic!("{error}, after {:#?}", self.unread),
            }
        }
    }

    /// The diagnostics that are published next for a file.
    #[track_caller]
    pub fn published(&mut self, name: &str, version: Option<i64>) -> Vec<Value> {
        let uri = self.uri(name);
        let message = self.next(|message| {
            let params = &message["params"];
            message["method"] == "textDocument/publishDiagnostics"
                && params["uri"] == uri
                && version.is_none_or(|version| params["version"] == version)
        });
        message["params"]["diagnostics"].as_array().unwrap().clone()
    }

    /// Opens a buffer, and gives its diagnostics.
    #[track_caller]
    pub fn open(&mut self, name: &str, text: &str) -> Vec<Value> {
        self.counter += 1;
        let document =
            json!({"uri": self.uri(name), "languageId": "cuda", "version": self.counter, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
        self.published(name, Some(self.counter))
    }

    /// Replaces a range, and gives the new version.
    pub fn change(&mut self, name: &str, range: Value, text: &str) -> i64 {
        self.counter += 1;
        let document = json!({"uri": self.uri(name), "version": self.counter});
        let changes = json!([{"range": range, "text": text}]);
        self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": changes}));
        self.counter
    }

    /// Replaces a range, and gives the new diagnostics.
    #[track_caller]
    pub fn edit(&mut self, name: &str, range: Value, text: &str) -> Vec<Value> {
        let version = self.change(name, range, text);
        self.published(name, Some(version))
    }

    #[track_caller]
    pub fn hover(&mut self, name: &str, position: &Value) -> String {
        let params = json!({"textDocument": {"uri": self.uri(name)}, "position": position});
        self.request("textDocument/hover", params)["contents"]["value"].as_str().unwrap_or("").to_owned()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes the server's input, which ends it.
        self.server.wait().unwrap();
    }
}

fn read(output: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        output.read_line(&mut header).ok().filter(|&read| read > 0)?;
    }
    let length = header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap();
    let mut body = Vec::new();
    output.take(length).read_to_end(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

/// The range of the first `part` of a text, in UTF-16.
#[track_caller]
pub fn range_of(text: &str, part: &str) -> Value {
    let position = |before: &str| {
        let line = before.rsplit('\n').next().unwrap();
        json!({"line": before.matches('\n').count(), "character": line.encode_utf16().count()})
    };
    let start = text.find(part).unwrap();
    json!({"start": position(&text[..start]), "end": position(&text[..start + part.len()])})
}
