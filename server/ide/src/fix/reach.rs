//! Gathers all the code that an edit can reach, for `lint` to judge it by.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use lint::fixes::{Evidence, Texts, User};
use source::{File, FileId};
use syntax::written::Written;

use crate::project::{HEADERS, SOURCES, file_name, has_extension};
use crate::{Analysed, Instance, Workspace};

/// An edit to a header with more includers than this is not called safe.
const MOST_INCLUDERS: usize = 100;
/// Entries of one folder that are searched for prototypes.
const MOST_NEIGHBOURS: usize = 2_000;

/// What there is beyond one file's analysis.
#[derive(Default)]
pub struct Reach {
    /// The other files that include the edited one, and the file itself again if instances were left out.
    pub others: Vec<Analysed>,
    /// Why these may not be all.
    pub missing: Option<String>,
    /// Those that were read for them, and those that may launch the kernels in question.
    pub files: Vec<FileId>,
}

impl Analysed {
    pub(super) fn leaves_out_instances(&self) -> bool {
        self.units
            .iter()
            .flat_map(|unit| &unit.with_gaps().0.gaps)
            .any(|gap| gap.instances_left_out().is_some())
    }

    fn is_cut_short(&self) -> bool {
        self.units.iter().flat_map(|unit| &unit.problems).any(|it| it.kind == crate::ProblemKind::Limit)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = FileId> {
        self.units.iter().flat_map(|unit| &unit.files).copied()
    }
}

impl Instance {
    pub(super) fn user(&self) -> User<'_> {
        User { subject: self.subject(), facts: &self.facts, moved: Box::new(|span| self.now(span)) }
    }
}

impl Reach {
    /// `kernels` are those that may be fixed, each with its file.
    pub fn of(
        workspace: &Workspace,
        analysed: &Analysed,
        edited: FileId,
        kernels: &BTreeSet<(FileId, &str)>,
    ) -> Reach {
        let reach = Reach::of_includers(workspace, analysed, edited);
        let mut files: BTreeSet<FileId> = reach.others.iter().flat_map(Analysed::files).collect();
        for own in Vec::from_iter(kernels).chunk_by(|a, b| a.0 == b.0) {
            files.extend(launchers(
                workspace,
                analysed,
                own[0].0,
                &Vec::from_iter(own.iter().map(|it| it.1)),
            ));
        }
        Reach { files: Vec::from_iter(files), ..reach }
    }

    fn of_includers(workspace: &Workspace, analysed: &Analysed, edited: FileId) -> Reach {
        let mut workspace = workspace.clone();
        workspace.overrides.all_instances = Some(true);
        let (own, target) = (&analysed.file.path, workspace.sources.file(edited).path.clone());
        let doubted = |why: String| Reach { missing: Some(why), ..Reach::default() };
        let Some(includers) = workspace.includers(&target, own) else {
            return doubted(format!(
                "the project is too large to find all that include {}",
                file_name(&target)
            ));
        };
        if includers.len() > MOST_INCLUDERS {
            return doubted(format!("more than {MOST_INCLUDERS} files include {}", file_name(&target)));
        }
        // A source file that is included may be compiled on its own too.
        let mut paths = Vec::from_iter(includers);
        paths.extend(has_extension(&target, SOURCES).then(|| target.clone()));
        paths.retain(|path| path != own);
        paths.extend(analysed.leaves_out_instances().then(|| own.clone()));
        paths.sort_by_key(|path| has_extension(path, HEADERS));

        let mut reach = Reach::default();
        if analysed.is_cut_short() && !paths.contains(own) {
            reach.missing = Some(format!("{} could not be analysed in full", file_name(own)));
        }
        for path in paths {
            let is_read = |other: &Analysed| other.files().any(|id| workspace.sources.file(id).path == path);
            if has_extension(&path, HEADERS)
                && path != *own
                && reach.others.iter().chain([analysed]).any(is_read)
            {
                continue;
            }
            match workspace.analyse(&path) {
                Ok(other) if !other.files().any(|id| id == edited) => {
                    let why = format!(
                        "{} includes {} in a way that was not analysed",
                        file_name(&path),
                        file_name(&target)
                    );
                    reach.missing.get_or_insert(why);
                }
                Ok(other) => {
                    if other.leaves_out_instances() || other.is_cut_short() {
                        reach
                            .missing
                            .get_or_insert(format!("{} is too large to analyse all of", file_name(&path)));
                    }
                    reach.others.push(other);
                }
                Err(_) => {
                    _ = reach.missing.get_or_insert(format!("{} could not be analysed", file_name(&path)))
                }
            }
        }
        reach
    }

    pub fn evidence<'a>(&'a self, analysed: &'a Analysed, texts: &'a Texts, is_hasty: bool) -> Evidence<'a> {
        let all = || std::iter::once(analysed).chain(&self.others);
        let options = all().flat_map(|analysed| &analysed.units).map(|unit| &unit.options);
        Evidence {
            sources: &analysed.sources,
            texts,
            users: all().flat_map(Analysed::instances).map(Instance::user).collect(),
            given: options.flat_map(|options| &options.defines).map(String::as_str).collect(),
            missing: self.missing.clone(),
            is_hasty,
        }
    }
}

/// The files that may launch some kernels through a prototype: those of the project that have one, and all that
/// include them. One that defines a function of that name means its own.
fn launchers(workspace: &Workspace, analysed: &Analysed, home: FileId, kernels: &[&str]) -> Vec<FileId> {
    let (sources, home) = (&workspace.sources, workspace.sources.file(home));
    let entries = home.path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
    let beside = entries.take(MOST_NEIGHBOURS).flatten().map(|entry| entry.path());
    let is_code =
        |path: &PathBuf| (has_extension(path, HEADERS) || has_extension(path, SOURCES)) && path.is_file();
    let read = analysed.files().map(|id| sources.file(id).path.clone());
    let near: BTreeSet<PathBuf> =
        beside.filter(is_code).chain(read).filter(|path| *path != home.path).collect();

    let mut found = Vec::new();
    for &kernel in kernels {
        let naming = |file: Arc<File>| {
            file.text.contains(kernel).then(|| Written::new(file)).filter(|it| !it.declares(kernel, "{"))
        };
        // The index knows plain prototypes, as they were saved. The files nearby are read in full.
        let far = workspace.prototypes(kernel, &home.path, &analysed.file.path);
        let files = near.union(&far).filter_map(|path| sources.load(path).ok());
        for declaring in files.filter_map(naming).filter(|it| it.declares(kernel, ";")) {
            let includers =
                workspace.includers(&declaring.file.path, &analysed.file.path).unwrap_or_default();
            let includers = includers.iter().filter_map(|path| naming(sources.load(path).ok()?));
            found.extend(includers.chain([declaring]).map(|written| written.file.id));
        }
    }
    found
}
