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
use syntax::written::{Definition, DefinitionKind, Written};

use super::Evidence;
use crate::fixes::Texts;
use crate::fixes::texts::span_in;

/// The names that are followed from one. Past this many it counts as open.
pub(super) const MOST_NAMES: usize = 5_000;

/// A name, with the file and the offset where it is used.
pub(super) type Use = (Name, FileId, usize);
type Definitions<'a> = Rc<[(&'a Written, &'a Definition)]>;

pub struct Builds<'a> {
    pub(super) texts: &'a Texts,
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

    /// Whether to take something on trust, for haste. That is then noted.
    pub fn presumes(&self) -> bool {
        self.has_presumed.set(self.is_hasty);
        self.is_hasty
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
        if self.texts.is_macro(name) || !self.can_differ || self.presumes() {
            return Some(more);
        }
        for (written, definition) in self.definitions(name, from)? {
            let is_optional = |&place: &usize| written.is_conditional(place, Some(at));
            if self.varies(span_in(written.file.id, definition.extent.clone()), from)
                || self.changes(written, definition, (name, file, at)).iter().any(is_optional)
            {
                return None;
            }
            more.extend(self.inputs(written, definition, (name, file, at))?);
            if let DefinitionKind::Parameter(owner) = definition.kind {
                more.extend(self.arguments_of(owner, from)?);
            }
        }
        Some(more)
    }

    /// Those in the function around `from`, and unless one of them declares it, those outside functions.
    pub(super) fn definitions(&self, name: Name, from: Span) -> Option<Vec<(&'a Written, &'a Definition)>> {
        let written = self.texts.file(from.file)?;
        let is_local = |it: &&Definition| {
            it.name == name && it.scope.as_ref().is_some_and(|scope| scope.contains(&from.range().start))
        };
        let mut found: Vec<_> =
            written.definitions()?.iter().filter(is_local).map(|it| (written, it)).collect();
        if !found.iter().any(|(_, definition)| surely_declares(written, definition, from.range().start)) {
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

pub(super) fn names_in(written: &Written, range: Range<usize>) -> Vec<Use> {
    let words = written.words(range).filter(|word| word.name.is_identifier() || word.name == "this");
    let names = words.map(|word| (word.name, word.span.file, word.span.range().start));
    names.filter(|&(.., at)| !written.is_member(at)).collect()
}

/// Whether a definition in a function is what its name means at `at`, and hides any global of that name.
fn surely_declares(written: &Written, definition: &Definition, at: usize) -> bool {
    let Range { start, end } = definition.extent;
    match definition.kind {
        DefinitionKind::Assignment => false,
        DefinitionKind::Parameter(_) => !written.is_in_expression(start),
        DefinitionKind::Declaration => {
            let mut depth = 0;
            let mut closes_block = |word: Name| {
                depth += i32::from(word == "{") - i32::from(word == "}");
                depth < 0
            };
            let is_in_its_loop = || {
                let mut tests = written.conditions_around(at).into_iter().flatten();
                at < end
                    || tests.any(|test| {
                        test.end > start && written.words(end..test.start.max(end)).nth(1).is_none()
                    })
            };
            start <= at
                && !written.words(start..at).any(|word| closes_block(word.name))
                && (written.neighbours(start)[0] != "(" || is_in_its_loop())
        }
    }
}

/// The parts of some text between its commas. A `<` that a `>` follows is taken to open a template's arguments.
pub(super) fn pieces(written: &Written, range: Range<usize>) -> Vec<Range<usize>> {
    let words = Vec::from_iter(written.words(range.clone()));
    let (mut pieces, mut start, mut depth, mut angles) = (Vec::new(), range.start, 0, 0);
    for (index, word) in words.iter().enumerate() {
        match word.name.as_str() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            "<" if depth == 0 && words[index..].iter().any(|it| it.name == ">" || it.name == ">>") => {
                angles += 1
            }
            closing @ (">" | ">>") if depth == 0 => angles -= angles.min(closing.len()),
            "," if depth == 0 && angles == 0 => {
                pieces.push(start..word.span.range().start);
                start = word.span.range().end;
            }
            _ => {}
        }
    }
    pieces.push(start..range.end);
    pieces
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
