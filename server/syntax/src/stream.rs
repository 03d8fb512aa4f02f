//! Preprocessed tokens, with their brackets paired.

use std::ops::Range;

use rustc_hash::FxHashSet;
use source::Span;

use crate::Name;
use crate::token::{Kind, Spacing, Token, Word};

#[derive(Default)]
pub struct Stream {
    pub tokens: Vec<Token>,
    /// For each token, the index after it; for an opening bracket, the index after its whole group.
    after: Vec<u32>,
    /// Each `block` comment's `( .. )` and each `instantiate` comment's `< .. >`, and the token it precedes.
    pub directives: Vec<(usize, Vec<Token>)>,
    /// From which token on each value of `#pragma pack` holds.
    packs: Vec<(usize, Option<u32>)>,
}

#[derive(Default)]
pub struct StreamBuilder {
    stream: Stream,
    /// The brackets that are not yet closed.
    open: Vec<usize>,
}

impl StreamBuilder {
    #[inline]
    pub fn push(&mut self, token: Token) {
        let is_punctuation = token.kind == Kind::Punct;
        self.add(token);
        if is_punctuation {
            self.note_punctuation();
        }
    }

    /// Pairs brackets so that one that is missing spoils little: a `;` or a `}` ends any `(` or `[`.
    fn note_punctuation(&mut self) {
        let at = self.stream.tokens.len() - 1;
        let text = self.stream.text(at);
        match text {
            // The parser takes it as two tokens, since it may close two templates. Only the second is joined.
            ">>" => {
                self.stream.tokens[at].name = Name::new(">");
                self.add(Token { spacing: Spacing::Joined, ..self.stream.tokens[at] });
            }
            ">" => self.stream.tokens[at].spacing = self.stream.tokens[at].spacing.max(Spacing::Space),
            "(" | "[" | "{" => self.open.push(at),
            ")" if self.innermost() == "(" => self.close(at + 1),
            "]" if self.innermost() == "[" => self.close(at + 1),
            ";" | "}" => {
                while matches!(self.innermost(), "(" | "[") && !(text == ";" && self.is_in_header()) {
                    self.close(at);
                }
                if text == "}" {
                    self.close(at + 1);
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn add(&mut self, token: Token) {
        self.stream.tokens.push(token);
        self.stream.after.push(self.stream.tokens.len() as u32);
    }

    /// Grows in few steps, since each copies all that is there. `expected` tells from the tokens so far how many
    /// are to come. Gives how many more fit.
    pub fn make_room(&mut self, expected: impl FnOnce(usize) -> usize) -> usize {
        let Stream { tokens, after, .. } = &mut self.stream;
        let count = tokens.len();
        if count == tokens.capacity() {
            let more = (expected(count) / 8 * 9).clamp(count / 4, 16 * count) + 64;
            tokens.reserve_exact(more);
            after.reserve_exact(more);
        }
        tokens.capacity() - tokens.len()
    }

    /// The tokens since the last statement, declaration or brace.
    pub fn head(&self) -> &[Token] {
        self.stream.tokens.rsplit(|token| matches!(token.text(), ";" | "{" | "}")).next().unwrap_or_default()
    }

    /// To be called before a `void` or a `__launch_bounds__`. A kernel must not vanish because the macro
    /// for its `__global__`, such as `CUTLASS_GLOBAL`, is in a header that is missing.
    pub fn resolve_kernel_macro(&mut self) {
        let mut before = self.stream.tokens.iter_mut().rev().take(3);
        if let Some(word) = before.find(|token| !matches!(token.text(), "static" | "inline"))
            && crate::means_global(word.text())
        {
            word.name = Name::new("__global__");
        }
    }

    fn innermost(&self) -> &str {
        self.open.last().map_or("", |&at| self.stream.text(at))
    }

    fn is_in_header(&self) -> bool {
        let before = self.open.last().and_then(|at| at.checked_sub(1));
        before.is_some_and(|at| matches!(self.stream.text(at), "for" | "if" | "constexpr" | "switch"))
    }

    fn close(&mut self, after: usize) {
        if let Some(open) = self.open.pop() {
            self.stream.after[open] = after as u32;
        }
    }

    pub fn add_directive(&mut self, tokens: Vec<Token>) {
        self.stream.directives.push((self.stream.tokens.len(), tokens));
    }

    pub fn set_pack(&mut self, value: Option<u32>) {
        self.stream.packs.push((self.stream.tokens.len(), value));
    }

    pub fn is_empty(&self) -> bool {
        self.stream.tokens.is_empty() && self.stream.directives.is_empty()
    }

    pub fn is_between_items(&self) -> bool {
        self.open.is_empty() && self.stream.tokens.last().is_none_or(|last| matches!(last.text(), ";" | "}"))
    }

    pub fn ends_in_namespace(&self) -> bool {
        let is_namespace =
            |open: usize| (open.saturating_sub(2)..open).any(|at| self.stream.text(at) == "namespace");
        self.open.last().is_some_and(|&open| is_namespace(open))
    }

    pub fn finish(mut self) -> Stream {
        while !self.open.is_empty() {
            self.close(self.stream.tokens.len() + 1);
        }
        self.stream.tokens.shrink_to_fit();
        self.stream.after.shrink_to_fit();
        self.stream
    }
}

impl Stream {
    pub fn of(tokens: Vec<Token>) -> Stream {
        let mut builder = StreamBuilder::default();
        tokens.into_iter().for_each(|token| builder.push(token));
        builder.finish()
    }

    /// Empty past the end.
    pub fn text(&self, at: usize) -> &'static str {
        self.tokens.get(at).map_or("", Token::text)
    }

    /// [`Word::Other`] for all that is no word.
    pub fn word(&self, at: usize) -> Word {
        self.tokens
            .get(at)
            .filter(|token| token.kind == Kind::Word)
            .map_or(Word::Other, |token| token.name.word())
    }

    pub fn is_identifier(&self, at: usize) -> bool {
        self.word(at) == Word::Identifier
    }

    /// The index after the token at `at`, or after the group that it opens. One beyond the end for a group
    /// that is still open there.
    pub fn after(&self, at: usize) -> usize {
        self.after.get(at).map_or(at + 1, |&after| after as usize)
    }

    /// The indices in `range` that are not within a group.
    pub fn top_level(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&at| Some(self.after(at)))
            .take_while(move |&at| at < range.end)
    }

    /// The index after the `>` that would close the `<` at `open`. If not every `<` after a word can open a
    /// list, those after a space are taken as comparisons, as in `enable_if_t<N < 4>`.
    pub fn after_angles(&self, open: usize, end: usize) -> Option<usize> {
        /// No list of template arguments is this long or deep, and a run of `<`s must not cost quadratic time.
        const REACH: usize = 1024;
        const DEEPEST: usize = 48;
        let scan = |widest: Spacing| {
            let (mut depth, mut comparisons) = (1, 0);
            for at in self.top_level(open + 1..end).take(REACH) {
                match self.text(at) {
                    "<" if self.tokens[at - 1].kind == Kind::Word && self.tokens[at].spacing <= widest => {
                        depth += 1
                    }
                    "<" => comparisons += 1,
                    ">" if depth == 1 => return Some(at + 1),
                    ">" => depth -= 1,
                    ";" | "}" | ")" | "]" | "__global__" => return None,
                    _ if depth + comparisons > DEEPEST => return None,
                    _ => {}
                }
            }
            None
        };
        scan(Spacing::FirstColumn).or_else(|| scan(Spacing::Joined))
    }

    /// Whether `<<<`, however it is spaced, starts here.
    pub fn is_launch(&self, at: usize) -> bool {
        matches!((self.text(at), self.text(at + 1)), ("<<", "<") | ("<", "<<"))
            && self.text(at.wrapping_sub(1)) != "operator"
    }

    pub fn pack_at(&self, at: usize) -> Option<u32> {
        self.packs[..self.packs.partition_point(|&(from, _)| from <= at)].last()?.1
    }

    /// From the first token to the last.
    pub fn span(&self, range: Range<usize>) -> Span {
        let last = self.tokens.len().saturating_sub(1);
        let span_at = |at: usize| self.tokens.get(at.min(last)).map(|token| token.span).unwrap_or_default();
        span_at(range.start).to(span_at(range.end.saturating_sub(1).max(range.start)))
    }

    /// The identifiers in `range`, and `this`, each once.
    pub fn mentions(&self, range: Range<usize>) -> Vec<Name> {
        let mut seen = FxHashSet::default();
        let tokens = self.tokens.get(range).unwrap_or_default().iter();
        let names =
            tokens.filter(|token| token.is_identifier() || token.text() == "this").map(|token| token.name);
        names.filter(|&name| seen.insert(name)).collect()
    }
}
