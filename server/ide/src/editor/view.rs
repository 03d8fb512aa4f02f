//! One file, as the open documents that read it see it.
//!
//! Each open document has an [`Analysis`], which also covers the headers that it reads. Several analyses may
//! therefore speak of one header. A [`View`] gathers them and decides whose word counts: for a function that
//! an open includer uses it is the includer's, and otherwise the header's own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use gpu::Arch;
use lint::Diagnostic;
use source::{File, FileId, LoadError, MAX_FILE_BYTES, Sources, Span};

use super::held::{self, Held};
use crate::{Analysed, Checked, Error, Fix, Instance, ProblemKind, Unit, Workspace};

/// All that is known of one open document.
pub struct Analysis {
    workspace: Workspace,
    pub analysed: Analysed,
    pub checked: Checked,
    /// For each diagnostic. They take an analysis each, so they wait until they are asked for.
    fixes: Vec<OnceLock<Vec<Fix>>>,
    /// What an earlier analysis found, and this one could not rule out.
    pub(super) held: Vec<Held>,
}

/// Earlier analyses of a file, since which nothing but its text has changed.
#[derive(Clone, Default)]
pub struct Before {
    /// The latest one of all of the file.
    pub whole: Option<Arc<Analysis>>,
    /// The latest one since the file was saved.
    pub last: Option<Arc<Analysis>>,
}

/// A header borrows the context of its open includers: their macros, instances and launches. Its
/// own analysis fills in the functions that they do not use.
#[derive(Clone)]
pub struct View {
    pub file: Arc<File>,
    analyses: Vec<Arc<Analysis>>,
    /// The functions of the file that an includer uses.
    borrowed: Vec<Span>,
}

/// An instance, with the analysis that it is from.
#[derive(Clone, Copy)]
pub(super) struct Seen<'a> {
    pub analysis: &'a Analysis,
    pub instance: &'a Instance,
    /// The file that is looked at.
    home: FileId,
}

#[derive(Clone, Copy)]
pub struct Finding<'a> {
    pub diagnostic: &'a Diagnostic,
    pub(super) analysis: &'a Analysis,
    index: usize,
}

/// Whether a file is worth analysing on its own. Most C++ and Python files are not.
pub fn has_device_code(file: &File) -> bool {
    let is_cuda =
        |extension: &std::ffi::OsStr| ["cu", "cuh"].iter().any(|cuda| extension.eq_ignore_ascii_case(cuda));
    file.path.extension().is_some_and(is_cuda)
        || syntax::may_hold_kernel(&file.text)
        || crate::project::has_extension(&file.path, &["py"]) && syntax::has_python_kernels(&file.text)
        || file.text.contains("__device__")
}

/// `line 9` in the file `from`, and `tile.cuh:9` in another.
pub(super) fn place(sources: &Sources, span: Span, from: FileId) -> String {
    let (file, line) = (sources.file(span.file), sources.position(span).line);
    match file.path.file_name().filter(|_| span.file != from) {
        Some(name) => format!("{}:{line}", name.display()),
        None => format!("line {line}"),
    }
}

impl Analysis {
    pub fn new(
        workspace: &Workspace,
        file: &File,
        before: &Before,
        cancelled: &AtomicBool,
    ) -> Result<Analysis, Error> {
        if file.text.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::Unreadable(file.path.clone(), LoadError::TooLarge));
        }
        crate::surviving(&file.path, || {
            let editing = workspace.editing();
            let edited =
                before.whole.as_ref().and_then(|whole| editing.analyse_edit(&whole.analysed, cancelled));
            let analysed = edited.map_or_else(|| editing.analyse_until(&file.path, cancelled), Ok)?;
            let mut checked = analysed.check();
            let held = before.last.as_ref().map_or(Vec::new(), |last| held::from(last, &analysed, &checked));
            held::show(&held, &mut checked);
            let fixes = checked.diagnostics.iter().map(|_| OnceLock::new()).collect();
            Ok(Analysis { workspace: workspace.clone(), analysed, checked, fixes, held })
        })
    }

    /// Whether it looked in vain for a header of this name.
    pub fn misses(&self, name: &str) -> bool {
        self.missing_headers()
            .filter_map(crate::Problem::missing_header)
            .any(|header| Path::new(header).ends_with(name))
    }

    pub fn holds_earlier_findings(&self) -> bool {
        !self.held.is_empty()
    }

    /// Where the headers that it misses would be found, if somebody made them.
    pub fn awaited_paths(&self) -> BTreeSet<PathBuf> {
        let given = self.analysed.units.iter().flat_map(|unit| &unit.options.include_dirs).cloned();
        let dirs: Vec<PathBuf> = given.chain(crate::project::usual_dirs(&self.analysed.file.path)).collect();
        let mut paths = BTreeSet::new();
        for problem in self.missing_headers() {
            let beside = self.analysed.sources.file(problem.span.file).path.with_file_name("");
            let name = problem.missing_header().unwrap_or_default();
            paths.extend(dirs.iter().chain([&beside]).map(|dir| dir.join(name)));
        }
        paths
    }

    /// The file analysed with nothing kept from before, as a command would.
    pub(super) fn afresh(&self, cancelled: &AtomicBool) -> Option<Analysed> {
        let workspace = Workspace { instances: Default::default(), ..self.workspace.clone() };
        workspace.analyse_until(&self.analysed.file.path, cancelled).ok()
    }

    pub(super) fn missing_headers(&self) -> impl Iterator<Item = &crate::Problem> {
        self.checked.problems.iter().filter(|problem| matches!(problem.kind, ProblemKind::MissingInclude(_)))
    }

    /// The files that it has a say on. A header that was read through an includer has none on that.
    pub fn covers(&self) -> BTreeSet<FileId> {
        let Some(includer) = self.includer() else { return self.checked.files.iter().copied().collect() };
        let others = self.files_with_findings().filter(|&id| self.analysed.sources.file(id).path != includer);
        others.chain([self.analysed.file.id]).collect()
    }

    fn includer(&self) -> Option<&Path> {
        self.analysed.units.first()?.options.includer.as_deref()
    }

    pub fn files_with_findings(&self) -> impl Iterator<Item = FileId> {
        self.checked.diagnostics.iter().map(|found| found.span.file)
    }
}

impl View {
    /// From the analyses that cover the file, its own among them if it is open.
    pub fn new(file: Arc<File>, analyses: Vec<Arc<Analysis>>) -> View {
        let includers = analyses
            .iter()
            .filter(|analysis| analysis.analysed.file.id != file.id && analysis.includer().is_none());
        let functions = includers.flat_map(|analysis| &analysis.analysed.units).flat_map(Unit::functions);
        let mut borrowed: Vec<Span> =
            functions.map(|(_, extent)| extent).filter(|span| span.file == file.id).collect();
        borrowed.sort_unstable();
        borrowed.dedup();
        View { file, analyses, borrowed }
    }

    /// Whether both are made of the same text and the same analyses.
    pub fn is_same(&self, other: &View) -> bool {
        Arc::ptr_eq(&self.file, &other.file)
            && self.analyses.iter().map(Arc::as_ptr).eq(other.analyses.iter().map(Arc::as_ptr))
    }

    pub fn architectures(&self) -> Vec<&'static Arch> {
        let units = self.analyses.iter().flat_map(|analysis| &analysis.analysed.units);
        let mut architectures: Vec<&Arch> = units.map(|unit| unit.target.arch).collect();
        architectures.sort_by_key(|arch| arch.rank());
        architectures.dedup();
        architectures
    }

    /// By place. Of several includers' findings at one place, the worst.
    pub fn findings(&self) -> Vec<Finding<'_>> {
        let mut findings = Vec::new();
        for analysis in self.analyses() {
            let all = analysis.checked.diagnostics.iter().enumerate();
            let here = all.filter(|(_, found)| {
                found.span.file == self.file.id && self.speaks_for(analysis, found.span)
            });
            findings.extend(here.map(|(index, diagnostic)| Finding { diagnostic, analysis, index }));
        }
        let place = |finding: &Finding| (finding.diagnostic.span, finding.diagnostic.rule);
        findings.sort_by_key(|found| {
            (place(found), std::cmp::Reverse((found.diagnostic.level, found.diagnostic.degree)))
        });
        findings.dedup_by_key(|finding| place(finding));
        findings
    }

    pub(super) fn analyses(&self) -> impl Iterator<Item = &Analysis> {
        self.analyses.iter().map(Arc::as_ref)
    }

    pub(super) fn instances(&self) -> impl Iterator<Item = Seen<'_>> {
        let all = self.analyses().flat_map(move |analysis| {
            analysis.analysed.instances().map(move |instance| Seen { analysis, instance, home: self.file.id })
        });
        all.filter(|seen| self.speaks_for(seen.analysis, seen.name_span()))
    }

    pub(super) fn speaks_for(&self, analysis: &Analysis, span: Span) -> bool {
        analysis.analysed.file.id != self.file.id || !self.borrowed.iter().any(|extent| extent.contains(span))
    }
}

impl<'a> Seen<'a> {
    pub fn now(self, span: Span) -> Span {
        self.instance.now(span)
    }

    pub fn name_span(self) -> Span {
        self.now(self.instance.function().span)
    }

    pub fn read<T>(self, read: impl FnOnce(&lint::Context) -> T) -> T {
        self.analysis
            .analysed
            .with_context(self.instance, |cx| read(&lint::Context { home: self.home, ..*cx }))
    }

    pub fn is_generic(self) -> bool {
        self.instance.kernel.as_ref().is_some_and(|kernel| kernel.is_generic)
    }

    /// Its title, and its architecture if there are several.
    pub fn label(self) -> String {
        let title = super::markdown::code(&self.instance.function().short_title());
        if self.analysis.analysed.units.len() > 1 {
            format!("{title} on {}", self.instance.target.arch)
        } else {
            title
        }
    }
}

impl<'a> Finding<'a> {
    pub(super) fn fixes(self) -> &'a [Fix] {
        let Analysis { workspace, analysed, fixes, .. } = self.analysis;
        fixes[self.index].get_or_init(|| workspace.fixes(analysed, self.diagnostic))
    }
}
