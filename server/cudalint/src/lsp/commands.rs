//! What lenses and actions run. Most make a page, and ask the editor to show it.

use ide::editor::{KernelName, Page};
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{
    Command, ExecuteCommandParams, MessageType, ShowDocumentParams, Uri, WorkspaceEdit,
};

use super::server::{Request, Server};
use super::session::path_of;

pub const DESCRIBE: &str = "cudalint.describe";
pub const SIMULATE: &str = "cudalint.simulate";
const SHOW_RULE: &str = "cudalint.showRule";
/// Stands in for a code action's edit, where a client takes only commands.
const APPLY: &str = "cudalint.apply";
pub const ALL: [&str; 4] = [DESCRIBE, SIMULATE, SHOW_RULE, APPLY];

/// A lens may outlive edits, so it names its kernel instead of pointing at it.
#[derive(Deserialize)]
struct OfKernel(Uri, String, usize);

pub fn on_kernel(title: String, command: &str, uri: &Uri, kernel: &KernelName) -> Command {
    Command::new(title, command.into(), Some(vec![json!(uri), json!(kernel.name), json!(kernel.overload)]))
}

pub fn show_rule(title: String, rule: &str) -> Command {
    Command::new(title, SHOW_RULE.into(), Some(vec![json!(rule)]))
}

pub fn apply(title: String, uri: &Uri, version: i32, edit: &WorkspaceEdit) -> Command {
    Command::new(title, APPLY.into(), Some(vec![json!(uri), json!(version), json!(edit)]))
}

fn arguments<T: for<'a> Deserialize<'a>>(arguments: Vec<Value>) -> Result<T> {
    serde_json::from_value(arguments.into()).map_err(|error| Error::invalid_params(error.to_string()))
}

impl Server {
    /// The result is the page's address.
    pub async fn run(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let (written, summary) = match params.command.as_str() {
            APPLY => return self.apply(arguments(params.arguments)?).await.map(|()| None),
            SHOW_RULE => {
                let (name,): (String,) = arguments(params.arguments)?;
                let rule = ide::settings::rule_named(&name).map_err(Error::invalid_params)?;
                (self.pages.rule(rule), rule.summary().to_owned())
            }
            command @ (DESCRIBE | SIMULATE) => {
                let page = self.kernel_page(command == SIMULATE, arguments(params.arguments)?).await?;
                (self.pages.write(&page.name, &page.markdown), page.summary)
            }
            other => return Err(Error::invalid_params(format!("unknown command `{other}`"))),
        };
        let uri = written.as_ref().ok().cloned();
        if !self.show(uri.clone()).await {
            let rest = match &written {
                Ok(uri) => format!("More is in {}", uri.to_file_path().unwrap_or_default().display()),
                Err(error) => format!("The rest could not be written to a file: {error}"),
            };
            self.client.show_message(MessageType::INFO, format!("{summary} {rest}")).await;
        }
        Ok(uri.map(|uri| json!(uri)))
    }

    /// The edit fits only the version of the document that it was offered for.
    async fn apply(&self, (uri, version, edit): (Uri, i32, WorkspaceEdit)) -> Result<()> {
        if self.session().documents.get(&path_of(&uri)).is_none_or(|open| open.version != version) {
            return Err(Error::content_modified());
        }
        self.client.apply_edit(edit).await.map(drop)
    }

    async fn kernel_page(&self, simulates: bool, OfKernel(uri, name, overload): OfKernel) -> Result<Page> {
        let missing = Error::invalid_params(format!("there is no kernel `{name}` in this file any more"));
        let name = KernelName { name, overload };
        let page =
            self.answer(
                &uri,
                move |Request { view, cancelled, .. }| {
                    if simulates { view.simulate(&name, cancelled) } else { view.describe(&name) }
                },
            );
        page.await?.ok_or(missing)
    }

    async fn show(&self, uri: Option<Uri>) -> bool {
        let Some(uri) = uri.filter(|_| self.session().abilities.shows_documents) else { return false };
        let params = ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
        self.client.show_document(params).await.unwrap_or(false)
    }
}
