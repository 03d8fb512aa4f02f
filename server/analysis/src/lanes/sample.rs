//! One warp's values of a form, for one choice of the symbols that it rests on.

use ir::{Scalar, eval};
use rustc_hash::FxHashMap;

use super::algebra::MAX_DEPTH;
use super::symbol::{Definition, Spread, Symbol};
use super::{Algebra, Form, SymbolId};
use crate::access::Object;

/// How the free symbols are chosen. Rounds 0 to 31 give each of them every residue modulo 32.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub round: u32,
    /// Sizes are in the thousands, as a row's pitch is. Indexes are always small.
    pub has_large_sizes: bool,
}

pub struct Sampler<'a> {
    algebra: &'a Algebra,
    choice: Choice,
    warp: usize,
    symbols: FxHashMap<SymbolId, [i64; 32]>,
}

impl Sampler<'_> {
    pub fn new(algebra: &Algebra, choice: Choice, warp: usize) -> Sampler<'_> {
        Sampler { algebra, choice, warp, symbols: FxHashMap::default() }
    }

    /// The form must not be scattered. Lanes past the block's end repeat its last thread.
    pub fn lanes(&mut self, form: Form) -> [i64; 32] {
        let (algebra, mut sum) = (self.algebra, [form.constant; 32]);
        for term in algebra.terms(form) {
            let values = self.symbol(term.symbol);
            for (lane, total) in sum.iter_mut().enumerate() {
                let thread = (self.warp * 32 + lane).min(algebra.threads - 1);
                *total = total.wrapping_add(algebra.weight(term, thread).wrapping_mul(values[lane]));
            }
        }
        sum
    }

    fn symbol(&mut self, id: SymbolId) -> [i64; 32] {
        if let Some(&values) = self.symbols.get(&id) {
            return values;
        }
        let symbol = self.algebra.symbol(id);
        let values = match symbol.definition {
            Definition::One => return [1; 32],
            _ if symbol.base.is_some() => [self.start(id, symbol); 32],
            _ if symbol.traits.depth > MAX_DEPTH && symbol.traits.spread < Spread::Lane => {
                [self.free(id, symbol); 32]
            }
            Definition::Product(ref factors) => {
                factors.iter().fold([1; 32], |product: [i64; 32], &factor| {
                    let values = self.symbol(factor);
                    std::array::from_fn(|lane| product[lane].wrapping_mul(values[lane]))
                })
            }
            Definition::Binary(op, ty, a, b) if !ty.is_float() => {
                let count_type = if matches!(op, ir::Binary::ShiftLeft | ir::Binary::ShiftRight) {
                    Scalar::U64
                } else {
                    ty
                };
                self.zip(a, b, |a, b| {
                    eval::binary(op, ty, eval::normalize(ty, a), eval::normalize(count_type, b)).unwrap_or(0)
                })
            }
            Definition::Compare(op, ty, a, b, _) if !ty.is_float() => self.zip(a, b, |a, b| {
                eval::compare(op, ty, eval::normalize(ty, a), eval::normalize(ty, b)).into()
            }),
            Definition::Convert(from, to, a) if !from.is_float() && !to.is_float() => {
                self.zip(a, a, |a, _| eval::convert(from, to, a))
            }
            Definition::Select(condition, then, otherwise) => {
                let [condition, then, otherwise] = [condition, then, otherwise].map(|form| self.lanes(form));
                std::array::from_fn(|lane| if condition[lane] != 0 { then[lane] } else { otherwise[lane] })
            }
            _ => [self.free(id, symbol); 32],
        };
        self.symbols.insert(id, values);
        values
    }

    fn zip(&mut self, a: Form, b: Form, apply: impl Fn(u64, u64) -> u64) -> [i64; 32] {
        let (a, b) = (self.lanes(a), self.lanes(b));
        std::array::from_fn(|lane| apply(a[lane] as u64, b[lane] as u64) as i64)
    }

    /// Shared variables lie where the layout puts them, and other objects far apart.
    fn start(&self, id: SymbolId, symbol: &Symbol) -> i64 {
        let far = i64::from(id.0) << 40;
        match (symbol.base.map(|base| base.object), &symbol.definition) {
            (Some(Object::Variable(variable)), _) => {
                self.algebra.shared_offsets.get(&variable).map_or(far, |&at| at as i64)
            }
            (Some(Object::Other), Definition::Start(_)) => 0,
            _ => far,
        }
    }

    fn free(&self, id: SymbolId, symbol: &Symbol) -> i64 {
        let Choice { round, has_large_sizes } = self.choice;
        // An odd multiplier visits each residue once, and in another order for each symbol.
        // Round 32 makes them all 1, as the strides of a packed array are.
        let small = if round == 32 { 1 } else { i64::from(round) * (2 * i64::from(id.0) + 1) % 32 };
        let value = if has_large_sizes && !symbol.traits.is_index { 4096 + small } else { small };
        (value << symbol.zeros.min(16)).clamp(symbol.range.min.min(symbol.range.max), symbol.range.max)
    }
}
