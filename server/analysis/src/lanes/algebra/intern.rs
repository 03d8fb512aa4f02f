//! Gives each column, symbol and list of terms one number, so that forms made alike compare equal.

use std::rc::Rc;

use super::{Algebra, Sum};
use crate::lanes::form::{Column, Term};
use crate::lanes::symbol::{Base, Definition, Interval, Symbol, SymbolId, Traits};

impl Algebra {
    pub(super) fn intern_column(&mut self, values: Rc<[i64]>) -> u32 {
        *self.column_ids.entry(values.clone()).or_insert_with(|| {
            self.columns.push(Rc::new(Column::new(values)));
            self.columns.len() as u32 - 1
        })
    }

    pub(super) fn intern_symbol(
        &mut self,
        definition: Definition,
        traits: Traits,
        range: Interval,
        zeros: u32,
        base: Option<Base>,
    ) -> SymbolId {
        self.work += 2;
        *self.symbol_ids.entry(definition).or_insert_with_key(|definition| {
            self.symbols.push(Symbol {
                definition: definition.clone(),
                traits,
                range,
                zeros,
                base,
                span: self.span,
            });
            SymbolId(self.symbols.len() as u32 - 1)
        })
    }

    pub(super) fn intern_sum(&mut self, terms: &[Term]) -> u32 {
        if let Some(&sum) = self.sum_ids.get(terms) {
            return sum;
        }
        let mut sum = Sum {
            terms: terms.into(),
            range: Interval::point(0),
            zeros: 64,
            traits: Traits::default(),
            known: None,
        };
        for term in terms {
            let (column, symbol) = (self.column(term), self.symbol(term.symbol));
            sum.range = sum.range.plus(column.range.times(Interval::point(term.scale)).times(symbol.range));
            sum.zeros = sum.zeros.min(term.scale.trailing_zeros() + column.zeros + symbol.zeros);
            if term.symbol != SymbolId::ONE {
                sum.traits = sum
                    .traits
                    .join(Traits { spread: symbol.traits.spread.max(column.spread), ..symbol.traits });
            }
        }
        self.sum_ids.insert(sum.terms.clone(), self.sums.len() as u32);
        self.sums.push(sum);
        self.sums.len() as u32 - 1
    }
}
