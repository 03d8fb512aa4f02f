//! The edits so far, which files may take them, and how they get to disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ide::Workspace;
use source::{FileId, Sources};

use super::plan::Step;
use crate::output::terminal::{self, BLUE, BOLD, GREEN, RED, inert, paint};
use crate::output::{file, shown};

/// The folders that stand for a project where nothing marks one: each that is named, or the current one if it
/// holds what is named.
pub fn named_folders(paths: &[PathBuf]) -> Vec<PathBuf> {
    let here = source::normalize(Path::new("."));
    let folder = |path: PathBuf| match path.starts_with(&here) && here.parent().is_some() {
        true => here.clone(),
        false if path.is_dir() => path,
        false => path.parent().unwrap_or(&path).to_owned(),
    };
    BTreeSet::from_iter(paths.iter().map(|path| folder(source::normalize(path)))).into_iter().collect()
}

/// The tops of the projects that were named, with links resolved.
pub struct Bounds(BTreeSet<PathBuf>);

impl Bounds {
    pub fn new(workspace: &Workspace, paths: &[PathBuf]) -> Bounds {
        let member = |path: PathBuf| if path.is_dir() { path.join("any") } else { path };
        let tops = paths.iter().map(|path| workspace.project_of(&member(source::normalize(path))));
        Bounds(tops.filter_map(|top| top.canonicalize().ok()).collect())
    }

    /// Why a file is not to be written.
    pub fn refusal(&self, path: &Path) -> Option<&'static str> {
        let real = path.canonicalize().ok();
        if !real.is_some_and(|real| self.0.iter().any(|top| real.starts_with(top))) {
            return Some("it is outside the project");
        }
        path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()).then_some(file::READ_ONLY)
    }
}

/// A file's bytes as they were saved, and with the fixes so far.
struct Change {
    id: FileId,
    before: Vec<u8>,
    after: Vec<u8>,
    /// Whether it was saved again between its analysis and its first fix.
    is_outdated: bool,
    messages: Vec<String>,
    rests_on: BTreeSet<FileId>,
}

#[derive(Default)]
pub struct Changes(BTreeMap<PathBuf, Change>);

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn messages(&self) -> impl Iterator<Item = &String> {
        self.0.values().flat_map(|change| &change.messages)
    }

    /// In memory. The steps are for one version of the text, and do not overlap. Gives the files that changed.
    pub fn apply(&mut self, sources: &Sources, steps: &[Step]) -> BTreeSet<FileId> {
        let files = BTreeSet::from_iter(steps.iter().map(Step::file));
        for file in files.iter().map(|&id| sources.file(id)) {
            let change = self.0.entry(file.path.clone()).or_insert_with(|| {
                let saved = std::fs::read(&file.path).ok().filter(|bytes| source::decode(bytes) == file.text);
                let is_outdated = saved.is_none();
                let before = saved.unwrap_or_else(|| file.text.clone().into_bytes());
                let (messages, rests_on) = Default::default();
                Change { id: file.id, after: before.clone(), before, is_outdated, messages, rests_on }
            });
            let mut edits = Vec::new();
            for step in steps.iter().filter(|step| step.file() == file.id) {
                edits.extend(step.fix.edits.iter().map(|edit| (edit.span.range(), edit.text.as_str())));
                change.messages.push(step.message.clone());
                change.rests_on.extend(&step.fix.rests_on);
            }
            edits.sort_by_key(|(range, _)| range.start);
            change.after = source::splice(&change.after, edits);
            sources.set_buffer(&file.path, source::decode(&change.after).into_owned());
        }
        files
    }

    /// Writes each file unless it, or a file that its fixes rest on, was saved meanwhile, and says what it wrote.
    /// Gives the files that are not on disk as they were last analysed.
    pub fn write(self, sources: &Sources, errors: &mut Vec<String>) -> BTreeSet<FileId> {
        let is_saved = |(path, change): &(&PathBuf, &Change)| {
            change.is_outdated || !std::fs::read(path).is_ok_and(|bytes| bytes == change.before)
        };
        let mut saved = BTreeSet::from_iter(self.0.iter().filter(is_saved).map(|(_, change)| change.id));
        saved.extend(sources.refresh());
        let mut differing = saved.clone();
        for (path, change) in &self.0 {
            let written = match (saved.contains(&change.id), change.rests_on.is_disjoint(&saved)) {
                (true, _) => Err(file::CHANGED.to_owned()),
                (_, false) => Err("a file that its fixes rest on was changed meanwhile".to_owned()),
                _ => file::update(path, &change.before, &change.after).map_err(|cause| cause.to_string()),
            };
            match written {
                Ok(()) => change.messages.iter().for_each(|message| terminal::complain("fixed", message)),
                Err(cause) => {
                    errors.push(format!("cannot fix {}: {cause}", shown(path)));
                    sources.forget(path);
                    differing.insert(change.id);
                }
            }
        }
        differing
    }

    pub fn patch(&self) -> String {
        self.0.iter().map(|(path, change)| patch(path, change)).collect()
    }
}

fn patch(path: &Path, change: &Change) -> String {
    let (before, after, name) = (source::decode(&change.before), source::decode(&change.after), shown(path));
    let diff = similar::TextDiff::from_lines(&*before, &*after)
        .unified_diff()
        .header(&format!("a/{name}"), &format!("b/{name}"))
        .to_string();
    // Tabs and line ends have to survive, for the patch to apply.
    let line = |(number, line): (usize, &str)| {
        let text = line.trim_end_matches(['\r', '\n']);
        let parts = text.split('\t').map(|part| match text.chars().next() {
            _ if number < 2 => paint(BOLD, part),
            Some('+') => paint(GREEN, part),
            Some('-') => paint(RED, part),
            Some('@') => paint(BLUE, part),
            _ => inert(part),
        });
        parts.collect::<Vec<_>>().join("\t") + &line[text.len()..]
    };
    diff.split_inclusive('\n').enumerate().map(line).collect()
}
