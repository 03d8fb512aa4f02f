//! Forms: a value across a whole block, as `constant + sum(scale * column * symbol)`.
//!
//! A column has a known number for each thread. A form of a 32-bit type is only congruent to its value
//! until it is settled.

use std::rc::Rc;

use smallvec::SmallVec;

use super::symbol::{Interval, Spread, SymbolId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Form {
    pub constant: i64,
    /// The number of its list of terms in the algebra; 0 for none.
    pub(super) sum: u32,
}

impl Form {
    pub const ZERO: Form = Form::number(0);
    pub const ONE: Form = Form::number(1);

    pub const fn number(constant: i64) -> Form {
        Form { constant, sum: 0 }
    }

    pub fn as_number(self) -> Option<i64> {
        (self.sum == 0).then_some(self.constant)
    }

    pub fn plus(self, number: i64) -> Form {
        Form { constant: self.constant.wrapping_add(number), ..self }
    }

    /// The form without its constant.
    pub fn terms(self) -> Form {
        Form { constant: 0, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    pub symbol: SymbolId,
    pub(super) column: u32,
    pub scale: i64,
}

impl Term {
    /// Whether all threads give its symbol the same weight.
    pub fn is_even(&self) -> bool {
        self.column == 0
    }

    pub(super) fn with_scale(self, scale: i64) -> Term {
        Term { scale, ..self }
    }
}

pub(super) type Terms = SmallVec<[Term; 6]>;

#[derive(Debug)]
pub struct Column {
    pub values: Rc<[i64]>,
    pub range: Interval,
    pub spread: Spread,
    pub(super) zeros: u32,
}

impl Column {
    pub(super) fn new(values: Rc<[i64]>) -> Column {
        let (min, max, bits) = values
            .iter()
            .fold((i64::MAX, i64::MIN, 0), |(min, max, bits), &v| (min.min(v), max.max(v), bits | v));
        let spread = match min == max {
            true => Spread::Block,
            false if values.chunks(32).all(|warp| warp.iter().all(|&v| v == warp[0])) => Spread::Warp,
            false => Spread::Lane,
        };
        Column { values, range: Interval { min, max }, spread, zeros: bits.trailing_zeros() }
    }
}
