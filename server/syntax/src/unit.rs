//! A file with all that it includes, parsed on demand.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use source::{FileId, Gap, Span};

use crate::ast::{Body, ClassBody, Decl, DeclKind, Definition, FunctionBody, Members};
use crate::parse::{self, Globals, Parsed, Reader, Site, member_meanings};
use crate::preprocess::{Omission, Output};
use crate::split::{Chunk, Item, Meaning, USING_NAMESPACE, members};
use crate::stream::Stream;
use crate::token::Token;
use crate::{Allow, Name, Prelude, Problem, ProblemKind, Reading};

/// Ordered as the items are in the source, with the prelude's first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ItemId(u32);

pub struct Unit {
    /// The file itself first.
    pub files: Vec<FileId>,
    pub allows: Vec<Allow>,
    /// The value of `__CUDA_ARCH__` that it was read with.
    pub cuda_arch: u32,
    prelude: &'static Prelude,
    /// Tells it from every other unit.
    serial: u64,
    /// Each with the id of its first item.
    chunks: Vec<(ItemId, Arc<Chunk>)>,
    /// For each of the user's items, which of the chunks has it.
    chunk_of_item: Vec<u32>,
    /// Which of the chunks has the stream at this address.
    chunk_of: FxHashMap<usize, usize>,
    by_name: FxHashMap<Name, SmallVec<[(ItemId, Meaning); 2]>>,
    end: ItemId,
    pub(crate) omissions: Vec<Omission>,
    pub(crate) early_gaps: Vec<Gap>,
    early_problems: Vec<Problem>,
    problems: Mutex<FxHashSet<Problem>>,
}

fn address(stream: &Arc<Stream>) -> usize {
    Arc::as_ptr(stream).addr()
}

impl Unit {
    pub(crate) fn new(file: FileId, output: Output, cuda_arch: u32, prelude: &'static Prelude) -> Unit {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let mut seen = FxHashSet::default();
        let files = [file].into_iter().chain(output.files.iter().map(|file| file.id));
        let mut allows = output.allows;
        allows.sort_by_key(|allow| allow.comment);
        allows.dedup();
        let item_count = output.chunks.iter().map(|chunk| chunk.items.len()).sum();
        let mut unit = Unit {
            files: files.filter(|&file| seen.insert(file)).collect(),
            allows,
            cuda_arch,
            prelude,
            serial: MADE.fetch_add(1, Ordering::Relaxed),
            chunks: Vec::new(),
            chunk_of_item: Vec::with_capacity(item_count),
            chunk_of: FxHashMap::default(),
            by_name: FxHashMap::with_capacity_and_hasher(item_count, Default::default()),
            end: ItemId(prelude.offset_limit()),
            problems: Mutex::new(output.problems.iter().cloned().collect()),
            omissions: output.omissions,
            early_gaps: output.gaps,
            early_problems: output.problems,
        };
        // A header without a guard, included twice to the same effect, counts once. Contents decide that,
        // as it is up to other files whether the cache gave the same chunk both times.
        let mut added = FxHashSet::default();
        for chunk in output.chunks.iter().filter(|chunk| added.insert(chunk.sketches())) {
            unit.add(chunk.clone());
        }
        unit
    }

    fn add(&mut self, chunk: Arc<Chunk>) {
        self.chunk_of.insert(address(&chunk.stream), self.chunks.len());
        let first = self.end;
        for item in &chunk.items {
            for (name, &meaning) in item.names.iter().zip(&item.meanings) {
                let meaning = if item.owner.is_some() { Meaning::Unknown } else { meaning };
                self.by_name.entry(name.name).or_default().push((self.end, meaning));
            }
            self.chunk_of_item.push(self.chunks.len() as u32);
            self.end.0 += 1;
        }
        self.chunks.push((first, chunk));
    }

    /// The user's items, in order.
    pub fn items(&self) -> impl Iterator<Item = ItemId> + use<> {
        (self.prelude.offset_limit()..self.end.0).map(ItemId)
    }

    pub fn reading(&self) -> Reading {
        let sketches = self.chunks.iter().flat_map(|(_, chunk)| chunk.sketches()).copied().collect();
        let items = self.chunks.iter().flat_map(|(_, chunk)| &chunk.items);
        let kernels = items.filter(|item| item.is_kernel && item.has_body).map(|item| item.span).collect();
        Reading { sketches, kernels, problems: self.early_problems.clone() }
    }

    fn locate(&self, id: ItemId) -> (&Chunk, &Item) {
        match id.0.checked_sub(self.prelude.offset_limit()) {
            Some(index) => {
                let (first, chunk) = &self.chunks[self.chunk_of_item[index as usize] as usize];
                (chunk, &chunk.items[(id.0 - first.0) as usize])
            }
            None => {
                let chunk = self.prelude.chunk(id.0);
                (chunk, &chunk.items[0])
            }
        }
    }

    pub fn item(&self, id: ItemId) -> &Item {
        self.locate(id).1
    }

    pub(crate) fn tokens(&self, id: ItemId) -> &[Token] {
        let (chunk, item) = self.locate(id);
        &chunk.stream.tokens[item.tokens.clone()]
    }

    /// Each `<<<` of an item, with the names between it and the start of its statement, the nearest first.
    pub fn launches_in(&self, id: ItemId) -> Vec<(Span, Vec<Name>)> {
        /// No kernel's name and template arguments are longer.
        const REACH: usize = 256;
        let (chunk, item) = self.locate(id);
        let launch = |at: usize| {
            let before = chunk.stream.tokens[item.tokens.start..at].iter().rev().take(REACH);
            let statement = before.take_while(|token| !matches!(token.text(), ";" | "{" | "}"));
            (
                chunk.stream.tokens[at].span,
                statement.filter(|token| token.is_identifier()).map(|token| token.name).collect(),
            )
        };
        item.tokens.clone().filter(|&at| chunk.stream.is_launch(at)).map(launch).collect()
    }

    /// Whether an item is a template, or has one among its members.
    pub fn holds_template(&self, id: ItemId) -> bool {
        self.tokens(id).windows(2).any(|pair| pair[0].text() == "template" && pair[1].text() == "<")
    }

    /// The items of every namespace that declare this name, in order, the prelude's first.
    pub fn lookup(&self, name: Name) -> Vec<ItemId> {
        let builtin = self.prelude.entries(name).iter().map(|entry| ItemId(entry.offset));
        let mut ids: Vec<ItemId> = builtin.chain(self.declared(name).iter().map(|&(id, _)| id)).collect();
        ids.dedup();
        ids
    }

    fn declared(&self, name: Name) -> &[(ItemId, Meaning)] {
        self.by_name.get(&name).map_or(&[], |found| found)
    }

    /// Every `using namespace` and `using enum` at namespace scope, the prelude's too.
    pub fn using_directives(&self) -> Vec<ItemId> {
        self.lookup(Name::new(USING_NAMESPACE))
    }

    /// The user's items that hold this identifier anywhere: the possible callers of a function.
    pub fn mentions(&self, name: Name) -> Vec<ItemId> {
        let mut found = Vec::new();
        for (first, chunk) in &self.chunks {
            found.extend(chunk.mentions(name).iter().map(|index| ItemId(first.0 + index)));
        }
        found
    }

    /// Parses an item, once. The bodies of functions and classes are left for [`Unit::body`] and [`Unit::members`].
    pub fn declarations(&self, id: ItemId) -> &[Decl] {
        self.take_errors(self.parsed(id)).as_slice()
    }

    fn parsed(&self, id: ItemId) -> &Parsed<Vec<Decl>> {
        let (chunk, item) = self.locate(id);
        let parse = |globals: &dyn Globals| parse::item(&chunk.stream, item, globals);
        item.parsed.get_or_parse(&self.view(&chunk.stream).reader(), || Site::of(item), parse)
    }

    /// The functions of the file itself that are sure to be asked for.
    pub(crate) fn own_functions(&self) -> Vec<ItemId> {
        let is_needed = |item: &Item| {
            (item.is_kernel || item.is_device || item.has_launch)
                && item.has_body
                && item.span.file == self.files[0]
        };
        let items = self.chunks.iter().flat_map(|(first, chunk)| (first.0..).zip(&chunk.items));
        items.filter(|(_, item)| is_needed(item)).map(|(id, _)| ItemId(id)).collect()
    }

    /// Parses a function and its body. Their errors count only once they are asked for.
    pub(crate) fn prepare(&self, id: ItemId) {
        for decl in &self.parsed(id).value {
            if let DeclKind::Function(function) = &decl.kind
                && let Definition::Body(body) = &function.definition
            {
                body.parse(&self.view(&body.stream).reader());
            }
        }
    }

    /// Parses a body, once.
    pub fn body<'a>(&self, body: &'a Body) -> &'a FunctionBody {
        self.take_errors(body.parse(&self.view(&body.stream).reader()))
    }

    /// Parses the members of a class, once.
    pub fn members<'a>(&self, body: &'a ClassBody) -> &'a Members {
        self.take_errors(body.parse(&self.view(&body.stream).reader()))
    }

    /// Whether this function is in the text that the unit has read.
    pub fn holds_function(&self, body: &Body) -> bool {
        self.view(&body.stream).chunk.is_some()
    }

    pub fn holds_class(&self, body: &ClassBody) -> bool {
        self.view(&body.stream).chunk.is_some()
    }

    fn view(&self, stream: &Arc<Stream>) -> View<'_> {
        View { unit: self, chunk: self.chunk_of.get(&address(stream)).map(|&index| &self.chunks[index]) }
    }

    fn take_errors<'a, T>(&self, parsed: &'a Parsed<T>) -> &'a T {
        for error in &parsed.errors {
            let problem =
                Problem { span: error.span, message: error.message.clone(), kind: ProblemKind::Syntax };
            self.problems.lock().unwrap_or_else(PoisonError::into_inner).insert(problem);
        }
        &parsed.value
    }

    /// Those of preprocessing, and those of all that has been parsed so far: ask last.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<Problem> =
            self.problems.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect();
        problems.sort_by(|a, b| (a.span, &a.message).cmp(&(b.span, &b.message)));
        problems
    }
}

/// The unit as one chunk sees it. The prelude sees only itself.
struct View<'a> {
    unit: &'a Unit,
    chunk: Option<&'a (ItemId, Arc<Chunk>)>,
}

impl View<'_> {
    fn reader(&self) -> Reader<'_> {
        // A chunk that only this unit holds is not in the cache, and so can never reach another.
        let is_shared = self.chunk.is_some_and(|(_, chunk)| Arc::strong_count(chunk) > 1);
        Reader { globals: self, serial: self.unit.serial, is_shared }
    }

    /// The user's latest declarations of a name that are not after `site`, the latest first.
    fn declared(&self, site: &Site, name: Name) -> impl Iterator<Item = (ItemId, Meaning)> {
        /// More overloads than this say nothing new about a name.
        const CONSIDERED: usize = 32;
        let all = self.unit.declared(name);
        let count = self.chunk.filter(|_| !all.is_empty()).map_or(0, |(first, chunk)| {
            let end = first.0 + chunk.items.partition_point(|item| item.tokens.start <= site.token) as u32;
            all.partition_point(|(id, _)| id.0 < end)
        });
        all[..count].iter().rev().take(CONSIDERED).copied()
    }
}

/// How near a declaration in `namespace` is to a use at `site`; `None` if the use can't mean it.
fn nearness<'a>(
    namespace: impl Iterator<Item = &'a str>,
    site: &Site,
    qualifier: Option<Name>,
) -> Option<usize> {
    match qualifier {
        Some(qualifier) => (namespace.last() == Some(qualifier.as_str())).then_some(1),
        None => namespace
            .enumerate()
            .try_fold(1, |near, (depth, name)| (*site.namespace.get(depth)? == name).then_some(near + 1)),
    }
}

impl Globals for View<'_> {
    fn meaning(&self, site: &Site, qualifier: Option<Name>, name: Name) -> Meaning {
        let own = self.declared(site, name).filter(|(_, meaning)| *meaning != Meaning::Unknown).filter_map(
            |(id, meaning)| {
                let near =
                    nearness(self.unit.item(id).namespace.iter().map(|name| name.as_str()), site, qualifier);
                // A `using` may have brought it in; if so, only a template's `<` could be misread.
                let is_template = qualifier.is_none() && meaning >= Meaning::TypeTemplate;
                Some((near.or(is_template.then_some(0))?, meaning))
            },
        );
        let builtin = || {
            let visible = self.unit.prelude.entries(name).iter().filter_map(|entry| {
                let namespace = entry.namespace.split("::").filter(|name| !name.is_empty());
                Some((nearness(namespace, site, qualifier)?, entry.meaning))
            });
            visible.max()
        };
        let best = match own.max() {
            // The user's overload of a built-in template leaves that template in view.
            Some((1, Meaning::Value))
                if self.declared(site, name).any(|(id, _)| self.unit.item(id).has_body) =>
            {
                builtin().max(Some((1, Meaning::Value)))
            }
            own @ (None | Some((0, _))) => builtin().or(own),
            own => own,
        };
        best.map_or(Meaning::Unknown, |(_, meaning)| meaning)
    }

    fn class_members(&self, site: &Site, class: Name) -> FxHashMap<Name, Meaning> {
        let found = self.declared(site, class).find_map(|(id, _)| {
            let (chunk, item) = self.unit.locate(id);
            Some(member_meanings(&members(&chunk.stream, item.members.clone()?), Some(class)))
        });
        found.unwrap_or_default()
    }
}
