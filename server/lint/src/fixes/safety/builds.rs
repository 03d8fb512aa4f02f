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

    /// The names that have a say in a variable's value, from one of its definitions up to a use.
    pub(super) fn inputs(&self, written: &Written, definition: &Definition, used: Use) -> Option<Vec<Use>> {
        let (mut names, changes) = (own_names(written, definition), self.changes(written, definition, used));
        if self.is_set_by_macro(written, definition)
            || changes.iter().any(|&it| is_roundabout(written, definition, it))
        {
            return None;
        }
        // `pick(&threads)` makes `threads` as open as `pick` is, and `int &t = threads` as open as `t`.
        for &place in changes.iter().filter(|it| !definition.extent.contains(it)) {
            let mut rest = written.words(place..written.file.text.len());
            let end = rest.find(|word| matches!(word.name.as_str(), ";" | "{"))?.span.range().start;
            let start = written.before_name(place).start;
            let is_plain = matches!(written.neighbours(place), ["++" | "--", _] | [_, "++" | "--" | "="]);
            let words = written.names(start..end).filter(|_| !is_plain);
            let words = words.map(|word| (word.name, word.span.file, word.span.range().start));
            for (name, file, at) in
                words.filter(|&(.., at)| !written.is_member(at) || written.neighbours(at)[1] == "(")
            {
                // All that is done to a reference counts, up to the use of what it names.
                names.push((name, file, if written.neighbours(at) == ["&", "="] { used.2 } else { at }));
            }
        }
        // `if (FAST) threads = 256;` makes `threads` as open as `FAST` is.
        let tests = deciding(written, definition, &changes, used.2)?;
        names.extend(tests.into_iter().flat_map(|test| names_in(written, test)));
        names.retain(|it| it.0 != definition.name);
        Some(names)
    }

    /// Whether its function uses a macro whose body may write it.
    fn is_set_by_macro(&self, written: &Written, definition: &Definition) -> bool {
        let is_step = |token: Name| matches!(token.as_str(), "++" | "--");
        let is_assignment = |token: Name| {
            token.as_str().ends_with('=') && !matches!(token.as_str(), "==" | "!=" | "<=" | ">=")
        };
        let writes = |pair: &[Name]| {
            pair[0] == definition.name && (is_step(pair[1]) || is_assignment(pair[1]))
                || pair[1] == definition.name && (is_step(pair[0]) || pair[0] == "&")
        };
        let Some(scope) = definition.scope.clone().filter(|_| !is_unchangeable(written, definition)) else {
            return false;
        };
        let mentions =
            || self.texts.local_mentions(definition.name.as_str(), span_in(written.file.id, scope));
        self.texts.files().flat_map(|it| &it.defines).any(|define| define.body.windows(2).any(writes))
            && mentions().iter().any(|mention| mention.is_hidden)
    }

    /// The mentions that may write a variable, from a definition to a use in the same function.
    fn changes(&self, written: &Written, definition: &Definition, (name, file, at): Use) -> Vec<usize> {
        let is_local =
            written.file.id == file && definition.scope.as_ref().is_some_and(|it| it.contains(&at));
        if !is_local || is_unchangeable(written, definition) {
            return Vec::new();
        }
        let is_followed = matches!(written.neighbours(at), [_, "->" | "["] | ["*", "," | ")" | ";" | ">>"]);
        let mentions = written.names(definition.extent.start..written.end_of_earlier(at));
        let places = mentions.filter(|word| word.name == name).map(|word| word.span.range().start);
        let is_defined_at = |place: usize| {
            definition.kind == DefinitionKind::Assignment && definition.extent.contains(&place)
        };
        let may_change = |&place: &usize| {
            is_defined_at(place)
                || !definition.extent.contains(&place)
                    && !written.is_member(place)
                    && self.may_write(written, place, is_followed)
        };
        places.filter(|&place| place != at).filter(may_change).collect()
    }

    /// Whether a mention may write its variable, or with `is_followed` what that points to.
    fn may_write(&self, written: &Written, place: usize, is_followed: bool) -> bool {
        let [before, after] = written.neighbours(place);
        let mut rest = written.words(place..written.file.text.len()).map(|word| word.name.as_str());
        let is_method_call = matches!(after, "." | "->") && rest.nth(3) == Some("(");
        if written.role(place) == Role::Read && !is_method_call && !is_followed {
            return false;
        }
        let is_whole = matches!(after, "," | ")" | ";") && !matches!(before, "++" | "--");
        let Some(callee) = written.callee_around(place) else {
            let statement = span_in(written.file.id, written.before_name(place));
            return !is_whole || is_followed || self.texts.may_hold(statement, |token| token == "&");
        };
        let name = Name::new(callee.rsplit([':', '.', '>']).next().unwrap_or(callee));
        let is_own = |it: &(&Written, &Definition)| !span_in(it.0.file.id, it.1.extent.clone()).is_builtin();
        let Some(mut callees) = self.definitions(name, span_in(written.file.id, place..place)) else {
            return true;
        };
        callees.retain(is_own);
        // A launch takes copies. The runtime writes only new allocations, and values that are not taken as known.
        if callee.contains("<<") || callee.starts_with("cuda") && callees.is_empty() {
            return !is_whole && written.role(place) != Role::Read;
        }
        let takes_reference = |(written, callee): &(&Written, &Definition)| {
            let body = written.words(callee.extent.clone()).find(|word| word.name == "{");
            let head = callee.extent.start..body.map_or(callee.extent.end, |it| it.span.range().start);
            self.texts.may_hold(span_in(written.file.id, head), |token| matches!(token, "&" | "&&"))
        };
        !is_whole
            || is_followed
            || before == "&"
            || callee.starts_with("std::")
            || callee.ends_with('>')
            || name == "swap"
            || self.texts.is_macro(name)
            || callees.iter().any(takes_reference)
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

/// Whether a change of a variable may be made at a time that the text around it does not tell: through a stored
/// pointer, in a lambda, or in a `catch`.
fn is_roundabout(written: &Written, definition: &Definition, change: usize) -> bool {
    let before =
        Vec::from_iter(written.words(definition.extent.start..change).map(|word| word.name.as_str()));
    before.ends_with(&["=", "&"])
        || before.contains(&"catch")
        || before.windows(2).any(|pair| pair == ["[", "&"])
}

/// Whether it names a type, a template's parameter, or a constant that is no pointer or reference.
fn is_unchangeable(written: &Written, definition: &Definition) -> bool {
    let before = written.words(definition.extent.clone()).take_while(|word| word.name != definition.name);
    let before = Vec::from_iter(before.map(|word| word.name.as_str()));
    let has = |words: &[&str]| before.iter().any(|word| words.contains(word));
    let is_of_template = matches!(definition.kind, DefinitionKind::Parameter(_))
        && definition.scope.clone().is_some_and(|scope| written.text(scope).starts_with("template"));
    is_of_template || has(&["typedef", "using"]) || has(&["const", "constexpr"]) && !has(&["*", "&"])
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

/// The names of a definition, without those of the other variables that it declares.
fn own_names(written: &Written, definition: &Definition) -> Vec<Use> {
    let (all, text) = (definition.extent.clone(), written.text(definition.extent.clone()));
    if definition.kind != DefinitionKind::Declaration || !text.ends_with(';') || text.contains("decltype") {
        return names_in(written, all);
    }
    let mut names = Vec::new();
    for (position, piece) in pieces(written, all).into_iter().enumerate() {
        let value = written.words(piece.clone()).find(|it| matches!(it.name.as_str(), "=" | "(" | "[" | "{"));
        let mut head = names_in(written, piece.start..value.map_or(piece.end, |it| it.span.range().start));
        let own = names_in(written, piece);
        if own.iter().any(|it| it.0 == definition.name) {
            names.extend(own);
        } else if position == 0 {
            head.pop();
            names.extend(head);
        }
    }
    names
}

/// The conditions on which a variable may change between a definition and its use at `at`: those
/// around the mentions that may write it, and around the jumps that may skip one.
fn deciding(
    written: &Written,
    definition: &Definition,
    changes: &[usize],
    at: usize,
) -> Option<Vec<Range<usize>>> {
    if changes.is_empty() {
        return Some(Vec::new());
    }
    let start = definition.extent.start;
    let end = written.end_of_earlier(at);
    // A `return` can only cut a loop's values short.
    let is_jump =
        |word: Name| matches!(word.as_str(), "break" | "continue" | "goto") || word == "return" && end > at;
    let jumps = Vec::from_iter(
        written.words(start..end).filter(|it| is_jump(it.name)).map(|it| it.span.range().start),
    );
    if jumps.iter().any(|&jump| written.is_conditional(jump, Some(at))) {
        return None;
    }
    let places = jumps.into_iter().chain(changes.iter().copied());
    let tests: Option<Vec<_>> = places.map(|place| written.conditions_around(place)).collect();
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
