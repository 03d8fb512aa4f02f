//! Every way in which a kernel uses one variable, so that a fix can tell whether it may change that variable.
//!
//! The other analyses look for a witness, and may sample. This one must miss nothing, so it bounds. It runs the
//! raw IR, in which each mention of the variable is still an instruction, through every branch and callee. An
//! integer is a [`Range`] that holds for every thread and every trip of a loop. An address into the variable
//! is followed to each access that it leads to. Where it goes anywhere else, it has escaped.

mod conditions;
mod frame;
mod pitch;
mod range;
mod run;
mod state;
mod step;

use ir::{Function, FunctionId, Program, TypeKind, Value, VariableId};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use source::Span;

pub use pitch::{Pitch, Place, Repitched};
pub use range::Range;
pub use state::plain_variables;

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub program: &'a Program,
    pub kernel: FunctionId,
    pub variable: VariableId,
    /// The sizes that the block may have along each axis.
    pub block: [Range; 3],
    /// Whether an instruction is the same in every build. Nothing is concluded from one that is not.
    pub is_settled: &'a dyn Fn(FunctionId, Value) -> bool,
    /// With it, an address has no subscripts, and its offset is from the start of its row.
    pub pitch: Option<Pitch<'a>>,
}

#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// The places that name the variable.
    pub mentions: FxHashSet<Span>,
    /// In source order.
    pub touches: Vec<Touch>,
    /// The pointers and references that are made to point into it, and the variables that hold a count of its rows.
    pub holders: Vec<VariableId>,
    /// The functions that are handed an address into it.
    pub borrowers: Vec<FunctionId>,
    /// The first place where an address into it goes where it cannot be followed.
    pub escape: Option<Span>,
    /// The constants that count rows, and go into something other than an address into it.
    pub strayed: FxHashSet<Place>,
    /// With a [`Pitch`], the [`Pointer::row_zeros`] of each address that `wmma` is handed.
    pub tile_row_zeros: FxHashSet<u32>,
    /// Whether some code that may use it was not run: a recursion, a call through a pointer, or too much work.
    pub is_partial: bool,
}

/// An address into the variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    /// Those that follow the variable's name, the outermost first.
    pub subscripts: SmallVec<[Range; 2]>,
    /// In bytes, from what the subscripts select.
    pub offset: Range,
    /// With a [`Pitch`], how many low bits are zero in the count of the rows before it.
    pub row_zeros: u32,
    /// A place that names the variable, and that it comes from.
    pub mention: Span,
    /// The constants that count the rows before it.
    pub constants: pitch::Constants,
    /// Whether it may point into something else instead.
    pub may_be_other: bool,
}

/// A read or a write.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Touch {
    pub span: Span,
    pub at: Pointer,
    /// The most that it takes.
    pub bytes: i128,
    /// What its address has to be a multiple of.
    pub align: u32,
    pub writes: bool,
}

impl Touch {
    /// For an answer to a question with a [`Pitch`].
    pub fn stays_in_row(&self, row_bytes: u64) -> bool {
        let Pointer { offset, may_be_other, .. } = self.at;
        !may_be_other && offset.min >= 0 && offset.max + self.bytes <= row_bytes.into()
    }
}

/// Whether it is one of `wmma`'s functions that read or write a tile of memory.
pub fn takes_tile(function: &Function) -> bool {
    function.span.is_builtin() && matches!(function.name.as_str(), "load_matrix_sync" | "store_matrix_sync")
}

pub fn find(question: Question) -> Uses {
    run::run(question)
}

/// The shape of an array. Anything else is one element, with no lengths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dimensions {
    /// The outermost first.
    pub lengths: Vec<u64>,
    pub element_bytes: u64,
}

/// How a touch stands to the row that its subscripts select.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Inside,
    /// A subscript may be too large or too small.
    Unproven,
    /// It relies on where the next row starts.
    Crosses,
}

impl Dimensions {
    /// None if a size is not known.
    pub fn of(program: &Program, variable: VariableId) -> Option<Dimensions> {
        let (mut lengths, mut ty) = (Vec::new(), program.type_of(variable));
        while let TypeKind::Array { element, length } = ty.kind {
            lengths.push(length?);
            ty = &program.types[element];
        }
        Some(Dimensions { lengths, element_bytes: ty.size.filter(|&size| size > 0)? })
    }

    pub fn columns(&self) -> u64 {
        self.lengths.last().copied().unwrap_or(1)
    }

    pub fn rows(&self) -> u64 {
        self.lengths.iter().rev().skip(1).product()
    }

    /// The bytes from one value of a subscript to the next.
    fn stride(&self, axis: usize) -> Option<u64> {
        Some(self.lengths.get(axis + 1..)?.iter().product::<u64>() * self.element_bytes)
    }

    /// The first subscript is not judged: past its bounds lies no part of the array, whatever its layout.
    pub fn fit(&self, touch: &Touch) -> Fit {
        let Pointer { subscripts, offset, .. } = &touch.at;
        let element = Range::exactly(self.element_bytes.into());
        let row_bytes = i128::from(self.columns()) * element.min;
        let Some(column) = subscripts.last().filter(|_| subscripts.len() == self.lengths.len()) else {
            return Fit::Crosses;
        };
        if offset.max - offset.min + touch.bytes > row_bytes {
            return Fit::Crosses;
        }
        let is_bounded =
            |(index, &length): (&Range, &u64)| index.is_within(Range::between(0, i128::from(length) - 1));
        let start = column.times(element).plus(*offset);
        let is_in_row = subscripts.len() == 1 || start.min >= 0 && start.max + touch.bytes <= row_bytes;
        if is_in_row && subscripts.iter().zip(&self.lengths).skip(1).all(is_bounded) {
            Fit::Inside
        } else {
            Fit::Unproven
        }
    }

    /// Whether a touch stays within one run of `elements`, if each row is cut into such runs.
    pub fn stays_in_run(&self, touch: &Touch, elements: u64) -> bool {
        let end = (touch.at.offset.max + touch.bytes).unsigned_abs();
        let taken = end.div_ceil(self.element_bytes.into()).next_power_of_two();
        let starts_run = |column: &Range| column.is_multiple_of(taken as u64);
        touch.at.offset.min >= 0
            && taken <= elements.into()
            && touch.at.subscripts.last().is_some_and(starts_run)
    }
}
