//! Whether two threads may hold the same value.

use std::hash::{BuildHasher, Hash};

use ir::{Binary, Space};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::lanes::{Algebra, Definition, Form, Spread, SymbolId};

/// Values that differ only further back than this count as the same.
const MAX_DEPTH: u32 = 48;

/// Gives each thread's value a number, equal wherever the values may be equal by design: where they
/// are made in the same way from the same memory, or in a way that is not followed.
#[derive(Default)]
pub struct Fingerprints(FxHashMap<(SymbolId, usize), i64>);

impl Fingerprints {
    pub fn of(&mut self, algebra: &Algebra, form: Form, thread: usize) -> i64 {
        self.form(algebra, form, thread, 0)
    }

    pub fn loaded_from(&mut self, algebra: &Algebra, address: Form, thread: usize) -> i64 {
        hash(self.of(algebra, address, thread))
    }

    fn form(&mut self, algebra: &Algebra, form: Form, thread: usize, depth: u32) -> i64 {
        // After a butterfly of shuffles, all the lanes of a warp agree.
        let thread = if algebra.traits(form).is_shuffled { thread & !31 } else { thread };
        algebra.terms(form).iter().fold(form.constant, |sum, term| match algebra.weight(term, thread) {
            0 => sum,
            weight => sum.wrapping_add(weight.wrapping_mul(self.symbol(algebra, term.symbol, thread, depth))),
        })
    }

    fn symbol(&mut self, algebra: &Algebra, id: SymbolId, thread: usize, depth: u32) -> i64 {
        if id == SymbolId::ONE || depth > MAX_DEPTH {
            return 1;
        }
        if let Some(&print) = self.0.get(&(id, thread)) {
            return print;
        }
        let symbol = algebra.symbol(id);
        let mut of = |form| self.form(algebra, form, thread, depth + 1);
        let print = match symbol.definition {
            Definition::Loaded { address, space: Some(space), .. } if space != Space::Local => {
                hash(of(address))
            }

            Definition::Product(ref factors) => factors.iter().fold(1_i64, |product, &factor| {
                product.wrapping_mul(self.symbol(algebra, factor, thread, depth + 1))
            }),
            Definition::Binary(op, ty, a, b) if ty.is_float() || symbol.traits.is_data() => {
                match (op, of(a), of(b)) {
                    (Binary::Add, 0, other) | (Binary::Add, other, 0) => other,
                    (_, a, b) => hash((op, a.min(b), a.max(b))),
                }
            }
            ref definition
                if symbol.traits.is_data()
                    && !symbol.traits.is_opaque
                    && symbol.traits.spread == Spread::Lane =>
            {
                hash(definition.operands().into_iter().map(of).collect::<Vec<_>>())
            }
            _ => hash(id),
        };
        self.0.insert((id, thread), print);
        print
    }
}

/// A large multiple of 4096, so that it never equals a small offset or breaks an alignment.
pub fn hash(value: impl Hash) -> i64 {
    (FxBuildHasher.hash_one((value, 1)) << 12) as i64
}
