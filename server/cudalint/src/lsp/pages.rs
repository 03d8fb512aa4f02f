//! Markdown files for the editor to open: the rules, and the results of commands.

use std::io;
use std::path::Path;
use std::sync::OnceLock;

use dashmap::DashMap;
use lint::Rule;
use tempfile::TempDir;
use tower_lsp_server::ls_types::Uri;

#[derive(Default)]
pub struct Pages {
    /// Made when it is first needed.
    folder: OnceLock<io::Result<TempDir>>,
    /// Those that are written.
    rules: DashMap<&'static str, Uri>,
}

impl Pages {
    pub fn rule(&self, rule: &Rule) -> io::Result<Uri> {
        let write = || self.write(rule.name, &ide::editor::rule_page(rule));
        Ok(self.rules.entry(rule.name).or_try_insert_with(write)?.clone())
    }

    /// Replaces an earlier page of the same name.
    pub fn write(&self, name: &str, markdown: &str) -> io::Result<Uri> {
        let name: String = name
            .chars()
            .take(100)
            .map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' })
            .collect();
        let path = self.folder()?.join(format!("{name}.md"));
        std::fs::write(&path, markdown)?;
        Uri::from_file_path(path).ok_or_else(|| io::ErrorKind::InvalidFilename.into())
    }

    pub fn remove(&self) {
        if let Some(Ok(folder)) = self.folder.get() {
            // The system clears what is left.
            let _ = std::fs::remove_dir_all(folder);
        }
    }

    fn folder(&self) -> io::Result<&Path> {
        match self.folder.get_or_init(|| tempfile::Builder::new().prefix("cudalint-pages-").tempdir()) {
            Ok(folder) => Ok(folder.path()),
            Err(error) => Err(io::Error::new(error.kind(), error.to_string())),
        }
    }
}
