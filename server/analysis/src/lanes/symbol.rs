//! Symbols: the values that are not known, and what is known about them.

use ir::{Binary, Builtin, Compare, Scalar, Space, Unary};
use smallvec::SmallVec;
use source::Span;

use super::Form;
use crate::access::{Object, Reason, Unknown};

/// Symbols are numbered in the order of their making.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(pub u32);

impl SymbolId {
    /// The number 1, whose terms are the known part of a form.
    pub const ONE: SymbolId = SymbolId(0);
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub definition: Definition,
    pub traits: Traits,
    pub range: Interval,
    /// It is a multiple of two to this power.
    pub zeros: u32,
    /// For the address at which an object starts.
    pub base: Option<Base>,
    /// The expression that first gave it.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Base {
    pub object: Object,
    pub space: Option<Space>,
}

/// Equal definitions give one symbol.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    One,
    Undefined,
    Argument(u32),
    Builtin(Builtin),
    Start(Base),
    /// Sorted, and none of them a product.
    Product(SmallVec<[SymbolId; 4]>),
    Unary(Unary, Scalar, Form),
    Binary(Binary, Scalar, Form, Form),
    /// The flag marks a guard on an index that runs across blocks.
    Compare(Compare, Scalar, Form, Form, bool),
    Convert(Scalar, Scalar, Form),
    Select(Form, Form, Form),
    /// What memory held at an address. Loads with one `serial` see the same memory.
    Loaded {
        address: Form,
        ty: Scalar,
        spread: Spread,
        space: Option<Space>,
        serial: u32,
    },
    /// The value of the thread whose rank is `source`.
    Shuffled {
        value: Form,
        source: Option<Form>,
        serial: u32,
    },
    /// Some function of these operands, the same one wherever the key is.
    Function(u64, SmallVec<[Form; 2]>),
    /// Stands for these values, or for later ones like them.
    Summary(Form, Form, u32),
}

impl Definition {
    pub fn operands(&self) -> SmallVec<[Form; 4]> {
        match *self {
            Definition::Unary(_, _, a) | Definition::Convert(_, _, a) => [a].into_iter().collect(),
            Definition::Loaded { address: a, .. } | Definition::Shuffled { value: a, .. } => {
                [a].into_iter().collect()
            }
            Definition::Binary(_, _, a, b)
            | Definition::Compare(_, _, a, b, _)
            | Definition::Summary(a, b, _) => [a, b].into_iter().collect(),
            Definition::Select(a, b, c) => [a, b, c].into_iter().collect(),
            Definition::Function(_, ref operands) => operands.iter().copied().collect(),
            _ => SmallVec::new(),
        }
    }
}

/// The widest group of threads that surely hold one value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Spread {
    #[default]
    Block,
    Warp,
    Lane,
}

/// What a value inherits from all that it is computed from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    pub spread: Spread,
    /// Why it differs from lane to lane in a way that no formula gives.
    pub scatter: Option<Unknown>,
    pub is_opaque: bool,
    pub is_template: bool,
    /// It counts blocks or iterations, rather than giving a size.
    pub is_index: bool,
    /// It stands for several values, and may be given one that never occurs.
    pub is_summary: bool,
    /// Some of it was loaded from an address that surely differs from lane to lane.
    pub is_own: bool,
    /// Some of it came from another lane.
    pub is_shuffled: bool,
    /// The length of its longest chain of definitions.
    pub depth: u16,
}

impl Traits {
    pub fn join(self, other: Traits) -> Traits {
        let weight = |unknown: &Unknown| match unknown.reason {
            Reason::Opaque => 2,
            Reason::Data => 1,
            _ => 0,
        };
        Traits {
            spread: self.spread.max(other.spread),
            scatter: match (self.scatter, other.scatter) {
                (Some(own), Some(other)) if weight(&other) > weight(&own) => Some(other),
                (own, other) => own.or(other),
            },
            is_opaque: self.is_opaque || other.is_opaque,
            is_template: self.is_template || other.is_template,
            is_index: self.is_index || other.is_index,
            is_summary: self.is_summary || other.is_summary,
            is_own: self.is_own || other.is_own,
            is_shuffled: self.is_shuffled || other.is_shuffled,
            depth: self.depth.max(other.depth),
        }
    }

    /// The same, as a value that can't be worked out lane by lane.
    pub fn scattered(self, reason: Reason, cause: Span) -> Traits {
        let scatter = (self.spread == Spread::Lane).then_some(Unknown { reason, cause });
        self.join(Traits { scatter, ..self })
    }

    pub fn is_data(self) -> bool {
        self.scatter.is_some_and(|unknown| unknown.reason == Reason::Data)
    }
}

/// The ends of `i64` stand for "no bound".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub min: i64,
    pub max: i64,
}

impl Interval {
    pub const ALL: Interval = Interval { min: i64::MIN, max: i64::MAX };

    pub fn point(value: i64) -> Interval {
        Interval { min: value, max: value }
    }

    pub fn of(ty: Scalar) -> Interval {
        let bits = ty.size() * 8;
        match ty {
            Scalar::Bool => Interval { min: 0, max: 1 },
            Scalar::I8 | Scalar::I16 | Scalar::I32 => {
                Interval { min: -1 << (bits - 1), max: (1 << (bits - 1)) - 1 }
            }
            _ if (1..64).contains(&bits) => Interval { min: 0, max: (1 << bits) - 1 },
            _ => Interval::ALL,
        }
    }

    pub fn contains(self, other: Interval) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn plus(self, other: Interval) -> Interval {
        let end = |a: i64, b: i64, open: i64| if a == open || b == open { open } else { a.saturating_add(b) };
        Interval { min: end(self.min, other.min, i64::MIN), max: end(self.max, other.max, i64::MAX) }
    }

    pub fn times(self, other: Interval) -> Interval {
        // Doubling keeps an open end open where a factor is -1.
        let product = |a: i64, b: i64| match a.saturating_mul(b) {
            product if product == -i64::MAX => product.saturating_mul(2),
            product => product,
        };
        let by = |a| Interval::point(product(a, other.min)).hull(Interval::point(product(a, other.max)));
        by(self.min).hull(by(self.max))
    }
}
