//! Splits tokens into items at namespace scope, without parsing them.
//!
//! A file with its headers has far more declarations than its kernels use. So this only finds where each one
//! ends and what it names, from brackets and keywords, and the parser reads an item when `sema` first asks
//! for one of its names. Half-typed code costs its own item, and not the rest of the file.

mod extent;
mod survey;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use source::Span;

pub use extent::constraint_end;
pub use survey::{Meaning, Survey, continues_head, is_macro_like, members, operator_name};

use crate::ast::{Decl, Ident};
use crate::parse::Versions;
use crate::stream::Stream;
use crate::token::{Kind, Spacing, Word};
use crate::{Name, Problem, ProblemKind, Sketch, limits};

/// The name under which a `using namespace` or a `using enum` is filed.
pub const USING_NAMESPACE: &str = "using namespace";

/// One declaration at namespace scope, as far as its tokens tell without parsing.
pub struct Item {
    /// Outermost first. Inline and unnamed namespaces and `extern "C"` leave no trace.
    pub namespace: Arc<[Name]>,
    /// What it declares, unqualified: each declarator, a class or enum, an unscoped enum's enumerators.
    pub names: Vec<Ident>,
    /// The `S` of `void S::f() {}` and of `int S<T>::x = 1;`. It may also be a namespace.
    pub owner: Option<Name>,
    /// `__global__` is among its specifiers.
    pub is_kernel: bool,
    /// `__device__` is among its specifiers, or among those of a member.
    pub is_device: bool,
    /// `__constant__` is among its specifiers.
    pub is_constant: bool,
    /// It is a function with a body.
    pub has_body: bool,
    /// It holds `<<<`.
    pub has_launch: bool,
    pub span: Span,
    /// One for each of `names`.
    pub(crate) meanings: Vec<Meaning>,
    pub(crate) tokens: Range<usize>,
    /// The tokens between the braces, if it defines a class.
    pub(crate) members: Option<Range<usize>>,
    /// Which of the stream's directives are its own.
    pub(crate) directives: Range<usize>,
    pub(crate) parsed: Versions<Vec<Decl>>,
}

impl Item {
    /// Those of its names that stand for variables, functions and enumerators.
    pub fn values(&self) -> impl Iterator<Item = Name> {
        self.names.iter().zip(&self.meanings).filter(|pair| pair.1.is_value()).map(|pair| pair.0.name)
    }
}

/// A run of items: a file, or its part between two includes.
pub struct Chunk {
    pub stream: Arc<Stream>,
    pub items: Vec<Item>,
    pub problems: Vec<Problem>,
    /// A bit for each name among its tokens, by [`Name::index`].
    spellings: OnceLock<Vec<u64>>,
    mentions: OnceLock<FxHashMap<Name, Vec<u32>>>,
    sketches: OnceLock<Vec<Sketch>>,
}

impl Chunk {
    pub fn new(stream: Arc<Stream>, namespace: Arc<[Name]>) -> Chunk {
        let chunk = Chunk {
            stream,
            items: Vec::new(),
            problems: Vec::new(),
            spellings: OnceLock::new(),
            mentions: OnceLock::new(),
            sketches: OnceLock::new(),
        };
        let mut splitter =
            Splitter { chunk, namespace, enclosing: Vec::new(), directives_used: 0, kernels: 0 };
        let mut at = 0;
        while at < splitter.chunk.stream.tokens.len() {
            if splitter.chunk.items.len() + splitter.chunk.problems.len() > limits::ITEMS {
                splitter.refuse(at, "declaration count", limits::ITEMS);
                break;
            }
            if splitter.kernels > limits::KERNELS {
                splitter.refuse(at, "kernel count", limits::KERNELS);
                break;
            }
            at = splitter.step(at);
        }
        splitter.finish()
    }

    pub fn sketches(&self) -> &[Sketch] {
        self.sketches.get_or_init(|| self.items.iter().map(|item| Sketch::of(self, item)).collect())
    }

    fn spells(&self, name: Name) -> bool {
        let bits = self.spellings.get_or_init(|| {
            let mut bits = Vec::new();
            for at in self.stream.tokens.iter().map(|token| token.name.index()) {
                if at / 64 >= bits.len() {
                    bits.resize(at / 64 + 1, 0);
                }
                bits[at / 64] |= 1 << (at % 64);
            }
            bits
        });
        bits.get(name.index() / 64).is_some_and(|word| word >> (name.index() % 64) & 1 != 0)
    }

    /// The indices of the items that hold this identifier.
    pub fn mentions(&self, name: Name) -> &[u32] {
        // Most headers hold none of the names that are asked for, and need no index.
        if !self.spells(name) {
            return &[];
        }
        let index = self.mentions.get_or_init(|| {
            let mut index: FxHashMap<Name, Vec<u32>> = FxHashMap::default();
            for (item, number) in self.items.iter().zip(0..) {
                for token in
                    self.stream.tokens[item.tokens.clone()].iter().filter(|token| token.is_identifier())
                {
                    let items = index.entry(token.name).or_default();
                    if items.last() != Some(&number) {
                        items.push(number);
                    }
                }
            }
            index
        });
        index.get(&name).map_or(&[], Vec::as_slice)
    }
}

struct Splitter {
    kernels: usize,
    chunk: Chunk,
    namespace: Arc<[Name]>,
    /// For each open brace, the namespace outside it.
    enclosing: Vec<Arc<[Name]>>,
    directives_used: usize,
}

impl Splitter {
    /// Takes an item or a namespace's brace, and gives the index after it.
    fn step(&mut self, at: usize) -> usize {
        let stream = self.chunk.stream.clone();
        match stream.text(at) {
            ";" => at + 1,
            "}" => {
                match self.enclosing.pop() {
                    Some(outer) => self.namespace = outer,
                    None => self.stray_brace(at),
                }
                at + 1
            }
            "extern" if stream.text(at + 2) == "{" && stream.tokens[at + 1].kind == Kind::String => {
                self.enclosing.push(self.namespace.clone());
                at + 3
            }
            _ => self.open_namespace(at).unwrap_or_else(|| {
                let (tokens, survey) = survey::survey(&stream, at..stream.tokens.len());
                self.add(tokens.clone(), survey);
                tokens.end
            }),
        }
    }

    fn open_namespace(&mut self, start: usize) -> Option<usize> {
        let stream = self.chunk.stream.clone();
        let is_inline = stream.text(start) == "inline";
        let keyword = start + usize::from(is_inline);
        if stream.text(keyword) != "namespace" {
            return None;
        }
        let is_in_head = |&at: &usize| {
            matches!(stream.word(at), Word::Identifier | Word::Attribute)
                || matches!(stream.text(at), "::" | "(" | "[" | "inline")
        };
        let head: Vec<usize> =
            stream.top_level(keyword + 1..stream.tokens.len()).take_while(is_in_head).collect();
        let open = stream.after(*head.last().unwrap_or(&keyword));
        if stream.text(open) != "{" {
            return None;
        }
        self.enclosing.push(self.namespace.clone());
        let is_name =
            |&at: &usize| stream.is_identifier(at) && matches!(stream.text(at - 1), "namespace" | "::" | "]");
        for at in head.into_iter().filter(|_| !is_inline).filter(is_name) {
            let name = stream.tokens[at].ident();
            if self.namespace.len() >= limits::NESTING {
                self.refuse(at, "nesting", limits::NESTING);
                return Some(stream.after(open));
            }
            // The prelude makes `cuda::std` another name of `std`.
            if name.name == "std" && matches!(*self.namespace, [outer] if outer == "cuda") {
                self.namespace = [name.name].into();
                continue;
            }
            self.add(at..at + 1, Survey { names: vec![(name, Meaning::Namespace)], ..Survey::default() });
            self.namespace = self.namespace.iter().copied().chain([name.name]).collect();
        }
        Some(open + 1)
    }

    /// A `}` too many may have ended a function early, so that function is no longer trusted.
    fn stray_brace(&mut self, at: usize) {
        let stream = &self.chunk.stream;
        let recent = self.chunk.items.iter().rev().take(limits::NESTING);
        let junk = recent.take_while(|item| !extent::starts_at_margin(stream, item.tokens.start)).count();
        let ended_early = |&last: &usize| {
            let item = &self.chunk.items[last];
            item.has_body && (junk > 0 || stream.tokens[item.tokens.end - 1].spacing != Spacing::FirstColumn)
        };
        match self.chunk.items.len().checked_sub(junk + 1).filter(ended_early) {
            Some(last) => {
                self.chunk.items.truncate(last + 1);
                self.chunk.items[last].tokens.end = at + 1;
            }
            None => self.complain(self.chunk.stream.span(at..at + 1), "this `}` closes nothing"),
        }
    }

    fn add(&mut self, tokens: Range<usize>, survey: Survey) {
        let stream = &self.chunk.stream;
        let (mut is_kernel, mut is_device, mut is_constant, mut has_launch) = (false, false, false, false);
        for (at, token) in tokens.clone().zip(&stream.tokens[tokens.clone()]) {
            match token.text() {
                "__global__" => is_kernel |= survey.members.is_none(),
                "__device__" => is_device |= survey.body.is_none_or(|body| at < body),
                "__constant__" => is_constant |= survey.body.is_none(),
                "<<" | "<" => has_launch |= stream.is_launch(at),
                _ => {}
            }
        }
        self.kernels += usize::from(is_kernel);
        let first_directive = self.directives_used;
        if is_kernel && let Some(body) = survey.body {
            self.directives_used = stream.directives.partition_point(|&(at, _)| at <= body);
        }
        let (names, meanings) = survey.names.into_iter().unzip();
        self.chunk.items.push(Item {
            namespace: self.namespace.clone(),
            names,
            owner: survey.owner,
            is_kernel,
            is_device,
            is_constant,
            has_body: survey.body.is_some(),
            has_launch,
            span: stream.span(tokens.clone()),
            meanings,
            tokens,
            members: survey.members,
            directives: first_directive..self.directives_used,
            parsed: Versions::default(),
        });
    }

    fn refuse(&mut self, at: usize, what: &str, limit: usize) {
        let (span, message) = (self.chunk.stream.span(at..at + 1), limits::passed(what, limit));
        self.chunk.problems.push(Problem { span, message, kind: ProblemKind::Limit });
    }

    fn complain(&mut self, span: Span, message: &str) {
        self.chunk.problems.push(Problem { span, message: message.into(), kind: ProblemKind::Syntax });
    }

    fn finish(mut self) -> Chunk {
        for (_, tokens) in &self.chunk.stream.clone().directives[self.directives_used..] {
            self.complain(tokens[0].span, "no kernel follows this directive");
        }
        self.chunk
    }
}
