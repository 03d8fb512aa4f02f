//! Makes forms. Their parts are interned, so linear arithmetic does no work for each thread.

mod intern;

use std::rc::Rc;

use ir::VariableId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use source::Span;

use super::condition::Truth;
use super::form::{Column, Form, Term, Terms};
use super::symbol::{Base, Definition, Interval, Symbol, SymbolId, Traits};
use super::{Purpose, Threads};
use crate::access::Reason;

/// A sum of more terms than this becomes one symbol.
pub(super) const MAX_TERMS: usize = 24;
const MAX_KNOWN_TERMS: usize = 6;
const MAX_FACTORS: usize = 8;
/// A longer chain of definitions is not evaluated again.
pub(super) const MAX_DEPTH: u16 = 24;

struct Sum {
    terms: Rc<[Term]>,
    range: Interval,
    zeros: u32,
    /// Of its symbolic terms alone.
    traits: Traits,
    /// Its known terms, added up when first needed.
    known: Option<Rc<Column>>,
}

pub struct Algebra {
    pub(super) purpose: Purpose,
    pub(super) threads: usize,
    /// The instruction being evaluated.
    pub(super) span: Span,
    /// Steps so far. A step is about one instruction, or one operation on a warp's lanes.
    pub(super) work: u64,
    /// The result of each operation that was worked out thread by thread.
    pub(super) results: FxHashMap<Definition, Form>,
    pub(super) truths: FxHashMap<Form, Rc<Truth>>,
    pub(super) starts: FxHashMap<Form, Form>,
    /// How many unknown conditions of the whole block have been met.
    pub(super) modes: u32,
    pub(super) shared_offsets: FxHashMap<VariableId, u64>,
    symbols: Vec<Symbol>,
    symbol_ids: FxHashMap<Definition, SymbolId>,
    columns: Vec<Rc<Column>>,
    column_ids: FxHashMap<Rc<[i64]>, u32>,
    column_products: FxHashMap<(u32, u32), u32>,
    sums: Vec<Sum>,
    sum_ids: FxHashMap<Rc<[Term]>, u32>,
    additions: FxHashMap<(u32, u32, i64), u32>,
}

impl Algebra {
    pub fn new(threads: usize, purpose: Purpose) -> Algebra {
        let mut algebra = Algebra {
            purpose,
            threads,
            span: Span::default(),
            work: 0,
            results: FxHashMap::default(),
            truths: FxHashMap::default(),
            starts: FxHashMap::default(),
            modes: 0,
            shared_offsets: FxHashMap::default(),
            symbols: Vec::new(),
            symbol_ids: FxHashMap::default(),
            columns: Vec::new(),
            column_ids: FxHashMap::default(),
            column_products: FxHashMap::default(),
            sums: Vec::new(),
            sum_ids: FxHashMap::default(),
            additions: FxHashMap::default(),
        };
        algebra.intern_column(vec![1; threads].into());
        algebra.intern_sum(&[]);
        algebra.intern_symbol(Definition::One, Traits::default(), Interval::point(1), 0, None);
        algebra
    }

    /// Makes room for the values of this many instructions.
    pub(super) fn reserve(&mut self, count: usize) {
        self.symbol_ids.reserve(count / 2);
        self.sum_ids.reserve(count);
        self.additions.reserve(count);
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0 as usize]
    }

    pub fn symbol_count(&self) -> u32 {
        self.symbols.len() as u32
    }

    /// The known terms come first.
    pub fn terms(&self, form: Form) -> &[Term] {
        &self.sums[form.sum as usize].terms
    }

    pub fn symbolic_terms(&self, form: Form) -> impl Iterator<Item = &Term> + Clone {
        self.terms(form).iter().filter(|term| term.symbol != SymbolId::ONE)
    }

    pub fn column(&self, term: &Term) -> &Column {
        &self.columns[term.column as usize]
    }

    /// What a term multiplies its symbol by in one thread.
    pub fn weight(&self, term: &Term, thread: usize) -> i64 {
        term.scale.wrapping_mul(self.column(term).values[thread])
    }

    pub fn is_known(&self, form: Form) -> bool {
        self.terms(form).last().is_none_or(|term| term.symbol == SymbolId::ONE)
    }

    pub fn range(&self, form: Form) -> Interval {
        let range = self.sums[form.sum as usize].range.plus(Interval::point(form.constant));
        let may_have_wrapped = form.sum != 0 && (range.min == i64::MIN || range.max == i64::MAX);
        if may_have_wrapped && self.is_known(form) { Interval::ALL } else { range }
    }

    /// The form is a multiple of two to this power.
    pub fn zeros(&self, form: Form) -> u32 {
        self.sums[form.sum as usize].zeros.min(form.constant.trailing_zeros())
    }

    pub fn traits(&self, form: Form) -> Traits {
        let known = self.terms(form).iter().take_while(|term| term.symbol == SymbolId::ONE);
        let spread = known.map(|term| self.column(term).spread).max().unwrap_or_default();
        self.symbolic_traits(form).join(Traits { spread, ..Traits::default() })
    }

    pub fn symbolic_traits(&self, form: Form) -> Traits {
        self.sums[form.sum as usize].traits
    }

    /// The sum of the known terms in each thread, without the constant.
    pub fn known(&mut self, form: Form) -> Rc<Column> {
        if let Some(column) = &self.sums[form.sum as usize].known {
            return column.clone();
        }
        let column = match *self.terms(form) {
            [Term { symbol: SymbolId::ONE, column, scale: 1 }] => self.columns[column as usize].clone(),
            _ => Rc::new(Column::new(self.weights(form, SymbolId::ONE).into())),
        };
        self.sums[form.sum as usize].known = Some(column.clone());
        column
    }

    /// What the form multiplies one symbol by in each thread, without the constant.
    pub fn weights(&mut self, form: Form, symbol: SymbolId) -> Vec<i64> {
        self.spend_on_threads();
        let mut weights = vec![0_i64; self.threads];
        for term in self.terms(form).iter().filter(|term| term.symbol == symbol) {
            for (weight, value) in weights.iter_mut().zip(self.column(term).values.iter()) {
                *weight = weight.wrapping_add(value.wrapping_mul(term.scale));
            }
        }
        weights
    }

    /// The known form that has these values, one for each thread.
    pub(super) fn tabulate(&mut self, mut values: Vec<i64>) -> Form {
        self.spend_on_threads();
        let constant = values[0];
        if values.iter().all(|&value| value == constant) {
            return Form::number(constant);
        }
        values.iter_mut().for_each(|value| *value = value.wrapping_sub(constant));
        let column = self.intern_column(values.into());
        Form { constant, sum: self.intern_sum(&[Term { symbol: SymbolId::ONE, column, scale: 1 }]) }
    }

    pub fn add(&mut self, a: Form, b: Form) -> Form {
        self.add_scaled(a, b, 1)
    }

    pub fn subtract(&mut self, a: Form, b: Form) -> Form {
        self.add_scaled(a, b, -1)
    }

    /// `a + b * scale`
    pub(super) fn add_scaled(&mut self, a: Form, b: Form, scale: i64) -> Form {
        let constant = a.constant.wrapping_add(b.constant.wrapping_mul(scale));
        if b.sum == 0 || (a.sum == 0 && scale == 1) {
            return Form { constant, sum: a.sum.max(b.sum) };
        }
        if let Some(&sum) = self.additions.get(&(a.sum, b.sum, scale)) {
            return Form { constant, sum };
        }
        let scaled = self.terms(b).iter().map(|term| Term { scale: term.scale.wrapping_mul(scale), ..*term });
        let sum = self.collect(self.terms(a).iter().copied().chain(scaled).collect()).sum;
        self.additions.insert((a.sum, b.sum, scale), sum);
        Form { constant, sum }
    }

    /// None if the product has too many terms or factors.
    pub(super) fn multiply(&mut self, a: Form, b: Form) -> Option<Form> {
        let (left, right) =
            (self.sums[a.sum as usize].terms.clone(), self.sums[b.sum as usize].terms.clone());
        if left.len() * right.len() > MAX_TERMS {
            return None;
        }
        let mut terms = Terms::new();
        for (x, y) in left.iter().flat_map(|x| right.iter().map(move |y| (x, y))) {
            let (symbol, column) =
                (self.symbol_product(x.symbol, y.symbol)?, self.column_product(x.column, y.column));
            terms.push(Term { symbol, column, scale: x.scale.wrapping_mul(y.scale) });
        }
        let cross = self.collect(terms);
        let with_a = self.add_scaled(cross, a, b.constant);
        Some(self.add_scaled(with_a, b.terms(), a.constant))
    }

    /// `a` in the threads of `mask`, and `b` in the others.
    pub(super) fn blend(&mut self, mask: &Threads, a: Form, b: Form) -> Form {
        self.combine(a, b, |from_a, from_b| {
            (0..from_a.len()).map(|t| if mask.contains(t) { from_a[t] } else { from_b[t] }).collect()
        })
    }

    /// Makes the weights of each symbol from those that it has in two forms.
    pub(super) fn combine(&mut self, a: Form, b: Form, make: impl Fn(&[i64], &[i64]) -> Vec<i64>) -> Form {
        let mut symbols: SmallVec<[SymbolId; 8]> =
            [a, b].iter().flat_map(|&f| self.terms(f)).map(|t| t.symbol).collect();
        symbols.push(SymbolId::ONE);
        symbols.sort_unstable();
        symbols.dedup();
        symbols.into_iter().fold(Form::ZERO, |total, symbol| {
            let [from_a, from_b] = [a, b].map(|form| {
                let constant = if symbol == SymbolId::ONE { form.constant } else { 0 };
                self.weights(form, symbol).into_iter().map(|w| w.wrapping_add(constant)).collect::<Vec<_>>()
            });
            let weights = self.tabulate(make(&from_a, &from_b));
            let part = self.weighted(weights, symbol);
            self.add(total, part)
        })
    }

    /// A known form times a symbol.
    fn weighted(&mut self, weights: Form, symbol: SymbolId) -> Form {
        if symbol == SymbolId::ONE {
            return weights;
        }
        let even = Term { symbol, column: 0, scale: weights.constant };
        self.collect(self.terms(weights).iter().map(|&term| Term { symbol, ..term }).chain([even]).collect())
    }

    /// The terms that pass a test, without the constant.
    pub fn part(&mut self, form: Form, test: impl Fn(&Term, &Symbol) -> bool) -> Form {
        self.collect(
            self.terms(form).iter().filter(|term| test(term, self.symbol(term.symbol))).copied().collect(),
        )
    }

    /// The known part and the symbolic part.
    pub fn split(&mut self, form: Form) -> (Form, Form) {
        let symbolic = self.part(form, |term, _| term.symbol != SymbolId::ONE);
        (self.subtract(form, symbolic), symbolic)
    }

    /// The form of a sum in any order.
    pub(super) fn collect(&mut self, mut terms: Terms) -> Form {
        self.work += 2;
        terms.sort_unstable();
        terms.dedup_by(|next, kept| {
            let is_like = (next.symbol, next.column) == (kept.symbol, kept.column);
            if is_like {
                kept.scale = kept.scale.wrapping_add(next.scale);
            }
            is_like
        });
        terms.retain(|term| term.scale != 0);
        let known = terms.iter().take_while(|term| term.symbol == SymbolId::ONE).count();
        if known > MAX_KNOWN_TERMS {
            let long = Form { constant: 0, sum: self.intern_sum(&terms[..known]) };
            let values = self.weights(long, SymbolId::ONE);
            let column = self.intern_column(values.into());
            terms.drain(1..known);
            terms[0] = Term { symbol: SymbolId::ONE, column, scale: 1 };
        }
        Form { constant: 0, sum: self.intern_sum(&terms) }
    }

    /// The form of a symbol that has the traits of its operands, and `own`.
    pub(super) fn define(
        &mut self,
        definition: Definition,
        own: Traits,
        range: Interval,
        zeros: u32,
    ) -> Form {
        let mut traits =
            definition.operands().iter().fold(own, |traits, &form| traits.join(self.traits(form)));
        traits.depth = traits.depth.saturating_add(1);
        let is_formula = match definition {
            Definition::Binary(_, ty, ..) | Definition::Compare(_, ty, ..) | Definition::Unary(_, ty, _) => {
                !ty.is_float()
            }
            Definition::Convert(from, to, _) => !from.is_float() && !to.is_float(),
            Definition::Select(..) => true,
            _ => false,
        };
        if traits.scatter.is_none() && (!is_formula || traits.depth > MAX_DEPTH) {
            traits = traits.scattered(Reason::Arithmetic, self.span);
        }
        self.introduce(definition, traits, range, zeros, None)
    }

    /// The form of a symbol with just these traits.
    pub(super) fn introduce(
        &mut self,
        definition: Definition,
        traits: Traits,
        range: Interval,
        zeros: u32,
        base: Option<Base>,
    ) -> Form {
        let symbol = self.intern_symbol(definition, traits, range, zeros, base);
        self.form_of(symbol)
    }

    pub(super) fn form_of(&mut self, symbol: SymbolId) -> Form {
        Form { constant: 0, sum: self.intern_sum(&[Term { symbol, column: 0, scale: 1 }]) }
    }

    pub(super) fn spend_on_threads(&mut self) {
        self.work += 2 + self.threads as u64 / 32;
    }

    fn symbol_product(&mut self, a: SymbolId, b: SymbolId) -> Option<SymbolId> {
        if a == SymbolId::ONE || b == SymbolId::ONE {
            return Some(a.max(b));
        }
        let mut factors = self.factors(a);
        factors.extend(self.factors(b));
        factors.sort_unstable();
        let (a, b) = (self.symbol(a), self.symbol(b));
        let (traits, range, zeros) =
            (a.traits.join(b.traits), a.range.times(b.range), (a.zeros + b.zeros).min(32));
        (factors.len() <= MAX_FACTORS)
            .then(|| self.intern_symbol(Definition::Product(factors), traits, range, zeros, None))
    }

    pub fn factors(&self, symbol: SymbolId) -> SmallVec<[SymbolId; 4]> {
        match &self.symbol(symbol).definition {
            Definition::Product(factors) => factors.clone(),
            _ => [symbol].into_iter().collect(),
        }
    }

    fn column_product(&mut self, a: u32, b: u32) -> u32 {
        if a == 0 || b == 0 {
            return a.max(b);
        }
        if let Some(&product) = self.column_products.get(&(a, b)) {
            return product;
        }
        self.spend_on_threads();
        let (x, y) = (&self.columns[a as usize].values, &self.columns[b as usize].values);
        let product = self.intern_column(x.iter().zip(y.iter()).map(|(x, y)| x.wrapping_mul(*y)).collect());
        self.column_products.insert((a, b), product);
        product
    }
}
