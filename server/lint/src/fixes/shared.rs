//! Edits that move a thread's indexed array from local memory to shared memory.
//!
//! `int count[16]` becomes `__shared__ int count[16][256]`, and `count[i]` becomes `count[i][threadIdx.x]`. Each
//! thread then keeps to its own bank, whichever elements the lanes of a warp take.
//!
//! An array that is passed to functions has to stay in one piece. It gets a row for each thread, and its name
//! becomes a reference to that row. This is no faster than local memory that stays in the cache, so it is only for
//! kernels whose other local memory drives the array out of there.

use std::ops::Range;

use analysis::storage::{CauseKind, Cure, Place, Placement};
use analysis::uses::Dimensions;
use ir::{Builtin, VariableId};
use source::Span;
use syntax::ast::Ident;

use super::code::Code;
use super::safety::namesakes;
use super::{Declared, Edit, Method, Move, Proposal, Texts};
use crate::Context;

/// One of the variables that a statement declares.
struct Declaration {
    statement: Range<usize>,
    specifiers: Range<usize>,
    /// What has to go to take the variable out of a list. None if it is declared alone.
    in_list: Option<Range<usize>>,
    is_zeroed: bool,
}

/// An array in local memory, and how it is written.
struct Array<'a> {
    cx: &'a Context<'a>,
    code: Code<'a>,
    id: VariableId,
    name: &'a str,
    rank: usize,
    /// Its name and its lengths.
    declarator: Range<usize>,
    declaration: Declaration,
    block: [u32; 3],
}

pub fn propose(cx: &Context, texts: &Texts, at: Span) -> Vec<Proposal> {
    let is_reported = |it: &&Placement| {
        it.place == Place::Local
            && !matches!(it.cure, Some(Cure::MakeStatic | Cure::GridConstant))
            && (cx.moved)(cx.program().variables[it.variable].span) == at
    };
    let Some(placement) = cx.facts.storage.variables.iter().find(is_reported) else { return Vec::new() };
    let Some(array) = Array::of(cx, texts, placement.variable) else { return Vec::new() };
    let columns = is_indexed_by_lane(placement).then(|| array.columns());
    [columns, array.is_crowded_out().then(|| array.rows())].into_iter().flatten().flatten().collect()
}

impl<'a> Array<'a> {
    fn of(cx: &'a Context<'a>, texts: &'a Texts, id: VariableId) -> Option<Array<'a>> {
        let block = cx.subject.kernel.and(cx.facts.accesses.shapes.first())?.block;
        let variable = &cx.program().variables[id];
        let rank = Dimensions::of(cx.program(), id)?.lengths.len();
        let (code, name) = super::storage::written_out(cx, texts, id)?;
        let declarator = name..end_of(code, name, rank).filter(|_| block != [1; 3])?;
        let declaration = declaration(code, (cx.moved)(variable.declaration).range(), declarator.clone())?;
        Some(Array { cx, code, id, name: &variable.name, rank, declarator, declaration, block })
    }

    /// Whether the rest of one block's local memory is more than the cache holds.
    fn is_crowded_out(&self) -> bool {
        let own = self.cx.program().type_of(self.id).size.unwrap_or(u64::MAX);
        let rest = self.cx.facts.storage.frame.bytes.unwrap_or(0).saturating_sub(own);
        rest.saturating_mul(gpu::volume(self.block)) > self.cx.subject.target.arch.shared_per_sm.into()
    }

    /// The lengths that give each thread its part, and the subscripts that choose a thread's own.
    fn for_threads(&self) -> [String; 2] {
        let axes = || (0..3).rev().filter(|&axis| self.block[axis] > 1);
        let lengths = axes().map(|axis| format!("[{}]", self.block[axis]));
        [lengths.collect(), axes().map(|axis| format!("[threadIdx.{}]", ["x", "y", "z"][axis])).collect()]
    }

    fn written(&self) -> String {
        let [specifiers, declarator] =
            [&self.declaration.specifiers, &self.declarator].map(|it| self.code.text(it.clone()));
        format!("{specifiers} {declarator}")
    }

    fn columns(&self) -> Option<Proposal> {
        let (&Array { cx, code, id, .. }, [lengths, own]) = (self, self.for_threads());
        let mut edits = self.declared_by(vec![format!("__shared__ {}{lengths};", self.written())], &own)?;
        let others = namesakes(&cx.subject, cx.moved, id);
        let scope = code.span(self.declarator.end..(cx.moved)(cx.program().variables[id].scope).range().end);
        for mention in code.texts.mentions(self.name, scope).iter().filter(|it| !others.contains(&it.span)) {
            let end = end_of(code, mention.span.range().start, self.rank).filter(|_| !mention.is_hidden)?;
            edits.push(code.insert(end, &own));
        }
        Some(self.proposal("column", edits, None))
    }

    fn rows(&self) -> Option<Proposal> {
        let (name, [lengths, own], ty) = (self.name, self.for_threads(), self.cx.program().type_of(self.id));
        let rows = Some(format!("{name}_rows")).filter(|it| !self.code.texts.holds(it))?;
        // Rows an odd number of words apart start in different banks.
        let (size, word) = (ty.size?, u64::from(ty.align.max(4)));
        let gap = (size.div_ceil(word) | 1) * word - size;
        let rest = if gap > 0 { format!(" char {name}_gap[{gap}];") } else { String::new() };
        let statements = vec![
            format!("__shared__ struct {{ {};{rest} }} {rows}{lengths};", self.written()),
            format!("auto &{name} = {rows}{own}.{name};"),
        ];
        Some(self.proposal("row", self.declared_by(statements, "")?, Some(gap)))
    }

    /// Puts statements in place of its declaration, and a loop in place of its zeros. `own` follows each subscript.
    fn declared_by(&self, mut statements: Vec<String>, own: &str) -> Option<Vec<Edit>> {
        let Array { code, name, .. } = *self;
        if self.declaration.is_zeroed {
            let length =
                code.written.subscripts(self.declarator.start).pop().filter(|_| self.rank == 1)?.index;
            let is_free = |it: &&str| {
                *it != name && !code.texts.may_hold(code.span(length.clone()), |token| token == *it)
            };
            let counter = ["i", "j"].into_iter().find(is_free)?;
            let (length, zero) = (code.operand(length), self.zero(counter)?);
            statements.push(format!(
                "for (int {counter} = 0; {counter} < {length}; ++{counter}) {name}[{counter}]{own} = {zero};"
            ));
        }
        Some(self.declaration.replaced_by(code, &statements))
    }

    /// An enum takes no plain 0. None if the array or the loop's counter hides the name of the type.
    fn zero(&self, counter: &str) -> Option<String> {
        const NUMBERS: [&str; 9] =
            ["bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"];
        let (code, ty) = (self.code, self.declaration.specifiers.clone());
        if code.written.words(ty.clone()).all(|word| NUMBERS.contains(&word.name.as_str())) {
            return Some("0".into());
        }
        let is_hidden =
            code.texts.may_hold(code.span(ty.clone()), |token| token == self.name || token == counter);
        (!is_hidden).then(|| format!("({})0", code.text(ty)))
    }

    fn proposal(&self, part: &str, edits: Vec<Edit>, gap: Option<u64>) -> Proposal {
        Proposal {
            title: format!("Move {} to shared memory, with a {part} for each thread", self.cx.name(self.id)),
            edits,
            method: Method::MoveToShared(Move {
                array: Declared::new(self.cx, self.id),
                block: self.block,
                gap,
            }),
            new_name: None,
        }
    }
}

/// Where the subscripts end that follow the name at `at`, if it has them all.
fn end_of(code: Code, at: usize, rank: usize) -> Option<usize> {
    Some(code.written.subscripts(at)).filter(|it| it.len() == rank)?.pop().map(|it| it.end)
}

/// Where all lanes take the same element, local memory is coalesced, and as fast as shared memory while it is cached.
fn is_indexed_by_lane(placement: &Placement) -> bool {
    let differs = |kind: &CauseKind| {
        matches!(kind, CauseKind::Loaded(_) | CauseKind::Branch | CauseKind::Computed)
            || matches!(kind, CauseKind::Builtin(Builtin::ThreadIdx(_) | Builtin::LaneId))
    };
    placement.causes.iter().any(|cause| differs(&cause.kind))
}

/// None unless it is a plain statement, and the array has no initialiser but zeros.
fn declaration(code: Code, statement: Range<usize>, declarator: Range<usize>) -> Option<Declaration> {
    let words: Vec<Ident> = code.written.words(statement.clone()).collect();
    let is = |word: &Ident, texts: &[&str]| texts.contains(&word.name.as_str());
    let (start, end) = (|word: &Ident| word.span.range().start, |word: &Ident| word.span.range().end);
    let first_mark = words.iter().position(|word| !word.name.is_identifier() && !is_part_of_type(word))?;
    let specifiers = &words[..first_mark.checked_sub(usize::from(!is(&words[first_mark], &["*", "&"])))?];
    let own = words.iter().position(|word| start(word) == declarator.start)?;

    let after: Vec<&Ident> = words.iter().filter(|word| start(word) >= declarator.end).collect();
    let is_zeroed = is(after.first()?, &["=", "{"]);
    let ending = if is_zeroed { after.iter().position(|word| word.name == "}")? + 1 } else { 0 };
    let is_zero = |word: &&Ident| {
        is(word, &["=", "{", ",", "}", "false"])
            || word.name.as_str().trim_end_matches(['f', 'u']).parse() == Ok(0.0)
    };
    let (mark, is_first) = (after.get(ending)?, own == specifiers.len());
    let is_plain = matches!(code.written.neighbours(statement.start), [";" | "{" | "}", _])
        && words.last()?.name == ";"
        && !specifiers
            .iter()
            .any(|word| is(word, &["const", "constexpr", "static", "register", "struct", "auto"]))
        && (is_first || words[own.checked_sub(1)?].name == ",")
        && after[..ending].iter().all(is_zero)
        && is(mark, &[",", ";"])
        && code.written.directives_in(statement.clone()).is_empty();
    let in_list = match (is_first, mark.name == ";") {
        (true, true) => None,
        (true, false) => Some(declarator.start..start(after.get(ending + 1)?)),
        (false, _) => Some(start(&words[own - 1])..start(mark)),
    };
    let specifiers = start(specifiers.first()?)..end(specifiers.last()?);
    is_plain.then_some(Declaration { statement, specifiers, in_list, is_zeroed })
}

fn is_part_of_type(word: &Ident) -> bool {
    word.name == "::" || word.name.as_str().starts_with(char::is_alphabetic)
}

impl Declaration {
    fn replaced_by(&self, code: Code, statements: &[String]) -> Vec<Edit> {
        let start = self.statement.start;
        let is_first_on_line = code.line_before(start).trim().is_empty();
        let gap =
            if is_first_on_line { format!("{}{}", code.newline(), code.indent(start)) } else { " ".into() };
        match self.in_list.clone() {
            None => vec![code.replace(self.statement.clone(), statements.join(&gap))],
            Some(own) => vec![code.insert(start, statements.join(&gap) + &gap), code.replace(own, "")],
        }
    }
}
