//! Which names may mean something else in another build.
//!
//! A name is open if `-D` gives it, if it is defined under an `#if`, or if its definition uses an open name. So
//! `#ifndef N` makes `N` open, and then `constexpr int HALF = N / 2` is. A plain `#define` is not: it wins over
//! `-D`. Names are matched by their spelling, which can only make more of them open.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use source::{FileId, Span};
use syntax::Name;
use syntax::written::{Definition, DefinitionKind, Role, Written};

use super::Evidence;
use crate::fixes::Texts;
use crate::fixes::texts::span_in;

/// The names that are followed from one. Past this many it counts as open.
const MOST_NAMES: usize = 5_000;

/// A name, with the file and the offset where it is used.
type Use = (Name, FileId, usize);
type Definitions<'a> = Rc<[(&'a Written, &'a Definition)]>;

pub struct Builds<'a> {
    texts: &'a Texts,
    given: FxHashSet<Name>,
    /// Whether there is more than one build at all.
    can_differ: bool,
    /// The files that are included only under an `#if`.
    optional: FxHashSet<FileId>,
    is_hasty: bool,
    has_presumed: Cell<bool>,
    fixed: RefCell<FxHashSet<Use>>,
    globals: RefCell<FxHashMap<Name, Option<Definitions<'a>>>>,
}

impl<'a> Builds<'a> {
    pub fn new(evidence: &Evidence<'a>) -> Builds<'a> {
        let texts = evidence.texts;
        let given = evidence.given.iter().filter_map(|define| define.split(['=', '(']).next());
        Builds {
            texts,
            given: given.chain(["__CUDA_ARCH__"]).map(Name::new).collect(),
            can_differ: !evidence.given.is_empty() || texts.files().any(|it| !it.branches.is_empty()),
            optional: optional_files(texts),
            is_hasty: evidence.is_hasty,
            has_presumed: Cell::new(false),
            fixed: RefCell::default(),
            globals: RefCell::default(),
        }
    }

    pub fn has_presumed(&self) -> bool {
        self.has_presumed.get()
    }

    /// Whether an `#if`, an `#else` or their like stands in some text.
    pub fn has_branches(&self, span: Span) -> bool {
        let inside = |at: usize| span.range().contains(&at);
        let mut branches = self.texts.file(span.file).into_iter().flat_map(|written| &written.branches);
        branches.any(|branch| inside(branch.start) || inside(branch.end))
    }

    /// Whether a build that has the text at `from` may lack some text, or have another version of it.
    pub fn varies(&self, span: Span, from: Span) -> bool {
        self.has_branches(span) || self.may_lack(span, from)
    }

    pub fn may_lack(&self, span: Span, from: Span) -> bool {
        let anchor = (span.file == from.file).then_some(from.range().start);
        self.texts.file(span.file).is_some_and(|written| written.is_conditional(span.range().start, anchor))
            || anchor.is_none() && self.optional.contains(&span.file)
    }

    /// An open name that some text depends on, through those of its names that `counts`.
    pub fn open_name(&self, span: Span, counts: impl Fn(Name) -> bool) -> Option<Name> {
        let mut pending = names_in(self.texts.file(span.file)?, span.range());
        pending.retain(|&(name, ..)| counts(name));
        let mut visited = FxHashSet::default();
        while let Some(used) = pending.pop() {
            if self.fixed.borrow().contains(&used) || !visited.insert(used) {
                continue;
            }
            match self.depends_on(used).filter(|_| visited.len() <= MOST_NAMES) {
                Some(more) => pending.extend(more),
                None => return Some(used.0),
            }
        }
        self.fixed.borrow_mut().extend(visited);
        None
    }

    /// Whether another build may compile code that an `if constexpr` in some text leaves out of this one.
    pub fn has_open_constexpr_if(&self, span: Span) -> bool {
        let Some(written) = self.texts.file(span.file) else { return false };
        let is_open = |test: Range<usize>| self.open_name(span_in(span.file, test), |_| true).is_some();
        let keywords = written.words(span.range()).filter(|word| word.name == "constexpr");
        let mut tests =
            keywords.map(|word| word.span.range().start).filter(|&at| written.neighbours(at)[0] == "if");
        tests.any(|at| written.conditions_around(at).and_then(|it| it.into_iter().next()).is_none_or(is_open))
    }

    /// Whether some text may depend on a parameter of the function around it.
    pub fn may_be_handed(&self, span: Span) -> bool {
        let Some(written) = self.texts.file(span.file) else { return true };
        let (mut pending, mut visited) = (names_in(written, span.range()), FxHashSet::default());
        while let Some((name, ..)) = pending.pop() {
            if !visited.insert(name) {
                continue;
            }
            let Some(definitions) = self.definitions(name, span) else { return true };
            for (written, definition) in definitions {
                if matches!(definition.kind, DefinitionKind::Parameter(_)) {
                    return true;
                }
                pending.extend(names_in(written, definition.extent.clone()));
            }
        }
        false
    }

    /// The text of all that a variable is set to by name. None if it is set in another way, as by `+=`.
    pub fn values_of(&self, variable: Span) -> Option<Vec<&'a str>> {
        let value = |(written, definition): (&'a Written, &'a Definition)| {
            let words = Vec::from_iter(written.words(definition.extent.clone()));
            let own = words.iter().position(|word| word.name == definition.name)?;
            let rest = words.get(own + 2..).filter(|_| words[own + 1].name == "=")?;
            let value =
                rest.iter().take_while(|word| word.name != ";").map(|word| word.span).reduce(Span::to)?;
            Some(written.text(value.range()))
        };
        self.definitions(self.texts.word_at(variable), variable)?.into_iter().map(value).collect()
    }

    /// The names that its definitions use. None if it is open itself.
    fn depends_on(&self, (name, file, at): Use) -> Option<Vec<Use>> {
        let (from, mut more) = (span_in(file, at..at), Vec::new());
        if self.given.contains(&name) {
            return None;
        }
        for (_, define) in self.texts.defines(name) {
            if self.may_lack(define.name.span, from) {
                return None;
            }
            more.extend(define.body.iter().filter(|token| token.is_identifier()).map(|&it| (it, file, at)));
        }
        if self.texts.is_macro(name) || !self.can_differ {
            return Some(more);
        }
        if self.is_hasty {
            self.has_presumed.set(true);
            return Some(more);
        }
        for (written, definition) in self.definitions(name, from)? {
            if self.varies(span_in(written.file.id, definition.extent.clone()), from) {
                return None;
            }
            more.extend(names_in(written, definition.extent.clone()).into_iter().filter(|it| it.0 != name));
            if let DefinitionKind::Parameter(owner) = definition.kind {
                more.extend(self.arguments_of(owner, from)?);
            }
            // `if (FAST) threads = 256;` makes `threads` as open as `FAST` is.
            let start = written.item_start(definition.extent.start).filter(|_| written.file.id == file);
            if start.is_some() && start == written.item_start(at) {
                let tests = deciding(written, definition, at)?.into_iter();
                more.extend(tests.flat_map(|test| names_in(written, test)).filter(|it| it.0 != name));
            }
        }
        Some(more)
    }

    /// Those in the function around `from`, and unless one of them declares it, those outside functions.
    fn definitions(&self, name: Name, from: Span) -> Option<Vec<(&'a Written, &'a Definition)>> {
        let written = self.texts.file(from.file)?;
        let is_local = |it: &&Definition| {
            it.name == name && it.scope.as_ref().is_some_and(|scope| scope.contains(&from.range().start))
        };
        let mut found: Vec<_> =
            written.definitions()?.iter().filter(is_local).map(|it| (written, it)).collect();
        if found.iter().all(|(_, definition)| definition.kind == DefinitionKind::Assignment) {
            found.extend(self.globals(name)?.iter());
        }
        Some(found)
    }

    fn globals(&self, name: Name) -> Option<Definitions<'a>> {
        let find = || {
            let mut found = Vec::new();
            for written in self.texts.files().filter(|it| it.file.text.contains(name.as_str())) {
                if written.names(0..written.file.text.len()).any(|word| word.name == name) {
                    let own =
                        written.definitions()?.iter().filter(|it| it.name == name && it.scope.is_none());
                    found.extend(own.map(|definition| (written, definition)));
                }
            }
            Some(found.into())
        };
        self.globals.borrow_mut().entry(name).or_insert_with(find).clone()
    }

    /// The names in what is passed to a function or a template. None if an `#if` chooses that.
    fn arguments_of(&self, owner: Name, from: Span) -> Option<Vec<Use>> {
        let mut names = Vec::new();
        for mention in self.texts.all_mentions(owner.as_str()) {
            let (written, at) = (self.texts.file(mention.span.file)?, mention.span.range().start);
            // A kernel's run-time arguments are never taken as known.
            let passed = written.launch(at).map_or_else(|| written.whole_use(at), |launch| launch.kernel);
            if self.varies(span_in(written.file.id, passed.clone()), from) {
                return None;
            }
            names.extend(names_in(written, passed).into_iter().filter(|it| it.0 != owner));
        }
        Some(names)
    }
}

fn names_in(written: &Written, range: Range<usize>) -> Vec<Use> {
    let names = written.names(range).map(|word| (word.name, word.span.file, word.span.range().start));
    names.filter(|&(.., at)| !written.is_member(at)).collect()
}

/// The conditions on which a variable may change between a definition and its use at `at`: those
/// around the mentions that may write it, and around the jumps that may skip one.
fn deciding(written: &Written, definition: &Definition, at: usize) -> Option<Vec<Range<usize>>> {
    let (name, start) = (definition.name, definition.extent.start);
    let words =
        written.words(start..written.end_of_earlier(at)).map(|word| (word.name, word.span.range().start));
    let may_change =
        |word: Name, place: usize| word == name && place != at && written.role(place) != Role::Read;
    let is_jump = |word: Name| matches!(word.as_str(), "break" | "continue" | "goto");
    let places = words.filter(|&(word, place)| may_change(word, place) || is_jump(word));
    let tests: Option<Vec<_>> = places.map(|(_, place)| written.conditions_around(place)).collect();
    // What is around a declaration is around all its uses too.
    let counts = |test: &Range<usize>| test.end > start || definition.kind == DefinitionKind::Assignment;
    Some(tests?.into_iter().flatten().filter(counts).collect())
}

fn optional_files(texts: &Texts) -> FxHashSet<FileId> {
    let mut is_always_included: FxHashMap<&str, bool> = FxHashMap::default();
    for written in texts.files() {
        for include in written.directives.iter().filter(|directive| directive.word(0) == "include") {
            let name = written.text(include.extent.clone()).trim_end_matches(['"', '>']);
            let name = name.rsplit(['"', '<', '/', '\\']).next().unwrap_or(name);
            *is_always_included.entry(name).or_default() |=
                !written.is_conditional(include.extent.start, None);
        }
    }
    let is_optional = |written: &&Written| {
        let name = written.file.path.file_name().and_then(|name| name.to_str());
        name.and_then(|name| is_always_included.get(name)) == Some(&false)
    };
    texts.files().filter(is_optional).map(|written| written.file.id).collect()
}
