//! The preprocessor: text in, chunks of items out.
//!
//! It follows includes, picks the branches of `#if` and expands macros, and each token keeps the place that
//! it came from. What a header gives is cached with the macros that it read, so another file reuses it only
//! where it would have come to the same. Branches that are left out are recorded, since they may hold
//! kernels.

mod comments;
mod condition;
mod directive;
mod expand;
mod headers;
mod include;
mod macros;
mod skipped;
mod substitute;
mod toolkit;
mod write;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use source::{File, Gap, Sources, Span};

pub use headers::{Include, includes};
pub use include::Cache;
pub use skipped::{Branches, Omission};

use crate::lexer::{Lexer, tokenize};
use crate::split::Chunk;
use crate::stream::{Stream, StreamBuilder};
use crate::token::Token;
use crate::{Allow, Name, Options, Prelude, Problem, ProblemKind, limits};
use condition::Conditional;
use include::{Found, Search};
use macros::Macros;

const STANDARDS: &str = include_str!("../standards.h");

/// What a file and its includes add to a unit.
#[derive(Clone, Default)]
pub struct Output {
    pub chunks: Vec<Arc<Chunk>>,
    pub files: Vec<Arc<File>>,
    pub allows: Vec<Allow>,
    pub problems: Vec<Problem>,
    pub omissions: Vec<Omission>,
    pub gaps: Vec<Gap>,
    /// The headers that were looked for in vain.
    missing: Vec<Search>,
}

/// The file being read.
struct Input {
    lexer: Lexer,
    conditionals: Vec<Conditional>,
}

pub struct Preprocessor<'a> {
    sources: &'a Sources,
    options: &'a Options,
    cache: &'a Cache,
    macros: Macros<'a>,
    input: Input,
    /// To be read before the input, from the back.
    pending: Vec<Token>,
    /// Written since the last chunk.
    stream: StreamBuilder,
    output: Output,
    found: FxHashMap<Search, Found>,
    /// The values of `#pragma pack`, the current one last.
    packs: Vec<Option<u32>>,
    include_depth: usize,
    /// The greatest `include_depth` within the header that is being read.
    deepest_include: usize,
    include_count: usize,
    /// How many macro uses are having their arguments read or expanded.
    macro_depth: usize,
    /// The outermost macro use under way, and how many tokens were spent before it.
    outermost_use: (Span, usize),
    repeats: expand::Repeats,
    tokens_spent: usize,
    /// A limit was passed, and nothing more is read.
    is_stopped: bool,
}

impl<'a> Preprocessor<'a> {
    pub fn new(sources: &'a Sources, options: &'a Options, cache: &'a Cache, prelude: &'a Prelude) -> Self {
        let mut preprocessor = Preprocessor {
            sources,
            options,
            cache,
            macros: Macros::new(prelude),
            input: Input { lexer: Lexer::of_text(""), conditionals: Vec::new() },
            pending: Vec::new(),
            stream: StreamBuilder::default(),
            output: Output::default(),
            found: FxHashMap::default(),
            packs: Vec::new(),
            include_depth: 0,
            deepest_include: 0,
            include_count: 0,
            macro_depth: 0,
            outermost_use: (Span::default(), 0),
            repeats: expand::Repeats::Written,
            tokens_spent: 0,
            is_stopped: false,
        };
        preprocessor.apply_options();
        preprocessor
    }

    fn apply_options(&mut self) {
        if self.options.standard != 2017 {
            let year = self.options.standard;
            self.run(Lexer::of_text(&format!("#define __cudalint_standard {year}\n{STANDARDS}")));
        }
        for define in self.options.implied.iter().chain(&self.options.defines) {
            self.define_as_flag(define);
        }
        for name in &self.options.undefines {
            self.macros.set(Name::new(name), None);
        }
        for path in &self.options.forced_includes {
            match self.sources.load(path) {
                Ok(file) => self.enter(&file, Span::default()),
                Err(error) => {
                    let message = format!("cannot read {}: {error}", path.display());
                    self.report(
                        ProblemKind::MissingInclude(Some(Name::new(&path.to_string_lossy()))),
                        Span::default(),
                        message,
                    );
                }
            }
        }
    }

    /// From `NAME` or `NAME=VALUE`.
    fn define_as_flag(&mut self, define: &str) {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        self.define(&tokenize(&format!("{name} {value}"), Span::default()), Span::default());
    }

    /// Reads a whole text.
    pub fn run(&mut self, lexer: Lexer) {
        let outer = std::mem::replace(&mut self.input, Input { lexer, conditionals: Vec::new() });
        while let Some(token) = self.next_expanded() {
            self.write(token);
            self.write_plain_tokens();
        }
        let finished = std::mem::replace(&mut self.input, outer);
        if let Some(open) = finished.conditionals.last().filter(|_| !self.is_stopped) {
            self.report(ProblemKind::Syntax, open.span, "this `#if` has no `#endif`".into());
        }
    }

    /// Reads a whole text under other options, and forgets its macros. It may see those defined so far.
    /// Its chunks are left for the caller to add.
    pub fn run_apart(&mut self, lexer: Lexer, options: &Options, sees_macros: bool) -> Vec<Arc<Chunk>> {
        let mut apart = Preprocessor::new(self.sources, options, self.cache, self.macros.prelude);
        if sees_macros {
            apart.macros = self.macros.clone();
            apart.apply_options();
        }
        (apart.tokens_spent, apart.include_count, apart.is_stopped) =
            (self.tokens_spent, self.include_count, self.is_stopped);
        apart.run(lexer);
        (self.tokens_spent, self.include_count, self.is_stopped) =
            (apart.tokens_spent, apart.include_count, apart.is_stopped);
        let mut output = apart.finish();
        let chunks = std::mem::take(&mut output.chunks);
        self.output.append(&output);
        chunks
    }

    /// The tokens written since the last chunk.
    pub fn take_stream(&mut self) -> Arc<Stream> {
        let stream = std::mem::take(&mut self.stream).finish();
        if let Some(&pack) = self.packs.last() {
            self.stream.set_pack(pack);
        }
        Arc::new(stream)
    }

    pub fn add_chunk(&mut self, chunk: impl Into<Arc<Chunk>>) {
        let chunk = chunk.into();
        self.output.problems.extend(chunk.problems.iter().cloned());
        self.output.chunks.push(chunk);
    }

    fn end_chunk(&mut self) {
        if !self.stream.is_empty() {
            let stream = self.take_stream();
            self.add_chunk(Chunk::new(stream, Arc::default()));
        }
    }

    pub fn finish(mut self) -> Output {
        self.end_chunk();
        self.output
    }

    /// Each macro that is defined now, as the rest of a `#define` line.
    pub fn definitions(&self) -> impl Iterator<Item = (Name, String)> {
        self.macros.definitions()
    }

    pub fn add_gap(&mut self, gap: Gap) {
        self.output.gaps.push(gap);
    }

    fn report(&mut self, kind: ProblemKind, span: Span, message: String) {
        self.output.problems.push(Problem { span, message, kind });
    }

    fn stop(&mut self, span: Span, what: &str, limit: usize) {
        if !std::mem::replace(&mut self.is_stopped, true) {
            let message = limits::passed(what, limit) + "; the rest of the file is not checked";
            self.report(ProblemKind::Limit, span, message);
        }
    }

    fn spend(&mut self, tokens: usize, span: Span) {
        self.tokens_spent += tokens;
        if self.tokens_spent > limits::UNIT_TOKENS {
            self.stop(span, "token count", limits::UNIT_TOKENS);
        }
    }
}
