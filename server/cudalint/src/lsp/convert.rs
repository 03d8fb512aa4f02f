//! From `ide`'s results to the protocol's.
//!
//! `ide::editor` speaks in byte spans and Markdown. A [`Converter`] turns those into the positions and the
//! forms that this client said it takes. It holds its own copy of what it needs from the session, so a
//! request can use it without the session's lock.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ide::editor::{self, ActionKind};
use ide::{Edit, Error};
use lint::Level;
use source::{File, Sources, Span};
use tower_lsp_server::ls_types::*;

use super::capabilities::Abilities;
use super::commands;
use super::pages::Pages;
use super::plain_text::{self, quoted};
use super::positions::escaped;
use super::session::Session;

pub struct Converter {
    pub abilities: Abilities,
    sources: Arc<Sources>,
    open: BTreeMap<PathBuf, (Uri, i32)>,
    pages: Arc<Pages>,
}

impl Converter {
    pub fn new(session: &Session, pages: Arc<Pages>) -> Converter {
        let open =
            session.documents.iter().map(|(path, open)| (path.clone(), (open.uri.clone(), open.version)));
        Converter {
            abilities: session.abilities,
            sources: session.workspace.sources.clone(),
            open: open.collect(),
            pages,
        }
    }

    /// An open file's is the client's own.
    pub fn uri(&self, path: &Path) -> Option<Uri> {
        self.open.get(path).map(|(uri, _)| uri.clone()).or_else(|| Uri::from_file_path(path))
    }

    pub fn version(&self, path: &Path) -> Option<i32> {
        self.open.get(path).map(|&(_, version)| version)
    }

    pub fn range(&self, span: Span) -> Range {
        self.abilities.encoding.range(&self.sources.file(span.file), span)
    }

    fn location(&self, span: Span) -> Option<Location> {
        Some(Location::new(self.uri(&self.sources.file(span.file).path)?, self.range(span)))
    }

    pub fn related(&self, related: &lint::Related) -> Option<DiagnosticRelatedInformation> {
        Some(DiagnosticRelatedInformation {
            location: self.location(related.span)?,
            message: quoted(&related.message),
        })
    }

    pub fn finding(&self, found: &lint::Diagnostic) -> Diagnostic {
        let places = match self.abilities.has_brief_hover {
            true => editor::Places::of(found).brief(),
            false => found.related.clone(),
        };
        let related = places.iter().filter_map(|related| self.related(related));
        let rule = lint::rules::find(found.rule).filter(|_| self.abilities.links_rules);
        let page = rule.and_then(|rule| self.pages.rule(rule).ok());
        let severity = match found.level {
            Level::Error => DiagnosticSeverity::ERROR,
            Level::Warning => DiagnosticSeverity::WARNING,
            Level::Info | Level::Off => DiagnosticSeverity::INFORMATION,
        };
        Diagnostic {
            code: Some(NumberOrString::String(found.rule.into())),
            code_description: page.map(|href| CodeDescription { href }),
            related_information: self.abilities.shows_related_places.then(|| related.collect()),
            ..diagnostic(self.range(found.span), severity, editor::message_of(found))
        }
    }

    pub fn notice(&self, notice: editor::Notice) -> Diagnostic {
        let severity = if notice.is_severe { DiagnosticSeverity::WARNING } else { DiagnosticSeverity::HINT };
        let cause =
            notice.cause.filter(|_| self.abilities.shows_related_places).and_then(|span| self.location(span));
        let related = cause.map(|location| {
            vec![DiagnosticRelatedInformation { location, message: "not understood".into() }]
        });
        Diagnostic {
            related_information: related,
            ..diagnostic(self.range(notice.span), severity, notice.message)
        }
    }

    /// On the mistake in a settings file, and on the first line of a file that was not analysed.
    pub fn failure(&self, file: &File, error: &Error) -> Diagnostic {
        let (line, message) = match error {
            Error::Settings(path, at, message) if *path == file.path => (at.line, message.clone()),
            Error::Settings(..) => (1, format!("not analysed, because the settings are wrong: {error}")),
            _ => (1, error.to_string()),
        };
        let range = self.abilities.encoding.range(file, file.line_span(line).unwrap_or_default());
        diagnostic(range, DiagnosticSeverity::ERROR, message)
    }

    pub fn hover(&self, mut hover: editor::Hover, file: &File, position: Position) -> Hover {
        if hover.is_cut {
            let arguments = escaped(&serde_json::json!([self.uri(&file.path), position]).to_string(), b"");
            let link = format!("[More...](command:{}?{arguments})", commands::SHOW_HOVER);
            match hover.markdown.starts_with("```") {
                true => hover.markdown += &format!("\n\n{link}"),
                false => {
                    let end = hover.markdown.find("\n\n").unwrap_or(hover.markdown.len());
                    hover.markdown.insert_str(end, &format!(" {link}"));
                }
            }
        }
        let (kind, value) = match self.abilities.shows_markdown {
            true => (MarkupKind::Markdown, hover.markdown),
            false => (MarkupKind::PlainText, plain_text::of(&hover.markdown)),
        };
        Hover {
            contents: HoverContents::Markup(MarkupContent { kind, value }),
            range: Some(self.range(hover.span)),
        }
    }

    pub fn hint(&self, hint: editor::Hint) -> InlayHint {
        InlayHint {
            position: self.range(hint.after).end,
            label: InlayHintLabel::String(hint.label),
            kind: None,
            text_edits: None,
            tooltip: None,
            padding_left: Some(true),
            padding_right: None,
            data: None,
        }
    }

    pub fn lenses(&self, uri: &Uri, kernel: editor::KernelSummary) -> Vec<CodeLens> {
        let runs = [
            ("Simulate", commands::SIMULATE, true),
            ("Simulate with...", commands::SIMULATE_WITH, self.abilities.asks_for_options),
        ];
        let runs = runs.into_iter().filter(|run| kernel.can_run && run.2);
        let simulate = runs.map(|(title, command, _)| (title.to_owned(), command));
        let head = Span { end: kernel.extent.start, ..kernel.extent };
        let lens = |(title, command)| CodeLens {
            range: self.range(head),
            command: Some(commands::on_kernel(title, command, uri, &kernel.name)),
            data: None,
        };
        std::iter::once((kernel.summary.clone(), commands::DESCRIBE)).chain(simulate).map(lens).collect()
    }

    pub fn outline(&self, kernels: Vec<editor::Symbol>) -> DocumentSymbolResponse {
        if self.abilities.nests_symbols {
            return DocumentSymbolResponse::Nested(
                kernels.into_iter().filter_map(|kernel| self.symbol(kernel)).collect(),
            );
        }
        let flat = kernels.iter().flat_map(|kernel| {
            let variables = kernel.children.iter().map(|child| self.flat_symbol(child, Some(&kernel.name)));
            std::iter::once(self.flat_symbol(kernel, None)).chain(variables)
        });
        DocumentSymbolResponse::Flat(flat.flatten().collect())
    }

    /// Through JSON, as is `symbol`, since the struct has a field that is both deprecated and required.
    fn flat_symbol(&self, symbol: &editor::Symbol, container: Option<&str>) -> Option<SymbolInformation> {
        let symbol = serde_json::json!({
            "name": symbol.name,
            "kind": symbol_kind(symbol),
            "location": self.location(symbol.extent.to(symbol.span))?,
            "containerName": container,
        });
        serde_json::from_value(symbol).ok()
    }

    fn symbol(&self, symbol: editor::Symbol) -> Option<DocumentSymbol> {
        let kind = symbol_kind(&symbol);
        let children: Vec<_> = symbol.children.into_iter().filter_map(|child| self.symbol(child)).collect();
        let symbol = serde_json::json!({
            "name": symbol.name,
            "detail": symbol.detail,
            "kind": kind,
            "range": self.range(symbol.extent.to(symbol.span)),
            "selectionRange": self.range(symbol.span),
            "children": children,
        });
        serde_json::from_value(symbol).ok()
    }

    /// None if the client could not carry it out.
    pub fn action(&self, action: editor::Action) -> Option<CodeAction> {
        let kind = if action.finding.is_some() { CodeActionKind::QUICKFIX } else { CodeActionKind::REFACTOR };
        let title = quoted(&action.title);
        let command = match action.kind {
            ActionKind::ShowRule(rule) => Some(commands::show_rule(title.clone(), rule)),
            ActionKind::GoTo(span) => Some(commands::go_to(
                title.clone(),
                self.location(span).filter(|_| self.abilities.shows_documents)?,
            )),
            _ => None,
        };
        Some(CodeAction {
            title,
            kind: Some(kind),
            diagnostics: action.finding.map(|found| vec![self.finding(found)]),
            edit: command.is_none().then(|| self.edits(action.edits)),
            command,
            is_preferred: Some(action.kind == ActionKind::SafeFix),
            ..CodeAction::default()
        })
    }

    /// The action in a form that the client takes. One that can take neither cannot be offered edits.
    pub fn offered(&self, action: CodeAction, file: &File) -> Option<CodeActionOrCommand> {
        match (&action.command, &action.edit) {
            _ if self.abilities.takes_action_literals => Some(action.into()),
            (None, Some(edit)) if self.abilities.applies_edits => {
                let (uri, version) = self.open.get(&file.path)?;
                Some(commands::apply(action.title.clone(), uri, *version, edit).into())
            }
            _ => action.command.map(Into::into),
        }
    }

    fn edits(&self, edits: Vec<Edit>) -> WorkspaceEdit {
        let mut by_file: BTreeMap<PathBuf, Vec<TextEdit>> = BTreeMap::new();
        for Edit { span, text } in edits {
            by_file
                .entry(self.sources.file(span.file).path.clone())
                .or_default()
                .push(TextEdit::new(self.range(span), text));
        }
        let files = by_file
            .into_iter()
            .filter_map(|(path, edits)| Some((self.uri(&path)?, self.version(&path), edits)));
        if !self.abilities.versions_edits {
            return WorkspaceEdit::new(files.map(|(uri, _, edits)| (uri, edits)).collect::<HashMap<_, _>>());
        }
        let versioned = files.map(|(uri, version, edits)| TextDocumentEdit {
            text_document: OptionalVersionedTextDocumentIdentifier { uri, version },
            edits: edits.into_iter().map(OneOf::Left).collect(),
        });
        WorkspaceEdit {
            document_changes: Some(DocumentChanges::Edits(versioned.collect())),
            ..WorkspaceEdit::default()
        }
    }
}

fn symbol_kind(symbol: &editor::Symbol) -> SymbolKind {
    if symbol.is_kernel { SymbolKind::FUNCTION } else { SymbolKind::VARIABLE }
}

fn diagnostic(range: Range, severity: DiagnosticSeverity, message: String) -> Diagnostic {
    Diagnostic {
        range,
        severity: Some(severity),
        source: Some("cudalint".into()),
        message: quoted(&message),
        ..Diagnostic::default()
    }
}
