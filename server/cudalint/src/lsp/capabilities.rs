//! What the client can do, and what the server offers.

use tower_lsp_server::ls_types::*;

use super::commands;
use super::positions::Encoding;

#[derive(Clone, Copy, Debug, Default)]
pub struct Abilities {
    pub encoding: Encoding,
    pub gives_settings: bool,
    pub watches_files: bool,
    pub refreshes_hints: bool,
    pub refreshes_lenses: bool,
    pub shows_documents: bool,
    pub versions_edits: bool,
    /// Whether it wants `cudalint/status` notifications.
    pub shows_status: bool,
}

impl Abilities {
    pub fn of(client: &ClientCapabilities) -> Abilities {
        let client = serde_json::to_value(client).unwrap_or_default();
        let has = |pointer| client.pointer(pointer).is_some_and(|value| value == true);
        let encodings = client.pointer("/general/positionEncodings").and_then(|value| value.as_array());
        let has_utf8 = encodings.is_some_and(|encodings| encodings.contains(&"utf-8".into()));
        Abilities {
            encoding: if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            gives_settings: has("/workspace/configuration"),
            watches_files: has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            refreshes_hints: has("/workspace/inlayHint/refreshSupport"),
            refreshes_lenses: has("/workspace/codeLens/refreshSupport"),
            shows_documents: has("/window/showDocument/support"),
            versions_edits: has("/workspace/workspaceEdit/documentChanges"),
            shows_status: has("/experimental/cudalintStatus"),
        }
    }

    pub fn offer(self) -> ServerCapabilities {
        ServerCapabilities {
            position_encoding: Some(match self.encoding {
                Encoding::Utf8 => PositionEncodingKind::UTF8,
                Encoding::Utf16 => PositionEncodingKind::UTF16,
            }),
            text_document_sync: Some(TextDocumentSyncCapability::Options(TextDocumentSyncOptions {
                open_close: Some(true),
                change: Some(TextDocumentSyncKind::INCREMENTAL),
                save: Some(TextDocumentSyncSaveOptions::Supported(true)),
                ..TextDocumentSyncOptions::default()
            })),
            hover_provider: Some(HoverProviderCapability::Simple(true)),
            inlay_hint_provider: Some(OneOf::Left(true)),
            code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
            code_action_provider: Some(CodeActionProviderCapability::Options(CodeActionOptions {
                code_action_kinds: Some(vec![CodeActionKind::QUICKFIX, CodeActionKind::REFACTOR]),
                ..CodeActionOptions::default()
            })),
            document_symbol_provider: Some(OneOf::Right(DocumentSymbolOptions {
                label: Some("cudalint".into()),
                work_done_progress_options: WorkDoneProgressOptions::default(),
            })),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: commands::ALL.map(String::from).to_vec(),
                ..ExecuteCommandOptions::default()
            }),
            ..ServerCapabilities::default()
        }
    }
}

/// The files whose changes on disk may change a result.
pub fn watched_files() -> Registration {
    let code = format!("**/*.{{cu,{}}}", ide::project::HEADERS.join(","));
    let patterns = [&code, "**/cudalint.toml", "**/compile_commands.json"];
    let watchers = patterns.map(|pattern| serde_json::json!({"globPattern": pattern}));
    Registration {
        id: "files".into(),
        method: "workspace/didChangeWatchedFiles".into(),
        register_options: Some(serde_json::json!({"watchers": watchers})),
    }
}
