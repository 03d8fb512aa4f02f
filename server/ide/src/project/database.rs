//! `compile_commands.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::Deserialize;
use source::{LoadError, Position, normalize};

use super::{Build, Projects, command, distance, has_extension, tree};
use crate::Error;
use crate::settings::Settings;

const FILE_NAME: &str = "compile_commands.json";

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    arguments: Vec<String>,
    #[serde(default)]
    command: String,
}

pub struct Database {
    /// By the file that each compiles; only those for CUDA.
    entries: BTreeMap<PathBuf, Entry>,
    modified: Option<SystemTime>,
}

impl Projects {
    /// The one that the settings name, or else the nearest above `file`, also in a folder named `build`.
    pub(super) fn database(&self, file: &Path, settings: &Settings) -> Result<Option<Arc<Database>>, Error> {
        let named = settings
            .compile_commands
            .clone()
            .map(|path| if path.is_dir() { path.join(FILE_NAME) } else { path });
        let nearest = || {
            let mut places = tree::folders_above(file)
                .flat_map(|dir| [dir.join(FILE_NAME), dir.join("build").join(FILE_NAME)]);
            places.find(|path| path.is_file())
        };
        let Some(path) = named.or_else(nearest) else { return Ok(None) };
        let modified = path.metadata().and_then(|metadata| metadata.modified()).ok();
        Ok(Some(match self.databases.get(&path).filter(|known| known.modified == modified) {
            Some(known) => known,
            None => self.databases.set(path.clone(), Arc::new(Database { entries: read(&path)?, modified })),
        }))
    }
}

/// Not through `Sources`, as a large project's database is past the limit for source files.
fn read(path: &Path) -> Result<BTreeMap<PathBuf, Entry>, Error> {
    let bytes = std::fs::read(path)
        .map_err(|cause| Error::Unreadable(path.to_owned(), LoadError::Unreadable(cause)))?;
    let entries: Vec<Entry> =
        serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|error| {
            let at = Position { line: error.line() as u32, column: error.column().max(1) as u32 };
            let message = error.to_string();
            Error::Settings(path.to_owned(), at, message.split(" at line ").next().unwrap_or("").to_owned())
        })?;
    let mut by_file = BTreeMap::new();
    for mut entry in entries.into_iter().filter(Entry::is_cuda) {
        entry.directory = path.with_file_name("").join(&entry.directory);
        by_file.entry(normalize(&entry.directory.join(&entry.file))).or_insert(entry);
    }
    Ok(by_file)
}

impl Entry {
    fn is_cuda(&self) -> bool {
        let mut words = self.arguments.iter().map(String::as_str).chain(self.command.split(' '));
        has_extension(&self.file, &["cu"])
            || words.any(|word| matches!(word, "cu" | "cuda" | "-xcuda" | "-x=cu"))
    }
}

impl Database {
    pub fn lists(&self, file: &Path) -> bool {
        self.entries.contains_key(file)
    }

    /// A file that is not listed is built as the nearest one is.
    pub fn build(&self, file: &Path) -> Build {
        let nearest =
            || self.entries.iter().min_by_key(|(listed, _)| distance(file, listed)).map(|(_, entry)| entry);
        let Some(entry) = self.entries.get(file).or_else(nearest) else { return Build::default() };
        let words =
            if entry.arguments.is_empty() { command::split(&entry.command) } else { entry.arguments.clone() };
        command::parse(words, &entry.directory)
    }
}
